"""The commands that a project writes down, and those that its settings name."""

import shlex
import subprocess
from pathlib import Path

import pytest

from rflint.project.commands import named_runs, written_runs
from rflint.project.settings import Settings, SettingsError, Table
from rflint.project.sources import SourceStore
from rflint.results.runs import Run, command_line

FILES = {
    "train.py": "import os\nos.environ['DEPTH']",
    "tools/fit.py": "",
    "pkg/__main__.py": "",
    "pkg/cli.py": "",
    "configs/a.yaml": "",
    "configs/b.yaml": "",
    "tools/launch.sh": 'CONFIG=$1\npython "$(dirname "$0")/fit.py" $CONFIG "${@:2}"',
}


def runs_in(root: Path, files: dict[str, str]) -> list[Run]:
    for name, text in (FILES | files).items():
        (root / name).parent.mkdir(exist_ok=True)
        (root / name).write_text(text)
    runs = written_runs(str(root), sorted(str(root / name) for name in FILES | files), SourceStore(), [])
    return [run for run in runs if run.origin and run.origin.path != str(root / "tools/launch.sh")]


def lines_in(root: Path, name: str, text: str) -> list[str]:
    return [command_line(run, str(root)) for run in runs_in(root, {name: text})]


@pytest.mark.parametrize(
    "script",
    [
        'K=3; NAME="a b"\npython -u train.py \\\n  --k "$K" --n "$NAME" $NAME x${K}y \'$K\' "" 2>&1 | cat',
        'python train.py ${K:-5} "${1:-a b}" ${J:=7} $J "$@"',
        "for k in 2 3; do for s in {1..2} $(seq 4 4); do python train.py $k $s; done; done",
        'FLAGS=(--a 1 "b c"); FLAGS+=(d)\npython train.py "${FLAGS[@]}" ${FLAGS[1]}',
        'go() { local k=$1; shift; python train.py --k $k "$@"; }\ngo 3 --x\ngo 4',
        'if [ -z "$K" ]; then K=2; elif [ "$K" = 2 ]; then K=9; else K=8; fi\npython train.py $K',
        'M=b; case $M in a) K=1;; b|c) K=2;; *) K=3;; esac\n[ "$M" = a ] && K=4\npython train.py $K',
        "K=2\nwhile getopts k: o; do K=$OPTARG; done\n(K=3)\npython train.py $K # --k 4",
        'for c in configs/*.yaml; do python train.py --config="$c"; done',
        "cat > /dev/null <<END\npython train.py no\nEND\npython train.py 2> /dev/null yes",
    ],
)
def test_a_script_gives_the_words_that_bash_does(script: str, tmp_path: Path) -> None:
    found = [list(run.arguments) for run in runs_in(tmp_path, {"run.sh": script})]
    stand_in = 'python() { [ "$1" = -u ] && shift; shift; printf "%q " "$@"; echo; }\n'
    real = subprocess.run(["bash", "-c", stand_in + script], cwd=tmp_path, capture_output=True, text=True)
    assert found
    assert found == list(map(shlex.split, real.stdout.splitlines()))


@pytest.mark.parametrize(
    ("script", "expected"),
    [
        ("nohup srun -n 4 python3 train.py a &", ["train.py a"]),
        ("time uv run ./train.py a", ["train.py a"]),
        ("$PYTHON train.py $1 --b=$(date)", ["train.py … '--b=…'"]),
        ("torchrun --nproc_per_node 2 train.py a", ["train.py a"]),
        ("accelerate launch --config_file c.yaml -m pkg.cli a", ["-m pkg.cli a"]),
        ("deepspeed --num_gpus=2 train.py a", ["train.py a"]),
        ("python -m torch.distributed.launch --nnodes 1 train.py a", ["train.py --local_rank=0 a"]),
        ("python -m pkg a", ["-m pkg a"]),
        ("cd tools && python fit.py a", ["tools/fit.py a"]),
        ("bash tools/launch.sh configs/a.yaml --k 3", ["tools/fit.py configs/a.yaml --k 3"]),
        ("if test -d x; then K=1; else K=2; fi; python train.py $K", ["train.py …"]),
        ("python train.py /data/a\npython train.py /data/b", ["train.py /data/a"]),
        ("echo python train.py; vim train.py; python -m black train.py; python other.py", []),
        (
            "f() { f; f; }; f; bash run.sh; A=x; for i in {1..60}; do A=$A$A; done; python train.py $A",
            ["train.py …"],
        ),
    ],
)
def test_what_a_command_starts(script: str, expected: list[str], tmp_path: Path) -> None:
    assert lines_in(tmp_path, "run.sh", script) == expected


def test_a_run_has_its_lines_its_folder_and_the_variables_that_the_code_reads(tmp_path: Path) -> None:
    script = (
        "export DEPTH=3 UNREAD=1\ncd $(dirname $0)\nCUDA_VISIBLE_DEVICES=0 PYTHONPATH=. python fit.py \\\n a"
    )
    (run,) = runs_in(tmp_path, {"tools/job.sbatch": script})
    assert run.origin
    assert (run.origin.line, run.origin.end_line, run.folder) == (3, 4, str(tmp_path / "tools"))
    assert run.environment == (("DEPTH", "3"), ("PYTHONPATH", str(tmp_path / "tools")))


def test_markdown(tmp_path: Path) -> None:
    text = """python train.py prose

```console
$ K=3
$ python train.py --data <your data> [--fast [N]] [OUT]
    --k $K
it's done (0.3 s
```

1. Then:

       python train.py indented

```yaml
python train.py yaml
```
"""
    assert lines_in(tmp_path, "README.md", text) == ["train.py --data … … --k 3", "train.py indented"]
    assert [run.origin and run.origin.line for run in runs_in(tmp_path, {"README.md": text})] == [5, 12]


def test_restructured_text(tmp_path: Path) -> None:
    text = """python train.py prose

.. code-block:: console
   :caption: python train.py option

   $ python train.py --data <your data> \\
       --k 3

.. note::

   python train.py note

   Or else::

      python train.py literal

   python train.py after

.. code:: yaml

   python train.py yaml
"""
    assert lines_in(tmp_path, "README.rst", text) == ["train.py --data … --k 3", "train.py literal"]
    assert [run.origin and run.origin.line for run in runs_in(tmp_path, {"README.rst": text})] == [6, 15]


def test_a_makefile(tmp_path: Path) -> None:
    text = "K ?= 3\nK ?= 4\nA = --k $(K)\nA += -v\n"
    text += "all:\n\t@cd tools && $(PY) fit.py $(A) \\\n\t\t$(shell date)\n"
    assert lines_in(tmp_path, "Makefile", text) == ["tools/fit.py --k 3 -v …"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("pyproject.toml", '[project.scripts]\nfit = "pkg.cli:main"'),
        ("setup.cfg", "[options.entry_points]\nconsole_scripts =\n    fit = pkg.cli:main\n"),
        ("setup.py", 'setup(entry_points={"console_scripts": ["fit=pkg.cli:main"]})'),
    ],
)
def test_a_console_script(name: str, text: str, tmp_path: Path) -> None:
    runs = runs_in(tmp_path, {name: text, "run.sh": "fit --k 3"})
    script = str(tmp_path / "pkg/cli.py")
    assert [(run.script, run.function, run.arguments) for run in runs] == [
        (script, "main", ()),
        (script, "main", ("--k", "3")),
    ]


def named(root: Path, *written: str) -> list[str]:
    runs_in(root, {})
    return [command_line(run, str(root)) for run in named_runs(Settings(Table(runs=written), str(root)))]


def test_named_runs(tmp_path: Path) -> None:
    assert named(tmp_path, "python train.py --c=configs/*.yaml", "-m pkg k=[3]*2") == [
        "train.py --c=configs/a.yaml",
        "train.py --c=configs/b.yaml",
        "-m pkg 'k=[3]*2'",
    ]


@pytest.mark.parametrize(
    ("written", "message"),
    [
        ("", "must start with a script"),
        ("missing.py", "there is no file"),
        ("-m pkg.missing", "there is no module `pkg.missing`"),
        ("tools/launch.sh", "neither a Python file nor a notebook"),
        ("train.py configs/*.json", r"no file matches `configs/\*.json`"),
        ("train.py 'a", "a quotation is not closed"),
    ],
)
def test_a_bad_named_run(written: str, message: str, tmp_path: Path) -> None:
    with pytest.raises(SettingsError, match=message):
        named(tmp_path, written)
