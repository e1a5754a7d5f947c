"""Habits of real Keras code. The sizes were measured with TensorFlow."""

from pathlib import Path
from textwrap import dedent

import pytest

import rflint
from tests.rules.support import KERAS, check, marks_of, take_marks

IMPORTS = f"{KERAS}import tensorflow as tf\nfrom keras import backend as K, ops\n"

HABITS = {
    "a layer rebuilt from its configuration": """
        config = layers.Conv1D(8, 3, dilation_rate=2).get_config()
        model = keras.Sequential([keras.Input((128, 8))])
        for _ in range(3):
            model.add(layers.Conv1D.from_config(config))  # RF201
    """,
    "a layer from a description": """
        entry = {"class_name": "Conv1D", "config": {"filters": 4, "kernel_size": 2, "strides": 3}}
        model = keras.Sequential([keras.Input((90, 1)), layers.deserialize(entry)])  # RF101
    """,
    "a clone that grows alone": """
        model = keras.Sequential([keras.Input((8, 1)), layers.Conv1D(1, 5)])
        longer = keras.models.clone_model(model)
        longer.add(layers.MaxPool1D(4))
        model.add(layers.Conv1D(1, 5))  # RF303
    """,
    "input_dim": """
        model = keras.Sequential([layers.Dense(49, input_dim=100), layers.Reshape((7, 7, 1))])
        model.add(layers.Conv2D(1, 9))  # RF303
    """,
    "input_length": """
        model = keras.Sequential([layers.Embedding(500, 8, input_length=4)])
        model.add(layers.Conv1D(8, 5))  # RF303
    """,
    "a nameless model for a summary": """
        class Net(keras.Model):
            def __init__(self):
                super().__init__()
                self.conv = layers.Conv2D(8, 9)  # RF303
            def call(self, x):
                return self.conv(x)
        x = keras.Input((8, 8, 1))
        keras.Model(x, Net().call(x)).summary()
    """,
    "add-on layers": """
        import tensorflow_addons as tfa
        x = keras.Input((9, 1))
        y = tfa.layers.WeightNormalization(layers.Conv1D(1, 3))(x)
        model = keras.Model(x, x + tfa.layers.InstanceNormalization()(y))  # RF301
    """,
    "recurrent cells are causal": """
        cells = layers.RNN([layers.LSTMCell(8), layers.GRUCell(4)], return_sequences=True)
        model = keras.Sequential([keras.Input((None, 4)), cells, layers.Conv1D(1, 1)])  # rflint: causal
    """,
    "an initial state may carry the future": """
        x = keras.Input((None, 4))
        state = layers.GRU(4)(layers.Conv1D(4, 1)(x))
        y = layers.GRU(4, return_sequences=True)(x, initial_state=state)
        model = keras.Model(x, y)  # rflint: causal  # RF003
    """,
    "a sum from the end": """
        x = keras.Input((None, 4))
        model = keras.Model(x, tf.cumsum(layers.Conv1D(4, 1)(x), 1, reverse=True))  # rflint: causal  # RF403
    """,
    "patches that skip": """
        x = keras.Input((72, 72, 3))
        model = keras.Model(x, ops.image.extract_patches(x, 4, strides=6))  # RF101
    """,
    "a transposed convolution that is told its size": """
        x = keras.Input((None, 2))
        y = tf.nn.conv1d(x, tf.ones((3, 2, 8)), stride=2, padding="SAME")
        model = keras.Model(x, x + tf.nn.conv1d_transpose(y, tf.ones((4, 2, 8)), tf.shape(x), 2))
    """,
    "a subclass with its own kernel and the stored activation": """
        class Scaled(layers.Conv1D):
            def call(self, x):
                return self.activation(self.convolution_op(x, self.kernel / 2) + self.bias)
        x = keras.Input((9, 1))
        model = keras.Model(x, x + Scaled(1, 3, activation="relu")(x))  # RF301
    """,
    "a layer found through a tensor's history": """
        x = keras.Input((9, 1))
        y = layers.Conv1D(1, 3)(x)
        base = keras.Model(x, layers.Conv1D(1, 3)(y))
        skip = base.get_layer(y._keras_history.operation.name).output
        model = keras.Model(x, skip + base.output)  # RF301
    """,
    "a class property": """
        class classproperty(property):
            def __get__(self, _, owner):
                return self.fget(owner)
        class Presets:
            @classproperty
            def stride(cls):
                return 3
        model = keras.Sequential([keras.Input((90, 1)), layers.Conv1D(1, 2, Presets.stride)])  # RF101
    """,
}

SIZES = [
    ((9, 4), "layers.RNN(layers.GRUCell(5), return_state=True)(x)[1]", (5,)),
    ((9, 4), "layers.Bidirectional(layers.LSTM(5, return_state=True))(x)[4]", (5,)),
    ((3, 9, 1), "layers.ConvLSTM1D(4, 3, return_state=True)(x)[2]", (7, 4)),
    ((9, 4), "layers.MultiHeadAttention(2, 3)(x, x, return_attention_scores=True)[0] + x", (9, 4)),
    ((9, 4), "layers.Dot(axes=(2, 2))([x, x[:, :5]])", (9, 5)),
    ((9,), "layers.dot([x, x], 1)", (1,)),
    ((9, 4), "layers.EinsumDense('abc,cde->abde', (None, 2, 3))(x)", (9, 2, 3)),
    ((9, 4), "layers.EinsumDense('...x,xy->...y', 6)(x)", (9, 6)),
    ((9, 4), "tf.tensordot(x, tf.ones((4, 3)), 1)", (9, 3)),
    ((9, 4), "K.batch_dot(x, tf.transpose(x, (0, 2, 1)))", (9, 9)),
    ((4,), "K.repeat(x, 3)", (3, 4)),
    ((9, 9, 1), "K.pool2d(x, (2, 2))", (8, 8, 1)),
    ((9, 9, 1), "K.spatial_2d_padding(x, ((1, 2), (0, 1)))", (12, 10, 1)),
    ((98, 15, 1), "tf.image.central_crop(x, 0.7)", (70, 11, 1)),
    ((9, 9, 1), "tf.image.crop_to_bounding_box(x, 1, 2, 5, 6)", (5, 6, 1)),
    ((9, 9, 1), "tf.image.pad_to_bounding_box(x, 1, 2, 12, 11)", (12, 11, 1)),
    ((9, 9, 1), "tf.image.resize_with_pad(x, 4, 6)", (4, 6, 1)),
    ((9, 9, 2), "tf.image.extract_patches(x, [1, 3, 2, 1], [1, 2, 1, 1], [1, 1, 2, 1], 'VALID')", (4, 7, 12)),
    ((9, 9, 2), "tf.nn.atrous_conv2d(x, tf.ones((3, 3, 2, 4)), 2, 'VALID')", (5, 5, 4)),
    ((9, 9, 2), "tf.nn.conv2d_transpose(x, tf.ones((3, 3, 4, 2)), (1, 17, 18, 4), 2)", (17, 18, 4)),
    ((9, 9, 2), "tf.nn.lrn(tf.nn.max_pool_with_argmax(x, 2, 2, 'SAME')[0])", (5, 5, 2)),
    ((9, 8), "tf.split(x, [-1, 2], axis=-1)[0] + x[..., :6]", (9, 6)),
    ((9, 8), "tf.reduce_sum(tf.split(x, 2, -1), axis=0)", (9, 4)),
    ((9, 8), "tf.reduce_mean(input_tensor=x, axis=2, keepdims=True)", (9, 1)),
    ((9,), "tf.concat([x, tf.range(start=0.0, limit=6, delta=2)[None]], 1)", (12,)),
    ((9, 1), "tf.concat([x, tf.gather(tf.ones(5), tf.zeros((1, 9, 3), 'int32'))], 2)", (9, 4)),
    ((2, 3), "tf.concat([x, tf.meshgrid(tf.ones(3), tf.ones(2))[0][None]], 1)", (4, 3)),
    ((9, 1), "tf.cond(tf.shape(x)[1] > 4, lambda: x[:, :4], lambda: x)", (4, 1)),
    ((1000,), "tf.signal.stft(x, 255, 128, pad_end=True)", (8, 129)),
    ((1024,), "layers.MelSpectrogram(256, 128, 101, num_mel_bins=20)(x)", (20, 9)),
]


@pytest.mark.parametrize("habit", HABITS)
def test_findings(habit: str, tmp_path: Path) -> None:
    (tmp_path / "net.py").write_text(IMPORTS + dedent(HABITS[habit]))
    expected = take_marks(tmp_path)
    assert marks_of(check(tmp_path)) == expected
    models = rflint.analyze(tmp_path / "net.py", cache=False)
    assert expected or not any(model.report.unknowns for model in models)


@pytest.mark.parametrize(("shape", "expression", "result"), SIZES)
def test_sizes(shape: tuple[int, ...], expression: str, result: tuple[int, ...]) -> None:
    source = f"{IMPORTS}x = keras.Input({shape})\nmodel = keras.Model(x, {expression})"
    (model,) = rflint.analyze("net.py", source=f"{source}  # rflint: input={(1, *shape)}", cache=False)
    assert model.graph and list(model.graph)[-1].shape[1:] == result


def test_a_package_that_sets_a_variable_and_passes_keras_on(tmp_path: Path) -> None:
    (tmp_path / "zoo").mkdir()
    (tmp_path / "zoo/__init__.py").write_text(
        "from zoo import backend\nif backend.READY:\n from zoo import ops"
    )
    (tmp_path / "zoo/backend.py").write_text(
        "import os\nif not os.getenv('ZOO'):\n os.environ['ZOO'] = '1'\n READY = True"
    )
    (tmp_path / "zoo/ops.py").write_text("from keras.ops import *")
    (tmp_path / "net.py").write_text(
        f"{KERAS}from zoo import ops\nx = keras.Input((9, 1))\n"
        "model = keras.Model(x, layers.Conv1D(1, 3)(ops.nn.relu(x)))"
    )
    (model,) = rflint.analyze(tmp_path / "net.py", cache=False)
    assert model.report.receptive_field == (3,)
