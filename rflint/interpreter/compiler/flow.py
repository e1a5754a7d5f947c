"""How a statement ends, and loops and branches whose course is not known.

A compiled statement returns None to go on, `BREAK`, `CONTINUE`, a 1-tuple with the value that it
returns, or a `Mixed` when that depends on a condition that could not be decided.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence
from functools import partial
from typing import NamedTuple

from rflint.interpreter.compiler.loop_watch import LoopWatch
from rflint.interpreter.compiler.scopes import Scope
from rflint.interpreter.forks import Arm, Joiner, Undecided, item_of, run_arms
from rflint.interpreter.frames import Frame
from rflint.interpreter.journal import Contents
from rflint.interpreter.state import Interpreter
from rflint.interpreter.symbols import claiming, pinned
from rflint.interpreter.values import (
    MISSING,
    Claim,
    Interval,
    Unknown,
    UnknownItems,
    Value,
    has_unknown_items,
)
from rflint.sizes import Condition, Domain
from rflint.syntax import tree

BREAK = "break"
CONTINUE = "continue"
EXHAUSTED = "exhausted"  # a loop has no further iteration
_NEXT = "next"
_RETURN = "return"


class Mixed(NamedTuple):
    ways: dict[str, Domain]  # each way that it may have ended, and at which input sizes
    returned: Value
    doubt: Unknown | None  # None if the input size alone decides
    # The state where it left and where it goes on, before they were joined. It holds until other code runs.
    apart: tuple[Contents, Contents] | None = None
    leaves_if: Unknown | None = None  # with `apart`: the doubt, with what it says of each of the two


Ending = str | tuple[Value] | Mixed | None
Runner = Callable[[Frame], Ending]
# It is handed to the compilers of compound statements, as blocks hold those in turn.
BlockCompiler = Callable[[Scope, tree.Block], Runner]


def _as_mixed(ending: Ending, domain: Domain) -> Mixed:
    if isinstance(ending, Mixed):
        return ending
    if isinstance(ending, tuple):
        return Mixed({_RETURN: domain}, ending[0], None)
    return Mixed({ending or _NEXT: domain}, None, None)


def _simplified(mixed: Mixed) -> Ending:
    if len(mixed.ways) > 1:
        return mixed
    (way,) = mixed.ways
    return (mixed.returned,) if way == _RETURN else None if way == _NEXT else way


def _renamed(mixed: Mixed, old: str, new: str | None) -> Mixed:
    """The endings, with the way `old` counted as `new`, or left out if that is None."""
    if old not in mixed.ways:
        return mixed
    ways = dict(mixed.ways)
    domain = ways.pop(old)
    if new:
        ways[new] = ways[new] | domain if new in ways else domain
    return Mixed(ways, mixed.returned, mixed.doubt)


def branch(
    frame: Frame,
    test: Undecided,
    then: Callable[[], Ending],
    otherwise: Callable[[], Ending],
    repeated: bool = False,
) -> Ending:
    vm, variables, joiner = frame.vm, frame.vars, Joiner(frame.vm, test, repeated)
    claim = test.claim if isinstance(test, Unknown) else None
    if isinstance(test, Unknown) and test.claim:
        then = partial(_under_claim, frame, test.claim.holds, then)
        otherwise = partial(_under_claim, frame, test.claim.fails, otherwise)
        test = test.derived()
    arms = run_arms(vm, test, variables, then, otherwise, repeated)
    if len(arms) == 1:
        vm.journal.redo(arms[0].changes)
        ending: Ending = arms[0].result
        return ending
    first, second = (_as_mixed(_as_returned(vm, arm, arms), arm.domain) for arm in arms)
    _drop_variables_of_returned(arms, id(variables))
    if frame.parent is None:
        _add_earlier_globals(frame, *(arm.changes.contents[id(variables)][1] for arm in arms))
    apart = None if repeated else _states_apart(arms)
    joiner.apply(arms[0].changes, arms[1].changes, variables)
    returns = [mixed.returned for mixed in (first, second) if _RETURN in mixed.ways]
    ways = first.ways | {way: first.ways.get(way, domain) | domain for way, domain in second.ways.items()}
    doubt = test if isinstance(test, Unknown) else first.doubt or second.doubt
    returned = joiner.join(returns[0], returns[-1]) if returns else None
    if apart and apart[0] and claim and doubt:
        claim = Claim(claim.fails, claim.holds) if arms[0].result is None else claim
        return _simplified(Mixed(ways, returned, doubt, apart, claiming(doubt, claim)))
    return _simplified(Mixed(ways, returned, doubt, apart))


def _as_returned(vm: Interpreter, arm: Arm, arms: list[Arm]) -> Ending:
    """A script's list that is returned in place of None stays as that arm has left it."""
    ending: Ending = arm.result
    if (
        type(ending) is not tuple
        or type(ending[0]) is not list
        or (None,) not in (each.result for each in arms)
    ):
        return ending
    _, content = arm.changes.contents.get(id(ending[0]), (None, None))
    return (vm.fresh(list(content)),) if content and vm.process.run and vm.is_outside_models() else ending


def _states_apart(arms: list[Arm]) -> tuple[Contents, Contents] | None:
    """What the changed containers hold after an arm that leaves, and after the other, which goes on."""
    left, stayed = arms[::-1] if arms[0].result is None or type(arms[0].result) is Mixed else arms
    inner = stayed.result.apart if type(stayed.result) is Mixed else None
    if (stayed.result is not None and not inner) or left.result is None or type(left.result) is Mixed:
        return None
    made = arms[0].changes.made
    changed = {
        key: entry[0] for arm in arms for key, entry in arm.changes.contents.items() if key not in made
    }
    first, second = (
        {
            key: arm.changes.contents.get(key) or (container, container.copy())
            for key, container in changed.items()
        }
        for arm in (left, stayed)
    )
    # Where the other arm may leave too, the joined state stands for both ways out.
    return ({}, second | inner[1]) if inner else (first, second)


def settled(ending: Ending) -> Ending:
    """The ending, once other code has run on the joined state."""
    return ending._replace(apart=None) if type(ending) is Mixed else ending


def _under_claim(frame: Frame, bounds: tuple[Interval, ...], arm: Callable[[], Ending]) -> Ending:
    """Runs an arm. Where its conditions leave a symbol one value, that takes its place in what it leaves."""
    vm, outer = frame.vm, frame.vm.execution.bounds
    vm.execution.bounds += bounds
    try:
        ending, numbers = arm(), pinned(vm.execution.bounds)
    finally:
        vm.execution.bounds = outer
    if not numbers:
        return ending
    frame.vars.update({name: vm.narrowed(value, numbers) for name, value in frame.vars.items()})
    return vm.narrowed(ending, numbers) if type(ending) is tuple else ending


def _add_earlier_globals(frame: Frame, first: Value, second: Value) -> None:
    """At the top level, a name that one arm leaves alone keeps its value from an earlier statement."""
    for name in first.keys() ^ second.keys():
        if (value := frame.module.resolve(frame.vm, name)) is not MISSING:
            (second if name in first else first)[name] = value


def _drop_variables_of_returned(arms: list[Arm], key: int) -> None:
    for returned, other in (arms, arms[::-1]):
        if type(returned.result) is tuple:
            returned.changes.contents[key] = other.changes.contents[key]
            return


def go_on(frame: Frame, mixed: Mixed, rest: Callable[[], Ending], repeated: bool = False) -> Ending:
    """Runs what follows a statement that may or may not have left."""
    if _NEXT not in mixed.ways:
        return _simplified(mixed)
    left = _renamed(mixed, _NEXT, None)
    return _unless_left(frame, mixed, left, rest, repeated)


def _unless_left(
    frame: Frame, mixed: Mixed, left: Mixed, rest: Callable[[], Ending], repeated: bool
) -> Ending:
    domains = list(left.ways.values())
    leaving = domains[0] | domains[-1] | domains[len(domains) // 2]
    test = mixed.doubt or Condition(leaving, mixed.ways[_NEXT])
    if mixed.apart is None:
        return branch(frame, test, lambda: _simplified(left), rest, repeated)

    def from_state(state: Contents, arm: Callable[[], Ending]) -> Ending:
        frame.vm.journal.restore(state)
        return arm()

    arms = zip(mixed.apart, (lambda: _simplified(left), rest), strict=True)
    then, otherwise = (partial(from_state, *arm) for arm in arms)
    return branch(frame, mixed.leaves_if or test, then, otherwise, repeated)


def run_block(frame: Frame, statements: Sequence[Runner], start: int = 0) -> Ending:
    for index in range(start, len(statements)):
        ending = statements[index](frame)
        if ending is not None:
            return after_exit(frame, ending, statements, index + 1)
    return None


def after_exit(frame: Frame, ending: Ending, statements: Sequence[Runner], start: int) -> Ending:
    if type(ending) is not Mixed or start == len(statements):
        return ending
    return go_on(frame, ending, lambda: run_block(frame, statements, start))


def function_result(frame: Frame, ending: Ending) -> Value:
    if type(ending) is Mixed:
        ending = go_on(frame, ending, lambda: (None,))
    return ending[0] if type(ending) is tuple else None


def run_loop(
    frame: Frame,
    iteration: Callable[[], Ending],
    any_iteration: Callable[[Unknown], Ending],
    otherwise: Runner,
    watch: LoopWatch,
    patience: int,
) -> Ending:
    """Repeats `iteration` until it gives `EXHAUSTED` or leaves, going on past so many undecided exits.

    Where the loop is given up, `any_iteration` stands for all the rest, and what it writes is unknown.
    """
    vm = frame.vm
    while True:
        if cause := watch.reason_to_stop():
            # This makes the counters unknown, so that `any_iteration` takes each branch that they decide.
            leave_loop(frame, repeat_unknown(frame, cause, iteration))
        else:
            ending, cause = (
                _compared(frame, iteration, watch) if watch.compares_next() else (iteration(), None)
            )
        if cause:
            return leave_loop(frame, repeat_unknown(frame, cause, partial(any_iteration, cause)))
        if ending is None or ending is CONTINUE:
            continue
        if ending is EXHAUSTED:
            return otherwise(frame)
        mixed = _renamed(_as_mixed(ending, vm.execution.domain), CONTINUE, _NEXT)
        left = _renamed(_renamed(_renamed(mixed, _NEXT, None), BREAK, _NEXT), EXHAUSTED, _NEXT)
        if _NEXT not in mixed.ways:
            return _simplified(left)
        if left.ways:
            break
    if patience:
        return _unless_left(
            frame,
            mixed,
            left,
            lambda: run_loop(frame, iteration, any_iteration, otherwise, watch, patience - 1),
            False,
        )
    cause = mixed.doubt or vm.unknown("unknown-loop", "it is not known when this loop ends")
    return leave_loop(frame, repeat_unknown(frame, cause, iteration))


def _compared(
    frame: Frame, iteration: Callable[[], Ending], watch: LoopWatch
) -> tuple[Ending, Unknown | None]:
    """Runs an iteration. If it gives a reason to leave the loop, what it has changed becomes unknown."""
    journal, cause = frame.vm.journal, None
    journal.begin()
    journal.touch(frame.vars)
    try:
        ending = iteration()
    except BaseException:
        journal.redo(journal.undo())
        raise
    changes = journal.undo()
    if _may_go_on(ending) and (cause := watch.reason_in(changes.contents)):
        repeat_unknown(frame, cause, partial(journal.redo, changes))
    else:
        journal.redo(changes)
    return ending, cause


def _may_go_on(ending: Ending) -> bool:
    """Whether another iteration may follow, and this one can have returned no value."""
    if type(ending) is Mixed:
        return ending.returned is None and not ending.ways.keys().isdisjoint((_NEXT, CONTINUE))
    return ending is None or ending is CONTINUE


def leave_loop(frame: Frame, ending: Ending) -> Ending:
    mixed = _as_mixed(ending, frame.vm.execution.domain)
    for way in (BREAK, CONTINUE, EXHAUSTED):
        mixed = _renamed(mixed, way, _NEXT)
    return _simplified(mixed)


def as_return(ending: Ending) -> Ending:
    """The ending of a loop that has no other way out, and was not followed to its end."""
    return (ending.returned,) if type(ending) is Mixed and _RETURN in ending.ways else ending


def repeat_unknown(frame: Frame, cause: Unknown, body: Callable[[], Ending]) -> Ending:
    """A loop's body, run an unknown number of times: whatever it changes becomes unknown."""
    kept = frame.vm.execution.kept_sizes
    ending = branch(frame, cause.derived(), body, lambda: None, repeated=True)
    if frame.vm.execution.kept_sizes > kept and type(ending) is not tuple:
        # A second round, with the counters unknown, shows whether the number is the same in all.
        ending = branch(frame, cause.derived(), body, lambda: None, repeated=True)
        frame.vm.execution.kept_sizes = kept
    return ending


def visit_unknown_items(frame: Frame, gap: UnknownItems, visit: Callable[[Value], Ending]) -> Ending:
    """Runs a loop's body for the items that a unknown items stands for."""
    if gap.alternatives and not any(gap.alternatives):
        return None
    if (
        len(gap.alternatives) == 2
        and sorted(map(len, gap.alternatives)) == [0, 1]
        and not has_unknown_items(max(gap.alternatives, key=len))
    ):
        return branch(frame, gap.derived(), lambda: visit(max(gap.alternatives, key=len)[0]), lambda: None)
    return repeat_unknown(frame, gap, lambda: visit(item_of(frame.vm, gap)))
