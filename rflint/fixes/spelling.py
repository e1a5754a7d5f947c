"""Spells the changes of a suggestion as edits to the source."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any

import libcst as cst

from rflint.fixes.origins import Expression, literal_value, origin_of
from rflint.fixes.parsed_source import Load, argument_of, find_all, names_in
from rflint.results.findings import Edit
from rflint.results.places import Site
from rflint.rules.diagnosis import SetArgument, spell

Edits = tuple[Edit, ...]


def candidate_edits(changes: Sequence[SetArgument], load: Load) -> list[Edits]:
    """The sets of edits that make all the changes: first at the literals behind them, then at the calls."""
    by_call: dict[tuple[Site, str], list[SetArgument]] = {}
    for change in changes:
        if change.layer.origin is None:
            return []
        by_call.setdefault((change.layer.origin, change.parameter), []).append(change)
    options = [
        list(_options(site, group, load))
        for (site, _), group in by_call.items()
        if any(_collapsed(change.new) != _collapsed(change.old) for change in group)
    ]
    if not options or not all(options):
        return []
    candidates = (
        tuple(dict.fromkeys(edit for option in options for edit in option[pick])) for pick in (0, -1)
    )
    return list(dict.fromkeys(candidates))


def _options(site: Site, changes: list[SetArgument], load: Load) -> Iterator[Edits]:
    """The alternative edits for one parameter of one call."""
    source, first = load(site.place.path), changes[0]
    call = source.call_at(site.place)
    if call is None:
        return
    given = argument_of(call, first.parameter, first.layer.parameters)
    for argument in filter(None, [given] if first.parameter else _all_arguments(call)):
        origin = origin_of(Expression(source, argument, site.caller), load)
        if origin and (edits := _at_literal(origin, changes)):
            yield edits
    if first.parameter and len({change.new for change in changes}) == 1:
        text = first.spelling or spell(_collapsed(first.new))
        if given is None:
            yield (source.add_keyword(call, first.parameter, text),)
        elif literal_value(given) is not None or (first.new == "same" and _follows_window(given, call)):
            yield (source.replace(given, first.spelling or _spell_like(given, first.new)),)


def _follows_window(padding: cst.BaseExpression, call: cst.Call) -> bool:
    """Whether a padding is a formula of the call's other arguments, as `"same"` is of the kernel."""
    others = [argument.value for argument in call.args if argument.value is not padding]
    is_formula = any(find_all(padding, cst.BinaryOperation))
    return is_formula and names_in(padding) - {"int"} <= set().union(*map(names_in, others))


def _all_arguments(call: cst.Call) -> Iterator[cst.BaseExpression]:
    for argument in call.args:
        if isinstance(argument.value, cst.Tuple | cst.List):
            yield from (element.value for element in argument.value.elements)
        else:
            yield argument.value


def _at_literal(origin: Expression, changes: list[SetArgument]) -> Edits:
    source, node, value = origin.source, origin.node, literal_value(origin.node)
    olds, news = (
        [_collapsed(change.old) for change in changes],
        [_collapsed(change.new) for change in changes],
    )
    if len(set(news)) == 1 and set(olds) == {_collapsed(value)}:
        return (source.replace(node, changes[0].spelling or _spell_like(node, changes[0].new)),)
    if not isinstance(value, tuple) or not value:
        return ()
    items = _new_items([_collapsed(item) for item in value], olds, news)
    if not isinstance(node, cst.Tuple | cst.List):
        is_list = isinstance(getattr(node, "left", None), cst.List)
        return (source.replace(node, spell(items if is_list else tuple(items))),) if items else ()
    # Item by item, so that the list's layout and comments stay.
    return tuple(
        source.replace(element.value, _spell_like(element.value, new))
        for element, old, new in zip(node.elements, value, items, strict=False)
        if _collapsed(old) != new
    )


def _new_items(items: list[Any], olds: list[Any], news: list[Any]) -> list[Any]:
    """The list from which layers that had `olds` would get `news`; empty if none is evident."""
    cycles = len(olds) // len(items)
    if olds == items * cycles and news == news[: len(items)] * cycles:
        return news[: len(items)]
    mapping = dict(zip(olds, news, strict=True))
    if [mapping[old] for old in olds] == news and set(olds) <= set(items):
        return [mapping.get(item, item) for item in items]
    return []


def _collapsed(value: Any) -> Any:
    """The value with equal items collapsed to one, since `(2, 2)` and `2` mean the same to a layer."""
    return value[0] if isinstance(value, tuple) and len(set(value)) == 1 else value


def _spell_like(node: cst.BaseExpression, value: Any) -> str:
    """The value's source text: a tuple with an item for each axis, if the replaced expression was one."""
    if isinstance(node, cst.Tuple | cst.List) and isinstance(_collapsed(value), int):
        return spell((_collapsed(value),) * len(node.elements))
    return spell(_collapsed(value))
