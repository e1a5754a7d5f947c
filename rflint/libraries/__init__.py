"""What each name of PyTorch, Keras, NumPy and einops does, in terms of graph operations."""

from __future__ import annotations

import re
from importlib import import_module

from rflint.interpreter.values import Keywords, Value
from rflint.libraries.initialisers import is_inert
from rflint.tracing.tracer import Libraries

# For each top-level package, the module here that models it. It is imported on first need.
_MODELLED_IN = {
    "torch": "torch",
    **dict.fromkeys(
        ("accelerate", "apex", "deepspeed", "ignite", "lightning", "lightning_fabric", "pytorch_lightning"),
        "training",
    ),
    "transformers": "torch.ecosystem",
    "huggingface_hub": "torch.ecosystem",
    "torchinfo": "torch.ecosystem",
    "torchsummary": "torch.ecosystem",
    "keras": "keras",
    "tf_keras": "keras",
    "tensorflow": "keras",
    "tensorflow_addons": "keras",
    "tensorflow_datasets": "keras",
    "keras_applications": "keras",
    "keras_contrib": "keras",
    "numpy": "numpy",
    "einops": "einops",
    "six": "six",
    **{
        name: f"command_lines.{name}"
        for name in ("absl", "click", "configargparse", "docopt", "fire", "optparse", "typer")
    },
    **dict.fromkeys(("easydict", "munch"), "configuration.attribute_dicts"),
    **{
        name: f"configuration.{name}"
        for name in ("gin", "hydra", "ml_collections", "omegaconf", "pydantic", "sacred", "wandb", "yacs")
    },
    **dict.fromkeys(("mmcv", "mmengine"), "configuration.openmmlab"),
    "PIL": "data.pillow",
    "albumentations": "data.albumentations",
    "cv2": "data.opencv",
    "torchio": "data.torchio",
    "monai": "data.monai",
    **dict.fromkeys(("anyconfig", "box"), "configuration.by_suffix"),
    "torchaudio": "data.torchaudio",
    "torchvision": "data.torchvision",
    **dict.fromkeys(("librosa", "soundfile"), "data.audio"),
    **dict.fromkeys(("imageio", "matplotlib", "scipy", "skimage", "sklearn"), "data.scientific"),
    **dict.fromkeys(("fastprogress", "prefetch_generator", "rich", "tqdm"), "data.progress"),
    **dict.fromkeys(("json", "simplejson", "ujson"), "configuration.json"),
    **dict.fromkeys(("commentjson", "json5", "jstyleson", "pyjson5"), "configuration.json5"),
    **dict.fromkeys(("oyaml", "ruamel", "ruamel_yaml", "yaml"), "configuration.yaml"),
    **dict.fromkeys(("toml", "tomli", "tomllib"), "configuration.toml"),
    "configparser": "configuration.ini",
    **dict.fromkeys(("ptflops", "thop"), "torch.ecosystem"),
}

# Large packages that scripts use around a model. Nothing in them shapes one, and reading them takes seconds.
_NEVER_READ = frozenset(
    "IPython PIL albumentations boto3 cv2 datasets h5py jax joblib librosa loguru "
    "matplotlib mlflow mne nibabel numba onnx onnxruntime optuna pandas plotly polars "
    "pyarrow pytest ray requests rich scipy seaborn setuptools skimage sklearn "
    "soundfile sympy tensorboard tensorboardX torchmetrics tqdm triton wandb xarray".split()
)
# Libraries check their optional dependencies with these, whose loops never end on an unknown match.
_DEPENDENCY_PARSERS = ("packaging.markers", "packaging.requirements", "packaging.specifiers")
_ABOUT_VERSIONS = (
    "distutils",
    "distutils.version",
    "looseversion",
    "packaging",
    "packaging.version",
    "pkg_resources",
)
_ABSL_IN_TENSORFLOW = re.compile(r"tensorflow(?:\.compat\.v1|\.python\.platform)?\.(?:app|flags|app\.flags)")


def _module(name: str) -> Keywords | str | bool | None:
    package = name.partition(".")[0]
    if package in _NEVER_READ and package not in _MODELLED_IN:
        return name == package and {}
    if name in _DEPENDENCY_PARSERS:
        return {}
    if name in _ABOUT_VERSIONS:
        return import_module(f"{__name__}.versions").MODULES[name]  # type: ignore[no-any-return]
    if name.startswith("torch.utils.data"):
        return import_module(f"{__name__}.data.loaders").module(name)  # type: ignore[no-any-return]
    home = _MODELLED_IN.get("absl" if _ABSL_IN_TENSORFLOW.fullmatch(name) else package)
    if home is None:
        return None
    members: Keywords | str | bool | None = import_module(f"{__name__}.{home}").module(name)
    return members


def _attribute(owner: Value, name: str) -> Value:
    from rflint.libraries.plain_values import attribute

    return attribute(owner, name)


LIBRARIES = Libraries(_module, _NEVER_READ | {"numpy", "torch"}, _attribute, is_inert)
