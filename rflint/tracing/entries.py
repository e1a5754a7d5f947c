"""Methods through which a script feeds a model, where `forward` would do the same first."""

from __future__ import annotations

from rflint.interpreter.frames import Function
from rflint.interpreter.values import Instance
from rflint.syntax import tree


def is_start_of_forward(model: Instance, method: Function) -> bool:
    """Whether `forward` starts by giving its one input to the method, as with `self.encode(x)`."""
    forward, name = model.cls.find("forward"), method.code.name
    if type(forward) is not Function or model.cls.find(name) is not method or not forward.code.body:
        return False
    names = [tree.Name(parameter.name) for parameter in forward.code.parameters]
    match getattr(forward.code.body[0], "value", None):
        case tree.Call(function=tree.Attribute() as callee, arguments=given, keywords=()):
            return callee.name == name and len(names) == 2 and [callee.value, *given] == names
    return False
