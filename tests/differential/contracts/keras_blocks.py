"""The blocks of Keras's sequence models. In their code, `b` is the batch size and `n` the length."""

from __future__ import annotations

from .blocks import Block, Dice, Writer, band, block


def convolution(dice: Dice) -> Block:
    padding, dilation = dice.mostly("causal", "same"), dice.number(1, 2)
    layer = f"layers.Conv1D(4, {dice.number(2, 3)}, padding='{padding}', dilation_rate={dilation})"
    return block("h = {conv}(h)", is_static=True, conv=layer)


def masked_convolution(dice: Dice) -> Block:
    mask = f"ops.cast(ops.arange(5) <= {dice.mostly(2, 3)}, 'float64')[:, None, None]"
    kernel = "self.add_weight(shape=(5, 4, 4), initializer='glorot_uniform')"
    return block(f"h = ops.conv(h, {{kernel}} * {mask}, padding='same')", kernel=kernel)


def recurrence(dice: Dice) -> Block:
    kind = dice.pick("GRU", "SimpleRNN")
    rnn = f"layers.{kind}(4, return_sequences=True"
    return dice.random.choice(
        [
            block("h = {rnn}(h)", is_static=True, rnn=f"{rnn})"),
            block(
                f"h = {{rnn}}(h)[..., {dice.mostly(':4', '4:')}]",
                is_static=True,
                rnn=f"layers.Bidirectional({rnn}))",
            ),
            block(
                dice.mostly(
                    "h = {rnn}(h)[0]",
                    "h = {rnn}(h, initial_state={rnn}(h)[1])[0]",
                    "h = ops.flip({rnn}(ops.flip(h, 1))[0], 1)",
                ),
                is_static=True,
                rnn=f"{rnn}, return_state=True)",
            ),
        ]
    )


def step_loop(dice: Dice) -> Block:
    order, step = dice.mostly("range(n)", "reversed(range(n))"), dice.mostly("t", "min(t + 1, n - 1)")
    loop = f"for t in {order}:\n    s = 0.8 * s + h[:, {step}]\n    out[t] = s\n"
    return block(f"s, out = ops.zeros((b, 4)), [None] * n\n{loop}h = ops.stack(out, axis=1)")


def attention(dice: Dice) -> Block:
    start = f"i = ops.arange(n)\nm = {band(dice)}\n"
    if dice.number(0, 2) == 0:
        start = f"m = ops.tril(ops.ones((n, n)), {dice.mostly(0, 1)}) > 0\n"
    scores, heads = "ops.einsum('bic,bjc->bij', h, {key}(h))", "layers.MultiHeadAttention(2, 2)"
    return dice.random.choice(
        [
            block(
                f"h = h + {{mha}}(h, h, use_causal_mask={dice.mostly(True, False)})",
                is_static=True,
                mha=heads,
            ),
            block(start + "h = h + {mha}(h, h, attention_mask=m[None])", mha=heads),
            block(
                start + f"h = ops.matmul(ops.softmax(ops.where(m, {scores}, -1e9)), h)", key="layers.Dense(4)"
            ),
        ]
    )


def channel_split(dice: Dice) -> Block:
    joined = "ops.concatenate([{near}(h), {wide}(h)], axis=-1)"
    kept = dice.mostly(
        dice.pick(f"{joined}[..., :4]", f"ops.split({joined}, 2, axis=-1)[0]"), f"{joined}[..., 2:6]"
    )
    layers = {"near": "layers.Conv1D(4, 2, padding='causal')", "wide": "layers.Conv1D(4, 5, padding='same')"}
    return block(f"h = {kept}", is_static=True, **layers)


def windows(dice: Dice) -> Block:
    inner = dice.mostly("ops.cumsum(w, axis=1)", "w - ops.mean(w, axis=1, keepdims=True) / 2")
    framed = "w = ops.reshape(ops.pad(h, [[0, 0], [0, -n % 4], [0, 0]]), (-1, 4, 4))"
    return block(f"{framed}\nh = ops.reshape({inner}, (b, -1, 4))[:, :n]")


def reshape(dice: Dice) -> Block:
    back = dice.mostly("layers.Permute((2, 1))", "layers.Reshape((-1, 4))")
    layers = {"there": "layers.Permute((2, 1))", "back": str(back)}
    return block("h = {back}({there}(h))", is_static=True, has_field="Permute" in str(back), **layers)


def hourglass(dice: Dice) -> Block:
    stride, padding = dice.pick(2, 3), dice.mostly("causal", "same")
    layers = {
        "down": f"layers.Conv1D(4, {dice.number(2, 3)}, {stride}, '{padding}')",
        "up": f"layers.UpSampling1D({stride})",
    }
    return block(f"h = h + {{up}}({{down}}(h))[:, {dice.mostly(':n', '-n:')}]", **layers)


def shift(dice: Dice) -> Block:
    before, after = dice.mostly((1, 0), (0, 1))
    layers = {
        "pad": f"layers.ZeroPadding1D(({before}, {after}))",
        "crop": f"layers.Cropping1D(({after}, {before}))",
    }
    return block("h = h + {crop}({pad}(h))", is_static=True, **layers)


def statistics(dice: Dice) -> Block:
    code = dice.mostly(
        "h + ops.cumsum(h, axis=1) / 8", "h - ops.mean(h, axis=1, keepdims=True)", "h * h[:, -1:]"
    )
    return block(f"h = {code}", is_static=True, has_field="cumsum" in str(code))


def second_input(dice: Dice) -> Block:
    layer = f"layers.Conv1D(4, 3, padding='{dice.mostly('causal', 'same')}')"
    return block("h = h + {conv}(c)", is_static=True, side=True, conv=layer)


WRITERS: list[Writer] = [
    convolution,
    masked_convolution,
    recurrence,
    step_loop,
    attention,
    attention,
    channel_split,
    windows,
    reshape,
    hourglass,
    shift,
    statistics,
    second_input,
]
