"""Habits of real model code: each must give the marked findings, and no others."""

from pathlib import Path
from textwrap import dedent, indent

import pytest

import rflint
from tests.rules.support import KERAS, TORCH, check, marks_of, take_marks

IMPORTS = f"import numpy as np\n{TORCH}{KERAS}"


def net(build: str, forward: str, directive: str = "", inputs: str = "x") -> str:
    """The class `Net`, from the bodies of its two methods."""
    return (
        f"{directive and f'# rflint: {directive}'}\nclass Net(nn.Module):\n"
        f"    def __init__(self):\n        super().__init__()\n{indent(dedent(build), ' ' * 8)}\n"
        f"    def forward(self, {inputs}):\n{indent(dedent(forward), ' ' * 8)}\n"
    )


def failing(code: str, source: str) -> str:
    return source.replace("class Net(nn.Module):", f"class Net(nn.Module):  # {code}")


CAUSAL = "input=(1, 4, None) causal"
MASKED = "self.conv = nn.Conv1d(4, 4, 3, padding=1)\nself.mask = torch.tensor([1, 1, 0])"
DOWN_UP = "self.body = nn.Sequential(nn.Conv2d(3, 3, 3, 2, 1), nn.ConvTranspose2d(3, 3, 2, 2))"
SMALL = net("self.conv = nn.Conv2d(1, 1, 9)  # RF303", "return self.conv(x)")
STACK = """
class Stack(nn.Sequential):
    def __init__(self, rates=(1, 2)):
        super().__init__(*[nn.Conv1d(4, 4, 3, dilation=rate) for rate in rates])  # RF201
"""

HABITS = {
    "kernel masked in place": failing(
        "RF003", net(MASKED, "self.conv.weight.data *= self.mask\nreturn self.conv(x)", CAUSAL)
    ),
    "kernel masked in the call": failing(
        "RF003", net(MASKED, "return F.conv1d(x, self.mask * self.conv.weight, padding=1)", CAUSAL)
    ),
    "kernel scaled by channel": failing(
        "RF403", net(MASKED, "return F.conv1d(x, self.conv.weight * torch.rand(4, 1, 1), padding=1)", CAUSAL)
    ),
    "Keras kernel masked": """
        conv = layers.Conv1D(4, 3, padding="same")
        conv.kernel.assign(conv.kernel * np.ones((3, 1, 1)))
        model = keras.Sequential([keras.Input((None, 4)), conv])  # rflint: causal  # RF003
    """,
    "hooks that pad and trim": net(
        """
        self.a, self.b = nn.Conv1d(4, 4, 3), nn.Conv1d(4, 4, 3, padding=2)
        self.a.register_forward_pre_hook(lambda module, given: F.pad(given[0], (2, 0)))
        self.b.register_forward_hook(lambda module, given, y: y[..., :-2])
        self.b.register_forward_hook(lambda module, given, y: y[..., 1:]).remove()
        """,
        "return x + self.a(x) + self.b(x)",
        CAUSAL,
    ),
    "a mask that joins after the first dilation": net(
        "self.convs = nn.ModuleList(nn.Conv1d(4, 4, 3, padding=d, dilation=d) for d in (1, 2, 4))",
        "for conv in self.convs:\n    x = conv(x) * mask\nreturn x",
        "input=(x=(1, 4, 64), mask=(1, 1, 64))",
        "x, mask",
    ),
    "a condition that joins a stack on noise": net(
        "self.convs = nn.ModuleList(nn.Conv1d(4, 4, 3, padding=d, dilation=d) for d in (1, 2, 4))",
        "z = torch.randn_like(x)\nfor conv in self.convs:\n    z = conv(z) + x\nreturn z",
    ),
    "a head on a layer of a Sequential": """
        base = keras.Sequential([layers.Conv1D(4, 5, input_shape=(6, 1)), layers.Flatten()])
        head = layers.Conv1D(4, 3)(base.layers[-2].output)  # RF303
        model = keras.Model(base.inputs, head)
    """,
    "a second input with holes of its own": net(
        "self.a = nn.Conv1d(4, 4, 1)\nself.b = nn.Conv1d(4, 4, 3, padding=2, dilation=2)  # RF201",
        "return self.a(x) + self.b(self.b(y))",
        "input=(x=(1, 4, 64), y=(1, 4, 64))",
        "x, y",
    ),
    "a delay by assignment": net(
        MASKED,
        "z = torch.zeros_like(x)\nz[..., 1:] = x[..., :-1]\nreturn self.conv(z)",
        f"{CAUSAL} min-rf=3 max-rf=3",
    ),
    "an advance by assignment": failing(
        "RF403",
        net(
            MASKED,
            "z = torch.zeros_like(x)\nz[:, :2, :-1] = x[:, :2, 1:]\nz[:, 2:] = x[:, 2:]\nreturn z",
            CAUSAL,
        ),
    ),
    "a delay by rolling": net(MASKED, "x = x.roll(1, 2)\nx[:, :, 0] = 0\nreturn self.conv(x)", CAUSAL),
    "a change to a clone": net(MASKED, "x.clone().add_(self.conv(x))\nreturn x", CAUSAL),
    "taps that are zeroed": failing(
        "RF003", net(MASKED, "self.conv.weight.data[..., 2] = 0\nreturn self.conv(x)", CAUSAL)
    ),
    "taps that are filled": failing(
        "RF003", net(MASKED, "return F.conv1d(x, self.conv.weight.masked_fill(self.mask, 0))", CAUSAL)
    ),
    "padding by tensors": net(
        DOWN_UP,
        """
        y = self.body(x)
        tall, wide = (torch.tensor([x.size(i) - y.size(i)]) for i in (2, 3))
        return x + F.pad(y, [0, wide, 0, tall])
        """,
        "input=(1, 3, None, None) output-scale=1",
    ),
    "a dict for a batch": net(DOWN_UP, "return x['image'] + self.body(x['image'])  # RF301"),
    "unpooling without the size": net(
        "self.pool, self.unpool = nn.MaxPool1d(2, return_indices=True), nn.MaxUnpool1d(2)",
        """
        x, first = self.pool(x)
        x = self.unpool(*self.pool(x))
        return self.unpool(x, first)  # RF301
        """,
    ),
    "a sampled code": failing(
        "RF306",
        net(
            DOWN_UP,
            "return torch.distributions.Normal(self.body(x), 1).rsample()",
            "input=(1, 3, 9, 9) output-scale=1",
        ),
    ),
    "a named tuple's field": "from collections import namedtuple\n"
    + net(MASKED, "return namedtuple('Out', 'a b')(x, self.conv(x))", f"{CAUSAL} output=a"),
    "the last output": failing(
        "RF306", net(DOWN_UP, "return x, self.body(x)", "input=(1, 3, 9, 9) output=-1 output-scale=1")
    ),
    "torchsummary": SMALL + "import torchsummary\ntorchsummary.summary(Net(), (1, 8, 8))",
    "torchinfo": SMALL + "import torchinfo\ntorchinfo.summary(Net(), input_size=(1, 1, 8, 8))",
    "an export": SMALL + "torch.onnx.export(Net(), (torch.rand(1, 1, 8, 8),), 'net.onnx')",
    "a viewed batch": SMALL + "from data import load\nNet()(load().view(-1, 1, 8, 8))",
    "a model that is handed on": STACK + "from engine import train\ntrain(Stack((1, 8)))",
    "a model in a trainer": STACK
    + "class Solver:\n    def __init__(self, rates):\n        self.net = Stack(rates)\nSolver((1, 8))",
    "a literal in a text": STACK + "model = Stack(eval('[1, 8]'))",
    "literal_eval": STACK + "import ast\nmodel = Stack(ast.literal_eval('1, 8'))",
    "Keras 1's ordering": """
        keras.backend.set_image_dim_ordering("th")
        model = keras.Sequential([layers.Conv2D(8, 5, input_shape=(1, 28, 28))])
    """,
    "Keras 1's kernel sizes": """
        model = keras.Sequential([layers.Convolution2D(8, 3, 3, border_mode="same", input_shape=(8, 8, 1))])
        for _ in range(3):
            model.add(layers.Convolution2D(8, 3, 3))
    """,
    "Keras 1's merge": """
        x = keras.Input((9, 1))
        y = layers.merge([x, layers.Conv1D(1, 3)(x)], mode="concat")  # RF301
        model = keras.Model(input=x, output=y)
    """,
}


@pytest.mark.parametrize("habit", HABITS)
def test_findings(habit: str, tmp_path: Path) -> None:
    (tmp_path / "net.py").write_text(IMPORTS + dedent(HABITS[habit]) + "\n")
    expected = take_marks(tmp_path)
    assert marks_of(check(tmp_path)) == expected


@pytest.mark.parametrize(
    ("rates", "field"),
    [
        ("np.tile([1, 2], 2)", 7),
        ("np.repeat([1, 2], 3)", 10),
        ("np.logspace(0, 2, 3, base=2, dtype=int)", 8),
        ("np.append(np.full(2, 1), 3)", 6),
    ],
)
def test_dilations_from_numpy(rates: str, field: int) -> None:
    source = f"{IMPORTS}model = nn.Sequential(*[nn.Conv1d(1, 1, 2, dilation=d) for d in {rates}])"
    (model,) = rflint.analyze("net.py", source=source, cache=False)
    assert model.report.receptive_field == (field,)


@pytest.mark.parametrize(
    ("shape", "expression", "result"),
    [
        ((5, 9, 9, 1), "layers.ConvLSTM2D(4, 3, 2)(x)", (4, 4, 4)),
        ((5, 9, 1), "layers.ConvLSTM1D(4, 3, padding='same', return_sequences=True)(x)", (5, 9, 4)),
        ((9, 9, 1), "tf.image.resize_with_crop_or_pad(x, 6, 12)", (6, 12, 1)),
        ((9, 9, 1), "tf.compat.v1.image.resize_bilinear(x, (6, 12))", (6, 12, 1)),
        ((9, 9, 1), "keras.backend.resize_images(x, 2, 3, 'channels_last')", (18, 27, 1)),
        ((1000,), "tf.signal.stft(x, 255, 128)", (6, 129)),
        ((9, 1), "layers.Wrapper(layers.Conv1D(2, 3))(x)", (7, 2)),
        ((9, 1), "keras.backend.temporal_padding(x, (x.get_shape()[2].value, 0))", (10, 1)),
    ],
)
def test_keras_sizes(shape: tuple[int, ...], expression: str, result: tuple[int, ...]) -> None:
    source = f"{IMPORTS}import tensorflow as tf\nx = keras.Input({shape})\n"
    source += f"model = keras.Model(x, {expression})  # rflint: output=0"
    (model,) = rflint.analyze("net.py", source=source, cache=False)
    assert model.graph and list(model.graph)[-1].shape[1:] == result


def test_a_configuration_refers_to_its_own_entries(tmp_path: Path) -> None:
    (tmp_path / "run.yaml").write_text("audio: {width: 5}\nkernel: ${audio.width}\n")
    builder = "def build(cfg):\n    return nn.Conv1d(1, 1, cfg.kernel)\n"
    (tmp_path / "net.py").write_text(f'{TORCH}# rflint: args=(cfg=file("run.yaml"))\n{builder}')
    (model,) = rflint.analyze(tmp_path / "net.py", cache=False)
    assert model.report.receptive_field == (5,)


def test_an_unverified_target_blames_what_hid_the_axis() -> None:
    source = "import spectra\n" + net(MASKED, "return self.conv(spectra.mel(x))", "input=(1, None) min-rf=9")
    (finding,) = rflint.check("net.py", source=IMPORTS + source, cache=False).findings
    assert "`spectra` was not found" in finding.message
