"""The classes of `monai.transforms`. Each has a twin, ending in `d`, for the entries of a dict."""

from __future__ import annotations

from collections.abc import Callable

from rflint.interpreter.classes import first_argument, methods, native_class
from rflint.interpreter.containers import as_dict
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.iteration import as_list
from rflint.interpreter.objects import call, store_attribute
from rflint.interpreter.values import OBJECT, Instance, Keywords, Value, has_unknown_items
from rflint.libraries.configuration.reading import partial_class
from rflint.libraries.data.monai import shapes
from rflint.libraries.data.transform_classes import transform_class
from rflint.libraries.tensors.values import as_int, as_items
from rflint.tracing.tracer import Tracer

_MOST_SAMPLES = 64
_SAME_SHAPE = (
    "AdjustContrast CastToType DataStats EnsureType Flip GaussianSharpen GaussianSmooth HistogramNormalize "
    "Identity MapLabelValue NormalizeIntensity RandAdjustContrast RandAxisFlip RandBiasField "
    "RandCoarseDropout RandCoarseShuffle RandFlip RandGaussianNoise RandGaussianSharpen RandGaussianSmooth "
    "RandGibbsNoise RandGridDistortion RandHistogramShift RandKSpaceSpikeNoise RandRicianNoise "
    "RandScaleIntensity RandShiftIntensity RandSimulateLowResolution RandStdShiftIntensity ScaleIntensity "
    "ScaleIntensityRange ScaleIntensityRangePercentiles ShiftIntensity ThresholdIntensity ToDevice ToTensor"
)
_OF_ROI, _OF_SIZE = shapes.cropped("roi_size"), shapes.cropped("spatial_size")
_RESIZED = shapes.resized("spatial_size")
_RANGES = "rotate_range=None shear_range=None translate_range=None scale_range=None"
_ZOOMS = "prob=0 min_zoom=0 max_zoom=0 mode=None padding_mode=None align_corners=None * keep_size=True"
_SAMPLED = "pos=1 neg=1 num_samples=1"
# Names; their first parameters; those of the twin after `keys`, if they differ; what they do.
_TRANSFORMS: list[tuple[str, str, str | None, shapes.Change]] = [
    (_SAME_SHAPE, "", None, shapes.kept),
    ("AsChannelFirst EnsureChannelFirst LoadImage LoadNifti", "", None, shapes.unread),
    ("AddChannel", "", None, shapes.with_channel),
    ("BorderPad CropForeground DivisiblePad Spacing", "", None, shapes.any_size),
    ("Orientation", "", None, shapes.reordered),
    ("CenterSpatialCrop", "roi_size", None, _OF_ROI),
    ("SpatialCrop", "roi_center=None roi_size=None", None, _OF_ROI),
    # Whether the size is random by default depends on the version.
    ("RandSpatialCrop", "roi_size * random_size=None", None, _OF_ROI),
    ("RandSpatialCropSamples", "roi_size num_samples * random_size=None", None, _OF_ROI),
    (
        "RandCropByPosNegLabel",
        f"spatial_size label=None {_SAMPLED}",
        f"label_key spatial_size {_SAMPLED}",
        _OF_SIZE,
    ),
    (
        "RandCropByLabelClasses",
        "spatial_size ratios=None label=None num_classes=None num_samples=1",
        "label_key spatial_size ratios=None num_classes=None num_samples=1",
        _OF_SIZE,
    ),
    ("RandWeightedCrop", "spatial_size num_samples=1", "w_key spatial_size num_samples=1", _OF_SIZE),
    ("Resize", "spatial_size * size_mode=all", None, _RESIZED),
    ("ResizeWithPadOrCrop", "spatial_size", None, _RESIZED),
    ("SpatialPad", "spatial_size", None, shapes.padded),
    ("RandAffine", f"prob=0 {_RANGES} spatial_size=None", "spatial_size=None", _RESIZED),
    (
        "Rand2DElastic Rand3DElastic",
        "* spatial_size=None",
        "spacing=None magnitude_range=None spatial_size=None",
        _RESIZED,
    ),
    ("RandRotate", "range_x=0 range_y=0 range_z=0 prob=0 keep_size=True", None, shapes.kept_if_asked),
    ("RandZoom", _ZOOMS, None, shapes.kept_if_asked),
    ("RandRotate90", "prob=0 max_k=3 spatial_axes=None", None, shapes.turned),
    ("Lambda", "func", None, lambda vm, given, x: call(vm, given["func"], (x,))),
]


def _of_entries(change: shapes.Change) -> shapes.Change:
    """A sample that is unknown has those entries all the same."""

    def run(vm: Tracer, given: Keywords, sample: Value) -> Value:
        entries = vm.fresh(dict(as_dict(vm, sample)))
        for key in as_items(given["keys"]):
            if type(key) is not str:
                raise NotUnderstoodError("with these keys")
            if key in entries or given.get("allow_missing_keys") is not True:
                entries[key] = change(vm, given, entries.get(key) or shapes.unread(vm, given, None))
        return entries

    return run


def _forward(change: shapes.Change, spec: str) -> Callable[..., Value]:
    def run(vm: Tracer, given: Keywords, x: Value) -> Value:
        if "num_samples" not in spec:
            return change(vm, given, x)
        if not 0 < (count := as_int(given["num_samples"])) <= _MOST_SAMPLES:
            raise NotUnderstoodError("with so many samples")
        return vm.fresh([change(vm, given, x) for _ in range(count)])

    return run


def applied(vm: Tracer, transform: Value, sample: Value) -> Value:
    """The samples that a crop has made go through the later transforms one by one."""
    if type(sample) in (list, tuple) and not has_unknown_items(sample):
        return vm.fresh([call(vm, transform, (each,)) for each in sample])
    return vm.in_turn([transform], sample)


def _in_turn(vm: Tracer, given: Keywords, sample: Value) -> Value:
    steps = given["transforms"]
    for transform in as_list(vm, steps) if type(steps) in (list, tuple) else filter(None, [steps]):
        sample = applied(vm, transform, sample)
    return sample


def _init_keys(vm: Tracer, transform: Instance, keys: Value, allow_missing_keys: Value = False) -> None:
    store_attribute(vm, transform, "keys", tuple(as_items(keys)))
    store_attribute(vm, transform, "allow_missing_keys", allow_missing_keys)


def _classes() -> Keywords:
    made = {}
    for names, spec, of_twin, change in _TRANSFORMS:
        of_twin = spec if of_twin is None else of_twin
        for name in names.split():
            made[name] = transform_class(name, spec, _forward(change, spec), OBJECT)
            twin = transform_class(f"{name}d", f"keys {of_twin}", _forward(_of_entries(change), spec), OBJECT)
            made |= {f"{name}{ending}": twin for ending in ("d", "D", "Dict")}
    return made


_BASE = native_class("Transform")
MODULES = {
    "monai.transforms": {
        **_classes(),
        "Compose": transform_class(
            "Compose", "transforms=None", _in_turn, OBJECT, methods({"set_random_state": first_argument})
        ),
        "Transform": _BASE,
        "MapTransform": partial_class(
            "MapTransform",
            _BASE,
            methods(
                {"__init__": _init_keys, "key_iterator": lambda vm, transform, data: transform.attrs["keys"]}
            ),
        ),
    }
}
