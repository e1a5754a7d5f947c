"""Window arithmetic that has no periodic answer gives an unknown size."""

import pytest

from rflint.graph import operations as ops
from rflint.graph.sizing import infer
from rflint.sizes import Size, Variable, multiply

HEIGHT, WIDTH = Size.of(Variable(0, 1)), Size.of(Variable(0, 2))


@pytest.mark.parametrize(
    "window",
    [
        ops.WindowAxis(1, multiply([HEIGHT, WIDTH])),
        ops.WindowAxis(1, 3, stride=HEIGHT),
        ops.WindowAxis(1, 3, padding=(multiply([HEIGHT, WIDTH]), 0)),
    ],
    ids=["kernel is a product", "stride is free", "padding is a product"],
)
def test_size_is_unknown(window: ops.WindowAxis) -> None:
    assert infer(ops.Window("pool", (window,)), ((1, 32),)) == ((1, None), ())
