"""The code of a function, and how a generator's code runs."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from rflint.interpreter.binding import Signature
from rflint.interpreter.compiler.scopes import Evaluator
from rflint.interpreter.containers import stream
from rflint.interpreter.limits import MAX_STREAM_ITEMS
from rflint.interpreter.values import Frame, Unknown, UnknownItems, Value, sealed
from rflint.results.places import Place
from rflint.syntax import tree

# Among a generator's variables: the list of what it has yielded, or a callable that takes each item.
YIELDS = "<yields>"


class Code:
    """What all functions made by one `def` share. A class has one for its body."""

    __slots__ = ("_compile", "name", "parameters", "place", "run", "signature")

    def __init__(
        self,
        name: str,
        place: Place,
        parameters: Sequence[tree.Parameter],
        compile_body: Callable[[], Evaluator],
    ) -> None:
        self.name = name
        self.place = place
        self.parameters = parameters
        self.signature = Signature(parameters)
        self._compile = compile_body
        self.run: Evaluator = self._first_run

    def _first_run(self, frame: Frame) -> Value:
        self.run = self._compile()
        return self.run(frame)


class _EnoughItemsError(Exception):
    pass


def generator(body: Evaluator) -> Evaluator:
    """Runs a generator to its end at once, or until it has given more than any model needs."""

    def run(frame: Frame) -> Value:
        if YIELDS in frame.vars:
            return body(frame)
        items = frame.vars[YIELDS] = frame.vm.fresh([])
        try:
            body(frame)
        except _EnoughItemsError:
            items.append(UnknownItems(frame.vm.unknown("unknown-loop", "this generator does not end")))
        return stream(frame.vm, sealed(items))

    return run


def emit(frame: Frame, item: Value) -> None:
    sink = frame.vars.get(YIELDS)
    if callable(sink):
        sink(item)
    elif type(sink) is list:
        if len(sink) >= MAX_STREAM_ITEMS or (len(sink) > 8 and isinstance(item, Unknown)):
            raise _EnoughItemsError
        frame.vm.touch(sink)
        sink.append(item)
