"""The values of targets that name settings, such as `output-scale=h.hop_size`.

A program may change its configuration between two builds, so each is worked out as its model is made.
"""

from __future__ import annotations

import ast
import math
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fractions import Fraction
from typing import Any

from rflint.directives.formulas import BadSettingError, FormulaValue, compute
from rflint.discovery.contracts import Contracts
from rflint.interpreter.binding import bind
from rflint.interpreter.containers import get_item
from rflint.interpreter.errors import FAILURES, RaisedError, failure_spot
from rflint.interpreter.frames import Frame, Function, Namespace
from rflint.interpreter.objects import find_attribute
from rflint.interpreter.state import Construction
from rflint.interpreter.values import MISSING, Bound, Instance, Keywords, Unknown, Value, unboxed
from rflint.results.places import BlindSpot, Place
from rflint.results.wording import near_miss
from rflint.tracing.adapter import adapter_of
from rflint.tracing.scripts import ScriptTracer
from rflint.tracing.tracer import Tracer

FormulaValues = dict[str, FormulaValue]  # by directive key
Names = Keywords | Namespace


class SettingsTracer(ScriptTracer):
    """A tracer that works out a contract's formulas whenever its class, function or assignment runs."""

    def __init__(self, contracts: Contracts, *arguments: Any) -> None:
        self._contracts = contracts
        self._constructions: dict[Instance, Construction] = {}
        self._of_call: dict[tuple[Place, int], FormulaValues] = {}  # by function and depth of the stack
        self._of_model: dict[tuple[Place, Instance], FormulaValues] = {}
        self._recent: dict[Place, list[FormulaValues]] = {}
        super().__init__(*arguments)

    def settings_of(self, place: Place, model: Instance | None) -> FormulaValues:
        """The values of a model's formulas. If it was not seen being made, all recent builds must agree."""
        if model and (place, model) in self._of_model:
            return self._of_model[place, model]
        recent = self._recent.get(place, [])
        return recent[0] if recent and all(each == recent[0] for each in recent) else {}

    def forget_recent_builds(self) -> None:
        self._recent.clear()

    def on_call(self, function: Function, variables: Keywords) -> None:
        super().on_call(function, variables)
        code = function.code
        if self._has_formulas(code.place) and not _is_method_of_layer(function, variables):
            names = [variables, *_visible(function.frame)]
            if values := self._work_out(code.name, code.place, names):
                self._of_call[code.place, len(self.stack)] = values

    def on_return(self, name: str, place: Place, value: Instance) -> None:
        super().on_return(name, place, value)
        if self._of_call and (values := self._of_call.pop((place, len(self.stack)), None)):
            self._of_model[place, value] = values

    def on_built(self, construction: Construction) -> None:
        super().on_built(construction)
        instance, cls = construction.instance, construction.instance.cls
        if self.in_script and self.is_outside_models():
            self._constructions[instance] = construction
            # A directive on an assignment may name its arguments, which a copy would lack.
            self.unrepeatable += self._contracts.has_formulas(self.process.script)
        if not cls.definition or not self._has_formulas(cls.definition):
            return
        methods = {name: each for name, each in cls.attrs.items() if type(each) is Function}
        first = next(iter(methods.values()), None)
        around = _visible(first.frame) if first else [self.importer.find(cls.attrs.get("__module__", ""))]
        names = [self._arguments(construction), *around]
        owners = [(f"{cls.name}.{name}", method.code.place) for name, method in methods.items()]
        for name, place in [(cls.name, cls.definition), *(owners if adapter_of(cls) else ())]:
            if values := self._work_out(name, place, names):
                self._of_model[place, instance] = values

    def on_assignment(self, place: Place, name: str, value: Value, frame: Frame) -> None:
        super().on_assignment(place, name, value, frame)
        if type(value) is Instance and self._has_formulas(place):
            built = [self._arguments(self._constructions[value])] if value in self._constructions else []
            if values := self._work_out(name, place, [*_visible(frame), *built]):
                self._of_model[place, value] = values

    def _has_formulas(self, place: Place) -> bool:
        return self._contracts.has_formulas(place.path) and self.in_script

    def _arguments(self, construction: Construction) -> Keywords:
        """A constructor's arguments by name. Fields of a data class are found on the object."""
        instance, method, arguments, keywords = construction
        if type(method) is Bound and type(method.function) is Function:
            with suppress(RaisedError):
                bound = bind(self, method.function, (instance, *arguments), keywords)
                return {"self": instance, **keywords, **bound}
        return {**instance.attrs, "self": instance, **keywords}

    def _work_out(self, name: str, place: Place, names: Sequence[Names]) -> FormulaValues:
        formulas = self._contracts.of(name, place).formulas
        values = {key: self._value(key, formula.text, names) for key, formula in formulas.items()}
        if values:
            self.unrepeatable += 1  # a copy of the running call would lack them
            self._recent.setdefault(place, []).append(values)
        return values

    def _value(self, key: str, text: str, names: Sequence[Names]) -> FormulaValue:
        try:
            with self.isolated_trace():
                return compute(key, text, lambda node: _number(self, node, names))
        except BadSettingError as error:
            return error.fault
        except FAILURES as error:
            return failure_spot(error, self.site)


def _is_method_of_layer(function: Function, variables: Keywords) -> bool:
    """Whether a layer's method is called. A directive on one names the constructor's arguments."""
    first = variables.get(next(iter(function.code.signature.positional), ""))
    return (
        type(first) is Instance and bool(adapter_of(first)) and first.cls.find(function.code.name) is function
    )


def _visible(frame: Frame) -> Iterator[Names]:
    yield frame.vars
    yield from _visible(frame.parent) if frame.parent else [frame.module]


def _number(vm: Tracer, node: ast.expr, names: Sequence[Names]) -> Fraction | BlindSpot:
    value = unboxed(_setting(vm, node, names))
    if isinstance(value, Unknown):
        return value.spot
    if type(value) not in (int, float) or (type(value) is float and not math.isfinite(value)):
        raise BadSettingError(f"`{ast.unparse(node)}` is not a number")
    return Fraction(repr(value) if type(value) is float else value)


def _setting(vm: Tracer, node: ast.expr, names: Sequence[Names]) -> Value:
    if isinstance(node, ast.Name):
        return _variable(vm, node.id, names)
    assert isinstance(node, ast.Attribute | ast.Subscript)
    owner = _setting(vm, node.value, names)
    key = node.attr if isinstance(node, ast.Attribute) else ast.literal_eval(node.slice)
    content = unboxed(owner)
    # Either spelling finds an attribute or an entry, and a key goes before a method of `dict`.
    if type(content) is dict and key in content:
        return get_item(vm, owner, key)
    with suppress(RaisedError):
        if type(key) is str and (value := find_attribute(vm, owner, key)) is not MISSING:
            return value
    with suppress(RaisedError):
        return get_item(vm, owner, key)
    entries = content if type(content) is dict else owner.attrs if isinstance(owner, Instance) else {}
    meant = near_miss(str(key), [each for each in entries if type(each) is str])
    raise BadSettingError(f"`{ast.unparse(node.value)}` has no `{key}`", meant)


def _variable(vm: Tracer, name: str, names: Sequence[Names]) -> Value:
    known: list[str] = []
    for each in names:
        if isinstance(each, Namespace):
            value, own = each.member(vm, name), each.names(vm)
        else:
            value, own = (each.get(name, MISSING), list(each)) if type(each) is dict else (MISSING, [])
        if value is not MISSING:
            return value
        known += [each for each in own if type(each) is str]
    raise BadSettingError(f"there is no argument or constant `{name}`", near_miss(name, known))
