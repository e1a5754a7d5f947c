"""RF305 and RF307 fire exactly where the framework raises. The rule of each call is in `refusals/`."""

import warnings
from pathlib import Path

import pytest

import rflint
from tests.audit.examples import IMPORTS, Example, read_file

_MODELS = {
    "torch": """
# rflint: input={shape}
class Net{number}(nn.Module):
    def forward(self, x):
        x = F.avg_pool{dims}d(x, 1)
        return {text}
""",
    "keras": """
def build{number}():
    source = keras.Input(batch_shape={shape})
    x = layers.AveragePooling{dims}D(1)(source)
    y = {text}
    return keras.Model(source, y)
""",
}
_RUNS = {"torch": "Net{number}()(torch.rand({shape}))", "keras": "build{number}()(ops.ones({shape}))"}
_LINES = 6  # of each model


def _filled(template: str, number: int, example: Example) -> str:
    return template.format(number=number, shape=example.shape, dims=len(example.shape) - 2, text=example.text)


def _raises(call: str, scope: dict[str, object]) -> bool:
    with warnings.catch_warnings(action="ignore"):
        try:
            eval(call, scope)
        except Exception:  # each library has errors of its own
            return True
    return False


@pytest.mark.parametrize("framework", _MODELS)
@pytest.mark.parametrize("code", ["RF305", "RF307"])
def test_a_call_is_reported_where_the_framework_raises(code: str, framework: str, tmp_path: Path) -> None:
    examples = read_file(Path(__file__).parent / "refusals" / f"{framework}_{code}.txt")
    source = IMPORTS[framework] + "".join(_filled(_MODELS[framework], *each) for each in enumerate(examples))
    (path := tmp_path / "nets.py").write_text(source, encoding="utf-8")
    run, scope = rflint.check([path], cache=False, select=["RF3"]), {}
    exec(source, scope)
    raising = {
        each for at, each in enumerate(examples) if _raises(_filled(_RUNS[framework], at, each), scope)
    }
    first = IMPORTS[framework].count("\n") + 1
    found = {(examples[(finding.place.line - first) // _LINES], finding.code) for finding in run.findings}
    assert not run.internal_errors
    assert len(examples) / 4 < len(raising) < len(examples) * 3 / 4
    expected = {(example, code) for example in raising}
    assert sorted(found - expected) == [], "false alarms"
    assert sorted(expected - found) == [], "missed"
