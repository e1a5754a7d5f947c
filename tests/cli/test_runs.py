"""Runs as the command line reports them: their names, their settings, and the limit."""

import json
import shutil

import pytest

from rflint.engine.runs import planning
from rflint.engine.workspace import Workspace
from tests.rules.support import FIXTURES
from tests.scratch import Project

MODEL = """\
    from torch import nn

    {directive}
    class Stem(nn.Module):
        def __init__(self, kernel=3, stride=8, width=4):
            super().__init__()
            self.conv = nn.Conv1d(1, width, kernel, stride=stride)

        def forward(self, x):
            return self.conv(x)
    """
TRAIN = """\
    import argparse

    import yaml

    from model import Stem

    parser = argparse.ArgumentParser()
    parser.add_argument("--config", required=True)
    parser.add_argument("--slower", type=int, default=1)
    args = parser.parse_args()
    with open(args.config) as file:
        settings = yaml.safe_load(file)["stem"]
    net = Stem(settings["kernel"], settings["stride"] * args.slower, settings["width"])
    """


def config(kernel: int = 3, stride: int = 2) -> str:
    return f"epochs: 30\nstem:\n  width: 16\n  kernel: {kernel}\n  stride: {stride}\n"


def experiments(project: Project, directive: str = "", **configs: str) -> Project:
    files = {f"configs/{name}.yaml": text for name, text in configs.items()}
    return project.write({"model.py": MODEL.format(directive=directive), "train.py": TRAIN, **files})


def notes_of(finding: dict[str, list[dict[str, object]]]) -> list[tuple[object, object]]:
    return [(note["path"], note["line"]) for note in finding["notes"]]


def test_a_finding_names_its_run_and_points_at_the_settings(project: Project) -> None:
    (finding,) = experiments(project, base=config(), fast=config(stride=5)).findings()
    assert (finding["path"], finding["code"]) == ("model.py", "RF101")
    assert (finding["run"], finding["configs"]) == (
        "train.py --config configs/fast.yaml",
        ["configs/fast.yaml"],
    )
    settings = {place for place in notes_of(finding) if place[0] == "configs/fast.yaml" and place[1] > 1}
    assert settings == {("configs/fast.yaml", 4), ("configs/fast.yaml", 5)}


def test_a_subcommand_with_a_placeholder_gets_the_files_that_fit_it(project: Project) -> None:
    script = """\
        import argparse, yaml
        from torch import nn
        parser = argparse.ArgumentParser()
        commands = parser.add_subparsers(dest="command")
        for name in ("demo", "train"):
            commands.add_parser(name).add_argument("--config", default="configs/demo.yaml")
        args = parser.parse_args()
        net = nn.Sequential(nn.Conv1d(1, 1, 3, stride=yaml.safe_load(open(args.config))[args.command]))
        """
    readme = "```sh\npython main.py demo\npython main.py train --config configs/<name>.yaml\n```\n"
    files = {"configs/demo.yaml": "demo: 1\n", "configs/fast.yaml": "train: 5\n", "README.md": readme}
    (finding,) = project.write({"main.py": script, **files}).findings()
    assert finding["run"] == "main.py train --config configs/fast.yaml"


def test_a_finding_points_at_an_option_of_a_command(project: Project) -> None:
    script = "#!/bin/sh\n\npython train.py --config configs/base.yaml --slower 3\n"
    (finding,) = experiments(project, base=config()).write({"run.sh": script}).findings()
    assert any(note["path"] == "run.sh" and "`--slower 3`" in note["message"] for note in finding["notes"])


def test_runs_with_one_cause_share_one_finding(project: Project) -> None:
    faulty = {name: config(stride=5) for name in "abcde"}
    (finding,) = experiments(project, **faulty).findings()
    assert finding["notes"][-1]["message"].endswith("configs/c.yaml`, and in 2 others")


def test_the_model_file_alone_has_the_findings_of_a_full_check(project: Project) -> None:
    experiments(project, base=config(), fast=config(stride=5))
    assert project.findings("model.py") == project.findings()
    assert project.write({"configs/fast.yaml": config()}).findings("model.py") == []


def test_a_file_that_lacks_what_the_script_reads_is_no_run(project: Project) -> None:
    experiments(project, base=config(), logging="stem:\n  kernel: 2\n  stride: 9\n")
    assert project.findings() == []
    shown = json.loads(project.run("show", "train.py", "--output-format", "json").out)
    assert [model["run"] for model in shown] == ["train.py --config configs/base.yaml"]


def test_a_new_configuration_is_found_with_a_warm_cache(project: Project) -> None:
    assert experiments(project, base=config()).brief() == []
    assert project.write({"configs/fast.yaml": config(stride=5)}).brief() == ["model.py:7 RF101"]


def test_a_broken_configuration_that_a_command_needs_is_named(project: Project) -> None:
    experiments(project, base=config(), bad="stem: [1\n").write(
        {"a.sh": "python train.py --config configs/bad.yaml"}
    )
    assert ("configs/bad.yaml", "RF001") in [(each["path"], each["code"]) for each in project.findings()]


def test_past_the_limit_on_runs_a_target_is_unverified(
    project: Project, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(planning, "MAX_RUNS", 3)
    experiments(project, "# rflint: min-rf=3", **{name: config() for name in "abcd"})
    printed = project.run("check").out
    assert "RF003 the target of Stem cannot be verified for 2 runs of train.py past the limit" in printed
    assert "Not checked: 2 runs of train.py" in printed


def test_a_run_reads_nothing_outside_the_project(project: Project) -> None:
    outside = project.root.parent / "outside.yaml"
    outside.write_text(config(stride=77))
    experiments(project, base=config())
    (project.root / "configs/link.yaml").symlink_to(outside)
    project.write(
        {"a.sh": "python train.py --config ../outside.yaml\npython train.py --config configs/link.yaml\n"}
    )
    assert project.findings() == []


def test_a_named_run_that_the_parser_refuses_is_reported(project: Project) -> None:
    runs = '[\n"train.py --config configs/base.yaml",\n"train.py --config configs/base.yaml --faster 2",\n]'
    experiments(project, base=config()).write({"pyproject.toml": f"[tool.rflint]\nruns = {runs}\n"})
    (finding,) = project.findings()
    assert (finding["path"], finding["line"], finding["code"]) == ("pyproject.toml", 4, "RF002")
    assert finding["message"].endswith("is refused: unrecognized arguments: --faster 2")
    assert finding["message"] in project.run("show", "train.py").err


def test_a_written_command_that_the_parser_refuses_gives_nothing(project: Project) -> None:
    stale = "python train.py --config configs/base.yaml --faster 2"
    assert experiments(project, base=config()).write({"a.sh": stale}).findings() == []


@pytest.mark.parametrize(("mode", "expected"), [("eval", []), ("train", ["model.py:7 RF307"])])
def test_another_script_s_configurations_are_offered_only_to_one_that_trains(
    project: Project, mode: str, expected: list[str]
) -> None:
    def script(channels: int, mode: str) -> str:
        return f"{TRAIN}import torch\n    net.{mode}()(torch.randn(1, {channels}, 64))\n"

    model = MODEL.format(directive="").replace("1, width", "width, 4")
    files = {"model.py": model, "mono.py": script(1, mode), "stereo.py": script(2, "eval")}
    files["a.sh"] = "python mono.py --config mono/a.yaml\npython stereo.py --config stereo/a.yaml\n"
    for name, width in (("mono/a", "1"), ("stereo/a", "2"), ("stereo/b", "2")):
        files[f"{name}.yaml"] = config().replace("16", width)
    assert project.write(files).brief() == expected


def test_the_readme_shows_what_its_example_prints(project: Project) -> None:
    shutil.copytree(FIXTURES / "projects/segmenter", project.root, dirs_exist_ok=True)
    finding = project.run("check").out.split("\n\n")[0]
    assert "configs/large.yaml:3 it follows from this setting: `crop: 350`" in finding
    assert f"```\n{finding}\n```" in (FIXTURES.parent / "README.md").read_text(encoding="utf-8")
    assert (
        project.write({"configs/large.yaml": "epochs: 30\nwidths: [32, 64, 128]\ncrop: 352\n"}).findings()
        == []
    )


@pytest.mark.parametrize(("use", "unchecked"), [("net.train()", 3), ("net.eval()", 6)])
def test_past_the_limit_the_script_that_trains_gets_more_runs(
    project: Project, monkeypatch: pytest.MonkeyPatch, use: str, unchecked: int
) -> None:
    monkeypatch.setattr(planning, "MAX_RUNS", 6)
    monkeypatch.setattr(planning, "_SAMPLED_CHOICES", 2)
    experiments(project, **{name: config() for name in "abcdefgh"})
    project.write({"train.py": f"{TRAIN}import torch\n    {use}(torch.randn(1, 1, 64))\n"})
    assert f"Not checked: {unchecked} runs of train.py" in project.run("check").out


def test_a_commit_of_one_configuration_follows_only_the_run_that_reads_it(
    project: Project, monkeypatch: pytest.MonkeyPatch
) -> None:
    assert experiments(project, **{name: config() for name in "abcd"}).findings() == []
    project.write({"configs/c.yaml": config(kernel=5)})
    followed, analyze = [], Workspace.analyze
    monkeypatch.setattr(
        Workspace,
        "analyze",
        lambda self, request, *more: followed.append(request) or analyze(self, request, *more),
    )
    assert project.findings("--with-importers", "configs/c.yaml") == []
    assert [request.run and request.run.arguments for request in followed] == [("--config", "configs/c.yaml")]


def test_a_target_is_not_verified_where_a_constructor_raises(project: Project) -> None:
    model = """\
        from torch import nn

        # rflint: input=(1, 1, None) min-rf=3
        class Tcn(nn.Sequential):
            def __init__(self, kernel):
                super().__init__(nn.Conv1d(1, 1, kernel, padding=kernel - 1))
        """
    script = "from tcn import Tcn\nnet = Tcn({})\n"
    assert not project.write({"tcn.py": model, "export.py": script.format(3)}).findings()
    (finding,) = project.write({"train.py": script.format("'3'")}).findings()
    assert (finding["code"], finding["run"]) == ("RF003", "train.py")
    assert "TypeError" in finding["message"]


def test_a_run_that_fails_goes_before_one_that_can(project: Project) -> None:
    model = """\
        from torch import nn

        class Skip(nn.Module):
            def __init__(self):
                super().__init__()
                self.body = nn.Sequential(nn.Conv2d(3, 3, 2, 2), nn.ConvTranspose2d(3, 3, 2, 2))

            def forward(self, x):
                return self.body(x) + x
        """
    script = """\
        from PIL import Image
        from torchvision.transforms.functional import to_tensor
        from skip import Skip
        Skip()(to_tensor(Image.open("a.png").convert("RGB"){})[None])
        """
    files = {
        "skip.py": model,
        "predict.py": script.format(""),
        "train.py": script.format(".resize((33, 33))"),
    }
    (finding,) = project.write(files).findings()
    assert (finding["run"], finding["witness"]) == ("train.py", [1, 3, 33, 33])


def test_a_commit_of_a_sourced_shell_script_checks_the_run_that_it_sets_up(project: Project) -> None:
    script = """\
        import sys
        from torch import nn

        net = nn.Sequential(nn.Conv1d(1, 1, 2, stride=int(sys.argv[1])))
        """
    launcher = ". ./settings.sh\npython train.py $stride\n"
    project.write({"train.py": script, "run.sh": launcher, "settings.sh": "stride=3\n"})
    assert len(project.findings("--with-importers", "settings.sh")) == 1


def test_a_detector_is_also_shown_up_to_its_last_layers(project: Project) -> None:
    script = """\
        import torch
        from torch import nn

        class Detector(nn.Module):
            def __init__(self):
                super().__init__()
                self.body = nn.Sequential(*(nn.Conv2d(3, 3, 3) for _ in range(4)))

            def forward(self, x):
                return torch.special.zeta(self.body(x), 2)

        net = Detector()
        net(torch.randn(1, 3, 32, 32))
        """
    shown = project.write({"detect.py": script}).run("show", "detect.py", "--output-format", "json")
    whole, network = (model for model in json.loads(shown.out) if model["run"])
    assert whole["unknowns"]
    assert (network["name"], network["unknowns"]) == ("net up to its last layers", [])
    assert network["receptive_field"] == [9, 9]


def test_a_named_run_that_raises_before_its_model_is_reported(project: Project) -> None:
    settings = '[tool.rflint]\nruns = ["train.py --config configs/*.yaml"]\n'
    experiments(project, base=config(), typo=config().replace("kernel", "kernal"))
    (finding,) = project.write({"pyproject.toml": settings}).findings()
    assert (finding["path"], finding["code"]) == ("pyproject.toml", "RF002")
    assert "configs/typo.yaml` builds no model: at train.py:" in finding["message"]


def test_past_the_limit_each_word_of_an_option_gets_a_run_first(
    project: Project, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(planning, "MAX_RUNS", 3)
    commands = [f"python train.py --config configs/base.yaml --slower {'0' * zeros}1" for zeros in range(5)]
    commands.append("python train.py --config configs/fast.yaml")
    experiments(project, base=config(), fast=config(stride=5)).write({"all.sh": "\n".join(commands)})
    assert project.brief() == ["model.py:7 RF101"]


@pytest.mark.parametrize(("flag", "is_run"), [("--verbose", False), ("--name", True)])
def test_unknown_words_after_a_flag_may_be_options(project: Project, flag: str, is_run: bool) -> None:
    script = """\
        import argparse

        from model import Stem

        parser = argparse.ArgumentParser()
        parser.add_argument("--kernel", type=int, default=3)
        parser.add_argument("--stride", type=int, default=2)
        parser.add_argument("--verbose", action="store_true")
        parser.add_argument("--name")
        args = parser.parse_args()
        net = Stem(args.kernel, args.stride)
        """
    command = f"python train.py --stride 8 {flag} $(cat more)"
    project.write({"model.py": MODEL.format(directive=""), "train.py": script, "run.sh": command})
    assert ("RF101" in project.run("check").out) == is_run
