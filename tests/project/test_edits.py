"""An edit costs only the models that ran the edited definitions, and the result is the cold one."""

import random
import re
from collections.abc import Callable
from textwrap import dedent
from typing import Any

import pytest

import rflint
from rflint.discovery.search import Search
from tests.scratch import Project

FILES = {
    "blocks.py": """\
        from torch import nn

        WIDTH = 4
        TABLE = {}


        def fill():
            TABLE["kernel"] = 3


        fill()


        class Sizes:
            stride = 2

            def unused(self):
                return 1


        def conv(kernel=3, stride=1):
            """
    + '"""One layer."""'
    + """
            return nn.Conv1d(WIDTH, WIDTH, kernel, stride=stride)


        def prepare(layer):
            nn.init.zeros_(layer.weight)


        def pool():
            return nn.MaxPool1d(2, stride=2)


        def spare():
            return 2


        class Block(nn.Module):
            def __init__(self, depth=2):
                super().__init__()
                self.first = conv(2)
                self.rest = nn.Sequential(*[conv() for _ in range(depth)])
                prepare(self.first)

            def forward(self, x):
                return self.rest(self.first(x))
        """,
    "models.py": """\
        import nowhere
        from torch import nn

        from blocks import TABLE, Block, Sizes, conv, pool


        def stem():
            return nn.Sequential(conv(2, 2))


        def small():
            return nn.Sequential(stem(), conv(TABLE["kernel"], 3))


        def deep():
            return nn.Sequential(Block(3), pool())


        def strided():
            return nn.Sequential(conv(2, Sizes.stride))


        def faulty():
            return nn.Sequential(nn.Conv1d(4, 4, 2, stride=3), pool())


        def partly():
            return nn.Sequential(conv(), nowhere.Layer(2))


        # rflint: input=(1, 4, None) min-rf=6
        def promised():
            return Block(2)


        def excused():
            return nn.Sequential(conv(2, 3))  # rflint: ignore[RF101]
        """,
    "train.py": """\
        import torch

        from blocks import conv, pool


        def main():
            model = torch.nn.Sequential(conv(3, 3), pool())
            model(torch.zeros(1, 4, 12))


        if __name__ == "__main__":
            main()
        """,
}


@pytest.fixture
def built(monkeypatch: pytest.MonkeyPatch) -> list[str]:
    """The candidates that were built."""
    names: list[str] = []
    build = Search._build

    def spy(search: Search, candidate: Any, *more: Any) -> Any:
        names.append(candidate.name)
        return build(search, candidate, *more)

    monkeypatch.setattr(Search, "_build", spy)
    return names


ALWAYS = {"faulty", "promised", "excused", "stem"}  # they have a finding or a contract, or are not judged
EVERY = ALWAYS | {"small", "deep", "strided", "partly"}


@pytest.mark.parametrize(
    ("name", "old", "new", "expected"),
    [
        ("blocks.py", "WIDTH = 4\n", "# A note.\n\nWIDTH = 4  # channels\n", set()),
        ("blocks.py", "return 2", "x = 1\n    return x", set()),
        ("blocks.py", "def spare()", "def spare(x=1)", set()),
        ("blocks.py", "self.first(x))", "self.first(x + 1))", ALWAYS | {"deep"}),
        ("models.py", "Block(3)", "Block(4)", ALWAYS | {"deep"}),
        ("blocks.py", "stride = 2", "stride = 3", EVERY),
        ("blocks.py", '"kernel"] = 3', '"kernel"] = 2', EVERY),
        ("blocks.py", "nn.init.zeros_(layer.weight)", "layer.stride = (3,)", EVERY),
        ("blocks.py", "WIDTH = 4", "WIDTH = 5", EVERY),
    ],
)
def test_what_an_edit_makes_be_built_again(
    project: Project, built: list[str], name: str, old: str, new: str, expected: set[str]
) -> None:
    files = {name: dedent(text) for name, text in FILES.items() if name != "train.py"}
    files["models.py"] = (
        files["models.py"].replace("nowhere.Layer", "nn.Layer").replace("import nowhere\n", "")
    )
    path = project.write(files).root / "models.py"
    rflint.check(path, cache=True)
    built.clear()
    cached = rflint.check(project.write({name: files[name].replace(old, new)}).root / "models.py", cache=True)
    assert set(built) - {"stem"} == expected - {"stem"}
    assert cached == rflint.check(path, cache=False)


def test_a_trial_builds_only_the_models_that_it_may_change(project: Project, built: list[str]) -> None:
    (finding,) = rflint.check(project.write(FILES).root / "models.py", cache=False).findings
    assert finding.fix
    assert {name for name in built if built.count(name) > 1} == {"faulty"}


def _another_number(rng: random.Random, line: str) -> str:
    numbers = list(re.finditer(r"\b\d\b", line))
    match = rng.choice(numbers) if numbers else None
    return f"{line[: match.start()]}{rng.randint(1, 4)}{line[match.end() :]}" if match else line


def _indent(line: str) -> str:
    return line[: len(line) - len(line.lstrip())]


EDITS: list[Callable[[random.Random, str], str]] = [
    *[_another_number] * 6,
    lambda rng, line: f"{_indent(line)}# a note\n{line}",
    lambda rng, line: f"{line}  # a note",
    lambda rng, line: f"\n{line}",
    lambda rng, line: f"{_indent(line)}unread = 1\n{line}",
    lambda rng, line: line.replace("nowhere.Layer", "conv"),
    lambda rng, line: line.replace("stem()", "pool()") if "return" in line else line,
    lambda rng, line: line.replace("(", "(\n", 1),
    lambda rng, line: "",
    lambda rng, line: f"{line} \\",
]


@pytest.mark.parametrize("seed", range(4))
def test_cached_equals_cold_after_random_edits(project: Project, seed: int) -> None:
    rng, texts = random.Random(seed), {name: dedent(text) for name, text in FILES.items()}
    root = project.write(texts).root
    rflint.check(root, cache=True)
    for _ in range(25):
        name = rng.choice(["blocks.py", "models.py"] * 2 + ["train.py"])
        lines = texts[name].split("\n")
        at = rng.choice([number for number, line in enumerate(lines) if line])
        lines[at] = rng.choice(EDITS)(rng, lines[at])
        project.write({name: "\n".join(lines)})
        cached = rflint.check(root, cache=True)
        assert cached == rflint.check(root, cache=False)
        if not any(finding.code == "RF001" for finding in cached.findings):
            texts[name] = "\n".join(lines)
        project.write(texts)


def test_an_edit_of_a_method_that_was_only_read(project: Project) -> None:
    """The method never runs, but it is why the layer is not reported as idle."""
    shared = "def refine(self, x):\n    return self.wide(x)\n"
    net = """\
        from torch import nn

        import shared


        class Net(nn.Module):
            refine = shared.refine

            def __init__(self):
                super().__init__()
                self.conv = nn.Conv1d(1, 1, 3)
                self.wide = nn.Conv1d(1, 1, 3, dilation=2)

            def forward(self, x):
                return self.conv(x)
        """
    path = project.write({"net.py": net, "shared.py": shared}).root / "net.py"
    assert not rflint.check(path, cache=True, select=["RF2"]).findings
    project.write({"shared.py": shared.replace("wide", "conv")})
    cold = rflint.check(path, cache=False, select=["RF2"])
    assert cold.findings
    assert rflint.check(path, cache=True, select=["RF2"]) == cold


def test_an_import_in_one_builder_that_changes_another(project: Project) -> None:
    net = """\
        from torch import nn

        import config


        def strided():
            return nn.Sequential(nn.Conv1d(1, 1, 2, config.STRIDE))


        def plain():
            pass
            return nn.Sequential(nn.Conv1d(1, 1, 3))
        """
    project.write({"config.py": "STRIDE = 2\n", "patch.py": "import config\nconfig.STRIDE = 4\n"})
    patched = net.replace("pass", "import patch")
    counts = []
    for text in (net, patched, patched.replace("2, config", "4, config"), patched, net):
        path = project.write({"net.py": text}).root / "net.py"
        cold = rflint.check(path, cache=False)
        assert rflint.check(path, cache=True) == cold
        counts.append(len(cold.findings))
    assert counts == [0, 1, 0, 1, 0]
