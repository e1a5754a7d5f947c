"""What a model consists of at one moment, to tell later whether a script has changed it."""

from __future__ import annotations

from rflint.interpreter.operators import SCALARS
from rflint.interpreter.values import Instance, Value
from rflint.tracing.adapter import adapter_of


def state_of(model: Instance) -> list[Value]:
    """Its layers, and the plain settings of those that the program defines. Equal lists mean no change."""
    adapter, state = adapter_of(model), list[Value]()
    for _, part in adapter.parts(model) if adapter else ():
        state.append(part)
        if part.cls.definition:
            plain = (entry for entry in part.attrs.items() if type(entry[1]) in SCALARS)
            state += [entry for entry in plain if not str(entry[0]).startswith("<")]  # which are rflint's own
    return state
