"""The blocks of PyTorch's sequence models. In their code, `b` is the batch size and `n` the length."""

from __future__ import annotations

from .blocks import Block, Dice, Writer, band, block


def _over_time(call: str) -> str:
    return f"h = h.transpose(1, 2)\nh = {call}\nh = h.transpose(1, 2)"


def convolution(dice: Dice) -> Block:
    kernel, dilation = dice.number(2, 3), dice.number(1, 2)
    reach, groups = (kernel - 1) * dilation, dice.pick(1, 1, 2, 4)
    ahead = dice.mostly(0, 1, reach)
    layer = f"nn.Conv1d(4, 4, {kernel}, dilation={dilation}, groups={groups}"
    if dice.pick(True, False):
        return block(_over_time(f"{{conv}}(F.pad(h, ({reach} - {ahead}, {ahead})))"), conv=f"{layer})")
    cut = dice.mostly(":n", "-n:", "1 : n + 1")
    return block(_over_time(f"{{conv}}(h)[..., {cut}]"), conv=f"{layer}, padding={reach})")


def masked_convolution(dice: Dice) -> Block:
    last = dice.mostly(2, 3)
    mask = dice.pick(
        f"(torch.arange(5) <= {last})", f"torch.tensor({[float(at <= last) for at in range(5)]})"
    )
    call = f"F.conv1d(h, {{conv}}.weight * {mask}, {{conv}}.bias, padding=2)"
    return block(_over_time(call), conv="nn.Conv1d(4, 4, 5)")


def recurrence(dice: Dice) -> Block:
    kind = dice.pick("GRU", "LSTM", "RNN")
    one_way, two_way = (
        f"nn.{kind}(4, 4, batch_first=True)",
        f"nn.{kind}(4, 4, batch_first=True, bidirectional=True)",
    )
    half = dice.mostly(":4", "4:", "2:6")
    return dice.random.choice(
        [
            block(
                dice.mostly(
                    "h = {rnn}(h)[0]", "h = {rnn}(h.flip(1))[0].flip(1)", "h = {rnn}(h, {rnn}(h)[1])[0]"
                ),
                rnn=one_way,
            ),
            block(f"h = {{rnn}}(h)[0][..., {half}]", rnn=two_way),
        ]
    )


def step_loop(dice: Dice) -> Block:
    order, step = (
        dice.mostly("range(n)", "reversed(range(n))"),
        dice.mostly("t", "min(t + 1, n - 1)", "max(t - 1, 0)"),
    )
    state = dice.mostly("s", "None")
    start = f"s = h.new_zeros(b, 4)\nfor t in {order}:\n    s = {{cell}}(h[:, {step}], {state})\n"
    code = dice.pick(
        f"out = torch.zeros_like(h)\n{start}    out[:, t] = s\nh = out",
        f"out = [None] * n\n{start}    out[t] = s\nh = torch.stack(out, 1)",
    )
    return block(str(code), cell="nn.GRUCell(4, 4)")


def attention(dice: Dice) -> Block:
    start = f"i = torch.arange(n)\nm = {band(dice)}\n"
    if dice.number(0, 2) == 0:
        start = f"m = torch.ones(n, n, dtype=torch.bool).tril({dice.mostly(0, 1)})\n"
    scores, axis = "h @ {key}(h).transpose(1, 2)", dice.mostly(-1, 1)
    key = "nn.Linear(4, 4)"
    return dice.random.choice(
        [
            block(start + "h = F.scaled_dot_product_attention(h, {key}(h), h, attn_mask=m)", key=key),
            block(start + f"h = ({scores}).masked_fill(~m, float('-inf')).softmax({axis}) @ h", key=key),
            block(start + f"h = h + F.softmax({scores} + (1 - m.float()) * -1e9, dim=-1) @ h", key=key),
            block(start + f"h = torch.einsum('bij,bjc->bic', ({scores}).tanh() * m, h)", key=key),
            block(
                start + "h = {mha}(h, h, h, attn_mask=~m)[0]",
                mha="nn.MultiheadAttention(4, 2, batch_first=True)",
            ),
            block(
                start + "h = {layer}(h, ~m)",
                layer="nn.TransformerEncoderLayer(4, 2, 8, activation=F.silu, batch_first=True)",
            ),
        ]
    )


def channel_split(dice: Dice) -> Block:
    joined = "torch.cat([{near}(F.pad(h, (1, 0))), {wide}(h)], 1)"
    kept = dice.mostly(
        dice.pick(
            f"{joined}[:, :4]",
            f"{joined}.chunk(2, 1)[0]",
            f"{{grouped}}({joined})[:, :4]",
            f"{joined}[:, [3, 0, 2, 1]]",
        ),
        f"{joined}[:, ::2]",
        f"{joined}[:, 4:]",
        f"F.channel_shuffle({joined}, 2)[:, :4]",
    )
    layers = {
        "near": "nn.Conv1d(4, 4, 2)",
        "wide": "nn.Conv1d(4, 4, 5, padding=2)",
        "grouped": "nn.Conv1d(8, 8, 1, groups=2)",
    }
    return block(_over_time(str(kept)), **layers)


def channel_shift(dice: Dice) -> Block:
    target, source = dice.mostly(("1:", ":-1"), (":-1", "1:"))
    return block(
        f"out = h.clone()\nout[:, {target}, :2] = h[:, {source}, :2]\nh = {{mix}}(out)", mix="nn.Linear(4, 4)"
    )


def windows(dice: Dice) -> Block:
    size = dice.pick(2, 4)
    inner = dice.mostly(
        dice.pick("w.cumsum(1)", "{rnn}(w)[0]", "F.scaled_dot_product_attention(w, w, w, is_causal=True)"),
        "F.scaled_dot_product_attention(w, w, w)",
        "w - w.mean(1, keepdim=True) / 2",
    )
    code = (
        f"w = F.pad(h, (0, 0, 0, -n % {size})).reshape(-1, {size}, 4)\nh = ({inner}).reshape(b, -1, 4)[:, :n]"
    )
    return block(code, rnn="nn.GRU(4, 4, batch_first=True)")


def reshape(dice: Dice) -> Block:
    back = dice.mostly(dice.pick("transpose(1, 2)", "flatten(1).view(b, 4, n).mT"), "reshape(b, n, 4)")
    return block(
        f"h = {{conv}}(h.transpose(1, 2)).{back}",
        conv="nn.Conv1d(4, 4, 1)",
        has_field="reshape" not in str(back),
    )


def chunks(dice: Dice) -> Block:
    sides = dice.mostly((2, 0), (1, 1))
    pieces = dice.pick("h.split(6, -1)", "[h[..., at : at + 6] for at in range(0, n, 6)]")
    return block(
        _over_time(f"torch.cat([{{conv}}(F.pad(p, {sides})) for p in {pieces}], -1)"),
        conv="nn.Conv1d(4, 4, 3)",
    )


def hourglass(dice: Dice) -> Block:
    stride = dice.pick(2, 3, 4)
    coarse = (
        f"{{down}}(F.pad(h, ({dice.mostly(stride, stride - 1) - 1}, {dice.pick(0, f'-n % {stride}')} + 1)))"
    )
    fine = dice.pick(f"{{up}}({coarse})", f"{coarse}.repeat_interleave({stride}, -1)")
    call = dice.mostly(
        f"h + {fine}[..., :n]", f"h + {fine}[..., -n:]", f"h + F.interpolate({coarse}, size=n)"
    )
    layers = {
        "down": f"nn.Conv1d(4, 4, {stride}, {stride})",
        "up": f"nn.ConvTranspose1d(4, 4, {stride}, {stride})",
    }
    return block(_over_time(str(call)), has_field="interpolate" not in str(call), **layers)


def frames(dice: Dice) -> Block:
    sides = dice.mostly("2, 0", "1, 1")
    return block(f"h = {{mix}}(F.pad(h, (0, 0, {sides})).unfold(1, 3, 1).flatten(2))", mix="nn.Linear(12, 4)")


def statistics(dice: Dice) -> Block:
    running = "h - h.cumsum(1) / torch.arange(2, n + 2)[:, None]"
    rolled = "h.roll(1, 1) * (torch.arange(n) > 0)[:, None]"
    code = dice.mostly(
        dice.pick(running, rolled, "h - h[:, :1] / 2"),
        "h - h.mean(1, keepdim=True)",
        "h * h[:, -1:]",
        "h.roll(1, 1)",
    )
    return block(f"h = {code}", has_field=code in (running, rolled))


def dense_over_time(dice: Dice) -> Block | None:
    if dice.length is None:
        return None
    weight = dice.mostly("{mix}.weight.tril()", "{mix}.weight", "{mix}.weight.tril(1)")
    return block(_over_time(f"F.linear(h, {weight})"), mix=f"nn.Linear({dice.length}, {dice.length})")


def second_input(dice: Dice) -> Block:
    sides = dice.mostly((2, 0), (1, 1))
    return block(
        f"h = h + {{conv}}(F.pad(c.transpose(1, 2), {sides})).mT", side=True, conv="nn.Conv1d(4, 4, 3)"
    )


WRITERS: list[Writer] = [
    convolution,
    masked_convolution,
    recurrence,
    step_loop,
    attention,
    attention,
    channel_split,
    channel_shift,
    windows,
    reshape,
    chunks,
    hourglass,
    frames,
    statistics,
    dense_over_time,
    second_input,
]
