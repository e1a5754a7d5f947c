"""`show --summary`, `--args` and `--target`, and the same arguments in the Python API."""

import json
import re
from pathlib import Path

import pytest

import rflint
from tests.cli.test_runs import config, experiments
from tests.scratch import Project

TCN = """\
    from torch import nn


    class Block(nn.Module):
        def __init__(self, kernel, dilation):
            super().__init__()
            self.conv = nn.Conv1d(1, 1, kernel, dilation=dilation, padding="same")

        def forward(self, x):
            return self.conv(x)


    # rflint: input=(1, 1, None) args=(kernel=3) rate=100Hz min-rf=200ms
    class TCN(nn.Module):  # rflint: ignore[RF401]
        def __init__(self, depth, kernel, growth="double", cfg=None):
            super().__init__()
            assert depth > 0
            base = cfg["base"] if cfg else {"double": 2, "none": 1}[growth]
            self.blocks = nn.Sequential(*[Block(kernel, base**level) for level in range(depth)])

        def forward(self, x):
            return self.blocks(x)
    """
VOCODER = """\
    import torch.nn.functional as F
    from torch import nn


    # rflint: input=(audio=(1, 1, 256*n), mel=(1, 5, n)) rate=16kHz
    class Vocoder(nn.Module):
        def __init__(self):
            super().__init__()
            self.context, self.lift = nn.Conv1d(5, 4, 5, padding=2), nn.Conv1d(1, 4, 1)

        def forward(self, audio, mel):
            return self.lift(audio) + F.interpolate(self.context(mel), scale_factor=256)
    """


def rows(project: Project, *arguments: str) -> list[dict[str, str]]:
    outcome = project.run("show", *arguments)
    assert outcome.status == 0, outcome.err
    heading, *lines = (re.split(r"  +", line) for line in outcome.out.splitlines() if "  " in line)
    return [dict(zip(heading, line, strict=True)) for line in lines]


def test_a_sweep_marks_the_builds_that_meet_the_target_whatever_is_ignored(project: Project) -> None:
    found = rows(project.write({"tcn.py": TCN}), "tcn.py", "--args", "depth=3..4", "--ignore", "RF4")
    assert [(row["args"], row["field"], row["target"]) for row in found] == [
        ("depth=3", "15 (150 ms)", "missed"),
        ("depth=4", "31 (310 ms)", "met"),
    ]


def test_a_target_on_the_command_line_goes_over_the_directive(project: Project) -> None:
    found = rows(project.write({"tcn.py": TCN}), "tcn.py", "--args", "depth=2,3", "--target", "min-rf=0.1s")
    assert [row["target"] for row in found] == ["missed", "met"]


def test_a_build_that_fails_has_its_line_and_its_reason(project: Project) -> None:
    shown = project.write({"tcn.py": TCN}).run("show", "tcn.py:TCN", "--args", "depth=0..1").out
    assert re.search(
        r"depth=0 .* unverified\ndepth=1 .* missed\n\nunknown: tcn.py:17 .*AssertionError", shown
    )


@pytest.mark.parametrize(
    ("text", "fields"),
    [
        ("depth=2 kernel=3,5", [7, 13]),
        ("(depth = 1, 3, kernel=5)", [5, 29]),
        ("depth=1,3..4 growth='none'", [3, 7, 9]),
        ("depth=2 growth=double,'none'", [7, 5]),
        ("depth=2 cfg={'base': 3, 'x=': [1, 2]},dict(base=4)", [9, 11]),
        ("depth=2 cfg=file('wide.json')", [13]),
    ],
)
def test_spellings_of_args(project: Project, text: str, fields: list[int]) -> None:
    models = project.write({"tcn.py": TCN, "wide.json": '{"base": 5}'}).models("tcn.py:TCN", "--args", text)
    assert [model["receptive_field"] for model in models] == [[field] for field in fields]


def test_one_build_gets_the_whole_table(project: Project) -> None:
    shown = project.write({"tcn.py": TCN}).run("show", "tcn.py:TCN", "--args", "depth=4").out
    assert re.search(r"args: +depth=4\n.*blocks\.3\.conv.*targets: +met\n", shown, re.DOTALL)


@pytest.mark.parametrize(
    ("arguments", "words"),
    [
        (["tcn.py:TCN", "--args", "depht=3"], "TCN takes no argument `depht`; did you mean `depth`?"),
        (["tcn.py:TCN", "--args", "8"], "expected named values"),
        (["tcn.py:TCN", "--args", "depth="], "`depth` has no value"),
        (["tcn.py:TCN", "--args", "depth=9..4"], "`9..4` of `depth` must rise"),
        (["tcn.py:TCN", "--args", "depth=1 depth=2"], "given twice"),
        (["tcn.py:TCN", "--args", "depth=1..99 kernel=1..9"], "891 builds"),
        (["tcn.py:TCN", "--args", "depth=len(x)"], "not `len(x)`"),
        (["tcn.py:TCN", "--args", "cfg=file('gone.json')"], "`gone.json`, which is no file"),
        (["tcn.py:TCN", "--args", "cfg=file('tcn.py')"], "not YAML"),
        (["tcn.py:Other", "--args", "depth=1"], "no class or function named `Other`"),
        (["tcn.py", "tcn.py:TCN", "--args", "depth=1"], "for one model"),
        (["tcn.py", "--target", "min-fr=3"], "did you mean `min-rf`?"),
        ([], "name a file"),
    ],
)
def test_bad_arguments_exit_2_and_name_the_cause(project: Project, arguments: list[str], words: str) -> None:
    outcome = project.write({"tcn.py": TCN}).run("show", *arguments)
    assert (outcome.status, outcome.out) == (2, "")
    assert words in outcome.err


def test_a_field_of_a_default_data_class_is_swept_and_checked(project: Project) -> None:
    source = """\
        from dataclasses import dataclass
        from torch import nn
        @dataclass
        class Config:
            kernel: int = 3
        def build(cfg=Config()):
            return nn.Sequential(nn.Conv1d(1, 1, cfg.kernel))
        """
    found = rows(project.write({"a.py": source}), "a.py", "--args", "cfg.kernel=5,7")
    assert [row["field"] for row in found] == ["5", "7"]
    assert "Config takes no argument `kernal`" in project.run("show", "a.py", "--args", "cfg.kernal=5").err


def test_the_api_takes_the_same_arguments(project: Project) -> None:
    project.write({"tcn.py": TCN, "wide.json": '{"base": 5}'})
    models = rflint.analyze(
        "tcn.py", "TCN", args={"depth": range(1, 3), "cfg": Path("wide.json")}, target="min-rf=9"
    )
    assert [(m.args["depth"], m.report.receptive_field, m.verdict) for m in models] == [
        (1, (3,), "missed"),
        (2, (13,), "met"),
    ]
    shallow, deep = rflint.analyze("tcn.py", args="depth=1,2")
    assert len(shallow.graph) < len(deep.graph)
    with pytest.raises(ValueError, match="takes no argument `width`"):
        rflint.analyze("tcn.py", "TCN", args={"width": 3})


def test_the_summary_of_a_module_has_each_run_that_builds_it(project: Project) -> None:
    experiments(project, a=config(3, 2), b=config(5, 4))
    expected = [
        ("train.py:net (Stem)", "3", "2", "train.py --config configs/a.yaml"),
        ("train.py:net (Stem)", "5", "4", "train.py --config configs/b.yaml"),
    ]
    for paths in ([], ["model.py"], ["model.py:Stem"]):
        found = rows(project, "--summary", *paths)
        assert [(row["model"], row["field"], row["stride"], row["run"]) for row in found] == expected
    shown = project.run("show", "train.py").out
    assert re.search(r"run: +train.py --config configs/b.yaml\n +configuration: +configs/b.yaml\n", shown)


def test_the_summary_tells_models_of_one_name_apart(project: Project) -> None:
    source = """\
        from torch import nn
        net = nn.Sequential(nn.ConvTranspose1d(1, 1, 256, 256))
        net = nn.Sequential(nn.Conv2d(1, 1, 3, (1, 2)))
        """
    found = rows(project.write({"a.py": source}), "--summary")
    assert [(row["model"], row["stride"]) for row in found] == [
        ("a.py:net, line 2", "1/256"),
        ("a.py:net, line 3", "1 × 2"),
    ]


def test_a_second_input_is_shown_at_its_own_rate(project: Project) -> None:
    project.write({"vocoder.py": VOCODER})
    assert "field 5 (80 ms) at 62.5 Hz, lookahead 2 steps (32 ms)" in project.run("show", "vocoder.py").out
    assert rows(project, "--summary")[0]["lookahead"] == "0; mel: 2 (32 ms)"
    (model,) = json.loads(project.run("show", "--summary", "--output-format", "json").out)
    assert [(each["name"], each["rate"]) for each in model["other_inputs"]] == [("mel", 62.5)]
