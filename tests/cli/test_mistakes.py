"""A slip in a directive, a setting or a command is named, and never passes for a clean result."""

import pytest

from tests.cli.test_runs import config, experiments
from tests.scratch import SKIPPING, Project

NET = """\
    from torch import nn


    # rflint: input=(1, 1, None) {}
    class Net(nn.Module):
        def __init__(self, kernel=3):
            super().__init__()
            self.conv = nn.Conv1d(1, 1, kernel)

        def encode(self, x):
            return self.conv(x)

        def broken(self, x):
            return self.cnv(self.conv(x))

        def forward(self, x):
            return self.encode(x)
    """
SKIP = """\
    import torch
    from torch import nn


    class Skip(nn.Module):
        def __init__(self):
            super().__init__()
            self.down, self.up = nn.MaxPool1d(2), nn.ConvTranspose1d(1, 1, 2, stride=2)
            self.fuse = nn.Conv1d(2, 1, 3)

        def forward(self, x):
            return self.fuse(torch.cat([self.up(self.down(x)), x], 1))
    """


def said(project: Project) -> list[tuple[str, str, str]]:
    return [(each["code"], each["message"], each["help"]) for each in project.findings()]


@pytest.mark.parametrize(
    ("keys", "message", "advice"),
    [
        ("args=(kernal=5)", "bad `args`: Net takes no argument `kernal`", "did you mean `kernel`?"),
        ("method=encoder", "bad `method`: Net has no method `encoder`", "did you mean `encode`?"),
    ],
)
def test_a_directive_names_what_the_model_lacks(
    project: Project, keys: str, message: str, advice: str
) -> None:
    assert said(project.write({"net.py": NET.format(keys)})) == [("RF002", message, advice)]


@pytest.mark.parametrize("keys", ["args=(kernel=5)", "method=encode", "method=conv", "method=broken"])
def test_what_the_model_has_is_no_bad_directive(project: Project, keys: str) -> None:
    assert said(project.write({"net.py": NET.format(keys)})) == []


def test_a_named_run_whose_configuration_is_missing(project: Project) -> None:
    runs = '["train.py --config configs/base.yaml", "train.py --config=configs/bsae.yaml"]'
    experiments(project, base=config()).write({"pyproject.toml": f"[tool.rflint]\nruns = {runs}\n"})
    ((code, message, _),) = said(project)
    assert code == "RF002"
    assert message.endswith("finds no configuration `configs/bsae.yaml`")


def test_a_named_run_whose_hydra_option_is_missing(project: Project) -> None:
    script = """\
        import hydra
        from torch import nn

        @hydra.main(config_path="conf", config_name="config", version_base=None)
        def main(settings):
            net = nn.Sequential(nn.Conv1d(1, 1, settings.model.kernel))

        main()
        """
    project.write(
        {
            "a.py": script,
            "conf/config.yaml": "defaults:\n  - model: big\n",
            "conf/model/big.yaml": "kernel: 3\n",
            "pyproject.toml": '[tool.rflint]\nruns = ["a.py model=big", "a.py model=bgi"]\n',
        }
    )
    ((code, message, _),) = said(project)
    assert (code, message) == ("RF002", "the run `a.py model=bgi` finds no configuration `model/bgi`")


def test_an_unknown_names_the_file_that_is_missing(project: Project) -> None:
    script = 'import json\nfrom torch import nn\n\nk = json.load(open("conf/a.json"))["k"]\n'
    project.write({"a.py": script + "net = nn.Sequential(nn.Conv1d(1, 1, k))\n"})
    assert "`a.json`, which the project does not hold" in project.run("check", "--show-unknowns").out


def test_an_unverified_target_names_the_broken_configuration(project: Project) -> None:
    experiments(project, "# rflint: input=(1, 1, None) min-rf=3", base=config(), other=config() + " x: [\n")
    ((code, message, _),) = said(project.write({"run.sh": "python train.py --config configs/base.yaml\n"}))
    assert code == "RF003"
    assert "`other.yaml` can't be read at line 6: invalid YAML" in message


@pytest.mark.parametrize(
    ("line", "complaint"),
    [
        ('select = "RF1"', "`select` in [tool.rflint] must be a list of strings"),
        ("extend-exclude = [1]", "`extend-exclude` in [tool.rflint] must be a list of strings"),
        ('per-file-ignores = { "a.py" = "RF1" }', "`per-file-ignores` in [tool.rflint] must be a table of"),
        ("python = 3.11", "`python` in [tool.rflint] must be a string"),
    ],
)
def test_a_setting_of_the_wrong_type(project: Project, line: str, complaint: str) -> None:
    outcome = project.write({"pyproject.toml": f"[tool.rflint]\n{line}\n", "a.py": ""}).run("check")
    assert outcome.status == 2
    assert complaint in outcome.err


def test_an_unknown_rule_on_the_command_line(project: Project) -> None:
    outcome = project.write({"a.py": ""}).run("check", "--select", "RF9")
    assert outcome.err.startswith("rflint: error: unknown rule `RF9`")


@pytest.mark.parametrize(("name", "advice"), [("NET", "did you mean `Net`?"), ("Other", "it has Net")])
def test_show_says_which_models_there_are(project: Project, name: str, advice: str) -> None:
    outcome = project.write({"net.py": NET.format("")}).run("show", f"net.py:{name}")
    assert outcome.err.endswith(f"has no model named `{name}`; {advice}\n")


def test_show_takes_required_arguments_from_the_runs(project: Project) -> None:
    experiments(project, base=config(), wide=config(kernel=7))
    model = project.read("model.py").decode()
    assert "run:" not in project.run("show", "model.py").out  # its defaults build it
    project.write({"model.py": model.replace("kernel=3, stride=8", "kernel, stride")})
    shown = project.run("show", "model.py").out
    assert "unknown" not in shown
    assert [line.split()[-1] for line in shown.splitlines() if "receptive field" in line] == ["3", "7"]
    assert shown.count("Conv1d") == 2


def test_show_says_that_branches_do_not_fit(project: Project) -> None:
    shown = project.write({"skip.py": SKIP}).run("show", "skip.py", "--input", "1,1,9").out
    assert "unknown: skip.py:12 the branches differ in size" in shown


def test_class_indices_for_a_loss_on_probabilities(project: Project) -> None:
    script = """\
        import keras

        (x, y), _ = keras.datasets.cifar10.load_data()
        layers = [keras.layers.Conv2D(10, 3), keras.layers.GlobalAveragePooling2D()]
        model = keras.Sequential([keras.Input((32, 32, 3)), *layers])
        model.compile("adam", "categorical_crossentropy")
        model.fit(x, y)
        """
    (finding,) = project.write({"a.py": script}).findings()
    assert finding["label"] == "10 in the output, 1 in the target"
    assert finding["help"].startswith("use the sparse form of this loss")


def test_a_pattern_may_start_with_the_current_folder(project: Project) -> None:
    settings = '[tool.rflint]\nexclude = ["./net.py"]\n'
    project.write({"pyproject.toml": settings, "net.py": SKIPPING, "new/net.py": SKIPPING})
    assert [finding["path"] for finding in project.findings()] == ["new/net.py"]


def test_a_configuration_that_is_checked_as_python_gets_advice(project: Project) -> None:
    project.write({"base.yaml": "model:\n  depth: 3\n"})
    assert "add `--with-importers`" in project.run("check", "base.yaml").out
