"""The attributes of library types that plain values stand for.

`torch.Size` and `TensorShape` are tuples here, and NumPy's scalars are numbers. These attributes are looked
for only where Python would raise, so `hasattr` and `getattr` with a default see a plain tuple as it is.
"""

from __future__ import annotations

from rflint.interpreter.classes import first_argument, methods, properties
from rflint.interpreter.iteration import as_list, length
from rflint.interpreter.stdlib.builtins import BUILTINS, fold
from rflint.interpreter.values import AS_RANKED, MISSING, OneOfMany, Stream, Unknown, Value
from rflint.libraries.tensors.arithmetic import cast
from rflint.libraries.tensors.crops import UNREAD_CLASS
from rflint.libraries.tensors.values import as_items
from rflint.sizes import Product, Size

_SHAPE = properties({"rank ndims": length, "dims": as_list}) | methods(
    {
        "as_list": as_list,
        "concatenate": lambda vm, shape, other: (*shape, *as_items(other)),
        "is_fully_defined": lambda vm, shape: None not in shape,
        "numel num_elements": lambda vm, shape: None if None in shape else fold(vm, "*", shape, 1),
    }
)
_SCALAR = methods({"item tolist": first_argument, "astype": cast}) | properties(
    {"dtype": lambda vm, x: vm.unknown("unmodelled", "a number's type is not followed")}
)
_SIZE = _SCALAR | properties({"value": first_argument})  # of TensorFlow 1's `Dimension`
_ITERATOR = methods({"next": BUILTINS["next"].run})  # of the loaders of early versions of PyTorch
_OF_ANY_MODEL = methods({"cpu cuda eval to train": first_argument})
_OF_UNREAD_DATA = (AS_RANKED, UNREAD_CLASS, "__getitem__", "convert", "reshape", "resize")
_BY_TYPE = {
    tuple: _SHAPE,
    Stream: _ITERATOR,
    float: _SCALAR,
    **dict.fromkeys((int, bool, Size, Product), _SIZE),
}


def attribute(owner: Value, name: str) -> Value:
    if type(owner) is OneOfMany and name in _OF_ANY_MODEL:
        return _OF_ANY_MODEL[name]
    if isinstance(owner, Unknown) and name in _OF_UNREAD_DATA:
        from rflint.libraries.data.arrays import METHODS

        return METHODS[name]
    if isinstance(owner, Unknown) and name == "view":  # whose arguments tell the new shape
        from rflint.libraries.torch.tensor import TENSOR

        return TENSOR.attrs["view"]
    return _BY_TYPE.get(type(owner), {}).get(name, MISSING)
