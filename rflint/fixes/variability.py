"""Whether an edit is right for arguments that the analysis did not see.

A trial shows only the builds that the project makes. A number that was fitted to a kernel or a stride is
wrong for another, so it is not written where a caller can vary those. What is unclear counts as variable.
"""

from __future__ import annotations

from collections.abc import Callable, Iterator, Sequence, Set

import libcst as cst

from rflint.fixes.origins import COMPREHENSIONS, attribute_values, literal_value, parameters_of
from rflint.fixes.parsed_source import Load, ParsedSource, argument_of, names_in
from rflint.graph import operations as ops
from rflint.graph.nodes import Layer
from rflint.results.findings import Edit
from rflint.results.places import Place, Site
from rflint.rules.diagnosis import Suggestion

_STRIDE = frozenset({"stride", "strides"})
_REACH = frozenset({"kernel_size", "pool_size", "ksize", "dilation", "dilation_rate", "padding"})
_SIZE = _STRIDE | _REACH | set("output_padding ceil_mode scale_factor size output_size pad cropping".split())
_CHANNELS = frozenset({"out_channels", "filters"})
_PURE = frozenset("True False None dict enumerate int len list max min range reversed tuple zip".split())


def holds_for_other_arguments(
    suggestion: Suggestion, edits: Sequence[Edit], load: Load, owns: Callable[[Place], bool]
) -> bool:
    changed: dict[Layer, dict[str, object]] = {}
    for change in suggestion.changes:
        changed.setdefault(change.layer, {})[change.parameter] = change.new
    counts_features = any("in_features" in own or "" in own for own in changed.values())
    convolutions = [layer for layer in suggestion.fitted_to if getattr(layer.operation, "out_channels", None)]
    for layer in dict.fromkeys((*changed, *suggestion.fitted_to)):
        new, is_fitted = changed.get(layer, {}), layer in suggestion.fitted_to
        if layer.origin is None or not owns(layer.origin.place) or not (is_fitted or new.keys() & _SIZE):
            continue
        source = load(layer.origin.place.path)
        if (call := source.call_at(layer.origin.place)) is None:
            continue
        names = _deciding(layer, call, new, is_fitted, _is_edited(source, call, edits)) - new.keys()
        if counts_features and layer in convolutions[-1:]:
            names |= _CHANNELS
        if any(is_variable(source, value) for value in _arguments(layer, call, names)):
            return False
        if counts_features and _shrinks(layer) and _count_is_variable(layer.origin, load, owns):
            return False
    return True


def is_constant_call(site: Site, load: Load) -> bool:
    source = load(site.place.path)
    call = source.call_at(site.place)
    return call is not None and not any(is_variable(source, argument.value) for argument in call.args)


def _deciding(
    layer: Layer, call: cst.Call, new: dict[str, object], is_fitted: bool, is_edited: bool
) -> Set[str]:
    """The parameters of a layer that an edit is only right for as they are."""
    padding = argument_of(call, "padding", layer.parameters)
    written = padding and literal_value(padding)
    was_named, is_named = (value in ("same", "causal") for value in (written, new.get("padding", written)))
    # A padding that is computed is taken to follow the window, as `kernel // 2` does.
    is_formula = padding is not None and written is None and isinstance(layer.operation, ops.Window)
    follows_reach = (is_named and (was_named or is_formula)) or (is_formula and not is_edited)
    ignores_stride = not is_fitted and (was_named or follows_reach)
    return _SIZE - (_REACH if follows_reach else set()) - (_STRIDE if ignores_stride else set())


def _is_edited(source: ParsedSource, call: cst.Call, edits: Sequence[Edit]) -> bool:
    extent = source.place(call)
    start, end = (extent.line, extent.column), (extent.end_line, extent.end_column)
    return any(e.place.path == extent.path and start <= (e.place.line, e.place.column) < end for e in edits)


def _arguments(layer: Layer, call: cst.Call, names: Set[str]) -> Iterator[cst.BaseExpression]:
    if names & set(layer.parameters):
        yield from filter(None, (argument_of(call, name, layer.parameters) for name in names))
        yield from (argument.value for argument in call.args if argument.star and names & _STRIDE)


def _shrinks(layer: Layer) -> bool:
    """Whether a window may change the size."""
    return any(
        not isinstance(part, ops.WindowAxis)
        or part.stride != 1
        or (part.padding == (0, 0) and part.kernel != 1)
        for part in ops.axis_parts(layer.operation)
    )


def _count_is_variable(site: Site, load: Load, owns: Callable[[Place], bool]) -> bool:
    """Whether a loop or a condition that a caller controls decides how many such layers there are."""
    for place in filter(owns, site.chain()):
        source = load(place.path)
        call = source.call_at(place)
        for outer in source.ancestors(call) if call else ():
            control = outer.for_in if isinstance(outer, COMPREHENSIONS) else outer
            if isinstance(control, cst.For | cst.CompFor) and is_variable(source, control.iter):
                return True
            if (test := test_of(control)) and is_variable(source, test):
                return True
    return False


def is_variable(source: ParsedSource, expression: cst.CSTNode) -> bool:
    """Whether an expression may depend on a parameter, or on anything from outside its file."""
    pending, seen = [expression], set()
    while pending:
        if (node := pending.pop()) in seen:
            continue
        seen.add(node)
        match node:
            case cst.Attribute(value=cst.Name(value="self"), attr=cst.Name(value=name)):
                sources: list[cst.CSTNode] = list(attribute_values(source, name))
            case cst.Name(value=name) if name not in _PURE:
                sources = _bindings(source, node, name)
            case cst.Attribute(value=inner) | cst.Arg(value=inner):
                sources = [inner]
            case _:
                pending += node.children
                continue
        if not sources:
            return True
        pending += sources
    return False


def _bindings(source: ParsedSource, use: cst.CSTNode, name: str) -> list[cst.CSTNode]:
    """The expressions that a name is computed from. Empty for a parameter, an import or a definition."""
    for scope in source.ancestors(use):
        if isinstance(scope, COMPREHENSIONS) and name in names_in(scope.for_in.target):
            return [scope.for_in.iter]
        if isinstance(scope, cst.FunctionDef | cst.Lambda):
            starred = (scope.params.star_arg, scope.params.star_kwarg)
            parameters = [*parameters_of(scope), *(p for p in starred if isinstance(p, cst.Param))]
            if any(parameter.name.value == name for parameter in parameters):
                return []
            if isinstance(scope, cst.FunctionDef) and (found := list(_bound_in(scope.body, name))):
                return found
    return [found for each in source.top_level(name) for found in _bound_in(each.body, name)]


def _bound_in(body: cst.CSTNode | Sequence[cst.CSTNode], name: str) -> Iterator[cst.CSTNode]:
    """The values that a scope's statements give a name, and the tests that choose among them."""
    for node in [body] if isinstance(body, cst.CSTNode) else body:
        match node:
            case cst.FunctionDef() | cst.ClassDef() | cst.BaseExpression():
                continue
            case cst.Assign(targets=targets) if any(name in names_in(target) for target in targets):
                yield node.value
            case cst.AnnAssign(value=value) | cst.AugAssign(value=value) | cst.For(iter=value) if value:
                yield from [value] * (name in names_in(node.target))
        if inner := list(_bound_in(node.children, name)):
            yield from filter(None, [*inner, test_of(node)])


def test_of(node: cst.CSTNode) -> cst.BaseExpression | None:
    return (
        node.test
        if isinstance(node, cst.If | cst.IfExp | cst.While) and "__name__" not in names_in(node.test)
        else None
    )
