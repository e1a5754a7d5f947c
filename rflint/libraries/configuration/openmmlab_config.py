"""The `Config` of mmcv and mmengine: files that inherit from those in their `_base_`."""

from __future__ import annotations

import os
import re

from rflint.interpreter.classes import functions, methods, native_class, nothing, properties
from rflint.interpreter.containers import as_dict, set_item, update
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.frames import Function, Namespace
from rflint.interpreter.iteration import as_list
from rflint.interpreter.modules import SourceModule
from rflint.interpreter.objects import call, find_attribute, store_attribute
from rflint.interpreter.stdlib.argparse.actions import ACTION
from rflint.interpreter.stdlib.containers import deep_copy, shallow_copy
from rflint.interpreter.stdlib.files import absent, path_text, read_file
from rflint.interpreter.stdlib.loading import members_of
from rflint.interpreter.values import MISSING, OPEN, Boxed, Instance, Native, Unknown, Value, unboxed
from rflint.libraries.configuration.attribute_dicts import ATTRIBUTE_DICT, by_attribute, fill, update_deeply
from rflint.libraries.configuration.grammar import split
from rflint.libraries.configuration.json import load_json
from rflint.libraries.configuration.reading import ParseFailure, known, literal_or_text, note_broken
from rflint.libraries.configuration.trees import Tree, entry, plain, position, put
from rflint.libraries.configuration.yaml import load_yaml
from rflint.syntax.errors import UnreadableSourceError
from rflint.syntax.tree import With
from rflint.tracing.tracer import Tracer

_MAX_BASES = 20  # above one another
_BASE, _DELETE = "_base_", "_delete_"
_FROM_BASE = re.compile(r"\{\{(\s*_base_\.[\w.]+\s*)\}\}")


def _inherited(vm: Tracer, base: Value, own: Value) -> Value:
    """`own` over `base`, which is changed."""
    if type(own) is not dict or base is MISSING:
        return own
    vm.step()
    if own.pop(_DELETE, False) is True:
        return own
    if isinstance(base, Unknown):
        base = vm.fresh({OPEN: base.derived()})
    if type(base) is not dict:
        return own
    update(vm, base, {key: _inherited(vm, entry(base, key), value) for key, value in own.items()})
    return base


def _bases(vm: Tracer, path: str, names: Value, depth: int) -> Tree:
    tree: Tree = vm.fresh({})
    for name in [] if names is MISSING else [names] if type(names) is str else as_list(vm, names):
        package, is_foreign, inner = known(name, str).rpartition("::")
        folder = os.path.dirname(path)
        if is_foreign and (home := getattr(vm.importer.find(package), "path", None)):
            folder = os.path.join(os.path.dirname(home), ".mim", "configs")
        update(vm, tree, as_dict(vm, _load(vm, os.path.normpath(os.path.join(folder, inner)), depth + 1)))
    return tree


def _run_file(vm: Tracer, module: SourceModule) -> None:
    """What a file imports under `with read_base():` is a `ConfigDict`, whose `update` goes deep."""
    for name in module.starred_names(vm):
        if name not in module.outline.binders and (value := module.imported(vm, name)) is not MISSING:
            module.values[name] = by_attribute(vm, CONFIG_DICT, value)
    for index, statement in enumerate(module.outline.body):
        module.run(vm, index)
        if isinstance(statement, With):
            bound = module.bindings[index]
            bound.update({name: by_attribute(vm, CONFIG_DICT, value) for name, value in bound.items()})


def _load(vm: Tracer, path: str, depth: int = 0) -> Value:
    if depth > _MAX_BASES:
        raise NotUnderstoodError("on bases that nest so deeply")
    if not isinstance(text := read_file(vm, path), str):
        return text
    vm.process.configurations[path] = None
    if not path.endswith(".py"):
        own = known((load_json(vm, text) if path.endswith(".json") else load_yaml(vm, text)) or {}, dict)
        return _inherited(vm, _bases(vm, path, own.pop(_BASE, MISSING), depth), own)
    try:
        text = _FROM_BASE.sub(r"( \1 )", text)
        names = find_attribute(vm, vm.importer.new_module(path, text), _BASE)
    except UnreadableSourceError as error:
        raise note_broken(vm, path, ParseFailure(error.reason, error.line, error.column)) from None
    base = by_attribute(vm, CONFIG_DICT, _bases(vm, path, names, depth))
    module = vm.importer.new_module(path, text)
    module.values[_BASE], module.runs_in_order = base, True
    _run_file(vm, module)
    members = members_of(vm, module).items()
    kept = {
        k: v
        for k, v in members
        if k != _BASE and k[:2] != "__" and not isinstance(v, Namespace | Function | Native)
    }
    return _inherited(vm, plain(vm, base), plain(vm, kept))


def _from_file(vm: Tracer, filename: Value, *more: Value, **options: Value) -> Value:
    written = path_text(vm, filename)
    suffix = os.path.splitext(written)[1] if isinstance(written, str) else ""
    vm.process.note_configuration(written, (suffix if suffix in (".json", ".yaml", ".yml") else ".py",))
    tree = _load(vm, vm.process.absolute(written)) if isinstance(written, str) else absent(vm, written)
    if isinstance(tree, Unknown):
        return tree
    imports = entry(entry(tree, "custom_imports"), "imports")
    for name in imports if type(imports) in (list, tuple) else [imports]:
        if type(name) is str:
            vm.loader.import_whole(vm, name)
    return call(vm, CONFIG, (tree,), {"filename": written})


def _merge_from_dict(vm: Tracer, config: Boxed, options: Value, allow_list_keys: Value = True) -> None:
    for key, value in as_dict(vm, options).items():
        if key == OPEN:
            update(vm, config.content, {OPEN: value})
            continue
        old = config
        for part in known(key, str).split("."):
            old = entry(old, position(unboxed(old), part))
        put(
            vm,
            config,
            key,
            by_attribute(vm, CONFIG_DICT, _inherited(vm, plain(vm, old), plain(vm, value))),
            False,
        )


def _init_config(
    vm: Tracer, config: Boxed, cfg_dict: Value = None, filename: Value = None, **more: Value
) -> None:
    fill(vm, config, by_attribute(vm, CONFIG_DICT, cfg_dict))
    store_attribute(vm, config, "filename", filename)
    for name in ("pretty_text", "text"):
        store_attribute(vm, config, name, vm.unknown("text", "this text is not worked out"))


CONFIG_DICT = native_class(
    "ConfigDict",
    ATTRIBUTE_DICT,
    methods({"copy": shallow_copy, "deepcopy": deep_copy, "merge update": update_deeply, "to_dict": plain}),
)
CONFIG = native_class(
    "Config",
    CONFIG_DICT,
    functions({"fromfile": _from_file}),
    methods({"__init__": _init_config, "dump": nothing, "merge_from_dict": _merge_from_dict}),
    properties({"_cfg_dict": lambda vm, config: config}),
)


def _option_value(vm: Tracer, text: str) -> Value:
    vm.step()
    text = text.strip("'\"").replace(" ", "")
    is_bracketed = text[:1] + text[-1:] in ("()", "[]")
    parts = split(text[1:-1] if is_bracketed else text, ",")
    if is_bracketed or len(parts) > 1:
        items = [_option_value(vm, part) for part in parts if part]
        return tuple(items) if is_bracketed and text[0] == "(" else vm.fresh(items)
    return literal_or_text(vm, text.title() if text.lower() in ("true", "false") else text)


def _store_options(
    vm: Tracer, action: Instance, parser: Value, namespace: Value, values: Value, *more: Value
) -> None:
    options: Tree = vm.fresh({})
    for word in as_list(vm, values):
        key, _, text = word.partition("=") if type(word) is str else (word, "", "")
        set_item(vm, options, key, _option_value(vm, text))
    store_attribute(vm, namespace, action.attrs["dest"], options)


DICT_ACTION = native_class("DictAction", ACTION, methods({"__call__": _store_options}))
