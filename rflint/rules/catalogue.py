"""Every rule, in one list. Importing it costs nothing: a rule's code and text are loaded on use."""

from __future__ import annotations

from typing import Literal, NamedTuple

_FOLDERS = {"RF0": "files", "RF1": "strides", "RF2": "dilations", "RF3": "shapes", "RF4": "targets"}


class Rule(NamedTuple):
    code: str
    name: str
    default: Literal["on", "opt-in", "if declared"]
    summary: str

    @property
    def location(self) -> tuple[str, str]:
        """The folder and the file stem of the rule's module and Markdown text."""
        return _FOLDERS[self.code[:3]], self.name.replace("-", "_")

    def explanation(self) -> str:
        """The rule's page, as Markdown: what `rflint rule` prints, and what stands in `docs/rules`."""
        from importlib.resources import files

        folder, name = self.location
        text = files("rflint.rules").joinpath(folder, f"{name}.md").read_text(encoding="utf-8")
        return f"# {self.code} {self.name}\n\n{self.summary}. Default: {self.default}.\n\n{text}"


_RULES = (
    Rule("RF001", "unreadable-file", "on", "A file cannot be decoded or parsed, or is past a limit"),
    Rule("RF002", "invalid-directive", "on", "A directive is malformed, or is attached to no model"),
    Rule("RF003", "target-unverified", "on", "A declared target cannot be checked"),
    Rule("RF004", "unused-ignore", "opt-in", "An ignore comment silences nothing"),
    Rule("RF101", "stride-skips-input", "on", "A stride leaves positions of its input unread"),
    Rule("RF102", "transposed-stride-gaps", "on", "A transposed convolution leaves outputs with no input"),
    Rule("RF103", "checkerboard", "opt-in", "A transposed kernel is not a multiple of its stride"),
    Rule("RF201", "dilation-gridding", "on", "Dilations leave holes in the receptive field"),
    Rule("RF202", "dilation-skips-level", "on", "Dilations rise too fast for their kernel"),
    Rule("RF203", "dilation-lattice", "opt-in", "Dilated convolutions read a lattice of their feature map"),
    Rule("RF204", "dilation-exceeds-map", "opt-in", "A convolution's outer taps read only padding"),
    Rule("RF205", "dilated-layer-never-runs", "on", "A dilated convolution is built, but nothing reaches it"),
    Rule("RF301", "branch-size-mismatch", "on", "Merged branches differ in size"),
    Rule("RF302", "branch-misaligned", "opt-in", "Merged branches are shifted against each other"),
    Rule("RF303", "feature-map-vanishes", "on", "A layer's input is smaller than its kernel"),
    Rule("RF304", "flatten-size-mismatch", "on", "A flattened map does not fit the layer or view after it"),
    Rule("RF305", "invalid-layer-arguments", "on", "The framework refuses a layer's arguments or its input"),
    Rule("RF306", "output-size-mismatch", "if declared", "The output is not `output-scale` times the input"),
    Rule("RF307", "channel-mismatch", "on", "A layer gets other channels than it was built for"),
    Rule("RF308", "reshape-scrambles-axes", "on", "A reshape stands where a permute belongs"),
    Rule("RF309", "target-size-mismatch", "on", "An output does not fit its target, or data its Keras model"),
    Rule("RF401", "receptive-field-too-small", "if declared", "The receptive field is below `min-rf`"),
    Rule("RF402", "receptive-field-too-large", "if declared", "The field is above `max-rf`, or not `local`"),
    Rule(
        "RF403",
        "future-leak",
        "if declared",
        "A model reads further ahead than `causal` or `max-lookahead` allows",
    ),
)

RULES: dict[str, Rule] = {rule.code: rule for rule in _RULES}
DEFAULT_CODES = frozenset(rule.code for rule in _RULES if rule.default != "opt-in")


def find_rule(word: str) -> Rule | None:
    """The rule with that code or name, in any case."""
    return next((rule for rule in _RULES if word.lower() in (rule.code.lower(), rule.name)), None)
