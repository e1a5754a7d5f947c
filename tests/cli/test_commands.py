import os
import pty
import subprocess
import sys

import networkx as nx
import pytest

import rflint
from tests.scratch import MISCOUNTED, SKIPPING, SOUND, TARGETED, Project

PARTIAL = """\
    import torch, mystery
    class Net(torch.nn.Module):
        def __init__(self):
            super().__init__()
            self.conv = torch.nn.Conv1d(1, 1, 3)
        def forward(self, x):
            return mystery.act(self.conv(x))
    """


def test_the_full_format(project: Project) -> None:
    project.write({"net.py": "import torch\nif torch:\n\t名 = 1  # rflint: casual\n"})
    assert project.run("check").out == (
        "net.py:3:19: RF002 unknown key `casual`\n"
        "  |\n"
        "3 |     名 = 1  # rflint: casual\n"
        "  |                       ^^^^^^\n"
        "help: did you mean `causal`?\n"
        "\n"
        "1 finding in 1 file. No models.\n"
    )


def test_the_concise_format_and_exit_statuses(project: Project) -> None:
    project.write({"bad.py": SKIPPING, "good.py": SOUND})
    first, summary = project.run("check", "--output-format", "concise").out.splitlines()
    assert first.startswith("bad.py:3:")
    assert summary.endswith("2 models traced fully, 0 in part.")
    commands = (
        ["check"],
        ["check", "good.py"],
        ["check", "--exit-zero"],
        ["check", "gone.py"],
        ["check", "--nope"],
    )
    assert [project.run(*command).status for command in commands] == [1, 0, 0, 1, 2]
    assert project.run("check", "--select", "RF999").status == 2


def test_an_empty_folder_is_clean_with_a_warning(project: Project) -> None:
    outcome = project.run("check")
    assert (outcome.status, "no Python files" in outcome.err) == (0, True)


def test_blindness_is_visible(project: Project) -> None:
    project.write({"net.py": PARTIAL, "good.py": SOUND})
    assert "1 model traced fully, 1 in part (--show-unknowns" in project.run("check").out
    listing = project.run("check", "--show-unknowns").out
    assert "Net was traced in part" in listing
    assert "mystery" in listing


def test_findings_do_not_depend_on_the_other_files(project: Project) -> None:
    block = "from torch import nn\ndef down(s):\n    return nn.Conv1d(1, 1, 2, s)\n"
    user = "from blocks import down\nmodel = down(3)\n"
    project.write({"blocks.py": block, "a.py": user, "b.py": user})
    for paths in (["a.py"], ["b.py", "a.py"], [".", "a.py"]):
        assert project.brief("--no-cache", *paths) == ["blocks.py:3 RF101"]


def test_users_text_stays_text(project: Project) -> None:
    project.write({"a\x1b[2J\n.py": SKIPPING.rstrip() + "  # \x1b]0;title\x07 \u202e\n"})
    for command in (["check"], ["show", "."]):
        text = project.run(*command).out
        assert "a\\x1b[2J\\n.py" in text
        assert not set(text) & set("\x1b\x07\u202e")


@pytest.mark.parametrize(
    ("variables", "colored"),
    [({}, False), ({"FORCE_COLOR": "1"}, True), ({"FORCE_COLOR": "1", "NO_COLOR": "1"}, False)],
)
def test_color(
    project: Project, monkeypatch: pytest.MonkeyPatch, variables: dict[str, str], colored: bool
) -> None:
    for name, value in variables.items():
        monkeypatch.setenv(name, value)
    assert ("\x1b[" in project.write({"net.py": SKIPPING}).run("check").out) == colored


def test_the_progress_bar_is_for_terminals_only(project: Project) -> None:
    project.write({"a.py": "", "b.py": "", "c.py": ""})
    script = "import rflint.cli as c; c.terminal._SECONDS_BEFORE_BAR = 0; c.main(['check', '--no-cache'])"
    command, variables = [sys.executable, "-c", script], os.environ | {"TERM": "xterm"}
    assert subprocess.run(command, capture_output=True, env=variables, check=True).stderr == b""
    screen, terminal = pty.openpty()
    subprocess.run(command, stderr=terminal, stdout=subprocess.DEVNULL, env=variables, check=True)
    os.close(terminal)
    assert b"Checking" in os.read(screen, 10_000)
    os.close(screen)


def test_standard_input(project: Project) -> None:
    project.write(TARGETED)
    done = project.spawn("check", "--stdin-filename", "model.py", input=b"\xef\xbb\xbf" + SKIPPING.encode())
    assert (done.returncode, done.stdout[:11]) == (1, b"model.py:3:")
    done = project.spawn("check", "-", "--fix", input=MISCOUNTED.encode())
    assert (done.returncode, done.stdout.decode()) == (0, MISCOUNTED.replace("100", "2 * 6 * 6"))
    assert project.brief() == []


def test_show_as_a_table(project: Project) -> None:
    text = SOUND.replace("model", "# rflint: input=(1, 1, 100) rate=50Hz\nmodel")
    lines = [
        " ".join(line.split())
        for line in project.write({"net.py": text}).run("show", "net.py").out.splitlines()
    ]
    assert lines[0] == "model (net.py:4, torch, input (1, 1, 100))"
    assert "0 Conv1d (1, 8, 50) 2 (40 ms) 2 4" in lines
    assert "receptive field: 2 (40 ms) at 50 Hz" in lines


def test_show_as_json(project: Project) -> None:
    (model,) = project.write(TARGETED).models("model.py:model", "--input", "1x4x32")
    assert [model[key] for key in ("path", "name", "line", "receptive_field", "unknowns")] == (
        ["model.py", "model", 4, [9], []]
    )
    expected = {"kind": "conv", "size": [24], "shape": [1, 4, 24], "path": "blocks.py", "line": 7}
    assert expected.items() <= model["layers"][-1].items()


@pytest.mark.parametrize(
    ("arguments", "status", "cause"),
    [(["net.py:Gone"], 1, "`Gone`"), (["gone.py"], 1, "RF001"), (["net.py", "--input", "big"], 2, "--input")],
)
def test_show_names_what_is_wrong(project: Project, arguments: list[str], status: int, cause: str) -> None:
    outcome = project.write({"net.py": SOUND}).run("show", *arguments)
    assert (outcome.status, cause in outcome.err) == (status, True)


def test_rule(project: Project) -> None:
    assert "RF301  branch-size-mismatch" in project.run("rule").out
    assert project.run("rule", "stride-skips-input").out.startswith("# RF101")
    assert project.run("rule", "RF999").status == 2


def test_diff_writes_nothing(project: Project) -> None:
    outcome = project.write({"net.py": MISCOUNTED}).run("check", "--diff")
    line = MISCOUNTED.splitlines()[-1]
    assert outcome.out.endswith(f"-{line}\n+{line.replace('100', '2 * 6 * 6')}\n")
    assert (outcome.status, project.read("net.py").decode()) == (1, MISCOUNTED)


def test_add_ignore(project: Project) -> None:
    conv = "nn.Conv1d(1, 1, 2, stride=3)"
    lines = f"a = {conv}  # why", f"b = {conv}  # rflint: ignore[RF301]", f"c = {conv} \\", " .eval()"
    before = "\r\n".join(["from torch import nn", *lines])
    assert project.write({"net.py": before.encode()}).run("check", "--add-ignore").status == 0
    assert project.read("net.py").decode() == (
        before.replace("why", "why  # rflint: ignore[RF101]")
        .replace("RF301", "RF301, RF101")
        .replace("c =", "# rflint: ignore[RF101]\r\nc =")
    )


def test_the_api(project: Project) -> None:
    project.write(TARGETED | {"net.py": SKIPPING})
    assert [finding.code for finding in rflint.check(project.root).findings] == ["RF101"]
    assert rflint.check("net.py", source=SOUND).findings == rflint.check(["."], ignore=["RF1"]).findings == ()
    (model,) = rflint.analyze("model.py", "model", input=(1, 4, 32))
    assert (model.name, model.report.receptive_field, model.findings) == ("model", (9,), ())
    assert [node.shape[-1] for node in nx.topological_sort(model.graph)] == [32, 30, 28, 26, 24]
    with pytest.raises(rflint.UnreadableSourceError, match="syntax error"):
        rflint.analyze("net.py", source="def f(:")
    with pytest.raises(rflint.SettingsError, match="RF999"):
        rflint.check(".", select=["RF999"])
