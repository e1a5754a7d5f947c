"""typer, which reads a command's parameters from its function's annotations."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import replace

from rflint.interpreter.classes import BUILT_IN, functions, methods, native_class, nothing
from rflint.interpreter.command_line import words_of
from rflint.interpreter.compiler.expressions import expression
from rflint.interpreter.compiler.scopes import Scope
from rflint.interpreter.containers import set_item
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.frames import Function
from rflint.interpreter.objects import call, get_attribute, set_attribute
from rflint.interpreter.process import word_value
from rflint.interpreter.values import MISSING, OBJECT, Instance, Keywords, Native, Unknown, Value, Wrapper
from rflint.libraries.command_lines.click import CONTEXT, conversion, new_context, subcommand
from rflint.libraries.command_lines.parameters import Parameter, parse
from rflint.results.places import BlindSpot
from rflint.syntax import tree
from rflint.syntax.errors import UnreadableSourceError
from rflint.syntax.parsing import parse as parse_source
from rflint.tracing.tracer import Tracer

_INFO = native_class("ParameterInfo")


class _Annotation:
    """What `Annotated[Optional[list[int]], Option()]` says."""

    def __init__(self, vm: Tracer, function: Function, text: str) -> None:
        self._scope, self._frame = Scope(function.code.place.path, "module"), function.frame
        self.info: Value = None
        self.container = ""
        self.kinds: list[Value] = []
        try:
            (statement,) = parse_source(f"_ = ({text.strip(chr(34) + chr(39))})").body if text else (None,)
        except (UnreadableSourceError, ValueError):
            raise NotUnderstoodError("with this annotation") from None
        if isinstance(statement, tree.Assign):
            self._read(statement.value)

    def _read(self, node: tree.Expression) -> None:
        if isinstance(node, tree.Binary):
            self._read(node.left)
            self._read(node.right)
        elif isinstance(node, tree.Subscript):
            name = getattr(node.value, "name", "").lower()
            items = list(node.index.items) if isinstance(node.index, tree.Display) else [node.index]
            if name == "annotated":
                values = [expression(self._scope, item)(self._frame) for item in items[1:]]
                self.info = next((v for v in values if isinstance(v, Wrapper) and v.cls is _INFO), None)
            elif name == "literal" and isinstance(items[0], tree.Constant):
                self.kinds, items = [BUILT_IN[type(items[0].value)]], []
            self.container = name if name in ("list", "tuple") else self.container
            for item in items[:1] if name == "annotated" else items:
                self._read(item)
        elif not isinstance(node, tree.Constant):
            self.kinds.append(expression(self._scope, node)(self._frame))


def _parameter(vm: Tracer, name: str, annotation: _Annotation, default: Value) -> Parameter:
    info = annotation.info
    if isinstance(default, Wrapper) and default.cls is _INFO:
        info, (_, (default, *names)) = default, default.wrapped
    else:
        names = info.wrapped[1] if info else []
    options = info.attrs if info else {}
    default = options.get("default", options.get("default_factory", default))
    is_required = default is MISSING or default is ...
    is_option = info.wrapped[0] if info else not is_required
    kinds = annotation.kinds or [BUILT_IN[type(default) if type(default) in (bool, int, float) else str]]
    is_switch, spelled = is_option and kinds == [BUILT_IN[bool]], name.replace("_", "-")
    names = [each for each in names if type(each) is str] or [f"--{spelled}" + f"/--no-{spelled}" * is_switch]
    pairs = [each.replace(" ", "").split("/") for each in names if is_option]
    is_list, counts = annotation.container == "list", options.get("count") is True
    parameter = Parameter(
        name,
        [pair[0] for pair in pairs if pair[0]],
        [conversion(vm, options.get("parser", kind)) for kind in kinds],
        None if is_required else default,
        is_required,
        0 if is_switch or counts else -1 if is_list and not is_option else len(kinds),
        is_list and is_option,
        off_flags=[flag for pair in pairs for flag in pair[1:]],
        counts=counts,
        variable=options.get("envvar"),
    )
    if options.get("callback"):
        return replace(
            parameter, callback=lambda value: vm.unknown("unmodelled", "this callback is not followed")
        )
    if is_list:
        return replace(parameter, callback=lambda v: vm.fresh(list(v)) or default if type(v) is tuple else v)
    return parameter


def _arguments(
    vm: Tracer, function: Value, words: list[str], context: Value, is_group: bool
) -> tuple[Keywords, list[str]]:
    while type(function) is Function and "__wrapped__" in function.attrs:
        function = function.attrs["__wrapped__"]
    if type(function) not in (Function, type(None)):
        raise NotUnderstoodError("for this command")
    parameters, contexts = [], {}
    for each in function.code.parameters if function else ():
        annotation = _Annotation(vm, function, each.annotation)
        if annotation.kinds == [CONTEXT]:
            contexts[each.name] = context
        else:
            parameters.append(
                _parameter(vm, each.name, annotation, function.defaults.get(each.name, MISSING))
            )
    values, left = parse(vm, parameters, words, is_group, allows_more=bool(contexts) and not is_group)
    context.attrs |= {"params": vm.fresh(values), "args": vm.fresh(list(map(word_value, left)))}
    return values | contexts, left


def _invoke(vm: Tracer, command: Value, words: list[str], parent: Value = None) -> Value:
    context = new_context(vm, parent)
    if not isinstance(command, Instance) or _APP not in command.cls.mro:
        return call(vm, command, (), _arguments(vm, command, words, context, False)[0])
    commands, callback = command.attrs["<commands>"], command.attrs["<callback>"]
    if parent is None and callback is None and list(map(type, commands.values())) == [Function]:
        return _invoke(vm, next(iter(commands.values())), words)
    values, left = _arguments(vm, callback, words, context, True)
    inner = subcommand(vm, commands, left)
    context.attrs["invoked_subcommand"] = left[0] if inner else None
    if callback and (inner or command.attrs.get("invoke_without_command")):
        call(vm, callback, (), values)
    return _invoke(vm, inner, left[1:], context) if inner else None


def _init(vm: Tracer, app: Instance, /, name: Value = None, callback: Value = None, **options: Value) -> None:
    vm.touch(app.attrs)
    app.attrs |= {**options, "name": name, "<callback>": callback, "<commands>": vm.fresh({})}


def _command(vm: Tracer, app: Instance, /, name: Value = None, **options: Value) -> Value:
    def register(vm: Tracer, function: Value) -> Value:
        own = get_attribute(vm, function, "__name__")
        own = own.lower().replace("_", "-") if type(own) is str else own
        set_item(vm, app.attrs["<commands>"], name or own, function)
        return function

    return Native(register)


def _callback(vm: Tracer, app: Instance, /, **options: Value) -> Value:
    def register(vm: Tracer, function: Value) -> Value:
        for name, value in (options | {"<callback>": function}).items():
            set_attribute(vm, app, name, value)
        return function

    return Native(register)


def _add_typer(vm: Tracer, app: Instance, inner: Instance, /, name: Value = None, **options: Value) -> None:
    if isinstance(inner, Instance):
        name = name or inner.attrs["name"]
        for key, command in ({name: inner} if name else inner.attrs["<commands>"]).items():
            set_item(vm, app.attrs["<commands>"], key, command)


def _info(is_option: bool) -> Callable[..., Value]:
    return lambda vm, /, *given, **options: Wrapper(_INFO, (is_option, given or (...,)), options)


_APP = native_class(
    "Typer",
    OBJECT,
    methods(
        {
            "__init__": _init,
            "__call__": lambda vm, app, /, args=None, **options: _invoke(vm, app, words_of(vm, args)),
            "add_typer": _add_typer,
            "callback": _callback,
            "command": _command,
        }
    ),
)
_APP.open = Unknown(BlindSpot("unmodelled", "this part of `typer` is not modelled"))
_MEMBERS: Keywords = {
    "Context": CONTEXT,
    "Typer": _APP,
    **functions(
        {
            "Argument": _info(False),
            "Option": _info(True),
            "echo secho": nothing,
            "run": lambda vm, function: _invoke(vm, function, words_of(vm)),
        }
    ),
}


def module(name: str) -> Keywords | bool:
    return "." not in name and _MEMBERS
