"""RF307 and RF309 fire exactly where the framework raises, or where a loss broadcasts."""

import itertools
import warnings
from pathlib import Path

import pytest

import rflint

torch = pytest.importorskip("torch")

_TORCH = "import torch\nimport torch.nn.functional as F\nfrom torch import nn\n"
# Each is given 4 channels along axis 1, and a last axis of 4.
_LAYERS = [
    "nn.Conv1d({}, 2, 1)",
    "nn.Conv1d({}, 2, 1, groups=2)",
    "nn.ConvTranspose1d({}, 2, 1)",
    "nn.BatchNorm1d({})",
    "nn.BatchNorm1d({}, affine=False)",
    "nn.BatchNorm1d({}, affine=False, track_running_stats=False)",
    "nn.InstanceNorm1d({})",
    "nn.InstanceNorm1d({}, affine=True)",
    "nn.InstanceNorm1d({}, track_running_stats=True)",
    "nn.GroupNorm(2, {})",
    "nn.GroupNorm(2, {}, affine=False)",
    "nn.LayerNorm({})",
    "nn.LayerNorm({}, elementwise_affine=False)",
    "nn.RMSNorm({})",
    "nn.Linear(4, 4), nn.Linear({}, 2)",
    "nn.LSTM({}, 2)",
    "nn.GRU({}, 2)",
]
_SHAPES = [(3,), (3, 1), (3, 2), (3, 4), (2, 4), (3, 2, 4), (3, 1, 4), (3, 2, 5)]
_PAIRS = list(itertools.product(_SHAPES, _SHAPES))


def _findings(source: str, folder: Path) -> tuple[rflint.Finding, ...]:
    path = folder / "net.py"
    path.write_text(source, encoding="utf-8")
    return rflint.check([path], cache=False).findings


def _lines_with(code: str, source: str, folder: Path) -> set[int]:
    findings = _findings(source, folder)
    assert {finding.code for finding in findings} <= {code}
    return {finding.place.line for finding in findings}


def _raises(source: str) -> bool:
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        try:
            exec(source, {})
        except (RuntimeError, ValueError, IndexError):
            return True
    return False


@pytest.mark.parametrize("layer", _LAYERS)
@pytest.mark.parametrize("channels", [2, 4])
def test_channels_are_reported_where_pytorch_raises(layer: str, channels: int, tmp_path: Path) -> None:
    model = f"net = nn.Sequential(nn.Conv1d(1, 4, 1), {layer.format(channels)})"
    source = f"{_TORCH}{model}\nnet(torch.zeros(2, 1, 4))\n"
    assert bool(_lines_with("RF307", source, tmp_path)) == _raises(source)


def _reported_calls(opening: str, calls: list[str], folder: Path) -> set[str]:
    """A script reports a few losses only, so the calls are spread over several."""
    reported = set()
    for start in range(0, len(calls), 8):
        lines = [*opening.splitlines(), *calls[start : start + 8]]
        reported |= {lines[line - 1] for line in _lines_with("RF309", "\n".join(lines), folder)}
    return reported


def _broadcasts(output: tuple[int, ...], target: tuple[int, ...]) -> bool:
    return any(a != b for a, b in itertools.zip_longest(output[::-1], target[::-1], fillvalue=1))


@pytest.mark.parametrize(
    "loss",
    ["F.mse_loss", "F.kl_div", "nn.L1Loss()", "nn.HuberLoss()", "nn.BCELoss()", "nn.BCEWithLogitsLoss()"],
)
def test_an_elementwise_loss_is_reported_where_it_raises_or_broadcasts(loss: str, tmp_path: Path) -> None:
    calls = {f"{loss}(torch.rand{a}, torch.rand{b})": _broadcasts(a, b) for a, b in _PAIRS}
    wrong = {call for call, broadcasts in calls.items() if broadcasts or _raises(_TORCH + call)}
    assert _reported_calls(_TORCH, list(calls), tmp_path) == wrong


@pytest.mark.parametrize("loss", ["F.cross_entropy", "nn.CrossEntropyLoss()", "F.nll_loss"])
def test_a_loss_on_classes_is_reported_where_no_type_of_target_fits(loss: str, tmp_path: Path) -> None:
    calls = [f"{loss}(torch.rand{a}, torch.zeros{b})" for a, b in _PAIRS]
    wrong = {call for call in calls if _raises(_TORCH + call) and _raises(f"{_TORCH}{call[:-1]}.long())")}
    assert _reported_calls(_TORCH, calls, tmp_path) == wrong


def test_a_connectionist_loss_needs_a_target_for_each_sample(tmp_path: Path) -> None:
    calls = [
        f"F.ctc_loss(torch.rand(9, 3, 5), torch.ones{shape}.long(), [9] * 3, [2] * 3)"
        for shape in ((3, 2), (2, 2), (6,), (3, 4))
    ]
    assert _reported_calls(_TORCH, calls, tmp_path) == {c for c in calls if _raises(_TORCH + c)} != set()


_KERAS = "import keras\nimport numpy as np\nfrom keras import layers\n"


@pytest.mark.parametrize(
    "loss", ["binary_crossentropy", "categorical_crossentropy", "sparse_categorical_crossentropy", "mse"]
)
@pytest.mark.parametrize("target", [(6,), (6, 1), (6, 3), (5, 3), (6, 2)])
def test_a_target_of_fit_is_reported_where_keras_raises(
    loss: str, target: tuple[int, ...], tmp_path: Path
) -> None:
    pytest.importorskip("keras")
    source = (
        f"{_KERAS}model = keras.Sequential([keras.Input((8, 1)), layers.Conv1D(3, 3), layers.Softmax()])\n"
        f"model.compile('sgd', '{loss}')\n"
        f"model.fit(np.zeros((4, 8, 1)), np.zeros({(4, *target)}), verbose=0)\n"
    )
    broadcasts = loss == "mse" and target == (6, 1)
    assert bool(_lines_with("RF309", source, tmp_path)) == (broadcasts or _raises(source))


@pytest.mark.parametrize(
    "model",
    [
        "keras.Model(x, layers.Conv1D(3, 3)(x))",
        "keras.Sequential([x, layers.Conv1D(3, 3)])",
        "keras.Sequential([x, layers.Conv1D(3, 3), layers.Flatten(), layers.Dense(1)])",
    ],
)
@pytest.mark.parametrize("sample", [(8, 1), (8,), (9, 1), (8, 2), (8, 1, 1), (8, 1, 2)])
def test_an_input_is_reported_where_keras_raises(model: str, sample: tuple[int, ...], tmp_path: Path) -> None:
    pytest.importorskip("keras")
    source = f"{_KERAS}x = keras.Input((8, 1))\n{model}.predict(np.zeros({(4, *sample)}), verbose=0)\n"
    assert bool(_lines_with("RF309", source, tmp_path)) == _raises(source)


@pytest.mark.parametrize(
    "layer", ["Conv1D(2, 1)", "Conv1DTranspose(2, 1)", "BatchNormalization()", "Dense(2)", "GRU(2)"]
)
@pytest.mark.parametrize("channels", [2, 4])
def test_a_shared_layer_is_reported_where_keras_raises(layer: str, channels: int, tmp_path: Path) -> None:
    pytest.importorskip("keras")
    source = (
        f"{_KERAS}x, shared = keras.Input((8, 1)), layers.{layer}\n"
        f"model = keras.Model(x, [shared(layers.Conv1D(n, 1)(x)) for n in (4, {channels})])\n"
        "model(np.zeros((1, 8, 1)))\n"
    )
    found = {finding.code for finding in _findings(source, tmp_path)}
    assert found == ({"RF307"} if _raises(source) else set())
