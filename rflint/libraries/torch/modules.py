"""`nn.Module`: its children, calls and mode."""

from __future__ import annotations

from collections.abc import Iterator
from functools import partial

from rflint.interpreter.classes import first_argument, forwarding, methods, native_class, nothing, properties
from rflint.interpreter.containers import look_up
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.frames import Function
from rflint.interpreter.iteration import keyed_items, stream
from rflint.interpreter.objects import call, find_patch, get_attribute, store_attribute
from rflint.interpreter.stdlib.functional import dotted_attribute
from rflint.interpreter.values import (
    MISSING,
    OBJECT,
    OPEN,
    Instance,
    Keywords,
    Native,
    OneOf,
    Unknown,
    UnknownItems,
    Value,
    unboxed,
)
from rflint.libraries.initialisers import is_inert_on_each
from rflint.libraries.tensors.kinds import is_boolean
from rflint.libraries.tensors.values import same
from rflint.libraries.torch import hooks, weights
from rflint.libraries.torch.hooks import AFTER, BEFORE
from rflint.libraries.torch.tensor import TENSOR, as_buffer
from rflint.tracing.adapter import ADAPTER, Adapter
from rflint.tracing.calls import call_layer
from rflint.tracing.tracer import Tracer

CHILDREN = "_modules"
MODE_IN_PASS = "<training in pass>"  # as the running pass itself set it, on each module below too
_MODE = "<training>"  # as `train` or `eval` last set it
_ASSIGNED_MODE = "<assigned training>"  # the value of `module.training = ...`
# Unknowns of these kinds come from calls, so they may be layers. Others are mostly numbers.
_MAY_BE_LAYERS = ("missing-import", "unmodelled", "recursion", "undefined-name", "unreadable-import")


def initialise(vm: Tracer, module: Instance, /, *arguments: Value, **keywords: Value) -> None:
    vm.note_building()
    if CHILDREN not in module.attrs:
        vm.touch(module.attrs)
        module.attrs[CHILDREN] = vm.fresh({})


def children_of(vm: Tracer, module: Instance) -> Keywords:
    if CHILDREN not in module.attrs:
        initialise(vm, module)
    children = unboxed(module.attrs[CHILDREN])
    if type(children) is not dict:
        raise NotUnderstoodError(children if isinstance(children, Unknown) else "on this module")
    return children


def is_module(value: Value) -> bool:
    return isinstance(value, Instance) and MODULE in value.cls.mro


def _set_attribute(vm: Tracer, module: Instance, name: Value, value: Value) -> None:
    kind, children = type(value), module.attrs.get(CHILDREN)
    if type(children) is dict and name not in module.cls.descriptors:
        is_child = (
            MODULE in value.cls.mro
            if kind is Instance
            else isinstance(value, Unknown) and _may_be_layer(value)
        )
        if is_child or name in children:
            add_module(vm, module, name, value)
            return
    if name != "training":
        store_attribute(vm, module, name, value)
    elif vm.in_script:
        vm.mode_assignments[module] = _next_time(vm)
        store_attribute(vm, module, _ASSIGNED_MODE, value)
    else:
        store_attribute(vm, module, MODE_IN_PASS, value)


def _may_be_layer(value: Unknown) -> bool:
    return any(map(is_module, value.options)) if type(value) is OneOf else value.spot.kind in _MAY_BE_LAYERS


def add_module(vm: Tracer, owner: Instance, name: Value, module: Value) -> None:
    children, name = children_of(vm, owner), unboxed(name)
    vm.touch(children)
    if type(name) is not str:
        children[OPEN] = name if isinstance(name, Unknown) else vm.unknown("text", "this name is unknown")
        return
    children[name] = module
    if name in owner.attrs:
        vm.touch(owner.attrs)
        del owner.attrs[name]


def _child(vm: Tracer, module: Instance, name: str) -> Value:
    children = module.attrs.get(CHILDREN)
    if type(children) is not dict and type(children := unboxed(children)) is not dict:
        return children if isinstance(children, Unknown) else MISSING
    if name in children:
        return children[name]
    if name in _UNMODELLED:
        return vm.unknown("unmodelled", f"`Module.{name}` is not modelled")
    return look_up(vm, children, name) if OPEN in children else MISSING


def _delete(vm: Tracer, module: Instance, name: Value) -> None:
    for attrs in (module.attrs, children_of(vm, module)):
        vm.touch(attrs)
        attrs.pop(name, None)


def named_children(vm: Tracer, module: Instance) -> list[Value]:
    children = children_of(vm, module)
    pairs = keyed_items(children, list(children.items()))
    unique = {id(pair if type(pair) is UnknownItems else pair[1]): pair for pair in pairs[::-1]}
    return [
        pair
        for pair in pairs
        if type(pair) is UnknownItems or (pair[1] is not None and unique[id(pair[1])] is pair)
    ]


def named_modules(module: Value, prefix: str = "") -> Iterator[tuple[str, Instance]]:
    """The module and those below it that are known, each once."""
    seen, pending = set(), [(prefix, module)]
    while pending:
        name, value = pending.pop()
        if isinstance(value, Instance):
            if id(value) in seen:
                continue
            seen.add(id(value))
            yield name, value
            if (children := value.attrs.get(CHILDREN)) and type(children := unboxed(children)) is dict:
                start = name and f"{name}."
                for key in reversed(children):
                    pending.append((f"{start}{key}", children[key]))
        elif type(value) is OneOf:
            pending += [(name, option) for option in value.options]
        elif type(value) is UnknownItems:
            pending += [(name, item) for run in value.alternatives for item in run]


def _apply(vm: Tracer, module: Instance, function: Value) -> Instance:
    below = [part for _, part in named_modules(module)]
    if not is_inert_on_each(vm, function, below):
        for part in reversed(below):
            call(vm, function, (part,))
    return module


def _forward(vm: Tracer, module: Instance, arguments: tuple[Value, ...], keywords: Keywords) -> Value:
    forward = module.cls.find("forward")
    if vm.patches:
        hooks.refuse_global(vm)
        if type(forward) is Native and find_patch(vm, module.cls, "forward") is not MISSING:
            raise NotUnderstoodError(f"as the program has replaced `{forward.name}.forward`")
    if "forward" not in module.attrs and type(forward) in (Function, Native):
        return call(vm, forward, (module, *arguments), keywords)
    return call(vm, get_attribute(vm, module, "forward"), arguments, keywords)


def _no_forward(vm: Tracer, module: Instance, /, *arguments: Value, **keywords: Value) -> Value:
    if module.cls.open:
        raise NotUnderstoodError(module.cls.open)
    raise vm.error("NotImplementedError", f"`{module.cls.name}` has no `forward`")


def _register(
    vm: Tracer,
    module: Instance,
    name: Value,
    tensor: Value = None,
    persistent: Value = True,
    param: Value = None,
) -> None:
    if type(name) is str:
        store_attribute(vm, module, name, param or as_buffer(vm, TENSOR, tensor))


_forward_with_hooks = partial(hooks.around, _forward)
_UNMODELLED = (
    "_parameters _buffers _backward_hooks "
    "_non_persistent_buffers_set _apply "
    "_load_from_state_dict _get_name get_parameter get_buffer extra_repr"
).split()


@forwarding
def _call(vm: Tracer, module: Value, /, *arguments: Value, **keywords: Value) -> Value:
    return call_layer(
        vm,
        module,
        _forward_with_hooks if BEFORE in module.attrs or AFTER in module.attrs else _forward,
        arguments,
        keywords,
    )


def call_as_function(vm: Tracer, module: Value, /, *arguments: Value, **keywords: Value) -> Value:
    """The call of a module that is no model even where a script calls it, such as a loss."""
    return _forward_with_hooks(vm, module, arguments, keywords)


def _convert_masks(vm: Tracer, module: Instance, dst_type: Value) -> Instance:
    """Unlike `to`, `type` converts buffers of truth values too. Which attributes are buffers is not kept."""
    for _, below in named_modules(module):
        for name, value in list(below.attrs.items()) if isinstance(below, Instance) else ():
            if is_boolean(value):
                store_attribute(vm, below, name, same(vm, value))
    return module


def _set_mode(vm: Tracer, module: Instance, mode: Value = True) -> Instance:
    """The mode is kept on this module alone, with the time. Those below it find it as they are called."""
    store_attribute(vm, module, _MODE, mode)
    if not vm.in_script and not vm.execution.training:
        for _, below in named_modules(module):
            if isinstance(below, Instance):
                store_attribute(vm, below, MODE_IN_PASS, mode)
    vm.mode_changes[module] = _next_time(vm), mode is True
    return module


def _next_time(vm: Tracer) -> int:
    vm.unrepeatable += 1
    return vm.unrepeatable  # which only grows


def _assigned_mode(vm: Tracer, module: Instance, latest: Instance) -> Value:
    """What was assigned to `training`, unless `latest` was switched since. Otherwise `MISSING`."""
    if vm.mode_assignments.get(module, 0) <= vm.mode_changes.get(latest, (0, True))[0]:
        return MISSING
    mode = module.attrs.get(_ASSIGNED_MODE, MISSING)
    return mode.derived() if isinstance(mode, Unknown) else mode


def trains_anyway(vm: Tracer, module: Instance) -> bool:
    """Whether a module is in training mode although the model is not."""
    if MODE_IN_PASS in module.attrs or not (evaluated := vm.execution.evaluated) or module in evaluated:
        return module.attrs.get(MODE_IN_PASS) is True
    # The model's `eval()` does not reach one in a plain list, or one that the pass builds.
    switched = (each for each in (*vm.graph.applying, module, *vm.mode_changes) if _MODE in each.attrs)
    above = [each for each in switched if any(part is module for _, part in named_modules(each))]
    latest = max(above, key=lambda part: vm.mode_changes.get(part, (0, True)), default=module)
    assigned = _assigned_mode(vm, module, latest)
    return (latest.attrs.get(_MODE, True) if assigned is MISSING else assigned) is True


def _is_training(vm: Value, module: Instance) -> bool:
    """In a pass, the mode of the model itself is the pass's own."""
    if not vm.in_script and not vm.execution.training:
        return trains_anyway(vm, module)
    around = [*vm.graph.applying, module]
    latest = max(around, key=lambda part: vm.mode_changes.get(part, (0, True)))
    mode = latest.attrs.get(_MODE, True)
    if isinstance(mode, Unknown) and latest in vm.mode_changes:  # set on a model that may be wrapped
        mode = vm.mode_changes[latest][1]
    return (latest is around[0] and not vm.in_script) or mode is True


def _training(vm: Tracer, module: Instance) -> Value:
    vm.execution.read_training = True
    if _ASSIGNED_MODE in module.attrs and MODE_IN_PASS not in module.attrs:
        switched = (each for each in vm.mode_changes if any(m is module for _, m in named_modules(each)))
        latest = max(switched, key=vm.mode_changes.__getitem__, default=module)
        # A pass stands for a later `train()` or `eval()`, unless the program has made its own choice.
        is_kept = vm.in_script or vm.mode_changes.get(latest, (0, None))[1] is vm.execution.training
        if is_kept and (assigned := _assigned_mode(vm, module, latest)) is not MISSING:
            return assigned
    return _is_training(vm, module)


def _children(vm: Tracer, module: Value) -> Value:
    return stream(vm, [p if type(p) is UnknownItems else p[1] for p in named_children(vm, module)])


def _named_modules(
    vm: Tracer, module: Value, memo: Value = None, prefix: Value = "", remove_duplicate: Value = True
) -> Value:
    return stream(vm, list(named_modules(module, prefix if type(prefix) is str else "")))


MODULE = native_class(
    "Module",
    OBJECT,
    methods(
        {
            "__init__": initialise,
            "__setattr__": _set_attribute,
            "__getattr__": _child,
            "__delattr__": _delete,
            "__call__": _call,
            "forward": _no_forward,
            "add_module register_module": lambda vm, owner, name, module: add_module(vm, owner, name, module),
            "apply": _apply,
            "train": _set_mode,
            "type": _convert_masks,
            "eval": lambda vm, module: _set_mode(vm, module, False),
            "children": _children,
            "named_children": lambda vm, module: stream(vm, named_children(vm, module)),
            "modules": lambda vm, module: stream(vm, [below for _, below in named_modules(module)]),
            "named_modules": _named_modules,
            "get_submodule": dotted_attribute,
            "register_buffer register_parameter": _register,
            "bfloat16 cpu cuda double float half share_memory to to_empty": first_argument,
            "compile zero_grad register_backward_hook register_full_backward_hook": nothing,
            (
                "_register_load_state_dict_pre_hook _register_state_dict_hook "
                "register_load_state_dict_pre_hook"
            ): nothing,
        }
    ),
    properties({"training": _training}),
    hooks.OF_MODULE,
    weights.OF_MODULE,
)


def _has_forward(module: Instance) -> bool:
    return module.cls.find("forward") is not MODULE.attrs["forward"] or "forward" in module.attrs


def _has_unknown_part(module: Instance) -> bool:
    tables = (unboxed(part.attrs.get(CHILDREN)) for _, part in named_modules(module))
    children = (child for table in tables if type(table) is dict for child in table.values())
    return any(
        type(child) is UnknownItems or (isinstance(child, Unknown) and child.spot.kind != "unmodelled")
        for child in children
    )


MODULE.attrs[ADAPTER] = Adapter(
    "torch",
    TENSOR,
    "forward",
    _has_forward,
    named_modules,
    _has_unknown_part,
    _is_training,
    lambda module: None,
)
