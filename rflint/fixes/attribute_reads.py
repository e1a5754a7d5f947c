"""Code that reads a layer's settings, as `conv.kernel_size` does, and that an edit of them may break."""

from __future__ import annotations

import re
from collections.abc import Callable, Iterator, Sequence, Set

import libcst as cst

from rflint.fixes.parsed_source import Load, ParsedSource, find_all
from rflint.results.places import Place
from rflint.rules.diagnosis import SetArgument

_WINDOW = ("kernel_size", "stride", "strides", "padding", "dilation", "dilation_rate", "pool_size")
_LAYER = re.compile(r"Conv|Pool|Pad|Crop|Linear|Dense|Upsampl|UpSampl")
_SETTINGS = re.compile(r"(?i)(?:\w*_)?(?:args|cfg|conf|config|flags|hp|hps|h?params|opts?|options|settings)")
# What goes into these decides no size: they report, or they draw a weight's first values.
_SINKS = re.compile(
    r"print|(?:.*\.)?(?:debug|info|warn|warning|(?:\w+_)?(?:normal|uniform)_|fill_|constant_)|.*\binit\.\w+"
)


def are_settings_read(changes: Sequence[SetArgument], load: Load, owns: Callable[[Place], bool]) -> bool:
    """Whether a file that builds the layers may compute something from an attribute that is changed."""
    built = {place for change in changes if change.layer.origin for place in change.layer.origin.chain()}
    changed = (change.parameter for change in changes if change.new != change.old)
    names = {name for parameter in changed for name in ([parameter] if parameter else _WINDOW)}
    either = f"(?:{'|'.join(sorted(names))})"
    # Parsing is slow, so the `self.stride` of a class that is no layer is ruled out by its text.
    pattern = rf"(?<!\bself)\.{either}\b|getattr\(.*['\"]{either}['\"]|class \w+\([^)]*(?:{_LAYER.pattern})"
    if "kernel_size" in names:
        pattern += r"|\.(?:weight|kernel)\.(?:shape|size)"
    paths = {place.path for place in built if owns(place)}
    return any(
        _may_be_layer(source, owner, built) and not _is_harmless(source, read, frozenset())
        for source in map(load, sorted(paths))
        for read, owner in _reads(source, pattern, names)
    )


def _reads(
    source: ParsedSource, pattern: str, names: Set[str]
) -> Iterator[tuple[cst.CSTNode, cst.BaseExpression]]:
    """Each read of one of the attributes, with the object that it is read from."""
    for node in source.nodes(pattern):
        match node:
            case cst.Attribute(value=owner, attr=cst.Name(name)) if name in names:
                if not isinstance(parent := next(source.ancestors(node)), cst.AssignTarget) and not (
                    isinstance(parent, cst.Call) and parent.func is node  # a tensor's `stride()`
                ):
                    yield node, owner
            case cst.Attribute(
                value=cst.Attribute(value=owner, attr=cst.Name("weight" | "kernel")),
                attr=cst.Name("shape" | "size"),
            ) if "kernel_size" in names:
                use = source.code(next(source.ancestors(node)))
                if not re.search(r"weight\.(?:shape\[[01]\]|size\([01]\))$", use):  # those are channels
                    yield node, owner
            case cst.Call(func=cst.Name("getattr"), args=[first, cst.Arg(cst.SimpleString() as key), *_]):
                if key.raw_value in names:
                    yield node, first.value


def _may_be_layer(source: ParsedSource, owner: cst.BaseExpression, built: Set[Place]) -> bool:
    """False for settings, for `self` in a class that is no layer, and for what another call built."""
    written, outer = source.code(owner), list(source.ancestors(owner))
    if _SETTINGS.fullmatch(written.rpartition(".")[2]):
        return False
    cls = next((node for node in outer if isinstance(node, cst.ClassDef)), None)
    function = next((node for node in outer if isinstance(node, cst.FunctionDef)), None)
    if cls and written == "self":
        return any(_LAYER.search(source.code(base)) for base in cls.bases)
    scope = cls if written.startswith("self.") else function or outer[-1]
    if scope is None or (function and written in {each.name.value for each in find_all(function, cst.Param)}):
        return True
    values = [
        assignment.value
        for each in source.scopes(scope, written)
        for assignment in find_all(each, cst.Assign)
        if any(target.target.deep_equals(owner) for target in assignment.targets)
    ]
    ends = {(place.path, place.end_line, place.end_column) for place in built}
    return not values or any(
        not isinstance(value, cst.Call)
        or not source.code(value.func).rpartition(".")[2][:1].isupper()
        or (source.path, source.place(value).end_line, source.place(value).end_column) in ends
        for value in values
    )


def _is_harmless(source: ParsedSource, read: cst.CSTNode, seen: frozenset[str]) -> bool:
    """Whether a value is only reported, used to draw weights, or given to the layer that replaces its own."""
    outer = list(source.ancestors(read))
    for node in outer:
        match node:
            case cst.Call(func=callee, args=arguments):
                name = source.code(callee)
                is_head = name.endswith("Linear") and bool(arguments) and arguments[0].value is read
                if is_head or _SINKS.fullmatch(name):
                    return True
            case (
                cst.Assign(targets=[cst.AssignTarget(target=cst.Name(name) as target)])
                | cst.AugAssign(target=cst.Name(name) as target)
            ):
                scope = next((each for each in outer if isinstance(each, cst.FunctionDef)), outer[-1])
                uses = (use for each in source.scopes(scope, name) for use in find_all(each, cst.Name))
                return name in seen or all(
                    _is_harmless(source, use, seen | {name})
                    for use in uses
                    if use.value == name and use is not target
                )
            case cst.BaseSmallStatement() | cst.BaseCompoundStatement():
                break
    return False
