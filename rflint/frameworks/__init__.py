"""What each name of PyTorch, Keras, NumPy and einops does, in terms of graph operations."""

from __future__ import annotations

from importlib import import_module

from rflint.interpreter.values import Keywords

# For each top-level package, the module here that models it. It is imported on first need.
_MODELLED_IN = {
    "torch": "torch",
    "lightning": "torch.ecosystem",
    "pytorch_lightning": "torch.ecosystem",
    "transformers": "torch.ecosystem",
    "huggingface_hub": "torch.ecosystem",
    "keras": "keras",
    "tf_keras": "keras",
    "tensorflow": "keras",
    "numpy": "numpy",
    "einops": "einops",
    "six": "six",
}


def library(name: str) -> Keywords | str | bool | None:
    """The `Libraries` of the interpreter's importer."""
    home = _MODELLED_IN.get(name.partition(".")[0])
    if home is None:
        return None
    members: Keywords | str | bool | None = import_module(f"{__name__}.{home}").module(name)
    return members
