"""Hydra: `@hydra.main`, `compose`, the `ConfigStore` and `instantiate`."""

from __future__ import annotations

import os
import re

from rflint.interpreter.classes import functions, is_a, methods
from rflint.interpreter.containers import get_item
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.frames import Function
from rflint.interpreter.iteration import as_list
from rflint.interpreter.objects import call, call_method
from rflint.interpreter.stdlib.files import absolute_path, path_text
from rflint.interpreter.stdlib.functional import PARTIAL
from rflint.interpreter.stdlib.loading import locate
from rflint.interpreter.values import OBJECT, OPEN, Keywords, Native, Unknown, Value, unboxed
from rflint.libraries.configuration.hydra_defaults import STORE, Composition
from rflint.libraries.configuration.omegaconf import context
from rflint.libraries.configuration.omegaconf_nodes import (
    DATA,
    DICT_CONFIG,
    LIST_CONFIG,
    copy_of,
    data_of,
    is_config,
    view,
)
from rflint.libraries.configuration.reading import known, partial_class, written_arguments
from rflint.libraries.configuration.trees import merged
from rflint.results.runs import Choice
from rflint.tracing.tracer import Tracer

_FOLDER = "hydra's folder"  # in `vm.settings`
_FLAGS = {"-cn": "name", "--config-name": "name", "-cp": "path", "--config-path": "path"}
_FLAGS |= {"-cd": "dir", "--config-dir": "dir"}


def _is_legacy(vm: Tracer) -> bool:
    """Whether the installed version is older than 1.1."""
    return bool(re.search(r"""__version__ = ["'](0\.|1\.0\.)""", vm.importer.source_text("hydra")))


def _command_line(words: list[Value]) -> tuple[dict[str, str], list[str]]:
    flags, overrides, rest = {}, [], iter([known(word, str) for word in words])
    for word in rest:
        flag, has_value, value = word.partition("=")
        if flag in _FLAGS:
            flags[_FLAGS[flag]] = value if has_value else next(rest, "")
        elif not word.startswith("-") and (has_value or word.startswith("~")):
            overrides.append(word)
    return flags, overrides


def _run_configuration(vm: Tracer, home: str, path: Value, name: Value) -> Value:
    flags, overrides = _command_line(written_arguments(vm))
    path = flags.get("path") or ("" if path is None else known(path_text(vm, path), str))
    names_file = path.endswith((".yaml", ".yml"))
    path, name = os.path.split(path) if names_file else (path, name)
    name, folder = flags.get("name", name), os.path.normpath(os.path.join(home, path))
    if "dir" in flags and not (path and vm.process.files.kind(f"{folder}/{name}.yaml")):
        folder = vm.process.absolute(flags["dir"])
    composition = Composition(vm, folder, names_file or _is_legacy(vm))
    data = composition.compose(known(name, str, type(None)), overrides)
    if vm.process.run:
        _offer_choices(vm, composition, bool(path) and (name is None or "name" in flags or OPEN in data))
    return view(vm, data)


def _offer_choices(vm: Tracer, composition: Composition, varies_name: bool) -> None:
    process = vm.process
    arguments = process.run.arguments if process.run else ()

    def others(folder: str) -> list[tuple[str, str]]:
        names = (name for name in (process.files.listing(folder) or ([],))[0] if name.endswith(".yaml"))
        paths = ((name.removesuffix(".yaml"), os.path.join(folder, name)) for name in names)
        return [(name, path) for name, path in paths if path not in process.configurations]

    for key, (folder, _) in composition.groups.items():
        written = next((w.partition("=")[0] for w in arguments if w.lstrip("+").startswith(f"{key}=")), key)
        kept = [word for word in arguments if not word.startswith(f"{written}=")]
        process.choices += [Choice((*kept, f"{written}={name}"), path, key) for name, path in others(folder)]
    for name, path in others(composition.folder) if varies_name else ():
        process.choices.append(Choice((*arguments, "--config-name", name), path, "--config-name"))


def _main(
    vm: Tracer, config_path: Value = None, config_name: Value = None, *more: Value, **options: Value
) -> Value:
    def decorate(vm: Tracer, task: Value) -> Value:
        site = vm.site

        def run(vm: Tracer, cfg_passthrough: Value = None) -> Value:
            if cfg_passthrough is not None:
                return call(vm, task, (cfg_passthrough,))
            place = task.code.place if type(task) is Function and "__wrapped__" not in task.attrs else None
            home = os.path.dirname((place or site.place).path if site else vm.process.script)
            compose = Native(_run_configuration, "hydra.main")
            return call(vm, task, (call(vm, compose, (home, config_path, config_name)),))

        return Native(run, "main")

    return Native(decorate, "hydra.main")


def _initialize(vm: Tracer, config_path: Value = None, *more: Value, **options: Value) -> Value:
    home = os.path.dirname(vm.site.place.path if vm.site else vm.process.script)
    return _initialize_folder(vm, os.path.join(home, known(config_path or "", str)))


def _initialize_folder(vm: Tracer, config_dir: Value, *more: Value, **options: Value) -> Value:
    vm.touch(vm.settings)
    vm.settings[_FOLDER] = absolute_path(vm, config_dir)
    return context(vm)


def _compose(vm: Tracer, config_name: Value = None, overrides: Value = None, **options: Value) -> Value:
    if _FOLDER not in vm.settings:
        raise NotUnderstoodError("before Hydra is initialised")
    composition = Composition(vm, known(vm.settings[_FOLDER], str), _is_legacy(vm))
    words = [known(word, str) for word in as_list(vm, overrides or ())]
    return view(vm, composition.compose(known(config_name, str, type(None)), words))


def _store(
    vm: Tracer,
    store: Value,
    name: Value,
    node: Value,
    group: Value = None,
    package: Value = None,
    **more: Value,
) -> None:
    vm.touch(vm.patches)
    path = os.path.join(known(group or "", str), known(name, str)).removesuffix(".yaml")
    vm.patches[STORE, path] = node, known(package, str, type(None))


def _instantiate(vm: Tracer, config: Value, /, *arguments: Value, **keywords: Value) -> Value:
    if config is None or isinstance(config, Unknown):
        return config and call(vm, config, arguments, keywords)
    node = copy_of(vm, config)
    if is_a(node, DICT_CONFIG):
        data = node.attrs[DATA]
        if "_target_" not in data and (old := {"class", "cls", "target"} & data.keys()):
            given = dict(call_method(vm, node, "get", "params").attrs[DATA]) if data.get("params") else {}
            given = {key: get_item(vm, get_item(vm, node, "params"), key) for key in given}
            return call(vm, locate(vm, get_item(vm, node, min(old))), arguments, given | keywords)
        for key, value in keywords.items():
            is_tree = type(value) in (dict, list) or is_config(value)
            data[key] = merged(vm, data.get(key), data_of(vm, value, True)) if is_tree else value
    return _built(vm, node, not _is_legacy(vm), "none", arguments)


def _built(vm: Tracer, node: Value, recurses: Value, convert: Value, arguments: Value = ()) -> Value:
    vm.step()
    if is_a(node, LIST_CONFIG):
        items = vm.fresh([_built(vm, item, recurses, convert) for item in unboxed(node)])
        return view(vm, _as_data(items)) if convert == "none" else items
    if not is_a(node, DICT_CONFIG):
        return node
    entries: Keywords = {key: view(vm, value, node) for key, value in node.attrs[DATA].items()}
    recurses, convert = entries.pop("_recursive_", recurses), entries.pop("_convert_", convert)
    target, is_partial = entries.pop("_target_", None), entries.pop("_partial_", False)
    listed = as_list(vm, entries.pop("_args_", ()))

    def argument(value: Value) -> Value:
        if known(recurses, bool):
            return _built(vm, value, recurses, convert)
        return data_of(vm, value, True) if convert != "none" and is_config(value) else value

    entries = vm.fresh({key: argument(value) for key, value in entries.items()})
    if target is None and OPEN not in entries:
        return view(vm, _as_data(entries)) if convert == "none" else entries
    callee = entries[OPEN] if target is None else locate(vm, target) if type(target) is str else target
    positional = arguments or [argument(value) for value in listed]
    if known(is_partial, bool):
        return call(vm, PARTIAL, (callee, *positional), entries)
    return call(vm, callee, positional, entries)


def _as_data(container: Value) -> Value:
    """The new container, with the data behind each view in it."""
    for key in container if type(container) is dict else range(len(container)):
        if is_config(container[key]):
            container[key] = container[key].attrs[DATA]
    return container


_CONFIG_STORE = partial_class("ConfigStore", OBJECT, methods({"store": _store}))
_CONFIG_STORE.attrs |= functions({"instance": lambda vm: vm.new(_CONFIG_STORE, {})})
_COMPOSING = functions(
    {"compose": _compose, "initialize": _initialize, "initialize_config_dir": _initialize_folder}
)
_MODULES: dict[str, Keywords] = {
    "hydra": _COMPOSING | functions({"main": _main}),
    "hydra.core": {},
    "hydra.core.config_store": {"ConfigStore": _CONFIG_STORE},
    "hydra.experimental": _COMPOSING,
    "hydra.utils": functions(
        {
            "call instantiate": _instantiate,
            "get_class get_method get_object get_static_method": locate,
            "get_original_cwd": lambda vm: vm.process.folders[0],
            "to_absolute_path": absolute_path,
        }
    ),
}


def module(name: str) -> Keywords | bool:
    return _MODULES.get(name, False)
