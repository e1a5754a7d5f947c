"""What all picture libraries share. A picture is a tensor, whose class says where its axes are."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from rflint.graph import operations as ops
from rflint.interpreter.classes import native_class
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.forks import distribute, fork
from rflint.interpreter.objects import call
from rflint.interpreter.operators import binary
from rflint.interpreter.stdlib.builtins import BUILTINS
from rflint.interpreter.stdlib.numbers import random_number
from rflint.interpreter.symbols import is_number
from rflint.interpreter.values import Class, OneOf, Unknown, Value
from rflint.libraries.numpy.arrays import ARRAY
from rflint.libraries.tensors.crops import load_unranked, padded_shape
from rflint.libraries.tensors.values import GIVEN_SIZES, as_dim, as_items, known, plain, sizes_of, unfollowed
from rflint.libraries.torch.tensor import TENSOR
from rflint.sizes import Dim, Shape, Size
from rflint.tracing.samples import unranked
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

IMAGE = native_class("Image")  # PIL's, with the shape (height, width, bands)
Area = tuple[Dim | None, Dim | None]  # height and width


def free_area(vm: Tracer) -> Area:
    return vm.free_size(), vm.free_size()


def decoded(vm: Tracer, cls: Class, *channels: int | None) -> Value:
    """A picture as it comes from a file."""
    return vm.load_data(cls, (*free_area(vm), *channels))


def decoded_array(vm: Tracer, /, *arguments: Value, **keywords: Value) -> Value:
    """A picture from a decoder that gives a grey one no channel axis."""
    area = free_area(vm)
    return unranked(vm, [vm.load_data(ARRAY, area), vm.load_data(ARRAY, (*area, None))])


def on_picture(vm: Tracer, x: Value, cls: Class, action: Callable[[Tensor], Value]) -> Value:
    """Does something to a picture. In a script, an unknown is taken for one of that class."""
    if type(x) is OneOf:
        return distribute(vm, x, lambda option: on_picture(vm, option, cls, action))
    if isinstance(x, Unknown) and vm.is_outside_models():
        x = load_unranked(vm, cls, (None,) * (2 if cls is ARRAY else 3), 3)
        return on_picture(vm, x, cls, action)
    if len(known(x).shape) < 2:
        raise vm.error("ValueError", "a picture has at least two axes")
    return action(as_array(vm, x) if cls is ARRAY else x)


def as_array(vm: Tracer, x: Tensor) -> Value:
    """The picture as NumPy's array, if it was not known whose it is."""
    return vm.tensor(ARRAY, x.node) if ARRAY in x.cls.mro[1:] else x


def as_tensor(vm: Tracer, picture: Tensor) -> Value:
    """What was only taken for PIL's picture, and turns out to be a tensor: one, or a clip of them."""
    shapes = ((*[None] * count, *area_of(picture)) for count in (1, 2))
    return unranked(vm, [with_shape(vm, picture, shape, TENSOR) for shape in shapes])


def height_axis(x: Tensor) -> int:
    return 0 if x.cls in (IMAGE, ARRAY) else len(x.shape) - 2


def area_of(x: Tensor) -> Area:
    axis = height_axis(x)
    return x.shape[axis], x.shape[axis + 1]


def with_shape(vm: Tracer, x: Tensor, shape: Shape, cls: Class | None = None) -> Value:
    if not vm.is_outside_models():
        result = unfollowed(vm, "a transform", shape, x)
    else:
        result = vm.apply(ops.Opaque(shape), x)
    return vm.tensor(cls or x.cls, result.node)


def with_area(vm: Tracer, x: Tensor, height: Value, width: Value) -> Value:
    axis = height_axis(x)
    result = with_shape(vm, x, (*x.shape[:axis], as_dim(height), as_dim(width), *x.shape[axis + 2 :]))
    sizes = list(sizes_of(result))
    for at, size in enumerate((height, width), axis):
        if result.shape[at] is None and type(size) is Unknown and is_number(size):
            sizes[at] = size
            result.attrs[GIVEN_SIZES] = result.node, tuple(sizes)
    return result


def turned(vm: Tracer, x: Tensor) -> Value:
    """The picture after a quarter turn."""
    return with_area(vm, x, *area_of(x)[::-1])


def perhaps(vm: Tracer, x: Value, change: Callable[[], Value], probability: Value = 0.5) -> Value:
    is_settled = type(probability) in (int, float, bool) and not 0 < probability < 1
    return fork(vm, probability > 0 if is_settled else random_number(vm), change, lambda: x)


def as_area(size: Value) -> Area:
    """A pair of sizes, or one for both. Those that are not known are None."""
    if isinstance(plain(size), Unknown):
        return as_dim(size), as_dim(size)
    items = [int(item) if type(item) is float else item for item in as_items(size)]
    if len(items) not in (1, 2):
        raise NotUnderstoodError("with this size")
    return as_dim(items[0]), as_dim(items[-1])


def resized(vm: Tracer, x: Tensor, size: Value) -> Value:
    """The picture at that width and height, in this order."""
    is_pair = type(size) in (list, tuple) and len(size) == 2 and all(map(is_number, size))
    return with_area(vm, x, *(size if is_pair else as_area(size))[::-1])


def scaled_to(
    vm: Tracer, area: Area, side: Value, pick: Callable[[int, int], int], rounding: Callable[[float], int]
) -> Area:
    """The area when its shorter or longer side, as `pick` says, is brought to that size."""
    height, width = area
    if type(side) is int and type(height) is int and type(width) is int and height > 0 < width:
        chosen = pick(height, width)
        return rounding(side * height / chosen), rounding(side * width / chosen)
    if type(side) is int and height is not None and height == width:
        return side, side
    # Either side may be the longer one, and have any size.
    is_free = type(side) is int and type(height) is Size and type(width) is Size
    return free_area(vm) if is_free else (None, None)


def grown(vm: Tracer, x: Tensor, rows: tuple[Value, Value], columns: tuple[Value, Value]) -> Value:
    """The picture with so many rows and columns more, before and after."""
    axis = height_axis(x)
    return with_shape(vm, x, padded_shape(vm, x, {axis: rows, axis + 1: columns}))


def scaled_by(vm: Tracer, x: Tensor, factors: Sequence[Value]) -> Value:
    """The picture with its height and width multiplied, and rounded to the nearest."""
    axis = height_axis(x)
    pairs = zip(sizes_of(x)[axis : axis + 2], factors, strict=True)
    return with_area(vm, x, *(call(vm, BUILTINS["round"], (binary(vm, "*", *pair),)) for pair in pairs))
