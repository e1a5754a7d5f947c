"""How rflint's reading of an example differs from the real library's: in shape, refusal or dependence."""

from __future__ import annotations

from collections.abc import Iterator
from pathlib import Path

import numpy as np

from rflint.graph import operations as ops
from rflint.graph.dataflow import upstream
from rflint.graph.elements import cells, tables
from rflint.graph.elements.evaluation import Evaluation, Work
from rflint.graph.nodes import Node
from rflint.interpreter.budget import Budget
from rflint.interpreter.errors import RaisedError
from rflint.interpreter.objects import call
from rflint.interpreter.values import Unknown, Value
from rflint.libraries.tensors import pieces
from rflint.tracing.adapter import ADAPTER
from rflint.tracing.execution import Mode, Trace
from rflint.tracing.tensors import Tensor
from rflint.tracing.tracer import Tracer
from tests.interpreter.support import start

from .examples import IMPORTS, Example, variations
from .real import Library, Run, reads, sample

_REFUSED = "refused"


def faults(library: Library, examples: list[Example], folder: Path) -> Iterator[str]:
    """A line for each example, or each respelling or variation of one, that rflint reads wrongly."""
    own = set(examples)
    accepted = [example for example in examples if "!" not in example.marks]
    others = [other for example in accepted for other in library.respellings(example)]
    others += [other for example in accepted for other in variations(example)]
    every = list(dict.fromkeys([*examples, *others]))
    listed = "".join(f"lambda x: {example.text},\n" for example in every)
    vm = start(folder, f"{IMPORTS[library.name]}functions = [\n{listed}]\n")
    for example, function in zip(every, vm.importer.main.resolve(vm, "functions"), strict=True):
        if fault := _fault(library, example, vm, function, example in own):
            yield f"{example.text} at {example.shape}: {fault}"


def _fault(library: Library, example: Example, vm: Tracer, function: Value, is_own: bool) -> str | None:
    run = library.runner(example)
    try:
        real = run(sample(example.shape))
    except Exception as error:  # each library has errors of its own
        if "!" not in example.marks:
            return f"the library refuses it: {error!r:.150}" if is_own else None
        real = None
    if not is_own and not real.size:  # which rflint counts as a fault
        return None
    source = Node(ops.Input(example.shape))
    try:
        result = _traced(vm, "torch" if library.name == "torch" else "keras", function, source)
    except (AttributeError, LookupError, TypeError, ValueError) as error:
        return f"internal error: {error!r}"
    is_unknown = isinstance(result, Unknown) or (type(result) is Tensor and None in result.shape)
    if "!" in example.marks:
        if real is not None:
            return "the library takes it"
        return None if result is _REFUSED or (is_unknown and "?" in example.marks) else "it is not refused"
    if result is _REFUSED:
        return "it is refused"
    if is_unknown and "?" not in example.marks:
        return f"it is unknown: {getattr(result, 'shape', result)}"
    if isinstance(result, Unknown):
        return None
    if type(result) is not Tensor:
        return None if np.array_equal(result, real) else f"it gives {result!r:.40}"
    sizes = zip(result.shape, real.shape, strict=False)
    if len(result.shape) != real.ndim or any(size not in (None, known) for size, known in sizes):
        return f"its shape is {result.shape}, not {real.shape}"
    if is_unknown or not is_own or not real.size:
        return None
    found = (_wrong_reach(run, example, source, result.node, axis) for axis in range(1, len(example.shape)))
    return next(filter(None, found), None)


def _traced(vm: Tracer, framework: str, function: Value, source: Node) -> Value:
    cls = vm.base_class(framework).find(ADAPTER).tensor
    with vm.journal.undone(), vm.executing(Trace(Budget(100_000), mode=Mode.PASS)):
        try:
            result = call(vm, function, (vm.tensor(cls, source),))
        except RaisedError:
            return _REFUSED
        graph = vm.graph
        if any(node.constraints for node in graph.nodes) or any(layer.refusal for layer in graph.layers):
            return _REFUSED
        if type(result) is tuple and Tensor in map(type, result):  # as NumPy stacks the real ones
            result = pieces.stack(vm, result)
        return Tensor(result.cls, dict(result.attrs)) if type(result) is Tensor else result


def _wrong_reach(run: Run, example: Example, source: Node, result: Node, axis: int) -> str | None:
    """The real reach of each output lies between what it must read and what it may."""
    if any(node.shape is None or None in node.shape for node in upstream([result])):
        return None
    if (changes := reads(run, example.shape, axis)) is None:
        return None
    evaluation, length = Evaluation(Work(1 << 24)), example.shape[axis]
    steps_read = tables.along(example.shape, axis, map(cells.input_step, range(length)))
    evaluation.tables[source] = evaluation.shared(steps_read)
    try:
        evaluation.evaluate([result])
    except tables.NotFollowedError:
        return None
    table = evaluation.tables[result]
    bounds = np.array([cells.union([cell]) for cell in table.cells]).reshape(*table.counts, -1)
    bounds = bounds[np.ix_(*table.classes)] if table.classes else bounds
    steps = np.arange(length).reshape(-1, *[1] * (changes.ndim - 1))
    for sign, may, must in ((1, cells.MAY_LAST, cells.MUST_LAST), (-1, cells.MAY_FIRST, cells.MUST_FIRST)):
        furthest = np.where(changes, sign * steps, cells.NEVER).max(0)
        if (furthest > bounds[..., may]).any():
            return f"along axis {axis} it reads more than it may"
        if "~" not in example.marks and furthest.max() < bounds[..., must].max():
            return f"along axis {axis} it reads less than it must"
        if "~" not in example.marks and (furthest < bounds[..., must]).mean() > 0.25:  # some by chance
            return f"along axis {axis} it reads less than it must"
    return None
