"""Runs a generator function up to each `yield`, as its consumer asks.

Where it stands is a `_Point` and its variables, both under the undo log. It can pause only between the
statements of `if`s and loops whose course is known. Any other statement runs whole, and from an exit that
is undecided on, so does all the rest.
"""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from functools import cache, partial
from itertools import pairwise

from rflint.interpreter import iteration
from rflint.interpreter.budget import MAX_STREAM_ITEMS
from rflint.interpreter.compiler import flow, loops
from rflint.interpreter.compiler.expressions import expression, target, test
from rflint.interpreter.compiler.flow import BREAK, CONTINUE, EXHAUSTED, BlockCompiler, Ending, Runner
from rflint.interpreter.compiler.functions import YIELDS, EnoughItemsError, emit, end_unknown
from rflint.interpreter.compiler.loop_watch import LoopWatch
from rflint.interpreter.compiler.scopes import Scope
from rflint.interpreter.errors import RaisedError
from rflint.interpreter.frames import Evaluator, Frame
from rflint.interpreter.objects import run_function
from rflint.interpreter.structures import leaves
from rflint.interpreter.values import MISSING, Keywords, Stream, Unknown, UnknownItems, Value, sealed
from rflint.results.places import Site
from rflint.syntax import tree
from rflint.syntax.walking import parts_of


@dataclass(slots=True, eq=False)
class _Point:
    """A statement, before which the generator may pause."""

    whole: Runner
    # Goes into the statement, and gives the point there. Or else runs it, and gives its ending.
    enter: Callable[[Frame], _Point | Ending]
    is_loop: bool = False
    following: _Point | None = None  # in its block
    parent: _Point | None = None

    def loop(self) -> _Point | None:
        around = self.parent
        return around if around is None or around.is_loop else around.loop()

    def successor(self) -> _Point | None:
        if self.following or self.parent is None:
            return self.following
        return self.parent if self.parent.is_loop else self.parent.successor()


def generator(scope: Scope, nodes: tree.Block, block: BlockCompiler, body: Evaluator) -> Evaluator:
    """The code of a generator function, of which `body` runs all the statements at once."""
    first = cache(lambda: _points(scope, nodes, block)[0])  # a context manager never needs it

    def run(frame: Frame) -> Value:
        if YIELDS in frame.vars:
            return body(frame)
        vm, advance = frame.vm, Resumption(frame, first())
        made = iteration.stream(vm, advance.items)
        if _has_no_consumer(frame):
            advance(True)
        elif vm.is_outside_models() and (not advance(False) or _may_be_data(frame, advance.items)):
            advance(True)  # a script's loops over data are cut by their length, which has to show
        else:
            iteration.advancing(vm, made, advance)
        return made

    return run


def _has_no_consumer(frame: Frame) -> bool:
    """Whether it is called by the analysis itself, as a model's `forward` or as a builder of models."""
    (function, _), *inner = frame.vm.stack
    is_candidate = frame.site is not None and frame.site.place == function.code.place
    return not inner and (is_candidate or not frame.vm.is_outside_models())


def _may_be_data(frame: Frame, items: list[Value]) -> bool:
    return frame.vm.is_data(items) or any(isinstance(leaf, Unknown) for leaf in leaves(items))


class Resumption:
    """The `advance` of a generator's stream."""

    def __init__(self, frame: Frame, first: _Point) -> None:
        vm = frame.vm
        self._frame, self._function = frame, vm.stack[-1][0]
        self._state: Keywords = vm.fresh({"point": first})
        self.items: list[Value] = vm.fresh([])
        vm.fresh(frame.vars)[YIELDS] = self.items

    def __call__(self, to_end: bool) -> bool:
        frame, items, point = self._frame, self.items, self._state["point"]
        if point is None:
            return False
        vm, site = frame.vm, frame.vm.site
        for changed in (self._state, items, frame.vars):
            vm.touch(changed)
        self._state["point"] = None  # as after an exception
        if isinstance(point, Unknown):  # the arms of a condition left it at different points
            items.append(UnknownItems(point))
            return False
        vm.site = frame.site
        try:
            resume = partial(_run_out if to_end else _run_to_item, point)
            reached = run_function(vm, self._function.around(resume), frame.vars)
        except EnoughItemsError:
            end_unknown(vm, items)
            reached = None
        finally:
            vm.site = site
        if isinstance(reached, Unknown):  # the call is not followed
            items.append(UnknownItems(reached))
        if type(reached) is not _Point:
            sealed(items)
            return False
        self._state["point"] = reached
        return True


def _run_to_item(start: _Point, frame: Frame) -> _Point | None:
    """Runs until there is a new item. It gives where to go on, or None at the end."""
    items, point = frame.vars[YIELDS], start
    count = len(items)
    for _ in range(MAX_STREAM_ITEMS):
        ending = point.enter(frame)
        if isinstance(ending, _Point):
            reached: _Point | None = ending
        elif ending is None:
            reached = point.successor()
        elif ending in (BREAK, CONTINUE) and (loop := point.loop()):
            reached = loop if ending is CONTINUE else loop.successor()
        else:
            _finish(point, frame, ending)
            return None
        if reached is None:
            return None
        point = reached
        if len(items) > count:
            if UnknownItems not in map(type, items[count:]):
                return point
            break
    _run_out(point, frame)
    return None


def _run_out(point: _Point, frame: Frame) -> None:
    _finish(point, frame, point.whole(frame))


def _finish(start: _Point, frame: Frame, ending: Value) -> None:
    """Runs all that follows a statement which has ended in that way."""
    point: _Point | None = start
    while point:
        later, each = [], point.following
        while each:
            later.append(each.whole)
            each = each.following
        ending = flow.run_block(frame, later) if ending is None else flow.after_exit(frame, ending, later, 0)
        point = point.parent
        if point and point.is_loop:
            ending = _rest_of_loop(frame, point.whole, ending)


def _rest_of_loop(frame: Frame, loop: Runner, ending: Ending) -> Ending:
    """The ending of a loop, whose present round has ended in that way."""
    rounds = iter((lambda frame: ending, loop))
    return flow.run_loop(
        frame,
        lambda: next(rounds, lambda frame: EXHAUSTED)(frame),
        lambda cause: loop(frame),
        lambda frame: None,
        LoopWatch(frame.vm),
        patience=2,
    )


def _points(scope: Scope, nodes: tree.Block, block: BlockCompiler) -> list[_Point]:
    points = [point for node in nodes for point in _statement(scope, node, block)]
    for point, following in pairwise(points):
        point.following = following
    return points


def _statement(scope: Scope, node: tree.Statement, block: BlockCompiler) -> list[_Point]:
    scope.span = node.span
    if type(node) is tree.Evaluate and type(node.value) is tree.Yield and node.value.delegates:
        return _delegation(scope, node.value)
    if isinstance(node, tree.If | tree.While | tree.For) and tree.Yield in map(type, parts_of(node)):
        if isinstance(node, tree.If):
            return [_if(scope, node, block)]
        if node.body and not node.otherwise:
            return _for(scope, node, block) if isinstance(node, tree.For) else [_while(scope, node, block)]
    whole = block(scope, (node,))
    return [_Point(whole, whole)]


def _around(point: _Point, inner: list[_Point]) -> _Point:
    for each in inner:
        each.parent = point
    return point


def _if(scope: Scope, node: tree.If, block: BlockCompiler) -> _Point:
    decide = test(scope, node.test)
    then, otherwise = _points(scope, node.body, block), _points(scope, node.otherwise, block)

    def enter(frame: Frame) -> _Point | Ending:
        try:
            verdict = decide(frame)
        except RaisedError as error:
            verdict = frame.vm.recover(error)
        if isinstance(verdict, bool):
            return next(iter(then if verdict else otherwise), None)
        one, other = (partial(flow.run_block, frame, [at.whole for at in arm]) for arm in (then, otherwise))
        return flow.branch(frame, verdict, one, other)

    return _around(_Point(block(scope, (node,)), enter), then + otherwise)


def _while(scope: Scope, node: tree.While, block: BlockCompiler) -> _Point:
    decide, whole, body = test(scope, node.test), block(scope, (node,)), _points(scope, node.body, block)
    seen = f"<assumed large {id(node)}>"

    def enter(frame: Frame) -> _Point | Ending:
        verdict, assumed = decide(frame), frame.vm.execution.assumed_large
        if verdict is not True:
            return None if verdict is False else whole(frame)
        # A loop that runs until a map is small never ends on a free size, which the whole loop looks out for.
        if frame.vars.setdefault(seen, assumed) == assumed:
            return body[0]
        return _rest_of_loop(frame, whole, flow.run_block(frame, [point.whole for point in body]))

    return _around(_Point(whole, enter, is_loop=True), body)


def _for(scope: Scope, node: tree.For, block: BlockCompiler) -> list[_Point]:
    key = f"<iterator {id(node)}>"
    start, store = _start(scope, node.iterable, key), target(scope, node.target)
    whole = loops.for_statement(scope, node, block, lambda frame: frame.vars[key])
    body = _points(scope, node.body, block)

    def enter(frame: Frame) -> _Point | Ending:
        if (item := _next_known(frame, key)) is MISSING:
            return whole(frame)
        try:
            store(frame, item)
        except RaisedError as error:
            store(frame, frame.vm.recover(error))
        return body[0]

    return [start, _around(_Point(whole, enter, is_loop=True), body)]


def _delegation(scope: Scope, node: tree.Yield) -> list[_Point]:
    """`yield from`, as a loop whose body does nothing."""
    key = f"<iterator {id(node)}>"
    body = _Point(lambda frame: None, lambda frame: None)

    def whole(frame: Frame) -> None:
        for item in iteration.as_list(frame.vm, frame.vars[key]):
            emit(frame, item)

    def enter(frame: Frame) -> _Point | Ending:
        if (item := _next_known(frame, key)) is MISSING:
            whole(frame)
            return None
        emit(frame, item)
        return body

    start = _start(scope, node.value or tree.Constant(None), key)
    return [start, _around(_Point(whole, enter, is_loop=True), [body])]


def _start(scope: Scope, iterable: tree.Expression, key: str) -> _Point:
    """The point that keeps a loop's iterator among the variables."""
    evaluate, place = expression(scope, iterable), scope.place()

    def run(frame: Frame) -> None:
        vm = frame.vm
        try:
            value = evaluate(frame)
            vm.site = Site(place, frame.site)
            frame.vars[key] = iteration.iterator(vm, value)
        except RaisedError as error:
            frame.vars[key] = vm.recover(error)

    return _Point(run, run)


def _next_known(frame: Frame, key: str) -> Value:
    """The next item of a loop's iterator. `MISSING`, with nothing taken, at its end or at unknown items."""
    source = frame.vars[key]
    if type(source) is not Stream:
        return MISSING
    position = source.state["position"]
    item = next(iter(iteration.iterate(frame.vm, source)), MISSING)
    if type(item) is UnknownItems:
        source.state["position"] = position
        return MISSING
    return item
