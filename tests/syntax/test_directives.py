import random

import pytest

from rflint.directives.contract import Contract, Duration, Free
from rflint.directives.declarations import Declarations
from rflint.project.sources import SourceStore
from tests.scratch import SKIPPING, Project

IMAGE = Contract(inputs={"": (1, 3, 224, 224)})
AUDIO = Contract(rate=16000, min_rf=Duration(0.25), causal=True)
NET = "from torch import nn\n{}\nmodel = nn.Conv1d(1, 1, 3)\n"


def declared(*lines: str) -> Declarations:
    text = "".join(f"# rflint: {line}\n" for line in lines) + "model = 1\n"
    return Declarations("/net.py", SourceStore().with_overlay({"/net.py": text}), {}, "/", lambda path: True)


@pytest.mark.parametrize(
    ("text", "contract"),
    [
        ("input=(1, 3, 224, 224)", IMAGE),
        ("INPUT = [ 1,3,224,224, ]", IMAGE),
        ("input=1x3x224x224", IMAGE),
        ("input: 1, 3, 224 × 224", IMAGE),
        ("input=(1, 3, 224x224)  # as in the paper", IMAGE),
        (
            "input=(None, 16*n, 8 n, n*4, none)",
            Contract({"": (Free(), *(Free(m, is_n=True) for m in (16, 8, 4)), Free())}),
        ),
        ("input=(x=(1, 2), skip=(3, None))", Contract({"x": (1, 2), "skip": (3, Free())})),
        ("input=(n+4, 2*n - 1)", Contract({"": (Free(1, 4, is_n=True), Free(2, -1, is_n=True))})),
        ("rate=16kHz min-rf=250ms causal", AUDIO),
        ("Rate = 16 kHz, MIN_RF = 0.25s; Causal", AUDIO),
        ("causal=true min-rf=250 ms rate=16000 -- streaming", AUDIO),
        ("min-rf=64x128 max-rf=(65, 129)", Contract(min_rf=(64, 128), max_rf=(65, 129))),
        ("min-rf=1_024 max-rf=2048 px", Contract(min_rf=1024, max_rf=2048)),
        ("min-rf=5 max-rf=9", Contract(min_rf=5, max_rf=9)),
        ("output-scale=1/8 time-axis=-1", Contract(output_scale=0.125, time_axis=-1)),
        ("method=encode output='logits' causal=no", Contract(method="encode", output="logits")),
        ("output=0", Contract(output=0)),
        (
            "args=(cfg.depth=8, Name='a, #b)', widths=[1, 2], opt={'k': none}, more=dict(a=-1)) causal",
            Contract(
                args={
                    "cfg.depth": 8,
                    "Name": "a, #b)",
                    "widths": [1, 2],
                    "opt": {"k": None},
                    "more": {"a": -1},
                },
                causal=True,
            ),
        ),
    ],
)
def test_spellings(text: str, contract: Contract) -> None:
    found = declared(text)
    assert (found.problems, found.contracts) == ([], {2: contract})


@pytest.mark.parametrize(
    "formula",
    ["h.hop", "2*cfg.window", "2 * w + 1", "(a + b)*2", "2*(a - b)", "a -  1", "c['a b'][-1]/2", "2**n"],
)
def test_a_formula_ends_where_the_next_key_starts(formula: str) -> None:
    (contract,) = declared(f"min-rf={formula} causal").contracts.values()
    assert (contract.formulas["min-rf"].text, contract.causal) == (formula, True)


def test_several_lines_make_one_contract() -> None:
    found = declared("args=(a=1) rate=16kHz", "args=(b=2)", "min-rf=250ms")
    assert found.contracts == {4: Contract(args={"a": 1, "b": 2}, rate=16000, min_rf=Duration(0.25))}


@pytest.mark.parametrize(
    ("text", "words"),
    [
        ("min-fr=3", ["`min-fr`", "did you mean `min-rf`"]),
        ("casual", ["`casual`", "did you mean `causal`"]),
        ("this model is fine", ["`this`", "the keys are"]),
        ("min-rf=lots", ["`min-rf`", "`lots`"]),
        ("min-rf=len(a)", ["`min-rf`", "`len(a)`"]),
        ("min-rf=0", ["`min-rf`"]),
        ("min-rf=2.5", ["`min-rf`"]),
        ("min-rf", ["no value for `min-rf`"]),
        ("min-rf=1s", ["`rate`"]),
        ("min-rf=1s rate=fast", ["`rate`", "16kHz"]),
        ("min-rf=2 min-rf=3", ["twice"]),
        ("input=(1, 1, 8 min-rf=99", ["`input`"]),
        ("input=(1, 1, a) input=(1, 1, 8)", ["twice"]),
        ("input=(1, 1, -5)", ["`input`"]),
        ("input=(1, 1, 1e99)", ["up to"]),
        ("args=(a=__import__('os'))", ["`a`", "literal"]),
        ("args=(cfg=file('gone.yaml')) min-rf=99", ["gone.yaml"]),
        ("args=(cfg=file('net.py'))", ["not YAML"]),
        ("ignore[RF999]", ["`RF999`"]),
        ("ignore[stride-skip-input]", ["did you mean `stride-skips-input`"]),
        ("", ["empty"]),
    ],
)
def test_a_bad_directive_gets_one_finding_that_names_the_cause(
    project: Project, text: str, words: list[str]
) -> None:
    (finding,) = project.write({"net.py": NET.format(f"# rflint: {text}")}).findings()
    assert (finding["code"], finding["line"]) == ("RF002", 2)
    assert all(word in finding["message"] + finding["help"] for word in words), finding


def test_the_range_is_the_bad_entry_and_the_other_keys_still_count(project: Project) -> None:
    bad, target = project.write({"net.py": NET.format("# rflint: min-rf=9 casual")}).findings()
    assert (bad["column"], bad["end_column"], target["code"]) == (20, 26, "RF401")


@pytest.mark.parametrize("statement", ["print(1)", "count = 3", ""])
def test_a_directive_on_no_model(project: Project, statement: str) -> None:
    (finding,) = project.write({"net.py": f"# rflint: min-rf=3\n{statement}\n"}).findings()
    assert (finding["code"], finding["message"]) == ("RF002", "the directive is attached to no model")


def test_mutated_directives_never_raise() -> None:
    rng = random.Random(0)
    seed = (
        'input=(x=(1, 2*n), y=1x3) rate=1.5 kHz min-rf=3e2ms args=(a={"k": [1]}, b=f"{c}") output-scale=1/2'
    )
    outcomes = set()
    for _ in range(1500):
        letters = list(seed)
        for _ in range(rng.randint(1, 5)):
            letters[rng.randrange(len(letters))] = rng.choice(["", *"()[]{}'\"\\#=,:x*/0_.- ²٣\t"])
        outcomes.add(len(declared("".join(letters)).problems))
    assert len(outcomes) > 1


CHAIN = {
    "blocks.py": "from torch import nn\n\ndef down():\n    return nn.Conv1d(1, 1, 2, stride=3){inner}\n",
    "net.py": "from torch import nn\nfrom blocks import down\n\nmodel = nn.Sequential(down()){outer}\n",
}


def chain(inner: str = "", outer: str = "") -> dict[str, str]:
    return {name: text.format(inner=inner, outer=outer) for name, text in CHAIN.items()}


@pytest.mark.parametrize(
    "spelling",
    [
        "[RF101]",
        "[stride-skips-input]",
        " [ rf301 , rf101 ] why",
        "=RF101",
        " RF301, RF101",
        "",
        " all is well",
    ],
)
@pytest.mark.parametrize("where", ["inner", "outer"])
def test_an_ignore_on_any_line_of_the_chain(project: Project, where: str, spelling: str) -> None:
    spelling = spelling.replace("why", "-- on purpose")
    assert project.write(chain(**{where: f"  # rflint: ignore{spelling}"})).brief("net.py") == []


@pytest.mark.parametrize(
    ("comment", "codes"),
    [
        ("rflint input=(1, 1, None) min-rf=9", ["RF401"]),
        ("rflint causal", ["RF003"]),
        ("rflint ignores nothing here", []),
        ("rflint causal checks are off", []),
    ],
)
def test_a_forgotten_colon_is_told_from_prose(project: Project, comment: str, codes: list[str]) -> None:
    project.write({"net.py": NET.format(f"# {comment}")})
    assert [finding["code"] for finding in project.findings()] == codes


@pytest.mark.parametrize("spelling", ["[RF301]", " RF301", " branch-size-mismatch since it is cropped"])
def test_an_ignore_of_another_rule_silences_nothing(project: Project, spelling: str) -> None:
    project.write(chain(outer=f"  # rflint: ignore{spelling}"))
    assert project.brief("net.py") == ["blocks.py:4 RF101"]
    assert project.brief("net.py", "--extend-select", "RF004") == ["blocks.py:4 RF101", "net.py:4 RF004"]


def test_an_ignore_above_a_line(project: Project) -> None:
    text = SKIPPING.replace("model", "# rflint: ignore[RF101]\nmodel")
    assert project.write({"net.py": text}).brief("--extend-select", "RF004") == []


@pytest.mark.parametrize("line", range(2, 7))
def test_an_ignore_covers_its_whole_statement_and_no_other(project: Project, line: int) -> None:
    lines = [
        "from torch import nn",
        "",
        "model = nn.Sequential(",
        "    nn.Conv1d(1, 1, 2, stride=3),",
        "    nn.Conv1d(1, 1, 2, stride=4),",
        ")",
        "other = nn.Sequential(nn.Conv1d(1, 1, 2, stride=3))",
    ]
    lines[line - 1] += "  # rflint: ignore[RF101] on purpose"
    assert project.write({"net.py": "\n".join(lines)}).brief() == ["net.py:7 RF101"]


def test_an_ignore_in_a_header_does_not_cover_the_body(project: Project) -> None:
    text = """\
        from torch import nn
        for stride in [
            3,
        ]:  # rflint: ignore[RF101]
            model = nn.Sequential(nn.Conv1d(1, 1, 2, stride))
        """
    assert project.write({"net.py": text}).brief() == ["net.py:5 RF101"]


def test_an_ignore_in_a_block_is_used_if_an_importer_needs_it(project: Project) -> None:
    block = "from torch import nn\ndef down(s):\n    return nn.Conv1d(1, 1, 2, s)  # rflint: ignore[RF101]\n"
    project.write({"blocks.py": block, "net.py": "from blocks import down\nmodel = down(3)\n"})
    assert project.brief("blocks.py", "--extend-select", "RF004") == []
    project.write({"net.py": "from blocks import down\nmodel = down(2)\n"})
    assert project.brief("blocks.py", "--extend-select", "RF004") == ["blocks.py:3 RF004"]


@pytest.mark.parametrize("written", ["../private.json", "link.json"])
def test_a_data_file_outside_the_project_is_not_read(project: Project, written: str) -> None:
    text = f"""\
        from torch import nn
        # rflint: args=(cfg=file("{written}"))
        def build(cfg):
            raise ValueError(cfg["word"])
        """
    project.write({"net.py": text, "../private.json": '{"word": "DUMMY"}'})
    (project.root / "link.json").symlink_to("../private.json")
    shown = project.run("check", "--show-unknowns").out
    assert ("outside the project" in shown, "DUMMY" in shown) == (True, False)
