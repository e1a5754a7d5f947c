"""Where the items that a generator yields go."""

from __future__ import annotations

from collections.abc import Callable

from rflint.interpreter.budget import MAX_STREAM_ITEMS, MUCH_WORK
from rflint.interpreter.forks import any_item
from rflint.interpreter.frames import Frame
from rflint.interpreter.state import Interpreter
from rflint.interpreter.values import MISSING, Unknown, UnknownItems, Value, Wrapper

# Among a generator's variables: the list of what it has yielded, or a callable that takes each item.
YIELDS = "<yields>"


class EnoughItemsError(Exception):
    """A generator has given more than any model needs."""


def end_unknown(vm: Interpreter, items: list[Value]) -> None:
    cause = vm.unknown("unknown-loop", "this generator does not end")
    items.append(UnknownItems(cause, item=any_item(vm, items, cause) if vm.is_data(items) else MISSING))


def emit(frame: Frame, item: Value) -> None:
    sink = frame.vars.get(YIELDS)
    if callable(sink):
        sink(item)
    elif type(sink) is list:
        few = 0 if frame.vm.execution.recorder.own_work > MUCH_WORK else 8
        if len(sink) >= MAX_STREAM_ITEMS or (
            len(sink) > few and (isinstance(item, Unknown) or _is_sample(frame, item))
        ):
            raise EnoughItemsError
        frame.vm.touch(sink)
        sink.append(item)


def _is_sample(frame: Frame, item: Value) -> bool:
    return frame.vm.is_data(item) and frame.vm.is_outside_models()


class GeneratorContext(Wrapper[Callable[[Callable[[Value], None]], None]]):
    """What `@contextmanager` makes: a function that runs the generator, with a `with` body at its `yield`."""


# A class attribute: a context manager of that class waits for an exception.
CATCHES = "<catches>"
