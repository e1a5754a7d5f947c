"""Decides when a loop that adds nothing to a model is no longer followed iteration by iteration."""

from __future__ import annotations

from rflint.interpreter.budget import MAX_IDLE_STEPS
from rflint.interpreter.journal import Level
from rflint.interpreter.state import Interpreter
from rflint.interpreter.values import Unknown

_FEW_ITERATIONS = 20  # so many are always run, however long each takes
_SHORT_LOOP = 8  # its iterations on data are all run, however alike they are
_COMPARED_ITERATIONS = 4


class LoopWatch:
    __slots__ = (
        "_budget",
        "_calls",
        "_count",
        "_grown",
        "_is_long",
        "_mark",
        "_progress",
        "_recorder",
        "_repeats",
        "_review_at",
        "_vm",
        "_work",
    )

    def __init__(self, vm: Interpreter, length: int = 0) -> None:
        """`length` is the number of iterations, if that is known."""
        self._vm, self._budget, self._recorder, self._count = vm, vm.budget, vm.execution.recorder, 0
        self._progress, self._review_at = self._recorder.progress(), vm.budget.spent + MAX_IDLE_STEPS
        self._is_long = length > _SHORT_LOOP
        self._calls = self._repeats = self._mark = 0  # as they stood when the last iteration began
        self._work: object = None  # what the last iteration did to arrays
        self._grown: Level = {}  # the containers whose length it changed

    def reason_to_stop(self) -> Unknown | None:
        """Counts one iteration."""
        budget, recorder = self._budget, self._recorder
        budget.spend()
        self._count += 1
        if recorder.model_calls:
            if self._count > 2 and (cause := self._calls_model_again()):
                return cause
            self._calls, self._repeats = recorder.model_calls, len(recorder.repeats)
        if budget.limit - budget.left > self._review_at and self._count > _FEW_ITERATIONS:
            if recorder.progress() == self._progress:
                return self._vm.unknown(
                    "unknown-loop", f"this loop is not followed past {MAX_IDLE_STEPS:,} steps"
                )
            self._progress, self._review_at = recorder.progress(), budget.spent + MAX_IDLE_STEPS
        return None

    def compares_next(self) -> bool:
        """Whether the coming iteration's changes are wanted by `reason_in`."""
        vm = self._vm
        if self._count > _COMPARED_ITERATIONS or not (self._is_long or (self._count > 1 and self._calls)):
            return False
        self._mark = self._recorder.mark()
        return vm.process.run is not None and vm.is_outside_models()

    def reason_in(self, changes: Level) -> Unknown | None:
        """Why the iteration that made these changes, which are undone, may stand for all the rest."""
        if self._count > 1 and (cause := self._calls_model_again()):
            return cause
        is_idle = self._is_long and self._recorder.model_calls == self._calls
        work = self._recorder.work_on_arrays(self._mark) if is_idle else None
        grown = {
            key: each for key, each in changes.items() if each[1] is not None and len(each[0]) != len(each[1])
        }
        # The length of a list that is being filled may be a model's channels.
        is_alike = work and work == self._work and grown.keys().isdisjoint(self._grown)
        self._work, self._grown = work, grown
        if is_alike:
            return self._vm.unknown(
                "unknown-loop", "this loop is not followed once it repeats its work on data"
            )
        return None

    def _calls_model_again(self) -> Unknown | None:
        if any(first < self._calls for first in self._recorder.repeats[self._repeats :]):
            return self._vm.unknown("unknown-loop", "this loop is not followed once it calls a model again")
        return None
