"""Which top-level statements of a module may use each of its names, directly or through its definitions."""

from __future__ import annotations

from collections import defaultdict
from collections.abc import Iterator

from rflint.syntax import tree
from rflint.syntax.walking import bound_names, names_in, parts_of, root_names, statements_of, targets_of

Definition = tree.FunctionDef | tree.ClassDef


class Mentions:
    def __init__(self, body: tree.Block) -> None:
        self._definitions: dict[str, list[Definition]] = defaultdict(list)
        for node in statements_of(body):
            if isinstance(node, Definition):
                self._definitions[node.name].append(node)
        self._watches_subclasses = any(
            map(_watches_subclasses, (node for nodes in self._definitions.values() for node in nodes))
        )
        self._used_by: dict[str, set[str]] = {}
        # The names that a call of one of the definitions may rebind or store into, and those with a state.
        self.stored: set[str] = set()
        self.names = [self._reached(set(self._run_by(node))) for node in body]
        self.statements: dict[str, list[int]] = defaultdict(list)
        for index, names in enumerate(self.names):
            for name in names:
                self.statements[name].append(index)

    @property
    def inspected(self) -> list[int]:
        """The lines of the definitions whose bodies were looked into."""
        return [node.span[0] for name in self._used_by for node in self._definitions[name]]

    def _run_by(self, node: tree.Statement) -> Iterator[str]:
        """The names in what a statement itself evaluates."""
        match node:
            case tree.FunctionDef():
                defaults = tuple(each.default for each in node.parameters)
                yield from names_in((node.decorators, tuple(filter(_has_call, defaults))))
            case tree.ClassDef():
                yield from names_in((node.decorators, node.keywords, node.bases * self._watches_subclasses))
                for inner in node.body:
                    if isinstance(inner, Definition) or _has_call(inner):
                        yield from self._run_by(inner)
            case tree.If(test=tree.Compare(tree.Name("__name__"), (("==", tree.Constant("__main__")),))):
                for inner in node.otherwise:  # a module that runs on need is not the one that was started
                    yield from self._run_by(inner)
            case tree.If() | tree.Try() if any(isinstance(n, Definition) for n in statements_of((node,))):
                for inner in statements_of((node,)):
                    if not isinstance(inner, tree.Try):
                        yield from names_in(inner.test) if isinstance(inner, tree.If) else self._run_by(inner)
            case _:
                yield from names_in(node)

    def _reached(self, names: set[str]) -> set[str]:
        pending = list(names)
        for name in pending:
            if name in self._definitions:
                new = self._uses_of(name) - names
                names |= new
                pending += new
        return names

    def _uses_of(self, name: str) -> set[str]:
        if name not in self._used_by:
            nodes = self._definitions[name]
            self._used_by[name] = {used for node in nodes for used in self._free_names(node, name)}
        return self._used_by[name]

    def _free_names(self, node: tree.Statement, owner: str) -> Iterator[str]:
        """The globals in a part of the definition `owner`. It notes those that are stored into."""
        if isinstance(node, tree.ClassDef):
            yield from names_in((node.bases, node.keywords, node.decorators))
            for inner in node.body:
                yield from self._free_names(inner, owner)
        elif isinstance(node, tree.FunctionDef):
            inside = list(parts_of(node.body))
            declared = {name for part in inside if isinstance(part, tree.Declare) for name in part.names}
            local = {*bound_names(node.body), *(each.name for each in node.parameters)} - declared
            targets = (
                each for part in inside if isinstance(part, tree.Statement) for each in targets_of(part)
            )
            roots = {root for each in targets if not isinstance(each, tree.Name) for root in root_names(each)}
            self.stored |= declared | roots - local
            if roots & {"cls", "type"} or any(_is_mutable(each.default) for each in node.parameters):
                self.stored.add(owner)
            yield from names_in((node.decorators, node.parameters))
            yield from {part.name for part in inside if isinstance(part, tree.Name)} - local
        else:
            if _is_mutable(getattr(node, "value", None)):
                self.stored.add(owner)
            yield from names_in(node)


def _has_call(syntax: object) -> bool:
    return any(isinstance(part, tree.Call) for part in parts_of(syntax))


def _is_mutable(node: tree.Expression | None) -> bool:
    if isinstance(node, tree.Display):
        return node.kind != "tuple"
    return isinstance(node, tree.DictDisplay | tree.Comprehension | tree.Call)


def _watches_subclasses(node: Definition) -> bool:
    return isinstance(node, tree.ClassDef) and (
        bool(node.keywords) or "__init_subclass__" in bound_names(node.body)
    )
