"""PyYAML and ruamel. A tag is only ever handed to a constructor that the program itself added."""

from __future__ import annotations

from collections.abc import Callable, Iterator
from contextlib import suppress

from rflint.interpreter.classes import functions, is_a, methods, native_class, nothing, properties
from rflint.interpreter.containers import set_item
from rflint.interpreter.errors import NotUnderstoodError, exception_class
from rflint.interpreter.iteration import as_list, stream
from rflint.interpreter.objects import call, call_method, find_attribute, set_attribute
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.files import FILE, open_file
from rflint.interpreter.values import (
    MISSING,
    OBJECT,
    Class,
    Instance,
    Keywords,
    Native,
    Stream,
    Unbound,
    Unknown,
    Value,
    Wrapper,
)
from rflint.libraries.configuration.reading import date, known, partial_class, read
from rflint.libraries.configuration.yaml_nodes import EXPONENT, TAG, YAML, Node, Schema, implicit_tag, scalar

_ADDITIONS = "<additions>"  # of a loader's class: its constructors and resolvers, in order
_SCALARS = {"null": "null", "bool": "bool", "int": "int", "float": "float", "python/none": "null"}
_SCALARS |= {f"python/{kind}": kind for kind in ("bool", "int", "float")}


class _Construction:
    """Makes the values of one document."""

    def __init__(self, vm: Interpreter, schema: Schema, loader: Instance | None = None) -> None:
        self._vm, self._schema, self._loader = vm, schema, loader
        self._made: dict[Node, Value] = {}
        additions = _additions(vm, loader.cls) if loader else ()
        self._constructors = {tag: function for kind, tag, function in additions if kind == "constructor"}
        self._prefixes = {tag: function for kind, tag, function in additions if kind == "prefix"}
        self._resolvers = [(tag, *rule) for kind, tag, rule in additions if kind == "resolver"]

    def value(self, node: Node) -> Value:
        if node not in self._made:
            self._vm.step(not len(self._made) & 7)
            self._made[node] = self._construct(node)
        return self._made[node]

    def tag(self, node: Node) -> str | Unknown:
        tag = node.tag or implicit_tag(node.value, self._schema)
        for added, pattern, first in self._resolvers if not node.tag and tag == TAG + "str" else ():
            if first is None or node.value[:1] in first:
                # The usual pattern for floats is past what `re` is followed for.
                is_usual = added == TAG + "float" and "[eE][-+]?[0-9]+" in str(pattern.attrs.get("pattern"))
                text = node.value
                found = (
                    EXPONENT.fullmatch(text) if is_usual else call_method(self._vm, pattern, "match", text)
                )
                if found is not None:
                    return found if isinstance(found, Unknown) else added
        return tag

    def _construct(self, node: Node) -> Value:
        vm, tag = self._vm, self.tag(node)
        if isinstance(tag, Unknown):
            return tag
        if tag in self._constructors:
            return self._by_program(self._constructors[tag], self.wrapped(node))
        for prefix, function in self._prefixes.items():
            if prefix and tag.startswith(prefix):
                return self._by_program(function, tag.removeprefix(prefix), self.wrapped(node))
        name = tag.removeprefix(TAG)
        if node.kind == "scalar" and name in ("str", "python/str", "python/unicode"):
            return node.value
        if node.kind == "scalar" and name in _SCALARS:
            with suppress(ValueError, LookupError):
                return scalar(_SCALARS[name], node.value, self._schema)
        if node.kind == "mapping" and name in ("map", "python/dict"):
            return self.mapping(node)
        if node.kind == "sequence" and name in ("seq", "python/list", "python/tuple"):
            return tuple(self.sequence(node)) if name == "python/tuple" else self.sequence(node)
        if name == "timestamp":
            return date(vm)
        return vm.unknown("unmodelled", f"the YAML tag `{tag.replace(TAG, '!!')[:80]}` is not followed")

    def _by_program(self, function: Value, *arguments: Value) -> Value:
        made = call(self._vm, function, (self._loader, *arguments))
        return next(iter(made.items), None) if type(made) is Stream else made

    def wrapped(self, node: Node) -> Value:
        return Wrapper(_NODES[node.kind], (self, node), {"tag": self.tag(node), "id": node.kind})

    def sequence(self, node: Node) -> list[Value]:
        return self._vm.fresh([self.value(child) for child in node.value])

    def pairs(self, node: Node) -> list[Value]:
        return self._vm.fresh([(self.value(key), self.value(value)) for key, value in self._merged(node)])

    def mapping(self, node: Node) -> Value:
        entries: Keywords = self._vm.fresh({})
        for key, value in self.pairs(node):
            set_item(self._vm, entries, key, value)
        return entries

    def _merged(self, node: Node) -> Iterator[tuple[Node, Node]]:
        """A mapping's pairs, after those that `<<` brings in, of which the first source wins."""
        if node.kind != "mapping":
            raise NotUnderstoodError("on a merge of what is no mapping")
        pairs, own = zip(node.value[::2], node.value[1::2], strict=True), []
        for key, value in pairs:
            if key.value == "<<" and self.tag(key) == TAG + "merge":
                for source in value.value[::-1] if value.kind == "sequence" else (value,):
                    self._vm.step()
                    yield from self._merged(source)
            else:
                own.append((key, value))
        yield from own


def _node_value(vm: Interpreter, wrapper: Wrapper[tuple[_Construction, Node]]) -> Value:
    construction, node = wrapper.wrapped
    if node.kind == "scalar":
        return node.value
    children = [construction.wrapped(child) for child in node.value]
    return vm.fresh(children if node.kind == "sequence" else list(zip(*[iter(children)] * 2, strict=True)))


_NODE = partial_class("Node", OBJECT, properties({"value": _node_value}))
_NODES = {kind: native_class(f"{kind.title()}Node", _NODE) for kind in ("scalar", "sequence", "mapping")}


def document_value(vm: Interpreter, documents: list[Node], schema: Schema, loader: Value = None) -> Value:
    if len(documents) > 1:
        raise vm.error("ValueError", "expected a single YAML document")
    return _Construction(vm, schema, loader).value(documents[0]) if documents else None


def load_yaml(vm: Interpreter, source: Value, schema: Schema = "1.1", noted: bool = True) -> Value:
    """The plain data of an open file or a text. Raises `NotUnderstoodError` if there is none."""
    return document_value(vm, read(vm, YAML, source, noted), schema)


def _additions(vm: Interpreter, cls: Value) -> Value:
    found = find_attribute(vm, cls, _ADDITIONS)
    return found if type(found) is tuple else ()


def _adding(kind: str) -> Callable[..., None]:
    def add(vm: Interpreter, cls: Value, tag: Value, function: Value, first: Value = None) -> None:
        if kind == "resolver":
            function = known(function, Instance), None if first is None else as_list(vm, first)
        set_attribute(
            vm, cls, _ADDITIONS, (*_additions(vm, cls), (kind, known(tag, str, type(None)), function))
        )

    return add


_ADDERS = {
    "add_constructor": _adding("constructor"),
    "add_multi_constructor": _adding("prefix"),
    "add_implicit_resolver": _adding("resolver"),
}


def _constructing(kind: str, make: Callable[[_Construction, Node], Value]) -> Callable[..., Value]:
    def run(vm: Interpreter, loader: Value, node: Value, deep: Value = False) -> Value:
        if not is_a(node, _NODES.get(kind, _NODE)):
            raise NotUnderstoodError("on this node")
        return make(*node.wrapped)

    return run


def _schema_of(loader: Instance) -> Schema:
    schema: Schema = loader.cls.find("<schema>")
    return schema


def _single_data(vm: Interpreter, loader: Instance) -> Value:
    return document_value(vm, read(vm, YAML, loader.attrs.get("stream")), _schema_of(loader), loader)


_LOADER = partial_class(
    "Loader",
    OBJECT,
    {name: Unbound(Native(add, name), True) for name, add in _ADDERS.items()},
    {
        "DEFAULT_MAPPING_TAG": TAG + "map",
        "DEFAULT_SEQUENCE_TAG": TAG + "seq",
        "DEFAULT_SCALAR_TAG": TAG + "str",
    },
    methods(
        {
            "__init__": lambda vm, loader, stream: set_attribute(vm, loader, "stream", stream),
            "construct_mapping": _constructing("mapping", _Construction.mapping),
            "construct_object": _constructing("any", _Construction.value),
            "construct_pairs": _constructing("mapping", _Construction.pairs),
            "construct_scalar construct_yaml_str": _constructing("scalar", lambda _, node: node.value),
            "construct_sequence": _constructing("sequence", _Construction.sequence),
            "dispose flatten_mapping": nothing,
            "get_single_data": _single_data,
        }
    ),
)


def _loader_module(schema: Schema) -> Keywords:
    names = [f"{c}{kind}Loader" for c in ("", "C") for kind in ("", "Base", "Full", "Safe", "Unsafe")]
    loaders = {
        name: native_class(name, _LOADER, {"<schema>": "text" if "Base" in name else schema})
        for name in (*names, "RoundTripLoader")
    }

    def loader_for(vm: Interpreter, cls: Value, source: Value) -> Instance:
        if type(cls) is not Class or cls.find("<schema>") is MISSING:
            raise NotUnderstoodError(cls if isinstance(cls, Unknown) else "with this loader")
        loader: Instance = known(call(vm, cls, (source,)), Instance)
        return loader

    def load(default: str) -> Callable[..., Value]:
        return lambda vm, stream, Loader=loaders[default]: _single_data(vm, loader_for(vm, Loader, stream))

    def load_all(default: str) -> Callable[..., Value]:
        def run(vm: Interpreter, source: Value, /, Loader: Value = loaders[default]) -> Value:
            loader = loader_for(vm, Loader, source)
            construction = _Construction(vm, _schema_of(loader), loader)
            return stream(vm, [construction.value(node) for node in read(vm, YAML, source)])

        return run

    def adding(add: Callable[..., None]) -> Callable[..., None]:
        def run(vm: Interpreter, /, *arguments: Value, Loader: Value = None, **options: Value) -> None:
            if Loader is None and type(arguments[-1]) is Class and _LOADER in arguments[-1].mro:
                arguments, Loader = arguments[:-1], arguments[-1]
            options.pop("Dumper", None)
            defaults = [loaders[f"{kind}Loader"] for kind in ("", "Full", "Unsafe")]
            for cls in defaults if Loader is None else (Loader,):
                add(vm, cls, *arguments, **options)

        return run

    members = loaders | {cls.name: cls for cls in (_NODE, *_NODES.values())}
    members |= {"BaseResolver": _LOADER, "Resolver": _LOADER, "YAMLError": exception_class("ValueError")}
    members |= {name: partial_class(name) for name in ("CDumper", "Dumper", "SafeDumper")}
    members |= functions({name: adding(add) for name, add in _ADDERS.items()} | {"add_representer": nothing})
    for prefix, kind in (("", "Full"), ("full_", "Full"), ("safe_", "Safe"), ("unsafe_", "Unsafe")):
        members |= functions(
            {f"{prefix}load": load(f"{kind}Loader"), f"{prefix}load_all": load_all(f"{kind}Loader")}
        )
    return members


def _ruamel_load(vm: Interpreter, reader: Value, stream: Value) -> Value:
    is_path = isinstance(stream, Instance) and not is_a(stream, FILE)
    return load_yaml(vm, open_file(vm, stream) if is_path else stream, reader.attrs.get("<schema>", "1.2"))


def _init_ruamel(vm: Interpreter, reader: Value, *, typ: Value = None, pure: Value = False) -> None:
    if typ == "base":
        set_attribute(vm, reader, "<schema>", "text")


_PYYAML = _loader_module("1.1")
_RUAMEL = _loader_module("1.2")
_RUAMEL["YAML"] = partial_class("YAML", OBJECT, methods({"__init__": _init_ruamel, "load": _ruamel_load}))


def module(name: str) -> Keywords | bool:
    if name in ("oyaml", "yaml", "yaml.error", "yaml.loader", "yaml.nodes", "yaml.resolver"):
        return _PYYAML
    return _RUAMEL if name in ("ruamel.yaml", "ruamel_yaml") else name == "ruamel" and {}
