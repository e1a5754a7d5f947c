"""The layers of `torch.nn` that are no windows and no containers."""

from __future__ import annotations

from rflint.graph.nodes import Layer
from rflint.interpreter.classes import methods, native_class, nothing, properties
from rflint.interpreter.comparisons import truth
from rflint.interpreter.objects import call
from rflint.interpreter.values import Class, Instance, Keywords, Native, Unbound, Unknown, Value
from rflint.libraries.binding import bound, harmless, parse_parameters
from rflint.libraries.channels import with_channels
from rflint.libraries.tensors import arithmetic, contractions, layout, pieces, reductions
from rflint.libraries.tensors.kernels import kept_in_pass, own_weight
from rflint.libraries.tensors.values import also_reading, as_dim, constant, plain, same, sizes_of
from rflint.libraries.torch import algebra, functional
from rflint.libraries.torch.layer_classes import as_built, known_weight, layer_class
from rflint.libraries.torch.modules import MODULE, trains_anyway
from rflint.libraries.torch.tensor import TENSOR
from rflint.libraries.torch.writing import REPLACED, activated, dropped_out
from rflint.tracing.tensors import Tensor, comes_from_input
from rflint.tracing.tracer import Tracer

# Each activation's parameters.
_POINTWISE = {
    "Hardsigmoid Hardswish Mish ReLU ReLU6 SELU SiLU": "inplace=False",
    "LogSigmoid Sigmoid Softsign Tanh Tanhshrink": "",
    "AlphaDropout FeatureAlphaDropout": "p=0.5 inplace=False",
    "CELU ELU": "alpha=1.0 inplace=False",
    "GELU": "approximate=none",
    "Hardshrink Softshrink": "lambd=0.5",
    "Hardtanh": "min_val=-1.0 max_val=1.0 inplace=False",
    "LeakyReLU": "negative_slope=0.01 inplace=False",
    "RReLU": f"lower=0.125 upper={1 / 3} inplace=False",
    "Softplus": "beta=1.0 threshold=20.0",
    "Threshold": "threshold value inplace=False",
}
_NORM = (
    "num_features eps=0.00001 momentum=0.1 affine={0} track_running_stats={0} device=None dtype=None "
    "* bias=True"
)
_NORM_LAYER = "<norm>"  # its `Layer`, which is in no graph unless the channels are wrong
_TRACKED = "<tracked>"  # on a batch norm: whether it was built with running statistics
_PATCHES = ("kernel_size", "dilation", "padding", "stride")
_PADS = {
    "Zero": "constant",
    "Constant": "constant",
    "Reflection": "reflect",
    "Replication": "replicate",
    "Circular": "circular",
}


def _activation(name: str, spec: str) -> Class:
    numbers = " ".join(parse_parameters(spec).keys() - {"inplace", "approximate"})

    def forward(vm: Tracer, attrs: Keywords, x: Value) -> Value:
        result = same(vm, x)
        result = _with_vectors(vm, attrs, result, numbers) if numbers else result
        return activated(vm, x, result, attrs.get("inplace"))

    return layer_class(name, spec, forward, recorded=False)


def _weights(*names: str, attributes: str = "weight bias") -> Keywords:
    """Weights whose sizes are the attributes of those names."""

    def weight(vm: Tracer, module: Instance, attribute: str) -> Value:
        attrs, sizes = as_built(module.attrs), list[Value]()
        for name in names:
            size = plain(attrs.get(name))
            sizes += size if type(size) is tuple else (size,)
        return keep(vm, module, attribute, constant(vm, TENSOR, tuple(map(as_dim, sizes))))

    keep = own_weight if attributes == "weight" else kept_in_pass
    return properties(
        {name: lambda vm, module, name=name: weight(vm, module, name) for name in attributes.split()}
    )


def _with_vectors(vm: Tracer, attrs: Keywords, x: Value, names: str) -> Value:
    return also_reading(vm, x, *map(attrs.get, names.split()))


def _linear_built(vm: Tracer, module: Instance) -> None:
    if not module.attrs.pop("bias"):
        module.attrs["bias"] = None


def _built_for(attrs: Keywords, argument: Value, axis: int) -> Value:
    """The size of a weight along an axis: the constructor's, unless the program gave the layer another."""
    if "weight" not in attrs:
        return argument
    weight = known_weight(attrs)
    return weight.shape[axis] if weight and axis < len(weight.shape) else None


def _linear(vm: Tracer, attrs: Keywords, x: Value) -> Value:
    outputs, inputs = _built_for(attrs, attrs["out_features"], 0), _built_for(attrs, attrs["in_features"], 1)
    if "weight" in attrs and REPLACED in getattr(attrs["weight"], "attrs", ()):
        outputs = attrs["out_features"]
    return _with_vectors(vm, attrs, contractions.linear(vm, x, attrs.get("weight"), outputs, inputs), "bias")


@harmless("freeze padding_idx max_norm norm_type scale_grad_by_freq sparse")
def _from_pretrained(vm: Tracer, cls: Class, embeddings: Value) -> Value:
    sizes = sizes_of(embeddings) if type(embeddings) is Tensor else (embeddings, embeddings)
    return call(vm, cls, sizes, {"_weight": embeddings} if comes_from_input(embeddings) else {})


def _embedding(vm: Tracer, attrs: Keywords, x: Value) -> Value:
    width = _built_for(attrs, attrs["embedding_dim"], 1) or attrs["embedding_dim"]
    return _with_vectors(vm, attrs, functional.embed(vm, x, width), "weight _weight")


def _group_norm(vm: Tracer, attrs: Keywords, x: Value) -> Value:
    checked = with_channels(vm, x, 1, attrs["num_channels"]) if attrs["affine"] is True else x
    return _with_vectors(vm, attrs, functional.group_norm(vm, checked, attrs["num_groups"]), "weight bias")


def _prelu(vm: Tracer, attrs: Keywords, x: Value) -> Value:
    x = functional.with_slopes(vm, x, _built_for(attrs, attrs["num_parameters"], 0))
    return _with_vectors(vm, attrs, x, "weight")


def _batch_norm_built(vm: Tracer, module: Instance) -> None:
    attrs = module.attrs
    attrs[_NORM_LAYER] = Layer(module.cls.name, vm.site, ("num_features",))
    attrs[_TRACKED] = truth(vm, attrs["track_running_stats"])
    if attrs[_TRACKED] is False:
        attrs["running_mean"] = attrs["running_var"] = None
    _linear_built(vm, module)


def _uses_own_statistics(vm: Tracer, module: Instance, per_instance: bool) -> Value:
    """An instance norm goes by its flag, and a batch norm by whether it has running statistics."""
    attrs = module.attrs
    if trains_anyway(vm, module) or attrs.get("running_mean", True) is attrs.get("running_var", True) is None:
        return True
    tracks = attrs["track_running_stats"] if per_instance else attrs.get(_TRACKED)
    if isinstance(tracks, Unknown):  # which only a target hangs on
        return tracks.derived() if vm.execution.evaluated else per_instance
    return per_instance and not tracks


def _norm(
    name: str, spec: str, base: Class, accepts: tuple[int, ...] = (), per_instance: bool = False
) -> Class:
    def statistics(vm: Tracer, x: Value) -> Value:
        if per_instance:
            return functional.instance_statistics(vm, x, accepts[0] - 1 if accepts else None)
        return functional.batch_statistics(vm, x)

    def forward(vm: Tracer, module: Instance, x: Value) -> Value:
        attrs = as_built(module.attrs)
        if type(x) is Tensor and accepts and len(x.shape) not in accepts:
            reason = f"a normalisation for {accepts[-1]} axes is given {len(x.shape)}"
            raise vm.refusal("ValueError", reason, layer=attrs.get(_NORM_LAYER))
        if attrs["track_running_stats"] is True or attrs["affine"] is True:  # or else any count will do
            is_unbatched = per_instance and type(x) is Tensor and accepts[:1] == (len(x.shape),)
            built_for = _built_for(attrs, attrs.get("num_features"), 0)
            x = with_channels(vm, x, 0 if is_unbatched else 1, built_for, attrs.get(_NORM_LAYER))
        x = _with_vectors(vm, attrs, x, "weight bias running_mean running_var")
        pooled = _uses_own_statistics(vm, module, per_instance)
        return same(vm, x) if pooled is False else functional.pooled_if(vm, pooled, statistics, x)

    built = _linear_built if per_instance else _batch_norm_built
    sizes = ("num_features",) if accepts and not per_instance else ()
    return layer_class(name, spec, forward, built, base, per_instance, sizes=sizes, takes_module=True)


def _layer_norm_built(vm: Tracer, module: Instance) -> None:
    shape = plain(module.attrs["normalized_shape"])
    module.attrs["normalized_shape"] = tuple(shape) if type(shape) in (list, tuple) else (shape,)
    _linear_built(vm, module)


def _pad_layer(name: str, mode: str, dims: int) -> Class:
    def built(vm: Tracer, module: Instance) -> None:
        amounts = plain(module.attrs["padding"])
        module.attrs["padding"] = (
            tuple(amounts) if type(amounts) in (list, tuple) else (amounts,) * (2 * dims)
        )

    return layer_class(
        name,
        "padding value=0",
        lambda vm, attrs, x: functional.pad(vm, x, attrs["padding"], mode, attrs["value"]),
        built,
    )


def _unfold(vm: Tracer, attrs: Keywords, x: Value) -> Value:
    return functional.unfold(vm, x, *(attrs[name] for name in _PATCHES))


_VECTORS = _weights("num_features", attributes="weight bias running_mean running_var")
_COUNTER = properties({"num_batches_tracked": lambda vm, norm: constant(vm, TENSOR, ())})
_NORM_BASE = native_class("_NormBase", MODULE, _VECTORS, _COUNTER, methods({"_check_input_dim": nothing}))
_BATCH_NORM = _norm("_BatchNorm", _NORM.format(True), _NORM_BASE)
_INSTANCE_NORM = _norm("_InstanceNorm", _NORM.format(False), _NORM_BASE, per_instance=True)
_LINEAR = _weights("out_features", "in_features", attributes="weight") | _weights(
    "out_features", attributes="bias"
)

_CLASSES = [
    _NORM_BASE,
    _BATCH_NORM,
    _INSTANCE_NORM,
    *(_activation(name, spec) for names, spec in _POINTWISE.items() for name in names.split()),
    *(
        layer_class(
            f"Dropout{kind}", "p=0.5 inplace=False", lambda vm, attrs, x: dropped_out(vm, x), recorded=False
        )
        for kind in ("", "1d", "2d", "3d")
    ),
    *(
        layer_class(
            name,
            "dim=None",
            lambda vm, attrs, x, run=run: functional.along_classes(run)(vm, x, attrs["dim"]),
        )
        for name, run in (
            {
                "LogSoftmax": reductions.log_softmax,
                "Softmin": reductions.normalize,
                "Softmax": reductions.softmax,
            }
        ).items()
    ),
    *(_pad_layer(f"{kind}Pad{dims}d", mode, dims) for kind, mode in _PADS.items() for dims in (1, 2, 3)),
    layer_class("Softmax2d", "", lambda vm, attrs, x: reductions.softmax(vm, x, -3)),
    layer_class(
        "LocalResponseNorm",
        "size alpha=0.0001 beta=0.75 k=1.0",
        lambda vm, attrs, x: functional.across_channels(vm, x),
    ),
    layer_class("Identity", "", lambda vm, attrs, x: x, recorded=False),
    layer_class(
        "PReLU",
        "num_parameters=1 init=0.25",
        _prelu,
        recorded=False,
        sizes=("num_parameters",),
        extra=_weights("num_parameters"),
    ),
    _norm("SyncBatchNorm", _NORM.format(True), _BATCH_NORM),
    layer_class("GLU", "dim=-1", lambda vm, attrs, x: functional.glu(vm, x, attrs["dim"])),
    layer_class(
        "Linear",
        "in_features out_features bias=True",
        _linear,
        _linear_built,
        extra=_LINEAR,
        sizes=("in_features", "out_features"),
    ),
    layer_class(
        "LazyLinear",
        "out_features bias=True",
        lambda vm, attrs, x: contractions.dense(vm, x, attrs["out_features"]),
        _linear_built,
        extra=_LINEAR,
    ),
    layer_class(
        "Embedding",
        (
            "num_embeddings embedding_dim padding_idx=None max_norm=None norm_type=2 "
            "scale_grad_by_freq=False sparse=False _weight=None _freeze=False"
        ),
        _embedding,
        extra=_weights("num_embeddings", "embedding_dim", attributes="weight")
        | {"from_pretrained": Unbound(Native(bound(_from_pretrained), "from_pretrained"), True)},
        sizes=("num_embeddings", "embedding_dim"),
    ),
    layer_class(
        "GroupNorm",
        "num_groups num_channels eps=0.00001 affine=True device=None dtype=None * bias=True",
        _group_norm,
        _linear_built,
        extra=_weights("num_channels"),
    ),
    *(
        layer_class(
            name,
            f"normalized_shape eps={eps} elementwise_affine=True bias=True",
            lambda vm, attrs, x: functional.layer_norm(
                vm, x, attrs["normalized_shape"], attrs.get("weight"), attrs.get("bias")
            ),
            _layer_norm_built,
            extra=_weights("normalized_shape"),
        )
        for name, eps in (("LayerNorm", "0.00001"), ("RMSNorm", "None"))
    ),
    layer_class(
        "Flatten",
        "start_dim=1 end_dim=-1",
        lambda vm, attrs, x: layout.flatten(vm, x, attrs["start_dim"], attrs["end_dim"]),
    ),
    layer_class(
        "Unflatten",
        "dim unflattened_size",
        lambda vm, attrs, x: layout.unflatten(vm, x, attrs["dim"], attrs["unflattened_size"]),
    ),
    layer_class(
        "PixelShuffle",
        "upscale_factor",
        lambda vm, attrs, x: functional.pixel_shuffle(vm, x, attrs["upscale_factor"]),
    ),
    layer_class(
        "PixelUnshuffle",
        "downscale_factor",
        lambda vm, attrs, x: functional.pixel_unshuffle(vm, x, attrs["downscale_factor"]),
    ),
    layer_class(
        "CosineSimilarity",
        "dim=1 eps=0.00000001",
        lambda vm, attrs, x1, x2: algebra.cosine_similarity(vm, x1, x2, attrs["dim"]),
    ),
    layer_class(
        "PairwiseDistance",
        "p=2.0 eps=0.000001 keepdim=False",
        lambda vm, attrs, x1, x2: algebra.pairwise_distance(vm, x1, x2, keepdims=attrs["keepdim"]),
    ),
    layer_class("Unfold", "kernel_size dilation=1 padding=0 stride=1", _unfold),
    layer_class(
        "Fold",
        "output_size kernel_size dilation=1 padding=0 stride=1",
        lambda vm, attrs, x: functional.fold(vm, x, *(attrs[name] for name in ("output_size", *_PATCHES))),
    ),
    layer_class(
        "ChannelShuffle", "groups", lambda vm, attrs, x: functional.shuffle_channels(vm, x, attrs["groups"])
    ),
]
for _dims, _accepts in ((1, (2, 3)), (2, (4,)), (3, (5,))):
    for _lazy, _spec in (("", _NORM), ("Lazy", _NORM.removeprefix("num_features"))):
        _CLASSES += [
            _norm(f"{_lazy}BatchNorm{_dims}d", _spec.format(True), _BATCH_NORM, _accepts),
            _norm(
                f"{_lazy}InstanceNorm{_dims}d",
                _spec.format(bool(_lazy)),
                _INSTANCE_NORM,
                (_dims + 1, _dims + 2),
                True,
            ),
        ]

CLASSES: Keywords = {cls.name: cls for cls in _CLASSES}
CLASSES["SyncBatchNorm"].attrs |= methods({"_specify_ddp_gpu_num": nothing})  # before PyTorch 1.9
CLASSES["SyncBatchNorm"].attrs["convert_sync_batchnorm"] = methods(
    {"convert": lambda vm, module, *more: module}
)["convert"]


FLOAT_FUNCTIONAL = native_class(
    "FloatFunctional",
    MODULE,
    methods(
        {
            "add add_relu mul add_scalar mul_scalar": lambda vm, module, a, b: arithmetic.combine(vm, (a, b)),
            "cat": lambda vm, module, tensors, dim=0: pieces.concat(vm, tensors, dim),
        }
    ),
)
