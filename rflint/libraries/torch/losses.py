"""PyTorch's losses, as functions and as modules."""

from __future__ import annotations

from rflint.graph import operations as ops
from rflint.graph.nodes import Layer
from rflint.interpreter.classes import functions, methods, native_class
from rflint.interpreter.containers import get_item
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.values import OBJECT, Class, Instance, Keywords, Native, Unknown, Value
from rflint.libraries.binding import declared, parse_parameters
from rflint.libraries.installed import is_at_least
from rflint.libraries.tensors import arithmetic, layout, reductions
from rflint.libraries.tensors.losses import Comparison, broadcast, by_class_index, exact, merged, over
from rflint.libraries.tensors.values import also_reading, known
from rflint.libraries.torch.layer_classes import layer_class
from rflint.libraries.torch.modules import call_as_function
from rflint.tracing.tensors import Tensor, comes_from_input
from rflint.tracing.tracer import Tracer

_WEIGHTS = ("weight", "pos_weight", "margin", "beta", "delta", "label_smoothing")


def _negative_log_likelihood(vm: Tracer, layer: Layer, output: Value, target: Value) -> Value:
    rank = len(known(output).shape)
    if not rank:
        raise vm.error("RuntimeError", f"`{layer.label}` is given a tensor with no axes")
    if rank == 1 and type(target) is Tensor and target.shape == (1,):
        target = layout.squeeze(vm, target)
    return by_class_index(vm, layer, output, target, min(rank - 1, 1))


def _cross_entropy(vm: Tracer, layer: Layer, output: Value, target: Value) -> Value:
    """A target of the output's rank holds probabilities."""
    rank = len(known(output).shape)
    if type(target) is Tensor and len(target.shape) == rank > 0 and target.shape != (1,):
        return over(vm, exact(vm, layer, output, target), [min(rank - 1, 1)])
    return _negative_log_likelihood(vm, layer, output, target)


def _binary_cross_entropy(vm: Tracer, layer: Layer, output: Value, target: Value) -> Value:
    """Before PyTorch 1.7, a target only had to have as many values as the output."""
    if type(output) is type(target) is Tensor and output.shape != target.shape:
        counts = {layout.product(output.shape), layout.product(target.shape)}
        sizes = {tuple(size for size in x.shape if size != 1) for x in (output, target)}
        may_fit = len(sizes) == 1 or (len(counts) == 1 and None not in counts)
        if may_fit and not is_at_least(vm, "torch", (1, 7)):
            target = layout.reshaped(vm, target, output.shape)
    return exact(vm, layer, output, target)


def _connectionist(vm: Tracer, layer: Layer, output: Value, target: Value) -> Value:
    """The output is (time, batch, classes). The target is (batch, length), or all labels in one row."""
    rank = len(known(output).shape)
    if rank not in (2, 3):
        raise vm.error("RuntimeError", f"`{layer.label}` takes 2 or 3 axes, and is given {rank}")
    if rank == 3 and type(target) is Tensor and len(target.shape) == 2:
        loss = ops.Loss((output.shape, target.shape), False, (0, 2))
        output = merged(vm, layer, loss, output, reductions.reduction()(vm, target, 1, True))
    return over(vm, output, [0, rank - 1])


def _over_last(compare: Comparison) -> Comparison:
    return lambda vm, layer, output, target: over(vm, compare(vm, layer, output, target), [-1])


def _unchecked(vm: Tracer, layer: Layer, output: Value, other: Value) -> Value:
    """Two outputs, of which neither is a target."""
    return arithmetic.combine(vm, (known(output), other))


def _computed(vm: Tracer, layer: Layer, compare: Comparison, names: list[str], given: Keywords) -> Value:
    first, second, *others = (given[name] for name in names)
    each = compare(vm, layer, first, second)
    if weights := [given[name] for name in _WEIGHTS if comes_from_input(given.get(name))]:
        is_elementwise = compare in (exact, broadcast, _binary_cross_entropy)
        each = (
            arithmetic.combine(vm, (each, *weights)) if is_elementwise else also_reading(vm, each, *weights)
        )
    if given.get("size_average") is None and given.get("reduce") is None:
        reduces = (
            given["reduction"] if isinstance(given["reduction"], Unknown) else given["reduction"] != "none"
        )
    else:
        reduces = given["reduce"] is None or given["reduce"]
    if isinstance(reduces, Unknown):
        raise NotUnderstoodError(reduces)
    # A variance or a negative sample is read too, at positions that are not followed.
    read = [over(vm, other) for other in others if type(other) is Tensor]
    return arithmetic.combine(vm, (over(vm, each) if reduces else each, *read))


def _function(name: str, inputs: str, options: str, compare: Comparison) -> Native:
    def run(vm: Tracer, given: Keywords) -> Value:
        return _computed(vm, Layer(name, vm.site), compare, inputs.split(), given)

    return declared(name, f"{inputs} {options}", run)


def _module(name: str, inputs: str, options: str, compare: Comparison, base: Class) -> Class:
    def run(vm: Tracer, given: Keywords) -> Value:
        module = given.pop("self")
        if not isinstance(module, Instance) or not module.attrs.keys() >= stored:
            raise NotUnderstoodError(f"as `{name}.__init__` was not called")
        return _computed(vm, Layer(name, vm.site), compare, inputs.split(), module.attrs | given)

    stored = parse_parameters(options).keys()
    cls = layer_class(name, options, run, base=base, recorded=False)
    cls.attrs["forward"] = declared(name, f"self {inputs}", run)
    return cls


def _abstract(vm: Tracer, attrs: Keywords, /, *inputs: Value, **keywords: Value) -> Value:
    raise vm.error("NotImplementedError", "this loss has no `forward`")


_OLD = "size_average=None reduce=None reduction=mean"
_PAIR = "input target"
_CLASSES = "weight=None size_average=None ignore_index=-100 reduce=None reduction=mean"
# The module, the function, their tensors, their further arguments, and the comparison.
_LOSSES: list[tuple[str, str, str, str, Comparison]] = [
    ("BCELoss", "binary_cross_entropy", _PAIR, f"weight=None {_OLD}", _binary_cross_entropy),
    (
        "BCEWithLogitsLoss",
        "binary_cross_entropy_with_logits",
        _PAIR,
        f"weight=None {_OLD} pos_weight=None",
        exact,
    ),
    (
        "CosineEmbeddingLoss",
        "cosine_embedding_loss",
        "input1 input2 target",
        f"margin=0 {_OLD}",
        _over_last(_unchecked),
    ),
    ("CrossEntropyLoss", "cross_entropy", _PAIR, f"{_CLASSES} label_smoothing=0", _cross_entropy),
    (
        "CTCLoss",
        "ctc_loss",
        "log_probs targets input_lengths target_lengths",
        "blank=0 reduction=mean zero_infinity=False",
        _connectionist,
    ),
    (
        "GaussianNLLLoss",
        "gaussian_nll_loss",
        "input target var",
        "full=False eps=0 reduction=mean",
        broadcast,
    ),
    ("HingeEmbeddingLoss", "hinge_embedding_loss", _PAIR, f"margin=1 {_OLD}", broadcast),
    ("HuberLoss", "huber_loss", _PAIR, "reduction=mean delta=1 weight=None", broadcast),
    ("KLDivLoss", "kl_div", _PAIR, f"{_OLD} log_target=False", broadcast),
    ("L1Loss", "l1_loss", _PAIR, f"{_OLD} weight=None", broadcast),
    ("MarginRankingLoss", "margin_ranking_loss", "input1 input2 target", f"margin=0 {_OLD}", _unchecked),
    ("MSELoss", "mse_loss", _PAIR, f"{_OLD} weight=None", broadcast),
    ("MultiLabelMarginLoss", "multilabel_margin_loss", _PAIR, _OLD, _over_last(exact)),
    (
        "MultiLabelSoftMarginLoss",
        "multilabel_soft_margin_loss",
        _PAIR,
        f"weight=None {_OLD}",
        _over_last(broadcast),
    ),
    (
        "MultiMarginLoss",
        "multi_margin_loss",
        _PAIR,
        f"p=1 margin=1 weight=None {_OLD}",
        _negative_log_likelihood,
    ),
    ("NLLLoss", "nll_loss", _PAIR, _CLASSES, _negative_log_likelihood),
    (
        "PoissonNLLLoss",
        "poisson_nll_loss",
        _PAIR,
        "log_input=True full=False size_average=None eps=0 reduce=None reduction=mean",
        broadcast,
    ),
    ("SmoothL1Loss", "smooth_l1_loss", _PAIR, f"{_OLD} beta=1", broadcast),
    ("SoftMarginLoss", "soft_margin_loss", _PAIR, _OLD, broadcast),
    (
        "TripletMarginLoss",
        "triplet_margin_loss",
        "anchor positive negative",
        f"margin=1 p=2 eps=0 swap=False {_OLD}",
        _over_last(_unchecked),
    ),
]
_BASE = layer_class("_Loss", _OLD, _abstract, recorded=False)
_WEIGHTED = layer_class("_WeightedLoss", f"weight=None {_OLD}", _abstract, base=_BASE, recorded=False)
CLASSES: Keywords = {"_Loss": _BASE, "_WeightedLoss": _WEIGHTED}
_REDUCTIONS = {"none": 0, "mean": 1, "sum": 2}
FUNCTIONS: Keywords = {
    "_Reduction": native_class(
        "_Reduction", OBJECT, functions({"get_enum": lambda vm, name: get_item(vm, _REDUCTIONS, name)})
    )
}
for _class_name, _name, _inputs, _options, _compare in _LOSSES:
    FUNCTIONS[_name] = _function(_name, _inputs, _options, _compare)
    CLASSES[_class_name] = _module(_class_name, _inputs, _options, _compare, _BASE)
    CLASSES[_class_name].attrs |= methods({"__call__": call_as_function})
CLASSES["NLLLoss2d"] = CLASSES["NLLLoss"]
