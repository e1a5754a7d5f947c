"""Which top-level statements of a module bind or change each name, so that only those need to run."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator
from functools import cached_property
from itertools import pairwise

from rflint.interpreter.compiler.flow import Runner
from rflint.interpreter.compiler.scopes import Scope
from rflint.interpreter.compiler.statements import statement
from rflint.interpreter.mentions import Mentions
from rflint.syntax import tree
from rflint.syntax.walking import bound_names, parts_of, root_names, statements_of, steps_of, targets_of

_MANY_STARS = 50
_DEFINITIONS = (tree.FunctionDef, tree.ClassDef)
_NAMED = (tree.Name, tree.Attribute)
_CERTAIN_BINDERS = (tree.FunctionDef, tree.ClassDef, tree.Import, tree.Assign)


class Outline:
    """A module's index and compiled statements. It holds no values, so it serves every program."""

    def __init__(self, path: str, module: tree.Module) -> None:
        self.module = module
        self.body = tuple(part for node in module.body for part in _with_typing_imports(node))
        self._scope = Scope(
            path, "module", postpones_annotations=any(map(_postpones_annotations, module.body))
        )
        self._runners: dict[int, Runner] = {}
        self._functions = {node.name: node for node in self.body if isinstance(node, tree.FunctionDef)}
        self._effects: dict[str, set[str]] = {}
        self._defined: dict[str, bool] = {}
        self._needed: dict[tuple[str, int], list[int]] = {}
        self.stars: list[tuple[int, tree.Import]] = []
        self.binders: dict[str, list[int]] = defaultdict(list)
        self.changers: dict[str, list[int]] = defaultdict(list)
        aliases: dict[str, set[str]] = {}
        for index, node in enumerate(self.body):
            inner = list(statements_of((node,)))
            self.stars += [
                (index, part) for part in inner if isinstance(part, tree.Import) and part.name == "*"
            ]
            for name in set(bound_names((node,))):
                self.binders[name].append(index)
            changed = {name for part in inner for name in self._changed_by(part, follow_calls=True)}
            changed |= {other for name in changed for other in aliases.get(name, ())}
            for name, other in (pair for part in inner for pair in _aliases_made(part)):
                group = {name, other, *aliases.get(name, ()), *aliases.get(other, ())}
                aliases |= dict.fromkeys(group, group)
            for name in changed:
                self.changers[name].append(index)

    def runner(self, index: int) -> Runner:
        if index not in self._runners:
            self._runners[index] = statement(self._scope, self.body[index])
        return self._runners[index]

    @property
    def inspected(self) -> list[int]:
        """The lines of the functions whose bodies decide what a statement changes."""
        return [self._functions[name].span[0] for name in self._effects] + self.mentions.inspected

    @cached_property
    def mentions(self) -> Mentions:
        return Mentions(self.body)

    def is_defined(self, name: str) -> bool:
        """Whether only imports, classes and undecorated functions bind a name."""
        if name not in self._defined:
            self._defined[name] = all(_only_defines(self.body[at], name) for at in self.binders.get(name, ()))
        return self._defined[name]

    def needed_for(self, name: str, horizon: int) -> list[int]:
        """The statements up to `horizon` that give a name its value there, in order."""
        if (name, horizon) not in self._needed:
            self._needed[name, horizon] = self._statements_for(name, horizon)
        return self._needed[name, horizon]

    def _statements_for(self, name: str, horizon: int) -> list[int]:
        binders = [index for index in self.binders.get(name, ()) if index <= horizon]
        certain = [
            index for index in binders if index < horizon and isinstance(self.body[index], _CERTAIN_BINDERS)
        ]
        start = certain[-1] if certain else 0
        changers = [index for index in self.changers.get(name, ()) if start < index <= horizon]
        return sorted({*(index for index in binders if index >= start), *changers})

    def stars_for(self, name: str) -> list[tuple[int, tree.Import]]:
        """The last comes first. Among very many, so do those that are named like what is looked for."""
        stars = self.stars[::-1]
        if len(stars) > _MANY_STARS:
            stars.sort(key=lambda star: star[1].module.replace("_", "") not in name.lower().replace("_", ""))
        return stars

    def registering(self, key: str) -> list[int]:
        """The decorated definitions that may put themselves in a registry under that key."""
        return self._registered.get(key, [])

    @cached_property
    def _registered(self) -> dict[object, list[int]]:
        found: dict[object, list[int]] = defaultdict(list)
        for index, node in enumerate(self.body):
            if isinstance(node, _DEFINITIONS) and node.decorators:
                quoted = (part.value for part in parts_of(node.decorators) if isinstance(part, tree.Constant))
                for key in {node.name, *quoted}:
                    found[key].append(index)
        return found

    @cached_property
    def registrations(self) -> list[int]:
        """Calls such as `register("name", Block)`, which put this module's definitions in another's table."""
        defined = {tree.Name(node.name) for node in self.body if isinstance(node, _DEFINITIONS)}
        return [
            index
            for index, node in enumerate(self.body)
            if isinstance(node, tree.Evaluate)
            and isinstance(node.value, tree.Call)
            and any(
                isinstance(argument, tree.Name) and argument in defined for argument in node.value.arguments
            )
        ]

    @cached_property
    def effects(self) -> frozenset[int]:
        """The statements that may change something outside the module: calls, stores and nested imports."""
        return frozenset(
            index
            for index, node in enumerate(self.body)
            if not isinstance(node, tree.Import) and any(map(_may_have_effect, statements_of((node,))))
        )

    @cached_property
    def decorated(self) -> frozenset[int]:
        return frozenset(
            index
            for index, node in enumerate(self.body)
            if isinstance(node, _DEFINITIONS) and node.decorators
        )

    def readers_of(self, name: str) -> list[int]:
        """The assignments, definitions and imports that read a name, as a variable or as an attribute."""
        return self._readers.get(name, [])

    def earlier_readers(self, index: int) -> list[int]:
        """The statements that read an attribute before this one replaces it, as `old = F.relu` does."""
        stored = (each for node in statements_of((self.body[index],)) for each in targets_of(node))
        names = (target.name for target in stored if isinstance(target, tree.Attribute))
        return sorted({at for name in names for at in self.readers_of(name) if at < index})

    @cached_property
    def _readers(self) -> dict[str, list[int]]:
        readers = defaultdict(list)
        for index, node in enumerate(self.body):
            for name in {part.name for part in parts_of(_evaluated(node)) if isinstance(part, _NAMED)}:
                readers[name].append(index)
            if isinstance(node, tree.Import) and node.name:
                readers[node.name].append(index)
        return readers

    def _changed_by(self, node: tree.Statement, follow_calls: bool) -> Iterator[str]:
        for target in targets_of(node):
            if not isinstance(target, tree.Name):
                yield from root_names(target)
        if isinstance(node, tree.Declare):
            yield from node.names
        calls = node.decorators if isinstance(node, _DEFINITIONS) else ()
        if isinstance(node, tree.Evaluate) and isinstance(node.value, tree.Call):
            calls = (node.value,)
            if follow_calls and isinstance(node.value.function, tree.Name):
                yield from (part.name for part in node.value.arguments[:1] if isinstance(part, tree.Name))
        for called in calls:
            function = called.function if isinstance(called, tree.Call) else called
            if not isinstance(function, tree.Name):
                yield from root_names(function)
            elif follow_calls and function.name in self._functions:
                yield from self._effects_of(function.name)
                yield from self._indirect_effects_of(function.name)

    def _indirect_effects_of(self, name: str) -> Iterator[str]:
        """The module's variables that may be changed by the functions that one calls for their effect."""
        reached = [name]
        for caller in reached:
            for node in statements_of(self._functions[caller].body):
                match node:
                    case tree.Evaluate(value=tree.Call(function=tree.Name(callee))):
                        reached += [callee] * (callee in self._functions and callee not in reached)
        for function in map(self._functions.__getitem__, reached[1:]):
            declared = (node.names for node in statements_of(function.body) if isinstance(node, tree.Declare))
            local = {*bound_names(function.body), *(each.name for each in function.parameters)}
            yield from self._effects_of(function.name) & self._variables - local.difference(*declared)

    @cached_property
    def _variables(self) -> set[str]:
        """The names that top-level assignments bind."""
        return set(bound_names(tuple(n for n in self.body if isinstance(n, tree.Assign | tree.Annotated))))

    def _effects_of(self, name: str) -> set[str]:
        """The globals that one of the module's functions may change in its own body."""
        if name not in self._effects:
            function = self._functions[name]
            inner = [part for part in parts_of(function.body) if isinstance(part, tree.Statement)]
            self._effects[name] = {
                changed for part in inner for changed in self._changed_by(part, follow_calls=False)
            }
        return self._effects[name]


def _evaluated(node: tree.Statement) -> tuple[object, ...]:
    """The values that a statement works out at once: what it assigns, and default arguments."""
    if isinstance(node, tree.FunctionDef):
        return tuple(parameter.default for parameter in node.parameters)
    if isinstance(node, tree.ClassDef):
        return tuple(map(_evaluated, node.body))
    return (node.value,) if isinstance(node, tree.Assign | tree.Annotated) else ()


def _only_defines(node: tree.Statement, name: str) -> bool:
    return not any(
        (isinstance(part, tree.FunctionDef) and part.name == name and part.decorators)
        or tree.Name(name) in targets_of(part)
        for part in statements_of((node,))
    )


def _aliases_made(node: tree.Statement) -> Iterator[tuple[str, str]]:
    """The names in `cfg = _C`, `model = cfg.model` or `cfg = _C = {}`. A change through one shows in both."""
    if isinstance(node, tree.Assign):
        names = [target.name for target in node.targets if isinstance(target, tree.Name)]
        is_held = not any(isinstance(part, tree.Call) for part in steps_of(node.value))
        yield from pairwise([*names, *(root_names(node.value) if is_held else ())])


def _postpones_annotations(node: tree.Statement) -> bool:
    return isinstance(node, tree.Import) and (node.module, node.name) == ("__future__", "annotations")


def _may_have_effect(node: tree.Statement) -> bool:
    if isinstance(node, tree.Evaluate):
        return isinstance(node.value, tree.Call)
    return isinstance(node, tree.Import) or not all(isinstance(part, tree.Name) for part in targets_of(node))


def _with_typing_imports(node: tree.Statement) -> tree.Block:
    """A package that imports lazily says under `if TYPE_CHECKING:` where its names really come from."""
    if (
        not isinstance(node, tree.If)
        or not _mentions(node.test, "TYPE_CHECKING")
        or isinstance(node.test, tree.Unary)
    ):
        return (node,)
    if (
        node.otherwise
        and not _mentions(node.otherwise, "modules")
        and not _mentions(node.otherwise, "__getattr__")
    ):
        return (node,)
    inner = list(statements_of(node.body))
    fallbacks = {
        id(s) for t in inner if isinstance(t, tree.Try) for handler in t.handlers for s in handler.body
    }
    return tuple(part for part in inner if isinstance(part, tree.Import) and id(part) not in fallbacks)


def _mentions(syntax: object, name: str) -> bool:
    return any(getattr(part, "name", None) == name for part in parts_of(syntax))
