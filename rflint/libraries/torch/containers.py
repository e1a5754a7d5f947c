"""`Sequential`, `ModuleList`, `ModuleDict` and the wrappers that pass a call on."""

from __future__ import annotations

from collections.abc import Callable

from rflint.interpreter import containers, iteration
from rflint.interpreter.classes import BUILT_IN, methods, native_class, nothing
from rflint.interpreter.containers import as_dict
from rflint.interpreter.frames import Function
from rflint.interpreter.iteration import as_list, keyed_items
from rflint.interpreter.objects import call, call_method, get_attribute, unmodelled
from rflint.interpreter.operators import binary
from rflint.interpreter.stdlib.functional import transparent_decorator
from rflint.interpreter.values import (
    OPEN,
    Class,
    Instance,
    UnknownItems,
    Value,
    has_unknown_items,
    sealed,
    unboxed,
)
from rflint.libraries.torch.modules import CHILDREN, MODULE, add_module, children_of, initialise
from rflint.tracing.adapter import WRAPPED
from rflint.tracing.tracer import Tracer


def items_of(vm: Tracer, container: Instance) -> list[Value]:
    children = children_of(vm, container)
    items = keyed_items(children, list(children.values()))
    return vm.fresh(sealed(items) if UnknownItems in map(type, items) else items)


def _extend(vm: Tracer, container: Instance, modules: Value = None) -> Instance:
    children = children_of(vm, container)
    for piece in () if modules is None else iteration.in_pieces(vm, modules):
        vm.touch(children)
        for module in piece:
            children[str(len(children))] = module
    return container


def _refill(vm: Tracer, container: Instance, modules: list[Value]) -> Instance:
    children = children_of(vm, container)
    vm.touch(children)
    children.clear()
    return _extend(vm, container, modules)


def _init_sequential(vm: Tracer, container: Instance, /, *modules: Value) -> None:
    if len(modules) == 1 and type(unboxed(modules[0])) is dict:
        _update(vm, container, modules[0])
    else:
        _extend(vm, container, modules)


def _update(vm: Tracer, container: Instance, modules: Value = None) -> None:
    initialise(vm, container)
    for name, module in {}.items() if modules is None else as_dict(vm, modules).items():
        add_module(vm, container, module if name == OPEN else name, module)


def _get_item(vm: Tracer, container: Instance, index: Value) -> Value:
    items = items_of(vm, container)
    taken = containers.get_item(vm, items, index)
    if type(index) is not slice or type(taken) is not list:
        return taken
    part = vm.new(_SEQUENTIAL if _SEQUENTIAL in container.cls.mro else _MODULE_LIST, {})
    if part.cls is _MODULE_LIST or has_unknown_items(items):
        return _extend(vm, part, taken)
    _update(vm, part, containers.get_item(vm, list(children_of(vm, container).items()), index))
    return part


def _set_item(vm: Tracer, container: Instance, index: Value, module: Value) -> None:
    add_module(vm, container, containers.get_item(vm, as_list(vm, children_of(vm, container)), index), module)


def _as_list_does(method: str) -> Callable[..., Value]:
    def run(vm: Tracer, container: Instance, /, *arguments: Value) -> Value:
        items = items_of(vm, container)
        result = call_method(vm, items, method, *arguments)
        _refill(vm, container, items)
        return result

    return run


def _as_dict_does(method: str) -> Callable[..., Value]:
    return lambda vm, container, /, *arguments: call_method(
        vm, children_of(vm, container), method, *arguments
    )


def _joined(vm: Tracer, a: Instance, b: Value) -> Instance:
    kind = _SEQUENTIAL if _SEQUENTIAL in a.cls.mro else _MODULE_LIST
    return _extend(vm, vm.new(kind, {}), binary(vm, "+", items_of(vm, a), as_list(vm, b)))


def _repeated(vm: Tracer, container: Instance, times: Value) -> Instance:
    return _extend(vm, vm.new(_SEQUENTIAL, {}), binary(vm, "*", items_of(vm, container), times))


_DICT_METHODS = "__getitem__ __delitem__ __len__ __iter__ __contains__ clear items keys pop values"
_LIST_METHODS = methods(
    {
        "__getitem__": _get_item,
        "__setitem__": _set_item,
        "__len__": lambda vm, container: iteration.length(vm, items_of(vm, container)),
        "__iter__": items_of,
        "__add__": _joined,
        "__iadd__ extend": _extend,
        "append": lambda vm, container, module: _extend(vm, container, (module,)),
        **{name: _as_list_does(name) for name in ("__delitem__", "insert", "pop")},
    }
)
_SEQUENTIAL = native_class(
    "Sequential",
    MODULE,
    _LIST_METHODS,
    methods(
        {
            "__init__": _init_sequential,
            "__mul__ __rmul__": _repeated,
            "forward": lambda vm, container, input: vm.in_turn(items_of(vm, container), input),
        }
    ),
)
_MODULE_LIST = native_class("ModuleList", MODULE, _LIST_METHODS, methods({"__init__": _extend}))
_MODULE_DICT = native_class(
    "ModuleDict",
    MODULE,
    methods({"__init__ update": _update, "__setitem__": add_module}),
    methods({name: _as_dict_does(name) for name in _DICT_METHODS.split()}),
)


def _init_wrapper(vm: Tracer, wrapper: Value, module: Value, *more: Value, **options: Value) -> Value:
    return add_module(vm, wrapper, "module", module)


def _call_wrapped(vm: Tracer, wrapper: Value, /, *inputs: Value, **keywords: Value) -> Value:
    if type(wrapper.cls.find("scatter")) is Function:
        cause = vm.unknown("unmodelled", "this wrapper hands out its inputs in a way of its own")
        inputs = tuple(vm.computed_from(cause, (each,)) for each in inputs)
    return call(vm, get_attribute(vm, wrapper, "module"), inputs, keywords)


def _wrapped(wrapper: Value) -> Value:
    is_plain = wrapper.cls.find("forward") is PARALLEL.attrs["forward"] and "forward" not in wrapper.attrs
    children = wrapper.attrs.get(CHILDREN)
    return children.get("module", wrapper) if is_plain and type(children) is dict else wrapper


PARALLEL = native_class(
    "DataParallel",
    MODULE,
    methods(
        {
            "__init__": _init_wrapper,
            "forward": _call_wrapped,
            "no_sync join": transparent_decorator,
            "register_comm_hook _set_static_graph update_parameters": nothing,
        }
    ),
    {WRAPPED: _wrapped},
    {
        name: unmodelled(f"DataParallel.{name}")
        for name in ("device_ids", "gather", "output_device", "parallel_apply", "replicate", "scatter")
    },
)


def _holding_parameters(name: str, kind: type, keyword: str) -> Class:
    """A plain container, whose constructor has a keyword for its items."""
    base = BUILT_IN[kind]

    def construct(vm: Tracer, container: Value, /, *items: Value, **keywords: Value) -> Value:
        given = [each for each in (*items, keywords.pop(keyword, None)) if each is not None]
        return call(vm, base.find("__init__"), (container, *given), keywords)

    return native_class(name, base, methods({"__init__": construct}))


CLASSES = {
    "Sequential": _SEQUENTIAL,
    "ModuleList": _MODULE_LIST,
    "ModuleDict": _MODULE_DICT,
    "ParameterList": _holding_parameters("ParameterList", list, "values"),
    "ParameterDict": _holding_parameters("ParameterDict", dict, "parameters"),
    "DataParallel": PARALLEL,
    "DistributedDataParallel": native_class("DistributedDataParallel", PARALLEL),
}
