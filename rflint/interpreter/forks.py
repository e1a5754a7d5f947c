"""Conditions that can't be decided: both arms run, and what they agree on is kept."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import Any

from msgspec import Struct

from rflint.interpreter.budget import MAX_NESTED_DOUBT, MAX_OPTIONS, MAX_RANKS, MAX_STEPS_DRAWN
from rflint.interpreter.errors import LimitError, RaisedError
from rflint.interpreter.frames import Function
from rflint.interpreter.journal import Changes, Container, refill
from rflint.interpreter.state import Interpreter
from rflint.interpreter.structures import leaves
from rflint.interpreter.symbols import either_of, is_number, is_size, is_usual, symbol
from rflint.interpreter.values import (
    MISSING,
    OPEN,
    UNKNOWN_RANK,
    Bound,
    Instance,
    Keywords,
    Native,
    OneOf,
    OneOfMany,
    Unknown,
    UnknownItems,
    Value,
    has_unknown_items,
    sealed,
)
from rflint.sizes import Condition, Domain, Size, select

Undecided = Condition | Unknown
Test = bool | Undecided
_SCALARS = (int, float, str, bytes, bool, Size, range)


class Arm(Struct, frozen=True):
    result: Value
    changes: Changes
    domain: Domain


def run_arms(
    vm: Interpreter,
    test: Undecided,
    variables: Keywords | None,
    then: Callable[[], Value],
    otherwise: Callable[[], Value],
    repeated: bool = False,
) -> list[Arm]:
    """Runs each arm and takes its changes back. An arm that raises is dropped, which makes it a guard."""
    execution, recorder = vm.execution, vm.execution.recorder
    if execution.forks >= MAX_NESTED_DOUBT:
        raise LimitError(f"more than {MAX_NESTED_DOUBT} undecided conditions are nested", "undecided")
    domain, site, start = execution.domain, vm.site, recorder.mark()
    doubtful = isinstance(test, Unknown)
    domains = (domain, domain) if isinstance(test, Unknown) else (domain & test.holds, domain & test.fails)
    arms, errors = [], []
    for run, execution.domain in zip((then, otherwise), domains, strict=True):
        mark = recorder.mark()
        vm.journal.begin()
        execution.forks += 1
        execution.doubts += doubtful
        try:
            if variables is not None:
                vm.journal.touch_variables(variables)
            result = run()
        except RaisedError as error:
            errors.append(error.with_traceback(None))  # which would hold this frame in a cycle
            recorder.discard(mark)
            result = error
        except LimitError as error:
            error.kind = "undecided"
            raise
        finally:
            execution.forks -= 1
            execution.doubts -= doubtful
            changes = vm.journal.undo()
        if not isinstance(result, RaisedError):
            arms.append(Arm(result, changes, execution.domain))
        vm.site = site
    execution.domain = domain
    vm.step(vm.budget.fork_steps + sum([len(arm.changes.contents) + len(arm.changes.made) for arm in arms]))
    if not arms:
        result = None  # nor may this frame, which the traceback will hold, keep the error
        raise errors.pop(0)
    execution.domain = arms[0].domain | arms[-1].domain
    if isinstance(test, Unknown):
        if errors:
            _passed_unknown_guard(vm, test)
        else:
            recorder.mark_uncertain(start, test.spot, None if repeated else mark)
    return arms


def deliberate(error: RaisedError) -> RaisedError:
    error.is_deliberate = True
    return error


def require(vm: Interpreter, test: Test, message: str = "") -> None:
    """`assert test`: from here on, only the input sizes that pass are considered."""
    if test is False:
        raise deliberate(vm.error("AssertionError", message))
    if isinstance(test, Condition):
        vm.execution.domain &= test.holds
    elif isinstance(test, Unknown):
        _passed_unknown_guard(vm, test)


def _passed_unknown_guard(vm: Interpreter, test: Unknown) -> None:
    if test.spot.kind in ("free-size", "unknown-size"):
        vm.execution.unknown_guard = vm.execution.unknown_guard or test.spot


def fork(
    vm: Interpreter,
    test: Test,
    then: Callable[[], Value],
    otherwise: Callable[[], Value],
    variables: Keywords | None = None,
) -> Value:
    """The value of `then() if test else otherwise()`."""
    if isinstance(test, bool):
        return then() if test else otherwise()
    arms = run_arms(vm, test, variables, then, otherwise)
    if len(arms) == 1:
        vm.journal.redo(arms[0].changes)
        return arms[0].result
    joiner = Joiner(vm, test)
    joiner.apply(arms[0].changes, arms[1].changes, variables)
    return joiner.join(arms[0].result, arms[1].result)


def distribute(vm: Interpreter, either: OneOf, action: Callable[[Value], Value]) -> Value:
    """Does something to each value that `either` may be."""
    return _for_each(vm, either, [option for option in either.options if option is not MISSING], action)


def _for_each(
    vm: Interpreter, either: OneOf, options: list[Value], action: Callable[[Value], Value]
) -> Value:
    if len(options) == 1:
        return action(options[0])
    rest = partial(_for_each, vm, either, options[1:], action)
    return fork(vm, either.derived(), partial(action, options[0]), rest)


def _arms_that_happen(test: Undecided) -> tuple[bool, bool]:
    """For each arm, whether some of the data takes it: by chance, or by its size."""
    if not isinstance(test, Unknown):
        return False, False
    if test.spot.kind == "random":
        return True, True
    if not test.claim:
        return False, False
    holds, fails = test.claim
    return is_usual(holds, fails), is_usual(fails, holds)


class Joiner:
    """Joins the outcomes of two arms. If `repeated`, the first is a loop's body, run any number of times."""

    def __init__(self, vm: Interpreter, test: Undecided, repeated: bool = False) -> None:
        self._vm = vm
        self._test = test.derived() if isinstance(test, Unknown) and test.claim else test
        self._happens = _arms_that_happen(test)
        self._repeated, self._token = repeated, object()
        self._joined: dict[tuple[int, int], tuple[Value, Value, Value]] = {}

    def apply(self, first: Changes, second: Changes, variables: Keywords | None) -> None:
        journal, a, b = self._vm.journal, first.contents, second.contents
        journal.known |= first.made
        journal.known |= second.made
        for key, (container, _) in (a | b).items():
            if key in first.made:  # it is the first arm's own, even if the second reached it
                continue
            contents = a[key][1] if key in a else container, b[key][1] if key in b else container
            joined = self._join_contents(*contents, container is variables)
            journal.touch(container)
            refill(container, joined)

    def join(self, a: Value, b: Value) -> Value:
        if a is b or (type(a) is type(b) and isinstance(a, _SCALARS) and a == b):
            return a
        key = id(a), id(b)
        if key not in self._joined:
            self._joined[key] = a, b, a  # ends cycles
            self._joined[key] = a, b, self._join_different(a, b)
        return self._joined[key][2]

    def _join_different(self, a: Value, b: Value) -> Value:
        vm, test = self._vm, self._test
        for happens, one, other in zip(self._happens, (a, b), (b, a), strict=True):
            if happens and not self._repeated and vm.stands_for(one, other):
                return one
        if (tensor := vm.join_tensors(a, b, test, self._repeated)) is not MISSING:
            return tensor
        if type(a) is type(b):
            if type(a) is tuple and len(a) == len(b) and self._repeated and _is_box(a) and _is_box(b):
                vm.execution.kept_sizes += 1
                choice = object()  # a box is replaced as a whole, so its ends keep their distance
                pairs = zip(a, b, strict=True)
                return tuple(x if x is y else either_of(x, y, choice, self._cause()) for x, y in pairs)
            if type(a) is tuple and len(a) == len(b):
                return tuple(self._join_lists(a, b))
            if (type(a) is list and len(a) == len(b)) or (type(a) is dict and a.keys() == b.keys()):
                return vm.fresh(self._join_contents(a, b, False))
            if type(a) is list and vm.process.run and vm.is_outside_models() and not self._repeated:
                return vm.fresh(self._join_lists(a, b))  # so that what is appended next goes to both
            if type(a) is Bound and a.function is b.function and a.receiver is b.receiver:
                return a
        if isinstance(test, Condition):
            if type(a) is bool and type(b) is bool:
                return test if a else Condition(test.fails, test.holds)
            if type(a) in (int, Size) and type(b) in (int, Size) and (size := select(test, a, b)) is not None:
                return size
        if type(a) is type(b) is Unknown and a.form and b.form and a.spot is b.spot:
            if a.form == b.form:
                return a
            return either_of(a, b, self._choice(), vm.computed_from(a, (b,)))
        cause = self._cause()
        is_counter = self._repeated and vm.is_outside_models()  # such as where the next window starts
        if (is_counter or Unknown in (type(a), type(b))) and is_number(a) and is_number(b) and vm.process.run:
            return either_of(a, b, self._choice(), cause)
        options = {id(option): option for value in (a, b) for option in _options(value)}
        most = MAX_RANKS if cause.spot.reason == UNKNOWN_RANK or vm.is_data(a, b) else MAX_OPTIONS
        is_drawn = cause.spot.kind == "random" and are_steps(vm, list(options.values()))
        if self._repeated or (len(options) > most + (id(MISSING) in options) and not is_drawn):
            objects = [x for option in options.values() for x in _objects(option)]
            if all(type(x) is Instance for x in objects) and not self._repeated and vm.process.run:
                return OneOfMany(cause, list(dict.fromkeys(objects)))
            return vm.computed_from(cause, (a, b))
        return OneOf(cause, list(options.values()), vm.source_of(cause, (a, b)))

    def _choice(self) -> object:
        """What tells this choice of an arm from others. A loop may change each number in its own way."""
        return object() if self._repeated else self._token

    def _cause(self) -> Unknown:
        if isinstance(self._test, Unknown):
            # What is chosen then reads that tensor.
            kind = self._test.spot.kind
            by_data = kind == "tensor-value" or (kind == "unmodelled" and not self._vm.is_outside_models())
            return Unknown(self._test.spot, self._test.source if by_data else None, self._test.argument)
        self._vm.execution.not_periodic = True
        return self._vm.unknown("free-size", "this depends on the input size")

    def _join_contents(self, a: Container, b: Container, are_variables: bool) -> Any:
        if type(a) is list:
            return self._join_lists(a, b)
        if type(a) is set:
            return a if a == b else (a & b) | {UnknownItems(self._cause())}
        joined = a | b
        for key, value in joined.items():
            lacking = value if are_variables else MISSING  # reading an unbound variable would raise
            if (one := a.get(key, lacking)) is not (other := value if key in b else lacking):
                joined[key] = self.join(one, other)
        if not are_variables and self._repeated and a.keys() != b.keys():
            joined[OPEN] = self._cause()
        return joined

    def _join_lists(self, a: Sequence[Value], b: Sequence[Value]) -> list[Value]:
        if len(a) == len(b) and not has_unknown_items(a) and not has_unknown_items(b):
            return list(map(self.join, a, b))
        shared = next(
            (i for i, (x, y) in enumerate(zip(a, b, strict=False)) if x is not y), min(len(a), len(b))
        )
        tails = a[shared:], b[shared:]
        if not tails[0] and not tails[1]:
            return list(a)
        cause = self._cause()
        source, item = self._vm.source_of(cause, tails), self._item_of_either(tails, cause)
        self._vm.execution.kept_sizes += self._repeated and any(map(is_size, leaves(item)))
        return sealed([*a[:shared], UnknownItems(cause, () if self._repeated else tails, source, item)])

    def _item_of_either(self, tails: tuple[Sequence[Value], Sequence[Value]], cause: Unknown) -> Value:
        """Samples that one arm crops and the other pads are joined as they would be outside a list."""
        vm = self._vm
        if any(self._happens) and not self._repeated and all(tails) and vm.is_data(tails):
            items = [any_item(vm, tail, cause) for tail in tails]
            if all(item is not MISSING for item in items):
                return self.join(*items)
        return any_item(vm, [*tails[0], *tails[1]], cause)


def are_steps(vm: Interpreter, items: Sequence[Value]) -> bool:
    """Whether they are a few things that a script may call, so that a call of any one can go to each."""
    if not 1 < len(items) <= MAX_STEPS_DRAWN or not vm.process.run or not vm.is_outside_models():
        return False
    return all(
        item.cls.find("__call__") is not MISSING
        if type(item) is Instance
        else type(item) in (Bound, Function, Native)
        for item in items
    )


def as_found(vm: Interpreter, either: OneOf) -> Value:
    """What a script's reading of an attribute or a key gives, since it would raise on one that is missing."""
    found = [option for option in either.options if option is not MISSING]
    if len(found) == len(either.options) or vm.execution.catchers or not vm.is_data(either):
        return either
    return distribute(vm, either, lambda option: option) if vm.is_outside_models() else either


def any_item(vm: Interpreter, items: Sequence[Value], cause: Unknown) -> Value:
    """A value that stands for any item of a list of data, or `MISSING`."""
    if not vm.process.run:
        return MISSING
    given = [
        item.item if type(item) is UnknownItems else item
        for item in items
        if type(item) is not UnknownItems or item.item is not MISSING or item.alternatives != [()]
    ]
    return MISSING if any(item is MISSING for item in given) else vm.typical_item(given, cause)


def item_of(vm: Interpreter, gap: UnknownItems) -> Value:
    """One of the unknown items."""
    item = MISSING if gap.item is MISSING else vm.typical_item([gap.item], gap)
    if item is MISSING:
        return symbol(gap) if vm.process.run else gap.derived()
    return item


def is_rest_of_batches(item: Value) -> bool:
    """Whether it stands for the batches of a loader that are not followed, as they are like the first."""
    return type(item) is UnknownItems and item.alternatives == [()] and item.item is not MISSING


def repeat_last(vm: Interpreter, items: list[Value], rest: UnknownItems) -> None:
    """Adds to a list what those batches would have."""
    if not has_unknown_items(items):
        like = any_item(vm, items[-1:], rest.derived())
        vm.touch(items)
        items.append(UnknownItems(rest.derived(), () if like is MISSING else [()], item=like))


def _is_box(items: Sequence[Value]) -> bool:
    return all(type(item) is Unknown and is_number(item) for item in items)


def _options(value: Value) -> Sequence[Value]:
    return value.options if type(value) is OneOf else (value,)


def _objects(value: Value) -> Sequence[Value]:
    return value.objects if type(value) is OneOfMany else (value,)
