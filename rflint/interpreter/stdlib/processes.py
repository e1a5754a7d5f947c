"""`multiprocessing`, `threading` and `queue`. A process or a thread runs to its end when it is started."""

from __future__ import annotations

from rflint.interpreter.classes import functions, methods, native_class, nothing
from rflint.interpreter.containers import as_dict
from rflint.interpreter.errors import RaisedError
from rflint.interpreter.iteration import as_list
from rflint.interpreter.objects import call, call_method, get_attribute, store_attribute
from rflint.interpreter.state import Interpreter
from rflint.interpreter.values import OBJECT, Instance, Keywords, Unknown, Value
from rflint.results.places import BlindSpot

_ITEMS = "queue"


def _init(
    vm: Interpreter,
    process: Instance,
    group: Value = None,
    target: Value = None,
    name: Value = None,
    args: Value = (),
    kwargs: Value = None,
    daemon: Value = None,
) -> None:
    for attribute, value in (("_target", target), ("_args", args), ("_kwargs", kwargs or {})):
        store_attribute(vm, process, attribute, value)


def _run(vm: Interpreter, process: Instance) -> None:
    target, arguments, keywords = (
        get_attribute(vm, process, name) for name in ("_target", "_args", "_kwargs")
    )
    if target is not None:
        call(vm, target, as_list(vm, arguments), as_dict(vm, keywords))


def _start(vm: Interpreter, process: Instance) -> None:
    try:
        call_method(vm, process, "run")
    except RaisedError as error:  # which ends that process alone
        vm.process.failures.append(error.spot())


def _put(vm: Interpreter, queue: Instance, item: Value, *more: Value, **options: Value) -> None:
    call_method(vm, get_attribute(vm, queue, _ITEMS), "append", item)


def _get(vm: Interpreter, queue: Instance, *more: Value, **options: Value) -> Value:
    """An empty queue waits for a thread that is yet to start."""
    items = get_attribute(vm, queue, _ITEMS)
    return (
        call_method(vm, items, "pop", 0)
        if items
        else vm.unknown("unmodelled", "this comes from another thread")
    )


_QUEUE = native_class(
    "Queue",
    OBJECT,
    methods(
        {
            "__init__": lambda vm, queue, maxsize=0: store_attribute(vm, queue, _ITEMS, vm.fresh([])),
            "put put_nowait": _put,
            "get": _get,
        }
    ),
)
_PROCESS = native_class(
    "Process", OBJECT, methods({"__init__": _init, "run": _run, "start": _start, "join terminate": nothing})
)
_CONTEXT = native_class("BaseContext", OBJECT, {"Process": _PROCESS})
_PROCESS.open = _CONTEXT.open = _QUEUE.open = Unknown(
    BlindSpot("unmodelled", "this part of a process, a thread or a queue is not modelled")
)

MODULES: dict[str, Keywords] = {
    "multiprocessing": {
        "Process": _PROCESS,
        **functions(
            {
                "get_context": lambda vm, method=None: vm.new(_CONTEXT, {}),
                "freeze_support set_start_method": nothing,
            }
        ),
    },
    "queue": {"Queue": _QUEUE},
    "threading": {"Thread": native_class("Thread", _PROCESS)},
}
