"""The hooks that run around a module's `forward`."""

from __future__ import annotations

from collections.abc import Callable

from rflint.interpreter.classes import first_argument, functions, methods, native_class
from rflint.interpreter.containers import as_dict
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.forks import fork
from rflint.interpreter.objects import call, store_attribute, unmodelled
from rflint.interpreter.values import (
    MISSING,
    OBJECT,
    Instance,
    Keywords,
    Native,
    Property,
    Unknown,
    Value,
    unboxed,
)
from rflint.tracing.calls import Forward
from rflint.tracing.tracer import Tracer

BEFORE, AFTER = "<pre-hooks>", "<hooks>"  # on a module: handles
_WITH_KEYWORDS = "<with keywords>"  # on a handle
_HOOK = "<hook>"  # on a handle, until it is removed
_OWNER, _KEY = "<owner>", "<key>"  # on a table of hooks: its module, and `BEFORE` or `AFTER`
_GLOBAL = OBJECT, "<global hooks>"  # among the patches: handles


def around(
    forward: Forward, vm: Tracer, module: Instance, arguments: tuple[Value, ...], keywords: Keywords
) -> Value:
    for hook, with_keywords in _hooks(module, BEFORE):
        changed = call(vm, hook, (module, arguments, *[vm.fresh(dict(keywords))] * with_keywords))
        if with_keywords and changed is not None:
            if type(changed) is not tuple or len(changed) != 2 or type(changed[0]) is not tuple:
                raise NotUnderstoodError(changed if isinstance(changed, Unknown) else "with this hook")
            arguments, keywords = changed[0], as_dict(vm, changed[1])
        elif changed is not None:
            arguments = changed if type(changed) is tuple else (changed,)
    result = forward(vm, module, arguments, keywords)
    for hook, with_keywords in _hooks(module, AFTER):
        given = (module, arguments, *[vm.fresh(dict(keywords))] * with_keywords, result)
        if (changed := call(vm, hook, given)) is not None:
            result = changed
    return result


def _hooks(module: Instance, key: str) -> list[tuple[Value, bool]]:
    """The hooks that are still registered, each with whether it takes the call's keywords."""
    handles = module.attrs.get(key, ())
    options = [() if each is MISSING else each for each in getattr(handles, "options", [handles])]
    if any(type(each) is not tuple for each in options):
        raise NotUnderstoodError(handles if isinstance(handles, Unknown) else "with these hooks")
    found = []
    for handle in dict.fromkeys(handle for each in options for handle in each):
        if (hook := handle.attrs[_HOOK]) is not None:
            is_certain = all(handle in each for each in options)
            found.append((hook if is_certain else _perhaps(hook, handles), handle.attrs[_WITH_KEYWORDS]))
    return found


def _perhaps(hook: Value, doubt: Unknown) -> Native:
    """A hook that was registered under a condition which could not be decided."""
    return Native(
        lambda vm, *given: fork(vm, doubt.derived(), lambda: call(vm, hook, given), lambda: None), "hook"
    )


def _registration(key: str) -> Callable[..., Value]:
    def register(
        vm: Tracer,
        module: Instance,
        hook: Value,
        *,
        prepend: Value = False,
        with_kwargs: Value = False,
        always_call: Value = False,
    ) -> Value:
        earlier = module.attrs.get(key, ())
        handle = vm.new(_HANDLE, {_HOOK: hook, _WITH_KEYWORDS: with_kwargs is True})
        if type(earlier) is tuple and type(prepend) is type(with_kwargs) is bool:
            store_attribute(vm, module, key, (handle, *earlier) if prepend else (*earlier, handle))
        else:
            _lose_track(vm, module, key)
        return handle

    return register


def _lose_track(vm: Tracer, module: Instance, key: str) -> None:
    store_attribute(vm, module, key, vm.unknown("unmodelled", "this change of hooks is not followed"))


def _remove(vm: Tracer, handle: Instance, *exception: Value) -> None:
    store_attribute(vm, handle, _HOOK, None)


def _register_global(vm: Tracer, hook: Value, **options: Value) -> Value:
    handle = vm.new(_HANDLE, {_HOOK: hook})
    earlier = vm.patches.get(_GLOBAL, ())
    vm.touch(vm.patches)
    vm.patches[_GLOBAL] = (*earlier, handle) if type(earlier) is tuple else earlier
    return handle


def refuse_global(vm: Tracer) -> None:
    handles = vm.patches.get(_GLOBAL, ())
    if type(handles) is not tuple or any(handle.attrs[_HOOK] is not None for handle in handles):
        raise NotUnderstoodError("under a hook on all modules")


def _table(key: str) -> Property:
    """`_forward_hooks` or its like, which programs empty to be rid of the hooks."""

    def assign(vm: Tracer, module: Instance, table: Value) -> None:
        store_attribute(vm, module, key, ()) if unboxed(table) == {} else _lose_track(vm, module, key)

    return Property(
        Native(lambda vm, module: vm.new(_TABLE, {_OWNER: module, _KEY: key}), key), Native(assign)
    )


def _drop_some(vm: Tracer, table: Instance, *which: Value) -> Value:
    if table.attrs[_OWNER].attrs.get(table.attrs[_KEY]):
        _lose_track(vm, table.attrs[_OWNER], table.attrs[_KEY])
    return _TABLE.open


_HANDLE = native_class(
    "RemovableHandle", OBJECT, methods({"remove __exit__": _remove, "__enter__": first_argument})
)
_TABLE = native_class(
    "OrderedDict",
    OBJECT,
    methods(
        {
            "clear": lambda vm, table: store_attribute(vm, table.attrs[_OWNER], table.attrs[_KEY], ()),
            "__delitem__ move_to_end pop popitem": _drop_some,
            "__setitem__ setdefault update": lambda vm, table, *more: _lose_track(
                vm, table.attrs[_OWNER], table.attrs[_KEY]
            ),
        }
    ),
)
_HANDLE.open = _TABLE.open = unmodelled("a module's table of hooks").derived()
OF_MODULE: Keywords = {"_forward_pre_hooks": _table(BEFORE), "_forward_hooks": _table(AFTER)} | methods(
    {"register_forward_pre_hook": _registration(BEFORE), "register_forward_hook": _registration(AFTER)}
)
GLOBAL = functions({"register_module_forward_hook register_module_forward_pre_hook": _register_global})
