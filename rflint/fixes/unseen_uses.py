"""Code that a trial did not run, and that may rely on a layer as it is: another method, another branch."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterable, Iterator, Sequence, Set

import libcst as cst

from rflint.fixes.parsed_source import Load, ParsedSource, find_all, names_in
from rflint.fixes.variability import is_variable, test_of
from rflint.graph.nodes import Layer
from rflint.results.findings import Edit
from rflint.results.places import Place

Owns = Callable[[Place], bool]


def is_conditional(place: Place, load: Load) -> bool:
    """Whether some arguments or modes lead past a place. A model that fails there may work with those."""
    source = load(place.path)
    if (node := source.node_around(place)) is None:
        return False
    for outer in source.ancestors(node):
        if (test := test_of(outer)) and is_variable(source, test):
            return True
        if isinstance(outer, cst.FunctionDef):
            earlier = (each for each in find_all(outer, cst.If) if source.place(each).end_line < place.line)
            return any(any(find_all(e, cst.Return)) and is_variable(source, e.test) for e in earlier)
    return False


def has_branches(place: Place, load: Load, *, only_earlier: bool = False) -> bool:
    """Whether arguments or modes choose among the steps of the function around a place."""
    source = load(place.path)
    node = source.node_around(place)
    for outer in source.ancestors(node) if node else ():
        if isinstance(outer, cst.FunctionDef):
            tests = map(test_of, (*find_all(outer, cst.If), *find_all(outer, cst.IfExp)))
            return any(
                is_variable(source, test) and not (only_earlier and source.place(test).line > place.end_line)
                for test in filter(None, tests)
            )
    return False


def has_unseen_calls(layers: Iterable[Layer], seen: Set[Place], load: Load, owns: Owns) -> bool:
    """Whether a class calls one of the layers, or a block that holds it, somewhere that no pass came by."""
    for source, target, scope in _holders(layers, load, owns):
        calls = find_all(scope, cst.Call)
        own = {call for call in calls if isinstance(target, cst.Attribute) and call.func.deep_equals(target)}
        if _ends(map(source.place, own)) - _ends(seen):
            return True
    return False


def sets_weights(layers: Iterable[Layer], load: Load, owns: Owns) -> bool:
    """Whether code gives one of the layers a weight of its own, which has the old shape."""
    setting = r"(\[\w+\])?\.(weight(\.data)?(\s*=[^=]|\.copy_|\[)|set_weights)"
    return any(
        re.search(re.escape(source.code(target)) + setting, source.code(scope))
        for source, target, scope in _holders(layers, load, owns)
    )


def feeds_other_calls(layers: Iterable[Layer], edits: Sequence[Edit], load: Load) -> bool:
    """Whether a variable that gets a new value is also passed to a call that builds none of the layers."""
    chains = {place for layer in layers if layer.origin for place in layer.origin.chain()}
    for edit in edits:
        source = load(edit.place.path)
        node = source.node_around(edit.place)
        outer = list(source.ancestors(node)) if node else []
        names = _bound_names(outer)
        definitions = [node for node in outer[-2:] if isinstance(node, cst.ClassDef | cst.FunctionDef)]
        scopes = {each for name in names for each in source.scopes((definitions or outer[::-1])[0], name)}
        for call in (call for scope in scopes for call in find_all(scope, cst.Call)):
            if not _ends([source.place(call)]) <= _ends(chains):
                direct = (a.value for a in call.args if not any(find_all(a, cst.Call)))
                if any(names & names_in(value) for value in direct):
                    return True
    return False


def _ends(places: Iterable[Place]) -> set[tuple[str, int, int]]:
    return {(place.path, place.end_line, place.end_column) for place in places}


def _bound_names(outer: Sequence[cst.CSTNode]) -> set[str]:
    """The names that an expression with those ancestors is the value or the default of."""
    for node in outer:
        match node:
            case cst.Call():
                break
            case cst.Param(name=target) | cst.AnnAssign(target=target):
                return names_in(target) - {"self"}
            case cst.Assign(targets=targets):
                return set().union(*map(names_in, targets)) - {"self"}
    return set()


def _holders(
    layers: Iterable[Layer], load: Load, owns: Owns
) -> Iterator[tuple[ParsedSource, cst.BaseExpression, cst.CSTNode]]:
    """The attributes and variables that the layers are kept in, each with the class or scope that has it."""
    places = {place for layer in layers if layer.origin for place in layer.origin.chain()}
    for place in filter(owns, sorted(places)):
        source = load(place.path)
        call = source.call_at(place)
        outer = list(source.ancestors(call)) if call else []
        for assignment in (node for node in outer if isinstance(node, cst.Assign)):
            target = assignment.targets[0].target
            kind = cst.ClassDef if isinstance(target, cst.Attribute) else cst.FunctionDef
            scope = next((node for node in outer if isinstance(node, kind)), outer[-1])
            yield from ((source, target, each) for each in source.scopes(scope, source.code(target)))
