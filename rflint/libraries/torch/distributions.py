"""`torch.distributions`, as a variational autoencoder samples its code with it."""

from __future__ import annotations

from rflint.interpreter.classes import methods, native_class
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.values import OBJECT, Class, Instance, Keywords, Unknown, Value
from rflint.libraries.binding import declared
from rflint.libraries.tensors.arithmetic import combine
from rflint.libraries.tensors.values import as_items, known
from rflint.results.places import BlindSpot
from rflint.tracing.tracer import Tracer


def _elementwise(name: str, *parameters: str) -> Class:
    def construct(vm: Tracer, given: Keywords) -> None:
        given.pop("self").attrs.update(given)

    def sample(vm: Tracer, distribution: Instance, sample_shape: Value = ()) -> Value:
        if as_items(sample_shape):
            raise NotUnderstoodError("with a sample shape")
        return known(combine(vm, [distribution.attrs.get(parameter) for parameter in parameters]))

    spec = " ".join(f"{parameter}=None" for parameter in (*parameters, "validate_args"))
    cls = native_class(
        name,
        OBJECT,
        {"__init__": declared(name, f"self {spec}", construct)},
        methods({"sample rsample": sample}),
    )
    cls.open = Unknown(BlindSpot("unmodelled", f"this part of `{name}` is not modelled"))
    return cls


CLASSES: Keywords = {
    "Bernoulli": _elementwise("Bernoulli", "probs", "logits"),
    "Laplace": _elementwise("Laplace", "loc", "scale"),
    "Normal": _elementwise("Normal", "loc", "scale"),
}
