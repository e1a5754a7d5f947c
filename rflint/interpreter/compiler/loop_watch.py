"""Decides when a loop that adds nothing to a model is no longer followed iteration by iteration."""

from __future__ import annotations

from rflint.interpreter.budget import MAX_IDLE_STEPS, MAX_ITEMS, MUCH_WORK
from rflint.interpreter.journal import Contents
from rflint.interpreter.state import Interpreter
from rflint.interpreter.values import Unknown

_FEW_ITERATIONS = 20  # so many are run however long each takes, unless the loop has very many
_MANY_ITERATIONS = 100
_SHORT_LOOP = 8  # its iterations on data are all run, however alike they are
_COMPARED_ITERATIONS = 4


class LoopWatch:
    __slots__ = (
        "_budget",
        "_built",
        "_calls",
        "_code",
        "_count",
        "_grown",
        "_length",
        "_mark",
        "_patience",
        "_progress",
        "_recorder",
        "_repeats",
        "_review_at",
        "_vm",
        "_work",
    )

    def __init__(self, vm: Interpreter, length: int = 0, may_leave: bool = True, code: object = None) -> None:
        """`length` is the most iterations that it has, or 0 if they are not known to be many.

        `code` stands for the loop in the source, each time that it is entered.
        """
        self._code = code
        self._vm, self._budget, self._recorder, self._count = vm, vm.budget, vm.execution.recorder, 0
        self._progress, self._review_at = self._recorder.progress(), vm.budget.spent + MAX_IDLE_STEPS
        self._length = length
        self._patience = 2 if _MANY_ITERATIONS < length < MAX_ITEMS else _FEW_ITERATIONS
        if length > MAX_IDLE_STEPS and not may_leave:  # it could never be followed to its end
            self._review_at = 0
        self._calls = self._repeats = self._mark = self._built = (
            0  # as they stood when the last iteration began
        )
        self._work: object = None  # what the last iteration did to arrays
        self._grown: Contents = {}  # the containers whose length it changed

    def reason_to_stop(self) -> Unknown | None:
        """Counts one iteration."""
        budget, recorder = self._budget, self._recorder
        budget.spend()
        self._count += 1
        if recorder.model_calls:
            if self._count > 2 and self._calls_model_again():
                return self._stop("once it calls a model again")
            self._calls, self._repeats = recorder.model_calls, len(recorder.repeats)
        if budget.limit - budget.left > self._review_at and self._count > self._patience:
            if recorder.progress() == self._progress:
                return self._stop(f"past {MAX_IDLE_STEPS:,} steps")
            self._progress, self._review_at = recorder.progress(), budget.spent + MAX_IDLE_STEPS
        return None

    def compares_next(self) -> bool:
        """Whether the coming iteration's changes are wanted by `reason_in`."""
        if self._count > _COMPARED_ITERATIONS or not (self._is_long() or (self._count > 1 and self._calls)):
            return False
        if self._vm.process.run is None or not self._vm.is_outside_models():
            return False
        self._mark, self._built = self._recorder.mark(), self._recorder.layer_mark()
        return True

    def reason_in(self, changes: Contents) -> Unknown | None:
        """Why the iteration that made these changes, which are undone, may stand for all the rest."""
        recorder = self._recorder
        if self._count > 1 and self._calls_model_again():
            return self._stop("once it calls a model again")
        if recorder.model_calls > self._calls or len(recorder.repeats) > self._repeats:
            is_epoch = (
                self._length > _SHORT_LOOP
                and recorder.loads_batch(self._mark)
                and not recorder.builds_window(self._built)
            )
            return self._stop("past its first round of batches") if is_epoch else None
        if not self._is_long():
            return None
        work = recorder.work_on_arrays(self._mark)
        grown = {key: each for key, each in changes.items() if len(each[0]) != len(each[1])}
        # The length of a list that is being filled may be a model's channels.
        is_alike = work and work == self._work and grown.keys().isdisjoint(self._grown)
        if is_alike and self._code:
            self._vm.repetitive_loops.add(self._code)
        # Or else loops inside each other would each take several rounds to show it again.
        is_alike = is_alike or (work and not grown and self._code in self._vm.repetitive_loops)
        self._work, self._grown = work, grown
        return self._stop("once it repeats its work on data") if is_alike else None

    def _is_long(self) -> bool:
        return self._length > _SHORT_LOOP or (
            self._recorder.own_work > MUCH_WORK and not 0 < self._length <= 3
        )

    def _calls_model_again(self) -> bool:
        return any(first < self._calls for first in self._recorder.repeats[self._repeats :])

    def _stop(self, when: str) -> Unknown:
        return self._vm.unknown("unknown-loop", f"this loop is not followed {when}")
