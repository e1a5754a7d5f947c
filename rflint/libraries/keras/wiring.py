"""The calls that wire a functional model. Keras makes them again whenever the model is called.

Replaying their nodes is quicker, so a call is made again only where it may now do something else.
"""

from __future__ import annotations

from collections.abc import Iterable
from functools import lru_cache
from typing import NamedTuple

from rflint.graph.nodes import Node
from rflint.interpreter.frames import Code, Frame, Function
from rflint.interpreter.operators import SCALARS
from rflint.interpreter.structures import entries_of, leaves, map_leaves
from rflint.interpreter.values import Bound, Instance, Keywords, Unknown, Value
from rflint.results.places import Site
from rflint.sizes import Product, Size
from rflint.syntax.walking import bound_names, names_in
from rflint.tracing.adapter import LAYER, adapter_of
from rflint.tracing.tensors import DATA, Tensor, nodes_in, settled
from rflint.tracing.tracer import Tracer

CHANGED = "<changed>"  # on a layer: an attribute that its call reads may not be as it was in wiring
_DEPTH = "<wiring depth>"  # how many calls of layers ran around the last `Input`
_CODE = frozenset((Bound, Function, Instance))


class WiredCall(NamedTuple):
    layer: Instance
    arguments: tuple[Value, ...]
    keywords: Keywords
    results: list[Value]  # flat
    site: Site | None

    @property
    def sources(self) -> list[Node]:
        return nodes_in(leaves([self.arguments, self.keywords]))


def note_input(vm: Tracer) -> None:
    """A layer's `build` may wire a model of its own."""
    if vm.graph.applying:
        vm.touch(vm.settings)
        vm.settings[_DEPTH] = len(vm.graph.applying)


def note_call(
    vm: Tracer, layer: Instance, arguments: tuple[Value, ...], keywords: Keywords, result: Value
) -> None:
    """Keeps the running call under the nodes that it gave, if it may be wiring a model."""
    depth = len(vm.graph.applying) - 1
    if (depth != vm.settings.get(_DEPTH) if depth else not vm.in_script) or vm.is_data(result):
        return
    arguments, keywords, results = map_leaves((arguments, keywords, leaves(result)), _as_it_is)
    wired = WiredCall(layer, arguments, keywords, results, vm.site)
    if not any(isinstance(each, Unknown) for each in results):
        sources = wired.sources
        vm.wired |= {end: wired for end in nodes_in(results) if end not in sources and not end.is_constant}


def _as_it_is(value: Value) -> Value:
    return Tensor(value.cls, dict(value.attrs)) if type(value) is Tensor else settled(value)


def _may_differ(layer: Instance) -> bool:
    """Whether it runs the program's code, whose variables may have changed since, or has changed itself."""
    attrs = layer.attrs
    if layer.cls.definition or CHANGED in attrs or "kernel" in attrs:
        return True
    if names := attrs[LAYER].parameters if LAYER in attrs else ():
        return not _CODE.isdisjoint([type(attrs.get(name)) for name in names])
    adapter = adapter_of(layer)
    parts = adapter.parts(layer) if adapter and adapter.is_model(layer) else ()
    return any(_may_differ(part) for _, part in parts if part is not layer)


@lru_cache(maxsize=1 << 8)
def _free_names(code: Code) -> set[str]:
    return names_in(code.body) - {*code.signature.names, *bound_names(code.body)}


def _outer(vm: Tracer, frame: Frame, name: str) -> Value:
    while frame.parent:
        if name in frame.vars:
            return frame.vars[name]
        frame = frame.parent
    return frame.module.resolve(vm, name)


def _held_by(vm: Tracer, value: Value) -> Iterable[Value]:
    if type(value) is Tensor:
        return (*value.shape, value.attrs.get(DATA))
    if type(value) is Function:
        variables = (_outer(vm, value.frame, name) for name in _free_names(value.code))
        return (*value.defaults.values(), *variables)
    if type(value) is Bound:
        return value.function, value.receiver
    if type(value) is Instance:
        code = (each for cls in value.cls.mro if cls.definition for each in cls.attrs.values())
        return (*code, *(each for name, each in value.attrs.items() if not str(name).startswith("<")))
    return (item for _, item in entries_of(value))


def holds_wiring(vm: Tracer, *values: Value) -> bool:
    """Whether they lead to a tensor or a free size from wiring the model, which only a replay can replace."""
    pending, seen = list(values), set()
    while pending:
        value = pending.pop()
        if type(value) in SCALARS or id(value) in seen:
            continue
        seen.add(id(value))
        source = value.node if type(value) is Tensor else value.source if isinstance(value, Unknown) else None
        if type(value) in (Size, Product) or (source and not source.is_constant):
            return True
        pending += _held_by(vm, value)
    return False


def _can_repeat(vm: Tracer, wired: WiredCall) -> bool:
    given = (x.attrs.get(DATA) if type(x) is Tensor else x for x in leaves([wired.arguments, wired.keywords]))
    return not holds_wiring(vm, wired.layer, *(x for x in given if not isinstance(x, Unknown)))


def steps_to(vm: Tracer, ends: list[Node], starts: Iterable[Node], calls_all: bool) -> list[Node | WiredCall]:
    """The nodes to replay and the calls to make again, each after those that it reads."""
    seen, steps = set(starts), list[Node | WiredCall]()
    stack: list[tuple[Node, Node | WiredCall | None]] = [(node, None) for node in reversed(ends)]
    while stack:
        node, step = stack.pop()
        if step is not None:
            steps.append(step)
        elif node not in seen:
            wired = vm.wired.get(node)
            if wired and (calls_all or _may_differ(wired.layer)) and _can_repeat(vm, wired):
                seen.update(end for end in nodes_in(wired.results) if vm.wired.get(end) is wired)
                step, sources = wired, wired.sources
            else:
                seen.add(node)
                step, sources = node, node.inputs
            stack.append((node, step))
            stack += [(source, None) for source in reversed(sources)]
    return steps
