"""The tracer that also notes what a script does with its models: builds, names, calls or hands them on."""

from __future__ import annotations

from collections.abc import Sequence

from rflint.graph import operations as ops
from rflint.interpreter.errors import RaisedError
from rflint.interpreter.state import Construction
from rflint.interpreter.structures import leaves
from rflint.interpreter.values import (
    Bound,
    Class,
    Instance,
    Keywords,
    Native,
    Unknown,
    Value,
)
from rflint.results.places import Place
from rflint.tracing.adapter import adapter_of
from rflint.tracing.entries import is_start_of_forward
from rflint.tracing.execution import ModelUse
from rflint.tracing.tensors import DATA, NODE, Tensor, is_constant, nodes_in
from rflint.tracing.tracer import Tracer

# Unknown callees of these kinds may be layers. Others are functions of a library, or methods of values.
_UNREAD = ("missing-import", "required-argument", "undefined-name", "unreadable-import")


class ScriptTracer(Tracer):
    entry_method = "forward"

    def stands_for_call(self, method: Bound) -> bool:
        model, graph = method.receiver, self.graph
        is_inner = graph.inner_calls is not None and all(model is not each for each in graph.applying)
        return (
            (self.is_outside_models() or is_inner)
            and _is_layer(model)
            and model.cls.find("forward") is method.function
            and type(model.cls.find("__call__")) is Native
        )

    def recover(self, error: RaisedError) -> Unknown:
        """Most of a run is logging and bookkeeping, whose failure says nothing of its models."""
        if (
            error.is_deliberate
            or self.execution.catchers
            or not self.process.run
            or not self.is_outside_models()
        ):
            del error  # or this frame, which the traceback holds, would keep the whole stack in a cycle
            raise
        self.process.failures.append(error.spot())
        return Unknown(error.spot())

    def on_call(self, function: Value, variables: Keywords) -> None:
        names = function.code.signature.names
        if self.data and len(names) == 2 and function.code.name != self.entry_method:
            model, x = map(variables.get, names)
            if type(x) is not Tensor or type(model) is not Instance:
                return
            is_new = _is_layer(model) and model not in self.outputs
            if (
                is_new
                and self.is_data(x)
                and self.is_outside_models()
                and is_start_of_forward(model, function)
            ):
                self.outputs[model] = {}
                self.note_use(model, (Tensor(x.cls, dict(x.attrs)),), {})

    def on_failed_build(self, cls: Class, error: RaisedError) -> None:
        if self.process.run and self.in_script and not self.execution.forks:
            running = [(function.code.name, function.code.place) for function, _ in self.stack]
            own = [(cls.name, cls.definition)] if cls.definition else []
            self.failed_builds.setdefault(error.spot(), {}).update(dict.fromkeys([*own, *running]))

    def on_built(self, construction: Construction) -> None:
        if self.process.run and _is_layer(construction.instance) and self.is_outside_models():
            self.note_use(construction.instance)

    def on_return(self, name: str, place: Place, value: Instance) -> None:
        if self.in_script and _is_layer(value):
            self.returned_by.setdefault(value, []).append((name, place))

    def on_assignment(self, place: Place, name: str, value: Value, frame: Value) -> None:
        if self.in_script and (not self._is_building_layer() or self._is_declared(place)):
            self.execution.uses.append(ModelUse(value, place, name))

    def on_escape(self, callee: Unknown, arguments: Sequence[Value]) -> None:
        if self.is_outside_models():
            for value in arguments:
                if _is_layer(value) and value.cls.definition:
                    self.note_use(value)
        elif callee.spot.kind in _UNREAD and not all(map(is_constant, nodes_in(arguments))):
            self.graph.calls_unknown_layer = True
            self.unrepeatable += 1

    def on_call_for_effect(self, callee: Unknown, arguments: Sequence[Value], result: Value) -> None:
        """In a pass, a compiled extension or a function in place may write the input into any tensor."""
        is_in_place = callee.name.startswith("torch.") and (callee.name[-1] == "_" or ".ops." in callee.name)
        source = result.source if isinstance(result, Unknown) and not self.in_script else None
        if source and (is_in_place or callee.spot.kind in _UNREAD):
            for x in (leaf for leaf in leaves(list(arguments)) if type(leaf) is Tensor):
                for each in (x, view.base) if (view := getattr(x, "view", None)) else (x,):
                    self.touch(each.attrs)
                    each.attrs.pop(DATA, None)
                    each.attrs[NODE] = self.add(ops.Opaque(each.shape), (source,), blind_spot=result.spot)

    def on_call_of_any(
        self, objects: Sequence[Instance], arguments: Sequence[Value], keywords: Keywords
    ) -> None:
        is_known = not any(isinstance(leaf, Unknown) for leaf in leaves([arguments, keywords]))
        if is_known and self.is_data(*arguments) and self.is_outside_models():
            for model in filter(_is_layer, objects):
                if model not in self.outputs:
                    self.outputs[model] = {}
                    self.note_use(model, tuple(arguments), keywords)


def _is_layer(value: Value) -> bool:
    return type(value) is not Class and adapter_of(value) is not None
