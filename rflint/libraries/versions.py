"""Version numbers, by which programs choose between spellings. The real `packaging` compares them."""

from __future__ import annotations

from collections.abc import Callable

from rflint.interpreter.classes import BUILT_IN, functions, is_a, methods, native_class, properties
from rflint.interpreter.comparisons import ORDER
from rflint.interpreter.errors import NotUnderstoodError
from rflint.interpreter.modules import StandIn
from rflint.interpreter.operators import is_plain
from rflint.interpreter.state import Interpreter
from rflint.interpreter.stdlib.host import require_plain
from rflint.interpreter.values import (
    OBJECT,
    Boxed,
    Class,
    Keywords,
    Unknown,
    Value,
    Wrapper,
    unboxed,
)

_MAX_LENGTH = 100
_PARTS = "base_version dev epoch is_devrelease is_postrelease is_prerelease "
_PARTS += "local major micro minor post pre public release"


def _parsed(text: Value) -> Value:
    from packaging.version import InvalidVersion, Version  # slow, and few programs need it

    if isinstance(text, Wrapper) and type(text.wrapped) is Version:
        return text.wrapped
    require_plain((text := unboxed(text),))
    try:
        return Version(text[:_MAX_LENGTH] if type(text) is str else ".".join(map(str, text)))
    except (InvalidVersion, TypeError):
        raise NotUnderstoodError("on this version") from None


def _comparisons(key: Callable[[Value], Value]) -> Keywords:
    def comparison(holds: Callable[[Value, Value], bool]) -> Callable[..., Value]:
        def run(vm: Interpreter, a: Value, b: Value) -> Value:
            if a.cls is _VERSION and not is_a(b, _VERSION) and not isinstance(b, Unknown):
                return NotImplemented
            try:
                return holds(key(a), key(b))
            except NotUnderstoodError:
                if type(a) is not Boxed or not is_plain(b):
                    raise
                return NotImplemented  # and so it is compared as text, as with "parrots"

        return run

    return methods({name: comparison(holds) for holds, name, _ in ORDER.values()})


def _numbers(text: Value) -> tuple[int, ...]:
    """What `LooseVersion` compares, for which 2.0 is less than 2.0.0."""
    version = _parsed(text)
    if str(version) != version.base_version:
        raise NotUnderstoodError("on a version with letters")
    return tuple(version.release)


def _version_class(name: str, key: Callable[[Value], Value], members: Keywords) -> Class:
    made = functions({"__new__": lambda vm, cls, version: Wrapper(cls, _parsed(version))})
    text = methods({"__str__": lambda vm, version: str(version.wrapped)})
    return native_class(name, OBJECT, made, text, _comparisons(key), members)


def _part(name: str) -> Callable[..., Value]:
    return lambda vm, version: getattr(version.wrapped, name)


_VERSION: Class = _version_class(
    "Version", _parsed, properties({name: _part(name) for name in _PARTS.split()})
)
_LOOSE = _version_class(
    "LooseVersion", _numbers, properties({"version": lambda vm, own: list(_numbers(own))})
)
_TORCH_VERSION = native_class("TorchVersion", BUILT_IN[str], _comparisons(_parsed))
MODULES: dict[str, Keywords] = {
    "packaging": StandIn(),
    "packaging.version": {"Version": _VERSION, "parse": _VERSION},
    "distutils": {},
    "distutils.version": {
        "LooseVersion": _LOOSE,
        "StrictVersion": _version_class("StrictVersion", _parsed, {}),
    },
    "looseversion": {"LooseVersion": _LOOSE},
    "pkg_resources": {"parse_version": _VERSION},
}


def torch_version(text: str) -> Boxed:
    """`torch.__version__`, a string that compares as a version."""
    return Boxed(_TORCH_VERSION, {}, text)
