"""Calls that are not followed under undecided conditions. The result of each is unknown."""

from __future__ import annotations

from rflint.interpreter.budget import MAX_PACKAGE_DOUBT
from rflint.interpreter.frames import Function
from rflint.interpreter.state import Interpreter
from rflint.interpreter.values import Keywords, OneOf, Unknown, Value, Wrapper

_SCALARS = (type(None), bool, int, float, str, bytes)


def reason_to_skip(vm: Interpreter, function: Function, variables: Keywords) -> Unknown | None:
    name = function.code.name
    if _may_recur_for_ever(vm, function, variables):
        return vm.unknown("recursion", f"the depth of the recursion in `{name}` is unknown", variables)
    if _is_chore_of_package(vm, function, variables):
        reason = f"`{name}` is not followed under {MAX_PACKAGE_DOUBT} undecided conditions of a package"
        return vm.unknown("undecided", reason)
    return None


def _may_recur_for_ever(vm: Interpreter, function: Function, variables: Keywords) -> bool:
    """Only a call that a further undecided condition leads to may."""
    code, execution = function.code, vm.execution
    if len({level for place, level in execution.recursions if place == code.place} - {execution.doubts}) > 1:
        return True
    has_only_unknowns = bool(variables) and all(type(value) is Unknown for value in variables.values())
    return has_only_unknowns and any(each.code is code for each, _ in vm.stack)


def _is_chore_of_package(vm: Interpreter, function: Function, variables: Keywords) -> bool:
    """Whether an installed package is deep in its own guesses, and calls a function that gets no object.

    Downloads and checks of the machine are such calls. Their branches can cost more than the rest of a run.
    """
    frame = function.frame
    if not vm.process.run or frame.module.notes_assignments or frame.parent is not None:
        return False
    return (
        _doubts_of_packages(vm) >= MAX_PACKAGE_DOUBT
        and all(map(_is_plain, variables.values()))
        and vm.is_outside_models()
    )


def _doubts_of_packages(vm: Interpreter) -> int:
    """The undecided conditions that were entered since the project's code last made a call."""
    execution, calls = vm.execution, 0
    for function, _ in reversed(vm.stack):
        if function.frame.module.notes_assignments:
            break
        calls += 1
    if not calls:
        return 0
    return execution.doubts - (execution.recursions[-calls][1] if calls <= len(execution.recursions) else 0)


def _is_plain(value: Value) -> bool:
    """Whether it is no model, no data, and nothing that a call could change or call."""
    if type(value) is OneOf:
        return all(map(_is_plain, value.options))
    if type(value) is tuple:
        return all(map(_is_plain, value))
    if type(value) is Wrapper:  # such as a path
        return not value.attrs and _is_plain(value.wrapped)
    return type(value) in _SCALARS or (type(value) is Unknown and value.source is None)
