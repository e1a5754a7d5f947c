"""Source and notebooks as people save them."""

import json
from collections.abc import Callable

import pytest

from tests.scratch import MISCOUNTED, SKIPPING, Project, notebook

TEXT = MISCOUNTED.replace("model", "modèle") + "if modèle:\n    pass  # é\n"
SAVINGS: dict[str, Callable[[str], bytes]] = {
    "plain": str.encode,
    "BOM": lambda text: text.encode("utf-8-sig"),
    "CRLF": lambda text: text.replace("\n", "\r\n").encode(),
    "CR": lambda text: text.replace("\n", "\r").encode(),
    "mixed line ends": lambda text: text.replace("\n", "\r\n", 2).encode(),
    "coding line": lambda text: (
        text.replace("\n\n", "\n", 1).join(["# coding: latin-1\n", ""]).encode("latin-1")
    ),
    "tabs": lambda text: text.replace("    ", "\t").encode(),
    "no final newline": lambda text: text.rstrip().encode(),
    "form feed": lambda text: text.replace("\n\n", "\n\f\n").encode(),
}


@pytest.mark.parametrize("saving", SAVINGS)
def test_the_same_finding_and_a_fix_that_keeps_every_other_byte(project: Project, saving: str) -> None:
    (finding,) = project.write({"a b/é.py": SAVINGS[saving](TEXT)}).findings()
    assert [finding[key] for key in ("path", "line", "code", "model")] == ["a b/é.py", 4, "RF304", "modèle"]
    (project.root / "a b/é.py").chmod(0o751)
    assert project.run("check", "--fix").status == 0
    assert project.read("a b/é.py") == SAVINGS[saving](TEXT.replace("100", "2 * 6 * 6"))
    assert (project.root / "a b/é.py").stat().st_mode & 0o777 == 0o751


def test_tabs_among_spaces_as_python_takes_them(project: Project) -> None:
    text = (
        "from torch import nn\n"
        "class Maker:\n"
        "    def build(self):\n"
        "\t    return nn.Sequential(nn.Conv1d(1, 1, 2, stride=3), nn.Conv1d(1, 1, 3))\n"
        "    def other(self):\n"
        "        pass\n"
    )
    compile(text, "net.py", "exec")
    (finding,) = project.write({"net.py": text}).findings()
    assert (finding["code"], finding["line"], finding["column"]) == ("RF101", 4, 27)


MAGICS = """\
%matplotlib inline
!pip install 'unbalanced \\
    more
files = !ls
nn.Conv1d?
pip install torch
for i in range(2):
    %time print(i)
size = (7
    % 4)
note = '''
%not a magic'''
"""


def test_a_notebook_gives_places_by_cell(project: Project) -> None:
    cells = "md: # Title", MAGICS, "%%bash\nif [ x ]; then", "%%time\n" + SKIPPING.replace("3", "size")
    (finding,) = project.write({"n.ipynb": "\ufeff" + notebook(*cells)}).findings()
    assert (finding["code"], finding["cell"], finding["line"]) == ("RF101", 4, 4)
    assert project.run("check").out.startswith("n.ipynb:cell 4:4:")


@pytest.mark.parametrize(
    "text", ["", "{", "[]", '{"cells": [{"cell_type": "code", "source": 3}]}', "[" * 10**5]
)
def test_a_broken_notebook(project: Project, text: str) -> None:
    (finding,) = project.write({"n.ipynb": text}).findings()
    assert (finding["code"], finding["message"][:20]) == ("RF001", "not a valid notebook")


def test_a_notebook_in_another_language_is_passed_over(project: Project) -> None:
    document = json.loads(notebook("f <- function(x) { x }")) | {"metadata": {"language_info": {"name": "R"}}}
    assert project.write({"n.ipynb": json.dumps(document)}).findings() == []


@pytest.mark.parametrize("indent", [1, 4, None])
def test_a_fix_in_a_notebook_keeps_every_other_byte(project: Project, indent: int | None) -> None:
    text = notebook("md: é", "%matplotlib inline", TEXT, indent=indent).replace("\n", "\r\n")
    assert project.write({"n.ipynb": text.encode()}).run("check", "--fix").status == 0
    assert project.read("n.ipynb") == text.replace("100", "2 * 6 * 6").encode()


@pytest.mark.parametrize("prefix", ["  ", "\t", ">>> "])
def test_what_ipython_takes_off_a_line_still_counts_as_columns(project: Project, prefix: str) -> None:
    cell = "".join(prefix + line for line in MISCOUNTED.splitlines(keepends=True))
    text = notebook(" !pip install timm", cell)
    (finding,) = project.write({"n.ipynb": text}).findings()
    assert finding["column"] == cell.splitlines()[-1].index("nn.Linear") + 1
    assert project.run("check", "--fix").status == 0
    assert project.read("n.ipynb").decode() == text.replace("100", "2 * 6 * 6")


def test_a_timed_statement_is_read(project: Project) -> None:
    assert len(project.write({"n.ipynb": notebook(SKIPPING.replace("model", "%time model"))}).findings()) == 1


STRIDED = (
    "model = nn.Sequential(nn.Conv1d(1, 1, 2, stride=int(os.environ.get('S', size))), nn.Conv1d(1, 1, 3))"
)


@pytest.mark.parametrize(
    ("cell", "stride"),
    [
        ("%matplotlib inline\n%env S\n%store size\n%store -r other\n%reset -f out\n%time f(size=5)", 3),
        ("%env S=4", 4),
        ("%set_env S 4", 4),
        ("%env S=$other", None),
        ("%run other.py", None),
        ("size = 4\nif True:\n    %run -i other.py", None),
        ("%load other.py", None),
        ("%store -r", None),
        ("%store -r size", None),
        ("%reset -f", None),
        ("size = !nproc", None),
        ("(size, other) = !nproc", None),
        ("%time size = 4", 4),
        ("%time size = \\\n 4", None),
        ("%prun size = 4", None),
        ("%%time\nsize = 4", 4),
        ("%%capture\nsize = 4", 4),
        ("%%capture size\nprint()", None),
        ("%%bash --out size\nnproc", None),
        ("%%timeit\nsize = 4", 3),
        ("%cd inner\nimport json\nsize = json.load(open('size.json'))", 5),
    ],
)
def test_a_magic_leaves_no_old_value(project: Project, cell: str, stride: int | None) -> None:
    text = notebook("import os\nfrom torch import nn\nsize = 3", cell, STRIDED)
    findings = project.write({"n.ipynb": text, "size.json": "4", "inner/size.json": "5"}).findings()
    assert [f"stride {stride}" in finding["message"] for finding in findings] == [True] * bool(stride)


def test_a_model_before_a_run_magic_is_checked(project: Project) -> None:
    assert len(project.write({"n.ipynb": notebook(SKIPPING, "%run plot.py")}).findings()) == 1


@pytest.mark.parametrize("broken", ["for x in", "x = (", "'''open", "if x:", "x = 1 \\"])
def test_a_broken_cell_hides_no_other(project: Project, broken: str) -> None:
    findings = project.write({"n.ipynb": notebook(broken, SKIPPING)}).findings()
    assert [(finding["code"], finding["cell"]) for finding in findings] == [("RF001", 1), ("RF101", 2)]


@pytest.mark.parametrize("output", [float("nan"), -float("inf"), "NaN \ud83d"])
def test_outputs_that_only_pythons_json_reads(project: Project, output: object) -> None:
    document = json.loads(notebook(SKIPPING))
    document["cells"][0]["outputs"] = [{"data": {"application/json": [output]}}]
    assert project.write({"n.ipynb": json.dumps(document)}).run("check", "--fix").status == 0
    assert b"padding=1" in project.read("n.ipynb")


def test_a_notebook_of_format_3(project: Project) -> None:
    text = json.dumps(
        {"worksheets": [{"cells": [{"cell_type": "code", "input": MISCOUNTED}]}], "nbformat": 3}
    )
    assert project.write({"n.ipynb": text}).run("check", "--fix").status == 0
    assert project.read("n.ipynb").decode() == text.replace("100", "2 * 6 * 6")


def test_a_kernel_or_a_cell_in_another_language_is_passed_over(project: Project) -> None:
    kernel = json.loads(notebook("x <- c(1) {")) | {"metadata": {"kernelspec": {"language": "R"}}}
    mixed = json.loads(notebook("SELECT * FROM t", SKIPPING))
    mixed["cells"][0]["metadata"] = {"vscode": {"languageId": "sql"}}
    project.write({"r.ipynb": json.dumps(kernel), "mixed.ipynb": json.dumps(mixed)})
    assert project.brief() == ["mixed.ipynb:3 RF101"]
