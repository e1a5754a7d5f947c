"""Python's object model: calls, attributes and instantiation, which all need each other."""

from __future__ import annotations

from collections.abc import Sequence

from msgspec import structs

from rflint.interpreter.binding import bind, is_from_inside, open_native_arguments
from rflint.interpreter.budget import MAX_CALL_DEPTH
from rflint.interpreter.call_limits import reason_to_skip
from rflint.interpreter.classes import BUILT_IN, REAL_NAMES, TYPE, class_of
from rflint.interpreter.errors import LimitError, NotUnderstoodError, RaisedError
from rflint.interpreter.forks import as_found, distribute
from rflint.interpreter.frames import Frame, Function, Namespace
from rflint.interpreter.state import Construction, Interpreter
from rflint.interpreter.symbols import shape_of, size_in
from rflint.interpreter.values import (
    MISSING,
    OBJECT,
    ON_ESCAPE,
    OPEN,
    Argument,
    Bound,
    Class,
    Instance,
    Keywords,
    Native,
    OneOf,
    OneOfMany,
    Property,
    Stream,
    Super,
    Unbound,
    Unknown,
    Value,
    is_data_descriptor,
)
from rflint.results.places import BlindSpot
from rflint.sizes import NotPeriodicError

NO_KEYWORDS: Keywords = {}
_PLAIN = frozenset((str, list, dict, set, tuple))


def call(
    vm: Interpreter, callee: Value, arguments: Sequence[Value], keywords: Keywords = NO_KEYWORDS
) -> Value:
    kind = type(callee)
    if kind is Bound:
        is_entry = type(callee.function) is Function and callee.function.code.name == vm.entry_method
        if is_entry and vm.stands_for_call(callee):
            return call(vm, callee.receiver, arguments, keywords)
        arguments = (callee.receiver, *arguments)
        callee = callee.function
        kind = type(callee)
    if kind is Instance and type(method := callee.cls.find("__call__")) is Native and method.binds:
        vm.step()
        arguments, callee, kind = (callee, *arguments), method, Native
    if kind is Function:
        if vm.is_summarising and callee.code not in vm.unsummarised:
            return vm.call_once(_call_function, callee.code, callee, arguments, keywords)
        return run_function(vm, callee, bind(vm, callee, arguments, keywords))
    if kind is Native:
        if keywords and OPEN in keywords:
            arguments, keywords = open_native_arguments(callee, arguments, keywords)
        try:
            return callee.run(vm, *arguments, **keywords) if keywords else callee.run(vm, *arguments)
        except (NotUnderstoodError, NotPeriodicError, TypeError, AttributeError) as error:
            if type(cause := getattr(error, "cause", None)) is OneOf:
                result = vm.call_with_each(cause, callee, arguments, keywords)
                if result is not MISSING:
                    return result
            return _native_failure(vm, callee, error, [*arguments, *keywords.values()])
    if kind is Class:
        if callee.meta and (custom := callee.meta.find("__call__")) is not TYPE.attrs["__call__"]:
            return call(vm, custom, (callee, *arguments), keywords)
        if callee.definition and callee not in vm.unsummarised:
            return vm.call_once(instantiate, callee, callee, arguments, keywords)
        return instantiate(vm, callee, arguments, keywords)
    return _call_other(vm, callee, arguments, keywords)


def _call_function(
    vm: Interpreter, function: Function, arguments: Sequence[Value], keywords: Keywords
) -> Value:
    return run_function(vm, function, bind(vm, function, arguments, keywords))


def run_function(vm: Interpreter, function: Function, variables: Keywords) -> Value:
    code, site, parent, execution = function.code, vm.site, function.frame, vm.execution
    budget, stack = execution.budget, vm.stack
    budget.left -= 1
    if budget.left < 0:
        budget.give_up()
    if len(stack) >= MAX_CALL_DEPTH:
        raise LimitError(f"calls nest more than {MAX_CALL_DEPTH} deep")
    doubtful = execution.doubts
    if doubtful:
        if skipped := reason_to_skip(vm, function, variables):
            return skipped
        execution.recursions.append((code.place, doubtful))
    execution.usage.definitions.add(code.place)
    stack.append((function, variables))
    try:
        if parent.module.notes_assignments:
            vm.on_call(function, variables)
        result = code.run(Frame(vm, variables, parent, parent.module, site))
        if type(result) is Instance and parent.module.notes_assignments:
            vm.on_return(code.name, code.place, result)
        return result
    finally:
        stack.pop()
        vm.site = site
        if doubtful:
            execution.recursions.pop()


def _work_out_streams(arguments: Sequence[Value]) -> None:
    """Something unknown reads all that an iterator gives."""
    for value in arguments:
        if type(value) is Stream:
            value.rest()


def _native_failure(vm: Interpreter, native: Native, error: Exception, arguments: list[Value]) -> Unknown:
    _work_out_streams(arguments)
    if isinstance(error, NotPeriodicError):
        return not_periodic(vm, *arguments)
    if isinstance(error, NotUnderstoodError):
        if isinstance(error.cause, Unknown):
            return vm.computed_from(error.cause, arguments)
        return vm.unknown("unmodelled", f"`{native.name}` is not understood {error.cause}", *arguments)
    if native.binds and arguments and isinstance(arguments[0], Unknown):
        return vm.computed_from(arguments[0], arguments)  # as in `dict.get(unknown, key)`
    if is_from_inside(error):
        raise error  # from inside the model of the function, so our own fault
    return vm.unknown("unmodelled", f"`{native.name}` is not understood with these arguments", *arguments)


def unmodelled(name: str) -> Unknown:
    """Something in a library, by its dotted name."""
    return Unknown(BlindSpot("unmodelled", f"`{name}` is not modelled"), name=name)


def not_periodic(vm: Interpreter, *operands: Value) -> Unknown:
    vm.execution.not_periodic = True
    hint = "declare the input: `# rflint: input=(...)`"
    spot = BlindSpot("free-size", "this can only be worked out at a given input size", vm.site, hint)
    return vm.computed_from(Unknown(spot), operands)


def _call_other(vm: Interpreter, callee: Value, arguments: Sequence[Value], keywords: Keywords) -> Value:
    if type(callee) is OneOf:
        inner, *others = map(vm.unwrapped, callee.options)
        if type(inner) is Instance and all(other is inner for other in others):  # wrapped or not, one model
            return call(vm, inner if inner in callee.options else callee.options[0], arguments, keywords)
        return distribute(vm, callee, lambda option: call(vm, option, arguments, keywords))
    if isinstance(callee, Unknown):
        if len(arguments) == 1 and type(arguments[0]) is int and (size := size_in(callee, arguments[0])):
            return size  # `x.size(-1)`
        if callee.name:
            callee = Unknown(structs.replace(callee.spot, site=vm.site))
        given = [*arguments, *keywords.values()]
        _work_out_streams(given)
        vm.on_escape(callee, given)
        if type(callee) is OneOfMany:
            vm.on_call_of_any(callee.objects, arguments, keywords)
        for value in given:
            if type(value) is Stream:
                vm.touch(value.state)
                value.state["position"] = vm.computed_from(callee, (value,))
            if type(value) is Instance and (method := value.cls.find(ON_ESCAPE)) is not MISSING:
                method.run(vm, value, callee)
        return vm.computed_from(callee, given)
    if type(callee) is Bound:
        return call(vm, callee, arguments, keywords)
    if isinstance(callee, Namespace):  # a function of a modelled library, taken for one of its files
        return call(vm, unmodelled(callee.name), arguments, keywords)
    if type(callee) is Unbound:
        return call(vm, callee.function, arguments, keywords)
    method = special_method(vm, callee, "__call__") if isinstance(callee, Instance) else MISSING
    if method is MISSING:
        raise vm.error("TypeError", f"`{class_of(callee).name}` object is not callable")
    vm.step()
    return call(vm, method, arguments, keywords)


def instantiate(vm: Interpreter, cls: Class, arguments: Sequence[Value], keywords: Keywords) -> Value:
    if cls.definition and cls.definition not in (used := vm.execution.usage.definitions):
        vm.execution.usage.classes.update(cls.mro)
        used.update(base.definition for base in cls.mro if base.definition)
    allocate = cls.find("__new__")
    instance = (
        vm.new(cls, {})
        if allocate is OBJECT.attrs["__new__"]
        else call(vm, allocate, (cls, *arguments), keywords)
    )
    if isinstance(instance, Instance) and cls in instance.cls.mro:
        method = _bound(vm, instance.cls.find("__init__"), instance, cls)
        vm.constructing.append(construction := Construction(instance, method, arguments, keywords))
        try:
            call(vm, method, arguments, keywords)
        except RaisedError as error:
            vm.on_failed_build(cls, error)
            raise
        finally:
            vm.constructing.pop()
        if cls.definition:
            vm.on_built(construction)
    return instance


def special_method(vm: Interpreter, receiver: Value, name: str) -> Value:
    """A method as an operator finds it: on the class. Unknown if an unread base may have it."""
    cls = class_of(receiver)
    found = cls.find(name)
    if found is MISSING:
        return cls.open.derived() if cls.open else MISSING
    return _bound(vm, found, receiver, cls)


def call_method(
    vm: Interpreter, receiver: Value, name: str, /, *arguments: Value, **keywords: Value
) -> Value:
    return call(vm, get_attribute(vm, receiver, name), arguments, keywords)


def get_attribute(vm: Interpreter, owner: Value, name: str) -> Value:
    value = find_attribute(vm, owner, name)
    if value is MISSING and (value := _attribute_of_library_type(vm, owner, name)) is MISSING:
        what = owner.name if isinstance(owner, Class | Namespace) else class_of(owner).name
        raise vm.error("AttributeError", f"`{what}` has no attribute `{name}`")
    if type(value) is OneOf and class_of(owner).find(name) is MISSING:
        return as_found(vm, value)
    return value


def _attribute_of_library_type(vm: Interpreter, owner: Value, name: str) -> Value:
    """Shapes are plain tuples here, and NumPy's scalars plain numbers. One that is used as such is one."""
    found = vm.library_attribute(owner, name)
    return found if found is MISSING else _bound(vm, found, owner, OBJECT)


def find_attribute(vm: Interpreter, owner: Value, name: str) -> Value:
    """The attribute, or `MISSING`."""
    if isinstance(owner, Instance):
        if name in owner.attrs:
            return owner.attrs[name]
        cls = owner.cls
        for attrs in cls.lookup:
            if name in attrs:
                found = attrs[name]
                if type(found) is Function or (type(found) is Native and found.binds):
                    return Bound(found, owner)
                return _bound(vm, found, owner, cls)
        return _fallback_attribute(vm, owner, name)
    if type(owner) in _PLAIN and (found := BUILT_IN[type(owner)].attrs.get(name)) is not None:
        return _bound(vm, found, owner, BUILT_IN[type(owner)])
    if type(owner) is Super:
        return _super_attribute(vm, owner, name)
    if isinstance(owner, Namespace):
        if name == "__getattribute__":
            return Bound(Native(_named_member, name), owner)
        return owner.values[name] if name in owner.values else owner.member(vm, name)
    if isinstance(owner, Unknown):
        return _unknown_attribute(vm, owner, name)
    if type(owner) is Class:
        return _class_attribute(vm, owner, name)
    if type(owner) is Bound and name not in ("__self__", "__func__"):
        return find_attribute(vm, owner.function, name)
    if type(owner) is Native and (owner, name) in vm.patches:
        return vm.patches[owner, name]
    if type(owner) in (Function, Native) and name in owner.attrs:
        return owner.attrs[name]
    cls = BUILT_IN.get(type(owner), OBJECT)
    found = cls.find(name)
    if found is not MISSING:
        return _bound(vm, found, owner, cls)
    if type(owner) is Native:
        return vm.unknown("unmodelled", f"`{cls.name}.{name}` is not modelled")
    return _real_attribute(vm, cls, name)


def _named_member(vm: Interpreter, module: Namespace, name: Value) -> Value:
    if type(name) is not str:
        raise NotUnderstoodError(name if isinstance(name, Unknown) else "with this name")
    return get_attribute(vm, module, name)


def _real_attribute(vm: Interpreter, cls: Class, name: str) -> Value:
    """An unknown for an attribute that a built-in base has but its model lacks. Else `MISSING`."""
    for base in cls.mro:
        if name in REAL_NAMES.get(base, ()):
            return vm.unknown("unmodelled", f"`{base.name}.{name}` is not modelled")
    return MISSING


def find_patch(vm: Interpreter, cls: Class, name: str) -> Value:
    """What the program assigned to that attribute of a modelled base class, or `MISSING`."""
    return next((vm.patches[base, name] for base in cls.mro if (base, name) in vm.patches), MISSING)


def _fallback_attribute(vm: Interpreter, owner: Instance, name: str) -> Value:
    cls, value = owner.cls, MISSING
    if vm.patches and (patch := find_patch(vm, cls, name)) is not MISSING:
        return _bound(vm, patch, owner, cls)
    fallback = cls.find("__getattr__")
    if fallback is MISSING or name[:2] == "__":
        if (value := _real_attribute(vm, cls, name)) is not MISSING:
            return value
        if fallback is MISSING and type(hook := cls.find("__getattribute__")) is Function:
            fallback = hook
    if type(fallback) is Native:
        value = fallback.run(vm, owner, name)  # gives `MISSING` rather than raise
    elif fallback is not MISSING:
        try:
            with vm.catching():
                value = call(vm, fallback, (owner, name))
        except RaisedError as error:
            if not error.is_a("AttributeError"):
                raise
    if value is MISSING and (cause := cls.open or owner.attrs.get(OPEN)):
        return cause.derived()
    return value


def _unknown_attribute(vm: Interpreter, owner: Unknown, name: str) -> Value:
    if type(owner) is OneOf:
        return distribute(vm, owner, lambda option: get_attribute(vm, option, name))
    if type(owner) is Argument:
        return owner.member(name)
    if not owner.name and (method := _attribute_of_library_type(vm, owner, name)) is not MISSING:
        return method
    if owner.name and owner.spot.kind == "unmodelled":
        return unmodelled(f"{owner.name}.{name}")
    if name in ("shape", "size") and not owner.name and vm.process.run and vm.is_outside_models():
        return shape_of(owner)
    return owner if owner.name else owner.derived()


def _class_attribute(vm: Interpreter, cls: Class, name: str) -> Value:
    found = MISSING if name in ("__class__", "__dict__") else cls.find(name)
    if found is not MISSING or (found := find_patch(vm, cls, name)) is not MISSING:
        return _bound(vm, found, MISSING, cls)
    meta = cls.meta or TYPE
    found = meta.find(name)
    if found is not MISSING:
        return _bound(vm, found, cls, meta)
    if (fallback := meta.find("__getattr__")) is not MISSING:
        return call(vm, fallback, (cls, name))
    if cls.open:
        return cls.open.derived()
    return _real_attribute(vm, TYPE if name in REAL_NAMES[TYPE] else cls, name)


def _super_attribute(vm: Interpreter, proxy: Super, name: str) -> Value:
    receiver = proxy.receiver
    if isinstance(receiver, Unknown):
        return receiver.derived()
    on_class = type(receiver) is Class and proxy.after in receiver.mro
    cls = receiver if on_class else class_of(receiver)
    order = cls if proxy.after in cls.mro else proxy.after
    for attrs in order.lookup[order.mro.index(proxy.after) + 1 :]:
        if name in attrs:
            return _bound(vm, attrs[name], MISSING if on_class else receiver, cls)
    return cls.open.derived() if cls.open else _real_attribute(vm, cls, name)


def own_attribute(vm: Interpreter, owner: Instance, name: str) -> Value:
    """`object.__getattribute__`, which asks no hook. `MISSING` if there is no such attribute."""
    if name in owner.attrs:
        return owner.attrs[name]
    found = owner.cls.find(name)
    if found is not MISSING:
        return _bound(vm, found, owner, owner.cls)
    cause = owner.cls.open or owner.attrs.get(OPEN)
    return cause.derived() if cause else _real_attribute(vm, owner.cls, name)


def _bound(vm: Interpreter, found: Value, receiver: Value, cls: Class) -> Value:
    """What a class attribute gives through an instance or, with no receiver, through the class."""
    kind = type(found)
    if receiver is not MISSING and (kind is Function or (kind is Native and found.binds)):
        return Bound(found, receiver)
    if kind is Unbound:
        return Bound(found.function, cls) if found.takes_class else found.function
    if kind is Instance and (getter := found.cls.find("__get__")) is not MISSING:
        return call(vm, getter, (found, None if receiver is MISSING else receiver, cls))
    return call(vm, found.getter, (receiver,)) if kind is Property and receiver is not MISSING else found


def set_attribute(vm: Interpreter, owner: Value, name: str, value: Value) -> None:
    if isinstance(owner, Instance):
        setter = owner.cls.setter
        if setter is MISSING:
            store_attribute(vm, owner, name, value)
        elif type(setter) is Native:
            setter.run(vm, owner, name, value)
        else:
            call(vm, setter, (owner, name, value))
    elif isinstance(owner, Namespace):
        owner.assign(vm, name, value)
    elif type(owner) is Native or (type(owner) is Class and "__module__" not in owner.attrs):
        vm.touch(vm.patches)
        vm.patches[owner, name] = value
    elif type(owner) in (Function, Class):
        vm.touch(owner.attrs)
        owner.attrs[name] = value
        if type(owner) is Class and (name == "__setattr__" or is_data_descriptor(value)):
            owner.refresh()
    elif type(owner) is OneOf:
        distribute(vm, owner, lambda option: set_attribute(vm, option, name, value))
    elif type(owner) is Argument:
        vm.touch(owner.declared)
        owner.declared[f"{owner.argument}.{name}"] = value


def store_attribute(vm: Interpreter, owner: Instance, name: str, value: Value) -> None:
    """`object.__setattr__`."""
    if name in owner.cls.descriptors and is_data_descriptor(found := owner.cls.find(name)):
        call(
            vm,
            found.setter if type(found) is Property else special_method(vm, found, "__set__"),
            (owner, value),
        )
        return
    attrs = owner.attrs
    if id(attrs) not in vm.journal.known:
        vm.touch(attrs)
    attrs[name] = value


def delete_attribute(vm: Interpreter, owner: Value, name: str) -> None:
    if isinstance(owner, Instance):
        call_method(vm, owner, "__delattr__", name)
    elif type(owner) is OneOf:
        distribute(vm, owner, lambda option: delete_attribute(vm, option, name))
    elif type(owner) is Function or (type(owner) is Class and "__module__" in owner.attrs):
        vm.touch(owner.attrs)
        owner.attrs.pop(name, None)
