"""Every fixture gives exactly its `# expect:` marks, and every fix gives a model that runs."""

from __future__ import annotations

import os
import runpy
from pathlib import Path

import pytest

import rflint
from tests.rules.support import FIXTURES, apply, check, copy_fixture, marks_of, take_marks

NAMES = sorted(
    path.relative_to(FIXTURES).as_posix()
    for path in FIXTURES.glob("*/*")
    if path.stem.endswith(("_bad", "_ok"))
)

# Every other model of a clean twin is traced fully.
TRACED_IN_PART = {
    "torch/fpn_scale_factor_ok": {"TopDown"},  # a block with required arguments
    "torch/fractional_scale_ok.py": {"Sharpen"},  # its ratio changes with the input's size
    "torch/wavenet_sample_rate_ok": {"GatedLayer"},  # a block with required arguments
}

# The fixtures that have a fix: how to get the model, and an input. Size faults show at that input.
FIXED: dict[str, tuple[str, tuple[int, ...]]] = {
    "keras/constant_rate_bad.py": ("lungs", (2, 64, 64, 1)),
    "keras/output_padding_too_big_bad.py": ("heatmaps", (2, 12, 16, 4)),
    "keras/pointwise_upsample_bad.py": ("polyp_net()", (2, 64, 64, 3)),
    "keras/positional_stride_bad.py": ("Segmenter().compile_net()", (2, 96, 96, 1)),
    "keras/stride_with_dilation_bad.py": ("encoder()", (2, 48, 48, 3)),
    "keras/old_kernel_spelling_bad.py": ("model", (2, 32, 32, 3)),
    "keras/valid_pool_beside_same_conv_bad.py": ("model", (2, 75, 75, 3)),
    "torch/alexnet_on_thumbnails_bad.py": ("SmallAlex()", (8, 3, 32, 32)),
    "torch/dilated_and_strided_bad.py": ("Backbone()", (1, 3, 64, 64)),
    "torch/reflect_causal_pad_bad.py": ("StreamEncoder()", (1, 1, 100)),
    "torch/even_kernel_half_padding_bad.py": ("TextEncoder(parse_args([]))", (4, 100, 32)),
    "torch/lenet_view_bad.py": ("Digits()", (64, 1, 28, 28)),
    "torch/missing_output_padding_bad.py": ("Denoiser()", (1, 1, 100, 100)),
    "torch/pool_beside_strided_conv_bad.py": ("Downsampler()", (1, 3, 101, 99)),
    "torch/pool_padding_too_big_bad.py": ("stem", (1, 3, 64, 64)),
    "torch/stale_in_features_bad.py": ("Signs()", (2, 3, 48, 48)),
    "torch/view_regroups_batch_bad.py": ("Tiny()", (8, 3, 16, 16)),
    "torch/vocoder_hop_bad.py": ("Vocoder()", (1, 8, 100)),
}


@pytest.mark.parametrize("name", NAMES)
def test_fixture_gives_its_marks(name: str, tmp_path: Path) -> None:
    copy_fixture(name, tmp_path)
    marks = take_marks(tmp_path)
    findings = check(tmp_path)
    assert marks_of(findings) == marks
    assert bool(marks) == ("_bad" in name)
    assert all(finding.help for finding in findings)
    assert any(finding.fix for finding in findings) == (name in FIXED)


@pytest.mark.parametrize("name", [name for name in NAMES if "_ok" in name])
def test_clean_twin_is_traced_fully(name: str, tmp_path: Path) -> None:
    copy_fixture(name, tmp_path)
    models = [model for path in tmp_path.rglob("*.py") for model in rflint.analyze(path, cache=False)]
    assert models
    assert {model.name for model in models if model.report.unknowns} == TRACED_IN_PART.get(name, set())


@pytest.mark.parametrize("name", FIXED)
def test_fixed_fixture_is_clean_and_runs(name: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    path = copy_fixture(name, tmp_path)
    apply(next(finding.fix for finding in check(tmp_path) if finding.fix))
    assert check(tmp_path) == []

    monkeypatch.setenv("KERAS_BACKEND", os.environ.get("KERAS_BACKEND", "torch"))
    torch = pytest.importorskip("torch")
    if name.startswith("keras"):
        pytest.importorskip("keras")
        # `tensorflow.keras` is the same Keras, and TensorFlow itself is not needed to run it.
        text = path.read_text(encoding="utf-8")
        for spelling, plain in _WITHOUT_TENSORFLOW:
            text = text.replace(spelling, plain)
        path.write_text(text, encoding="utf-8")
    expression, shape = FIXED[name]
    model = eval(expression, runpy.run_path(str(path)))
    assert model(torch.zeros(shape)).shape[0] == shape[0]


_WITHOUT_TENSORFLOW = (
    ("from tensorflow import keras", "import keras"),
    ("import tensorflow as tf", "import keras"),
    ("tensorflow.keras", "keras"),
    ("tf.keras", "keras"),
)
