"""The compiled operators that torchvision registers in `torch.ops`. Its source calls them."""

from __future__ import annotations

from rflint.graph import operations as ops
from rflint.graph.windows import window_size
from rflint.interpreter.classes import functions
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.values import Keywords, Value
from rflint.libraries.channels import with_channels
from rflint.libraries.tensors.arithmetic import combine
from rflint.libraries.tensors.contractions import dense
from rflint.libraries.tensors.values import also_reading, as_dim, as_int, known
from rflint.tracing.tracer import Tracer


def _deformable(
    vm: Tracer, x: Value, weight: Value, offset: Value, mask: Value, bias: Value, *numbers: Value
) -> Value:
    """The offsets may move a tap anywhere. They have to have the size of the output."""
    if len(numbers) != 9 or {len(known(each).shape) for each in (x, weight, offset)} != {4}:
        raise NotUnderstoodError("with these arguments")
    strides, pads, dilations = (list(map(as_int, numbers[at : at + 2])) for at in (0, 2, 4))
    if type(width := weight.shape[1]) is int:
        x = with_channels(vm, x, 1, width * as_int(numbers[6]))
    for axis, stride, pad, dilation in zip((2, 3), strides, pads, dilations, strict=True):
        window = ops.WindowAxis(axis, weight.shape[axis], stride, dilation, (pad, pad))
        kind: Value = "gather" if offset.node.is_constant else "transform"
        x = vm.apply(ops.Mix(kind, axis, window_size(window, x.shape[axis])), x)
    maps = [offset, mask] if numbers[-1] is not False else [offset]
    mixed = [dense(vm, each, weight.shape[0], axis=1) for each in (x, *maps)]
    return also_reading(vm, combine(vm, mixed), weight, bias)


def _regions(
    vm: Tracer, x: Value, rois: Value, spatial_scale: Value, height: Value, width: Value, *more: Value
) -> Value:
    """Each box may lie anywhere in any picture of the batch."""
    if len(known(x).shape) != 4:
        raise NotUnderstoodError("with these arguments")
    count = rois.shape[0] if getattr(rois, "shape", None) else None
    for axis, size in ((0, count), (2, as_dim(height)), (3, as_dim(width))):
        x = vm.apply(ops.Mix("transform", axis, size), x)
    return also_reading(vm, x, rois)


def _suppress(vm: Tracer, dets: Value, scores: Value, iou_threshold: Value) -> Value:
    return also_reading(vm, vm.apply(ops.Mix("transform", 0, None), known(scores)), dets)


OF_TORCHVISION: Keywords = functions(
    {
        "deform_conv2d": _deformable,
        "nms qnms": _suppress,
        "roi_align": _regions,
        "roi_pool": lambda vm, *arguments: (_regions(vm, *arguments),) * 2,
    }
)
