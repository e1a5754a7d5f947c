"""The fields that `show` gives."""

from __future__ import annotations

import pytest

from tests.geometry.support import keras_sequential, module, sequential, shown, stack

SIGNAL, IMAGE = "input=(1, 4, None)", "input=(1, 4, 48, 48)"
CONV1, CONV2 = "nn.Conv1d(4, 4, 3, padding=1)", "nn.Conv2d(4, 4, 3, padding=1)"
CYCLE = [1, 2, 4, 8, 16]


@pytest.mark.parametrize(
    ("kernel", "dilations", "steps"),
    [
        (3, CYCLE, 63),
        (3, CYCLE * 2, 125),
        (3, sorted(CYCLE * 2), 125),
        (2, [2**i for i in range(10)], 1024),
        (3, [1] * 500, 1001),
        (3, [7**i for i in range(20)], 1 + 2 * sum(7**i for i in range(20))),
    ],
)
def test_a_stack_sees_the_sum_of_its_reaches(kernel: int, dilations: list[int], steps: int) -> None:
    assert shown(sequential(stack(kernel, dilations), SIGNAL)).receptive_field == (steps,)


@pytest.mark.parametrize(
    ("kernel", "dilations", "rate", "seconds"),
    [(3, CYCLE, "50Hz", 1.26), (2, [2**i for i in range(10)], "16kHz", 0.064)],
)
def test_a_rate_gives_the_field_in_seconds(
    kernel: int, dilations: list[int], rate: str, seconds: float
) -> None:
    (time,) = shown(sequential(stack(kernel, dilations), f"{SIGNAL} rate={rate}")).axes
    assert time.seconds == pytest.approx(seconds)


def test_an_image_has_a_field_on_each_axis() -> None:
    layers = "*[nn.Conv2d(4, 4, 3, dilation=d) for d in (1, 2, 4)]"
    assert shown(sequential(layers, IMAGE)).receptive_field == (15, 15)
    assert shown(sequential("nn.Conv2d(4, 4, (3, 7))", IMAGE)).receptive_field == (3, 7)


@pytest.mark.parametrize(
    ("size", "arguments", "after"), [(32, "", 30), (33, "strides=2, padding='same'", 17)]
)
def test_keras_padding_gives_the_size(size: int, arguments: str, after: int) -> None:
    report = shown(keras_sequential(f"({size}, {size}, 3)", f"layers.Conv2D(8, 3, {arguments})"))
    assert [layer.size for layer in report.layers if layer.kind == "conv"] == [(after, after)]


@pytest.mark.parametrize(
    ("between", "field"),
    [
        ("y = y.flatten(2).transpose(1, 2).transpose(1, 2).reshape(b, c, h, w)", (5, 5)),
        ("y = y.view(b, 2, 2, h, w).transpose(1, 2).reshape(b, c, h, w)", (5, 5)),
        ("y = self.b(y.view(b * 2, 2, h, w).repeat(1, 2, 1, 1)).view(b, 8, h, w)[:, :4]", (7, 7)),
        ("y = y.transpose(2, 3)", (5, 5)),
        ("y = y.view(b, c, 24, 2, 24, 2).transpose(3, 4).transpose(3, 4).reshape(y.shape)", (5, 5)),
        ("y = F.pixel_shuffle(y, 2).expand(-1, 4, -1, -1)", (4, 4)),
        ("y = F.pixel_unshuffle(y[:, :1], 2)", (8, 8)),
        ("y = y * y.mean((2, 3), keepdim=True).sigmoid()", (5, 5)),
        ("y = y + F.interpolate(F.adaptive_avg_pool2d(y, 2), size=(h, w))", (5, 5)),
        ("y = F.interpolate(F.max_pool2d(y, 2), scale_factor=2, mode='bilinear')", (8, 8)),
        ("y = y + nn.Linear(48, 48)(y)", (5, "unbounded")),
    ],
)
def test_the_field_is_followed_through(between: str, field: tuple[object, ...]) -> None:
    forward = f"y = self.a(x)\nb, c, h, w = y.shape\n{between}\nreturn self.b(y)"
    assert shown(module(forward, IMAGE, a=CONV2, b=CONV2)).receptive_field == field


@pytest.mark.parametrize(
    "head",
    [
        "self.fc(y.mean((2, 3)))",
        "self.fc(F.avg_pool2d(y, 48).flatten(1))",
        "nn.Linear(4 * 48 * 48, 2)(y.flatten(1))",
        "self.fc(y[:, :, -1, -1])",
        "self.a(F.adaptive_avg_pool2d(y, 4))",
    ],
)
def test_the_field_stops_before_the_head(head: str) -> None:
    source = module(f"y = self.a(x)\nreturn {head}", IMAGE, a=CONV2, fc="nn.Linear(4, 2)")
    assert shown(source).receptive_field == (3, 3)


def test_time_folded_into_periods_is_followed() -> None:
    forward = "return self.b(self.a(x.view(1, 1, -1, 3)))"
    report = shown(
        module(forward, "input=(1, 1, 600)", a="nn.Conv2d(1, 4, (5, 1), (3, 1))", b="nn.Conv2d(4, 4, (3, 1))")
    )
    assert report.receptive_field == (31,)
    assert report.axes[0].positions_read == 11


def test_a_map_of_one_position_keeps_its_field() -> None:
    source = module(
        "return self.b(self.a(x.unsqueeze(1)))",
        "input=(1, 22, 500)",
        a="nn.Conv2d(1, 4, (22, 1))",
        b="nn.Conv2d(4, 4, (1, 16))",
    )
    assert shown(source).receptive_field == (22, 16)


def test_a_resize_to_another_map_takes_that_maps_stride() -> None:
    forward = "return x + F.interpolate(self.a(x), size=x.shape[2:], mode='linear')"
    down = "nn.Conv1d(4, 4, 3, 2, 1)"
    odd, free = (shown(module(forward, f"input=(1, 4, {n})", a=down)) for n in (15, None))
    assert odd.receptive_field == free.receptive_field == (5,)


def test_upsampling_makes_the_field_vary() -> None:
    layers = "nn.Conv1d(4, 4, 2, 2), nn.ConvTranspose1d(4, 4, 3, 2)"
    report = shown(sequential(layers, SIGNAL))
    assert (report.receptive_field, report.axes[0].smallest_field) == ((4,), 2)
    assert [layer.stride for layer in report.layers] == [(1,), (2,), (1,)]


def test_a_causal_model_has_a_history_and_an_effective_field() -> None:
    layers = "nn.ConstantPad1d((100, 0), 0.0), *[nn.Conv1d(4, 4, 3) for _ in range(50)]"
    (time,) = shown(sequential(layers, SIGNAL)).axes
    assert (time.history, time.lookahead, time.effective_field) == (100, 0, 24)


def test_pooled_statistics_are_global_context() -> None:
    report = shown(module("return self.norm(self.a(x))", SIGNAL, a=CONV1, norm="nn.GroupNorm(1, 4)"))
    assert (report.receptive_field, report.global_context) == ((3,), ("norm",))


def test_recurrence_is_unbounded() -> None:
    source = module("return self.rnn(self.a(x).permute(2, 0, 1))[0]", SIGNAL, a=CONV1, rnn="nn.GRU(4, 4)")
    assert shown(source).receptive_field == ("unbounded",)


def test_unknown_code_gives_an_unknown_with_its_line() -> None:
    source = module("import nowhere\nreturn self.a(nowhere.warp(self.a(x)))", SIGNAL, a=CONV1)
    report = shown(source)
    assert report.receptive_field is None
    assert any(spot.site for spot in report.unknowns)


def test_too_many_phases_are_refused() -> None:
    report = shown(sequential("*[nn.ConvTranspose1d(4, 4, 16, 8) for _ in range(5)]", SIGNAL))
    assert report.receptive_field is None
    assert [spot.kind for spot in report.unknowns] == ["field-past-limit"]


def test_free_sizes_are_spelled_out() -> None:
    report = shown(sequential("nn.Conv2d(4, 8, 3, 2, (1, 0))", "input=(1, 4, None, None)"))
    assert report.layers[-1].shape_text == "(1, 8, ⌈h/2⌉, ⌈w/2⌉-1)"


@pytest.mark.parametrize(
    ("tokens", "features", "field"),
    [
        ("y.flatten(2)", 48 * 48, ("unbounded", "unbounded")),
        ("y.flatten(1, 2).transpose(1, 2)", 4 * 48, (3, 3)),
    ],
)
def test_a_dense_layer_mixes_tokens_but_ends_an_axis_among_features(
    tokens: str, features: int, field: tuple[object, ...]
) -> None:
    source = module(
        f"y = self.a(x)\nreturn self.fc({tokens})", IMAGE, a=CONV2, fc=f"nn.Linear({features}, 2)"
    )
    assert shown(source).receptive_field == field


def test_a_distance_that_grows_with_the_input_is_no_number() -> None:
    halves = shown(module("a, b = self.a(x).chunk(2, 2)\nreturn a * b", "input=(1, 4, 2*n)", a=CONV1))
    assert halves.receptive_field == ("unbounded",)
    tail = shown(module("return self.a(x)[..., -100:]", SIGNAL, a=CONV1))
    assert (tail.receptive_field, tail.axes[0].lookahead) == ((3,), None)
