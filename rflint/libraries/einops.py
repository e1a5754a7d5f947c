"""einops: `rearrange`, `reduce` and `repeat`, as functions and as layers, and `pack`."""

from __future__ import annotations

import re

from rflint.graph import operations as ops
from rflint.interpreter.classes import functions, methods, native_class
from rflint.interpreter.comparisons import negation, truth
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.forks import require
from rflint.interpreter.objects import call, get_attribute, store_attribute
from rflint.interpreter.operators import binary
from rflint.interpreter.values import Class, Instance, Keywords, Value
from rflint.libraries.tensors import contractions, layout, pieces, views
from rflint.libraries.tensors.values import as_dim, as_items, as_shape, copy, known, sizes_of, with_type_of
from rflint.sizes import Dim, Size
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer

Groups = list[list[str]]
Sizes = dict[str, Dim | None]


def _groups(side: str, ellipsis: list[str], sizes: Sizes) -> Groups:
    """The names within each axis. A number is an axis of its own, and 1 is none."""
    groups: Groups = []
    for token in re.findall(r"\([^()]*\)|[^\s()]+", side):
        names: list[str] = []
        for name in token.strip("()").split():
            if name == "...":
                names += ellipsis
            elif not name.isdecimal():
                names.append(name)
            elif name != "1":
                names.append(f"{len(sizes)}#")
                sizes[names[-1]] = int(name[:18])
        groups += [[name] for name in names] if token == "..." else [names]
    return groups


def _split(vm: Tracer, x: Tensor, groups: Groups, sizes: Sizes) -> Value:
    """One axis for each name."""
    for group, size in zip(groups, x.shape, strict=True):
        missing = [name for name in group if name not in sizes]
        if len(missing) > 1:
            raise vm.refusal("ValueError", f"the sizes of {missing} can't be inferred")
        stated = None if missing else layout.product(tuple(sizes[name] for name in group))
        if type(stated) is type(size) is int and stated != size:
            raise vm.refusal("ValueError", f"an axis of {size} is said to have {stated}")
        if len(group) == 1 and (missing or size is not None):
            sizes[group[0]] = size
        elif missing:
            divisor = layout.product(tuple(sizes[name] for name in group if name in sizes))
            if type(size) is Size and type(divisor) is int and divisor > 0:
                require(vm, negation(truth(vm, binary(vm, "%", size, divisor))))
            sizes[missing[0]] = (
                None if size is None or divisor is None else as_dim(binary(vm, "//", size, divisor))
            )
    if all(len(group) <= 1 for group in groups):
        return layout.permuted(vm, x, [axis for axis, group in enumerate(groups) if group])
    return layout.reshaped(vm, x, tuple(sizes[name] for group in groups for name in group))


@views.sharing
def _transform(vm: Tracer, x: Value, pattern: Value, lengths: Keywords, reduces: bool) -> Value:
    x = with_type_of(x, copy(vm, known(x))) if type(x) not in (list, tuple) else pieces.stack(vm, x)
    if type(pattern) is not str or pattern.count("->") != 1:
        raise NotUnderstoodError("with this pattern")
    left, right = pattern.split("->")
    sizes: Sizes = {name: as_dim(value) for name, value in lengths.items()}
    ellipsis = [f"{axis}." for axis in range(len(x.shape) - len(_groups(left, [], {})))]
    before, after = _groups(left, ellipsis, sizes), _groups(right, ellipsis, sizes)
    if len(before) != len(x.shape):
        raise vm.refusal(
            "ValueError", f"the einops pattern has {len(before)} axes, and the tensor {len(x.shape)}"
        )
    x = _split(vm, x, before, sizes)
    old, new = ([name for group in groups for name in group] for groups in (before, after))
    if any(name not in sizes for name in new):
        raise vm.refusal("ValueError", "the size of a new axis is not given")
    if reduced := tuple((axis, 1) for axis, name in enumerate(old) if name not in new):
        if not reduces:
            raise vm.refusal("ValueError", "an axis is only on the left of the einops pattern")
        x = vm.apply(ops.Reduce(reduced), x)
    if all(len(group) <= 1 for group in after) and set(new) <= set(old):
        return layout.permuted(vm, x, [old.index(group[0]) if group else None for group in after])
    x = layout.permuted(vm, x, [old.index(name) if name in old else None for name in new])
    x = layout.expand(vm, x, [-1 if name in old else sizes[name] for name in new]) if new else x
    return layout.reshaped(
        vm, x, tuple(layout.product(tuple(sizes[name] for name in group)) for group in after)
    )


def _einsum(vm: Tracer, /, *arguments: Value) -> Value:
    if not arguments or type(arguments[-1]) is not str:
        raise NotUnderstoodError("with this pattern")
    letters: dict[str, str] = {}
    equation = re.sub(
        r"\w+", lambda name: letters.setdefault(name[0], chr(ord("a") + len(letters))), arguments[-1]
    )
    return contractions.einsum(vm, equation, *map(known, arguments[:-1]))


def _layer(name: str, base: Class, method: str) -> Class:
    def construct(
        vm: Tracer, layer: Instance, /, pattern: Value, reduction: Value = None, **lengths: Value
    ) -> None:
        call(vm, base.find("__init__"), (layer,))
        store_attribute(vm, layer, "<pattern>", (pattern, lengths))

    def run(vm: Tracer, layer: Instance, x: Value) -> Value:
        pattern, lengths = get_attribute(vm, layer, "<pattern>")
        return _transform(vm, x, pattern, lengths, name == "Reduce")

    return native_class(name, base, methods({"__init__": construct, method: run}))


def _rearrange(vm: Tracer, /, tensor: Value, pattern: Value, **lengths: Value) -> Value:
    return _transform(vm, tensor, pattern, lengths, False)


def _reduce(vm: Tracer, /, tensor: Value, pattern: Value, reduction: Value, **lengths: Value) -> Value:
    return _transform(vm, tensor, pattern, lengths, True)


def _around_star(pattern: Value) -> tuple[int, int]:
    """The number of axes before and after the one that is packed."""
    if type(pattern) is not str or (names := pattern.split()).count("*") != 1:
        raise NotUnderstoodError("with this pattern")
    return names.index("*"), names[::-1].index("*")


def _pack(vm: Tracer, tensors: Value, pattern: Value) -> Value:
    (before, after), parts, shapes = _around_star(pattern), [], []
    for x in map(known, as_items(tensors)):
        if (end := len(x.shape) - after) < before:
            raise vm.refusal(
                "ValueError", f"the einops pattern has more axes than the tensor's {len(x.shape)}"
            )
        shapes.append(sizes_of(x)[before:end])
        parts.append(layout.flatten(vm, x, before, end - 1) if end > before else layout.unsqueeze(vm, x, end))
    return pieces.concat(vm, parts, before), vm.fresh(shapes)


def _unpack(vm: Tracer, tensor: Value, packed_shapes: Value, pattern: Value) -> Value:
    axis, shapes = _around_star(pattern)[0], [as_shape(shape) for shape in as_items(packed_shapes)]
    counts = [layout.product(shape) for shape in shapes]
    if len(shapes) != 1 and any(-1 in shape or None in shape for shape in shapes):
        raise NotUnderstoodError("with these shapes")
    parts = pieces.split_sizes(vm, tensor, counts, axis) if len(shapes) != 1 else [known(tensor)]
    return vm.fresh([layout.unflatten(vm, x, axis, shape) for x, shape in zip(parts, shapes, strict=True)])


_FUNCTIONS = functions(
    {
        "rearrange repeat": _rearrange,
        "reduce": _reduce,
        "einsum": _einsum,
        "pack": _pack,
        "unpack": _unpack,
    }
)


def module(name: str) -> Keywords | bool:
    if name == "einops.layers.torch":
        from rflint.libraries.torch.modules import MODULE

        return {kind: _layer(kind, MODULE, "forward") for kind in ("Rearrange", "Reduce")}
    if name in ("einops.layers.keras", "einops.layers.tensorflow"):
        from rflint.libraries.keras.base import LAYER_CLASS

        return {kind: _layer(kind, LAYER_CLASS, "call") for kind in ("Rearrange", "Reduce")}
    return _FUNCTIONS if name in ("einops", "einops.einops") else name == "einops.layers" and {}
