"""Functions, modules and the frames that their code runs in."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from copy import copy
from typing import NamedTuple

from rflint.interpreter.state import Interpreter
from rflint.interpreter.values import Keywords, Value
from rflint.results.places import Place, Site
from rflint.syntax import tree


class Namespace:
    """A module."""

    name: str
    package: str = ""  # that its relative imports start from
    notes_assignments = False  # whether the models that it binds to names are of interest
    values: Keywords  # what is settled or was assigned from outside

    def member(self, vm: Interpreter, name: str) -> Value:
        """The value of that name as an attribute, or `MISSING`."""
        raise NotImplementedError

    def resolve(self, vm: Interpreter, name: str) -> Value:
        """The value of that name as the module's own code sees it, or `MISSING`."""
        return self.member(vm, name)

    def names(self, vm: Interpreter) -> list[str]:
        """The names that it is known to have."""
        raise NotImplementedError

    @property
    def lists_all_names(self) -> bool:
        """Whether `names` has all that it binds."""
        return True

    def starred_names(self, vm: Interpreter) -> list[str]:
        return []

    def assign(self, vm: Interpreter, name: str, value: Value) -> None:
        vm.touch(self.values)
        self.values[name] = value


class Frame:
    __slots__ = ("module", "parent", "site", "vars", "vm")

    def __init__(
        self, vm: Interpreter, variables: Keywords, parent: Frame | None, module: Namespace, site: Site | None
    ) -> None:
        self.vm = vm
        self.vars = variables
        self.parent = parent
        self.module = module
        self.site = site  # of the call that made it


Evaluator = Callable[[Frame], Value]


class Signature:
    __slots__ = ("extra_keywords", "extra_positional", "keywords", "names", "plain_count", "positional")

    def __init__(self, parameters: Sequence[tree.Parameter]) -> None:
        def named(*kinds: str) -> tuple[str, ...]:
            return tuple([parameter.name for parameter in parameters if parameter.kind in kinds])

        self.positional = named("positional-only", "plain")
        self.keywords = frozenset(named("plain", "keyword-only"))
        self.names = tuple([parameter.name for parameter in parameters])
        self.plain_count = len(self.names) if self.names == self.positional else -1
        self.extra_positional = next(iter(named("*")), None)
        self.extra_keywords = next(iter(named("**")), None)


class Code:
    """What all functions made by one `def` share. A class has one for its body."""

    __slots__ = ("_compile", "body", "name", "parameters", "place", "run", "signature")

    def __init__(
        self,
        name: str,
        place: Place,
        parameters: Sequence[tree.Parameter],
        body: tree.Block,
        compile_body: Callable[[], Evaluator],
    ) -> None:
        self.name = name
        self.place = place
        self.parameters = parameters
        self.signature = Signature(parameters)
        self.body = body
        self._compile = compile_body
        self.run: Evaluator = self._first_run

    def _first_run(self, frame: Frame) -> Value:
        self.run = self._compile()
        return self.run(frame)


class Function:
    __slots__ = ("attrs", "code", "defaults", "frame")

    def __init__(self, code: Code, frame: Frame, defaults: Keywords) -> None:
        self.code = code
        self.frame = frame  # in which it was defined
        self.defaults = defaults
        self.attrs: Keywords = {}

    def around(self, run: Evaluator) -> Function:
        """A function like this one, whose calls go to `run` once their arguments are bound."""
        made = Function(copy(self.code), self.frame, self.defaults)
        made.code.run = run
        made.attrs |= self.attrs | {"__wrapped__": self}
        return made

    def __repr__(self) -> str:
        return f"<function {self.code.name}>"


class Loop(NamedTuple):
    """A `for` statement that is about to run."""

    node: tree.For
    frame: Frame
