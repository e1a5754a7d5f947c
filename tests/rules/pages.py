"""The pages of docs/rules. `python -m tests.rules.pages` writes them from the rules' own texts."""

from __future__ import annotations

from pathlib import Path

from rflint.rules import RULES

FOLDER = Path(__file__).parents[2] / "docs" / "rules"

_INTRODUCTION = """\
# Rules

`rflint rule CODE` prints the same pages. Turn on an opt-in rule with `--extend-select`. A rule that is on
"if declared" runs for the models whose directive sets its target.

| Code | Name | Default | Fires when |
|---|---|---|---|
"""


def pages() -> dict[str, str]:
    rows = (
        f"| [{rule.code}]({rule.name}.md) | {rule.name} | {rule.default} | {rule.summary} |\n"
        for rule in RULES.values()
    )
    index = {"README.md": _INTRODUCTION + "".join(rows)}
    return index | {f"{rule.name}.md": rule.explanation() for rule in RULES.values()}


if __name__ == "__main__":
    FOLDER.mkdir(parents=True, exist_ok=True)
    for name, text in pages().items():
        (FOLDER / name).write_text(text, encoding="utf-8")
