"""The commands that a project writes down, and those that its settings name."""

import os
import shlex
import shutil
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
    "big.env": "K=16\nDEPTH=5",
    "big.mk": "K = 16",
    "settings": "K=16",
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
        *(
            f"for s in 1 2 10; do for f in 2 10; do {guard}\npython train.py $s $f; done; done"
            for guard in (
                "(( s != f )) && continue",
                "(( $s * 2 >= ${f} && !(s == 10) )) || continue",
                "if ! (( f % s == 0 && s > 1 )); then continue; fi",
                "[ $s -lt $f ] && continue",
                "[ $((f / s)) -gt 1 -a $s != 1 ] && continue",
                "[[ $s == 1* && ( $f -eq 2 || s -ge 10 ) ]] && continue",
                "[[ ! $s =~ ^(1|2)$ ]] || break",
                'test "$s" = "$f" || continue',
                "[ ! $s = $f ] 2> /dev/null && continue",
            )
        ),
        "K=7; python train.py $((-K / 2)) $((-K % 2)) $((2 ** 3 ** 2)) $((1 << 2 + 1))",
        "K=6; python train.py $((K & 2 == 2 ? 4 : 5))",
        "python train.py --a 1 \\\n  `# it's (b)` \\\n  --b 2 `#c` --c $(: d) ${IFS# e} 3",
        'K=3; J=; python train.py ${K:+--k $K} ${J:+--j $J} ${L:+--l "$L"} ${J+--set}',
        "K=8; source ./big.env; python train.py $K",
        "K=8; source venv/bin/activate; python train.py $K",
        "K=8; unset K; python train.py ${K:-4}; : ${J:=2}; [ ${L:=3} ]; python train.py $J $L",
        "K=8; f() { local K=2; declare J=3; L=4; }; f; python train.py $K ${J:-0} $L",
        "K=8; f() { python train.py $K; }; K=2 f; f",
        "f() { K=1; [ $1 = a ] && return; K=2; }; f a; python train.py $K; f b; python train.py $K",
        "for K in 1 2 3 4; do [ $K = 1 ] && continue; python train.py $K; [ $K = 3 ] && break; done",
        'K=8; N=K; eval "$N=16"; export "J=2"; C="python train.py $K $J"; eval $C',
        "K=8; A=1 && B=2 && ls > /dev/null && C=3 && python train.py $A $B $C",
        "K=8; [ $K = 1 ] && J=1 || J=2; if ! [ $K = 8 ]; then J=3; fi; python train.py $J",
        "K=8; case a in a) K=1;& b) J=2;; c) J=3;; esac; python train.py $K $J",
        "K=8; J=$(K=2); echo | K=3; set -eo pipefail; set -- a b; shift; python train.py $K $1",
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
    "change",
    [
        "((K*=2))",
        "(( K++ ))",
        "((--K)) || true",
        "if ((K <<= 1)); then :; fi",
        "let K=K*2",
        'let "K += 1"',
        "J=$((K*=2))",
        ": $((K++))",
        "for ((K=0; K<3; K++)); do :; done",
        "read -r K < f",
        "while read K; do :; done < f",
        "mapfile -t K < f",
        "printf -v K %d 3",
        "getopts k: K",
        "source ./settings",
        ". $CONFIG",
        'eval "$(cat f)"',
        "export $(cat f)",
        "declare -i K; K=2*8",
        "declare -n J=K; J=16",
        "grep -q a f && K=16",
        "grep -q a f || K=16",
        "if K=$(cat f); then :; fi",
        "case $(uname) in Linux) K=16;; esac",
        "for f in $(ls); do K=16; done",
        "for J in 1 2; do grep -q $J f && break; K=$J; done",
        "f() { K=16; }; while sleep 1; do f; done",
        "f() { grep -q a f && return; K=16; }; f",
        "K=1,2; IFS=,",
    ],
)
def test_a_change_that_is_not_followed_leaves_no_old_value(change: str, tmp_path: Path) -> None:
    assert lines_in(tmp_path, "run.sh", f"K=8\n{change}\npython train.py -k ${{K:-4}}") == ["train.py -k …"]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("run.sh", "X=$(cat flags); python train.py --a 1 $X"),
        ("run.sh", "python train.py `cat flags` --a 1"),
        ("run.sh", "python train.py --a=1 $(cat flags)"),
        ("run.sh", "python train.py --$(cat name) 1"),
        ("run.sh", "python train.py $(cat name)=1"),
        ("run.sh", '[ -f x ] && X="--b 2"; python train.py --a 1 $X'),
        ("run.sh", 'X=(); [ -f x ] && X+=(--b 2); python train.py --a 1 "${X[@]}"'),
        ("run.sh", 'f() { python train.py --a 1 "$@"; }; f $(cat flags)'),
        ("run.sh", "source missing.sh; python train.py --a 1 $X"),
        ("run.sh", "read X; python train.py --a 1 ${X:+--b $X}"),
        ("Makefile", "t:\n\tpython train.py --a 1 $(if $(shell cat x),--b 2)"),
        ("Makefile", "t:\n\tpython train.py --a 1 $(addprefix --,b)"),
    ],
)
def test_a_command_with_unknown_options_only_names_its_script(name: str, text: str, tmp_path: Path) -> None:
    runs_in(tmp_path, {name: text})
    script = str(tmp_path / "train.py")
    assert list(written_runs(str(tmp_path), [str(tmp_path / name), script], SourceStore(), [])) == [
        Run(script)
    ]


@pytest.mark.parametrize(
    ("name", "text"),
    [
        ("run.sh", 'python train.py --a 1 $X "$@"'),
        ("run.sh", "X=$1; python train.py --a 1 ${X%.txt}"),
        ("run.sh", 'python train.py --a 1 "$(cat path)"'),
        ("run.sh", "python train.py --a 1 $(date +%s)"),
        ("run.sh", "python train.py --a 1 $((RANDOM % 4))"),
        ("run.sh", "X=a; [ -f x ] && X=b; python train.py --a 1 $X"),
        ("run.sh", "stage=0; if [ $stage -ge 1 ]; then python train.py --a 1 $X; fi"),
        ("run.sh", "(( $(nproc) > 1 )) && python train.py --a 1 $X"),
        ("README.md", "    python train.py --a 1 ..."),
        ("README.md", "    python train.py --a 1 <args>"),
        ("README.md", "    python train.py --a 1 $MODEL_FLAGS"),
        ("Makefile", "t:\n\tpython train.py --a 1 $(ARGS)"),
        ("Makefile", "t:\n\tpython train.py --a 1 $@"),
    ],
)
def test_an_unknown_word_that_sets_no_option(name: str, text: str, tmp_path: Path) -> None:
    assert lines_in(tmp_path, name, text) == ["train.py --a 1 …"]


def test_a_loop_stands_for_every_turn(tmp_path: Path) -> None:
    script = "K=8; f() { let K++; }; while true; do J=2; python train.py $K $J; f; done"
    assert lines_in(tmp_path, "run.sh", script) == ["train.py … 2"]


def test_a_sourced_file_exports_under_set_a(tmp_path: Path) -> None:
    (run,) = runs_in(tmp_path, {"run.sh": "set -a; . big.env; set +a; python train.py"})
    assert run.environment == (("DEPTH", "5"),)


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
        (
            "set -- --a-b 2 c; a_b=1; K=8; . utils/parse_options.sh; python train.py $a_b $K $1",
            ["train.py 2 8 c"],
        ),
        ("python train.py /data/a\npython train.py /data/b", ["train.py /data/a"]),
        ("echo python train.py; vim train.py; python -m black train.py; python other.py", []),
        (
            "f() { f; f; }; f; bash run.sh; A=x; for i in {1..60}; do A=$A$A; done; python train.py -a $A",
            ["train.py -a …"],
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


RECIPE = "\nt:\n\tpython train.py -k $(K)\n"


@pytest.mark.skipif(not shutil.which("make"), reason="needs GNU make")
@pytest.mark.parametrize(
    "text",
    [
        "J = 3\nK = $(if $(J),--j $(J),no) $(if $(L),--l,a,b) $(if $(strip $(L) ),--m)" + RECIPE,
        "J = 3\nK = $(or $(L),$(J),4) $(and $(J),5) $(and $(L),6) x$(strip  a  b )y" + RECIPE,
        "f = $(if $(2),$(2),$(1))\nK = $(call f,1) $(call f,1,2)" + RECIPE,
        "K = 8\nt: K = 16" + RECIPE,
        "K = 8\nt: K += $(J)\nJ = 2" + RECIPE,
        "J = 1\nt: K := $(J)\nJ = 2" + RECIPE,
        "K = 8\nt: K ?= 16" + RECIPE,
        "K = 8\nbig: K = 16\nbig: t" + RECIPE,
        "K = 8\nbig: private K = 16\nbig: t" + RECIPE,
        "K = 8\n%g: K = 16\nbig: t" + RECIPE,
        "K ?= 8\ninclude big.mk" + RECIPE,
        "K = 8\n-include *.mk absent" + RECIPE,
        "-include big.env\nK ?= 8" + RECIPE,
        "K =\nK ?= 8\nJ := a\nJ += $(K)\nK = $(J) b" + RECIPE,
        "override K = 8\nK = 16\noverride K += 2" + RECIPE,
        "K = 8\nundefine K\nK ?= 2 # two" + RECIPE,
        "K = 8\ndefine K\n16\nendef\ndefine J\nK = 2\nendef" + RECIPE,
        "M = b\nK = 8\n  ifeq ($(M), a)\nK = 1\nelse ifneq '$(M)' 'a'\n\tK = 2\nelse\nK = 3\n  endif"
        + RECIPE,
        "ifndef K\nK = 8\nendif\nifdef J\nK = 2\nendif" + RECIPE + "ifdef J\n\tpython train.py no\nendif\n",
        "M = a\na_K = 3\n$(M)_K = 4\nK = ${$(M)_K}" + RECIPE,
        "define go\npython train.py $(1)\n@python train.py $(1) $2\nendef\nt:\n\t$(call go,a,b)\n",
        "J = 1\nexport J\nt: export L = 2\nt: ; python train.py $$J $${L}\n",
        "export\nJ = 1\nL = 2\nunexport L\nt:\n\tpython train.py $$J $${L:-3}\n",
        ".ONESHELL:\nt:\n\tJ=2\n\tpython train.py $${J:-1}\n",
        "K = 8\nbig:\n\tfor k in 1 2; do $(MAKE) -C . mid K=$$k; done\nmid:\n\t$(MAKE) t" + RECIPE,
    ],
)
def test_a_makefile_gives_the_words_that_make_does(text: str, tmp_path: Path) -> None:
    found = {run.arguments for run in runs_in(tmp_path, {"Makefile": text})}
    (tmp_path / "python").write_text('#!/bin/sh\nshift; echo "$@"')
    (tmp_path / "python").chmod(0o755)
    real = set()
    for goal in ("t", "big"):
        path = {"PATH": f"{tmp_path}:{os.environ['PATH']}"}
        made = subprocess.run(["make", "-s", goal], cwd=tmp_path, env=path, capture_output=True, text=True)
        real |= {tuple(line.split()) for line in made.stdout.splitlines()}
    assert found
    assert found == real


@pytest.mark.parametrize(
    "change",
    [
        "K != date",
        "K := $(shell date)",
        "include settings",
        "include absent.mk",
        "-include $(NAME).mk",
        "-include made.mk\nmade.mk: ; echo K=2 > $@",
        "ifeq ($(shell uname),Linux)\nK = 16\nendif",
        "ifeq ($(OS),)\nt: K = 16\nendif",
        "$(eval K = 16)",
        "t: first\nfirst:\n\t$(eval K := 16)",
        "define set\n$(1) = 16\nendef\n$(foreach v,K,$(eval $(call set,$(v))))",
        "$(NAME) = 16",
        "$(addsuffix t,): K = 16",
    ],
)
def test_a_makefiles_change_that_is_not_followed_leaves_no_old_value(change: str, tmp_path: Path) -> None:
    assert lines_in(tmp_path, "Makefile", f"K = 8\n{change}{RECIPE}") == ["train.py -k …"]


def test_an_included_recipe_has_its_own_place_and_the_includers_variables(tmp_path: Path) -> None:
    (run,) = runs_in(tmp_path, {"Makefile": "K = 2\ninclude rules.mk", "rules.mk": "K ?= 8" + RECIPE})
    assert run.origin
    assert (run.arguments, run.origin.path, run.origin.line) == (("-k", "2"), str(tmp_path / "rules.mk"), 3)


@pytest.mark.parametrize(
    "text",
    ["include Makefile Makefile", "K = $(K)$(K)", "t: t\n\t$(MAKE) t J=1; $(MAKE) t J=2", "K = $(a $("],
)
def test_a_makefile_that_never_ends(text: str, tmp_path: Path) -> None:
    assert set(lines_in(tmp_path, "Makefile", text + RECIPE)) <= {"train.py -k …"}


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
