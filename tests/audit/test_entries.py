"""Each entry of the tables for PyTorch, Keras and einops, held against the real library."""

from __future__ import annotations

import inspect
import warnings
from collections.abc import Iterator
from importlib.util import find_spec
from pathlib import Path
from typing import Any

import numpy as np
import pytest

from rflint.interpreter.values import MISSING, Class, Native, Property, Value
from rflint.libraries import LIBRARIES
from rflint.libraries.keras.data import decoding
from rflint.libraries.torch.tensor import TENSOR

from . import examples
from .comparison import faults
from .real import Library

# The modules whose entries need an example, by the name that the examples give them.
MODULES = {
    "torch": {
        "einops": "einops",
        "F": "torch.nn.functional",
        "nn": "torch.nn",
        **{name: name for name in ("torch", "torch.fft", "torch.linalg", "torch.special")},
    },
    "keras": {
        **{name: f"keras.{name}" for name in ("layers", "ops", "ops.image")},
        **{name: name for name in ("keras.activations", "keras.random")},
    },
    "tensorflow": {
        "K": "tf_keras.backend",
        "tf": "tensorflow",
        **{f"tf.{name}": f"tensorflow.{name}" for name in ("image", "linalg", "math", "nn", "signal")},
    },
}
_NO_TENSORFLOW = pytest.mark.skipif(not find_spec("tf_keras"), reason="needs tensorflow and tf_keras")
pytestmark = pytest.mark.parametrize(
    "name", ["torch", "keras", pytest.param("tensorflow", marks=_NO_TENSORFLOW)]
)


def _entries(library: Library) -> Iterator[tuple[str, Value, Any]]:
    """The name, the entry and the real thing, for each function or class that this version has."""
    for prefix, module in MODULES[library.name].items():
        real = eval(prefix, library.scope)
        for name, entry in LIBRARIES.module(module).items():
            is_for_data = (
                module == "tensorflow.image" and name in decoding.IMAGE
            )  # it reads or augments files
            if type(entry) in (Native, Class) and hasattr(real, name) and not is_for_data:
                yield f"{prefix}.{name}", entry, getattr(real, name)


def _examples(library: Library) -> list[examples.Example]:
    """The listed ones. A function of `torch` on `x` also stands for its method, in place or not."""
    listed = examples.read(library.name)
    for example in list(listed) if library.name == "torch" else ():
        function, call, rest = example.text.removeprefix("torch.").partition("(x")
        if function.isidentifier() and call and rest[0] in ",)" and "out=" not in rest:
            names = {function: f"x.{function}", f"{function}_": f"(x * 1).{function}_"}
            listed += [
                example._replace(text=f"{method}({rest.removeprefix(', ')}")
                for name, method in names.items()
                if name in TENSOR.attrs and hasattr(library.scope["torch"].Tensor, name)
            ]
    return listed


def test_examples_have_the_real_shape_refusal_and_dependence(name: str, tmp_path: Path) -> None:
    library = Library(name)
    with warnings.catch_warnings(action="ignore"):
        found = list(faults(library, _examples(library), tmp_path))
    assert not found, "\n".join(found)


def test_each_entry_has_an_example(name: str) -> None:
    library = Library(name)
    used = examples.names_in(_examples(library))
    elsewhere = (examples.FOLDER / "elsewhere.txt").read_text("utf-8").splitlines()
    used |= {word for line in elsewhere if not line.startswith("#") for word in line.split()}
    entries = list(_entries(library))
    shown = {(id(entry), id(real)) for label, entry, real in entries if label in used}
    lacking = [label for label, entry, real in entries if (id(entry), id(real)) not in shown]
    if name == "torch":
        members = (key for key, entry in TENSOR.attrs.items() if type(entry) in (Native, Property))
        public = (key for key in members if key[0] != "_" and hasattr(library.scope["torch"].Tensor, key))
        lacking += [f".{key}" for key in public if f".{key}" not in used]
    assert not lacking, " ".join(lacking)


def test_declared_parameters_have_the_real_defaults(name: str) -> None:
    """Their order is held by the examples, which are also spelled by position."""
    wrong = []
    for label, entry, real in _entries(Library(name)):
        declared = getattr(entry.find("__init__") if type(entry) is Class else entry, "parameters", None)
        if not declared or inspect.isbuiltin(real):
            continue
        for key, parameter in inspect.signature(real).parameters.items():
            own, default = declared.get(key, MISSING), parameter.default
            if own is not MISSING and default is not parameter.empty and _matters(key, default):
                same = set(np.ravel(default)) == {own}
                wrong += [] if same else [f"{label}: {key} is {own!r}, not {default!r}"]
    assert not wrong, "\n".join(wrong)


def _matters(key: str, default: Any) -> bool:
    """Fractions, functions and the ways that weights start change values alone."""
    is_about_values = key.endswith(
        ("activation", "eps", "initializer", "standardize", "split", "data_format")
    )
    return not is_about_values and type(default) is not float and not callable(default)
