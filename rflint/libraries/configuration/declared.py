"""`file(...)` in a directive. Its library is not known, so the data can be read by key and by attribute."""

from __future__ import annotations

import os

from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.state import Interpreter
from rflint.interpreter.values import Value
from rflint.libraries.configuration.attribute_dicts import ATTRIBUTE_DICT, by_attribute
from rflint.libraries.configuration.hydra_defaults import Composition
from rflint.libraries.configuration.ini import ini_data, ini_format
from rflint.libraries.configuration.json import JSON
from rflint.libraries.configuration.omegaconf_nodes import data_of, view
from rflint.libraries.configuration.reading import ParseFailure, parsed, program_data
from rflint.libraries.configuration.toml import TOML
from rflint.libraries.configuration.yaml import document_value
from rflint.libraries.configuration.yaml_nodes import YAML


def read_configuration(vm: Interpreter, path: str, content: bytes) -> Value:
    """The suffix of the path says the format. Raises `ValueError` on bad content."""
    format = next((each for each in (JSON, TOML, ini_format()) if path.lower().endswith(each.suffixes)), YAML)
    data = parsed(format, content.decode("utf-8-sig").replace("\r\n", "\n"))
    if type(data) is ParseFailure:
        raise ValueError(f"{data.reason} (line {data.line})")
    if format is YAML and len(data) > 1:
        raise ValueError("it has several documents")
    try:
        if format is ini_format():
            return ini_data(vm, data)
        data = document_value(vm, data, "omegaconf") if format is YAML else program_data(vm, data)
        if format is YAML and type(data) is dict and _is_defaults_list(data.get("defaults")):
            data = Composition(vm, os.path.dirname(path)).compose(os.path.basename(path), [])
        return by_attribute(vm, ATTRIBUTE_DICT, data_of(vm, view(vm, data), True))
    except NotUnderstoodError:
        raise ValueError("it is too deeply nested, or merges what is no mapping") from None


def _is_defaults_list(listed: Value) -> bool:
    return type(listed) is list and all(type(each) in (str, dict) for each in listed)
