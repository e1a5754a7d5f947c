"""One class or function, built with each set of arguments that the user gave."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

from msgspec import structs

from rflint.engine.request import Request
from rflint.results.checks import ShownFile, ShownModel
from rflint.results.places import BlindSpot, Place


class ArgumentsError(ValueError):
    """The arguments fit no model of the file. The message names the cause."""


def show_sweep(
    request: Request, builds: Sequence[dict[str, Any]], respond: Callable[[list[Request]], list[ShownFile]]
) -> ShownFile:
    """The model, built with each set of arguments. Raises `ArgumentsError`.

    Without a name, the one model that takes those arguments is meant.
    """

    def with_arguments(arguments: dict[str, Any], name: str | None) -> Request:
        configured = request.configured | {"*": request.configured.get("*", {}) | {"args": arguments}}
        return structs.replace(request, configured=configured, only=name, is_script=True, judges=True)

    (first,) = respond([with_arguments(builds[0], request.only)])
    for problem in first.problems:
        if problem.code == "RF002" and problem.place == Place(request.path, 1, 1, 1, 1):
            raise ArgumentsError(problem.message)
    if first.internal_errors or any(problem.code == "RF001" for problem in first.problems):
        return first
    name = _name_of(first.models, request.only)
    files = [first] * bool(request.only)
    files += respond([with_arguments(arguments, name) for arguments in builds[len(files) :]])
    return structs.replace(
        first,
        models=tuple(
            structs.replace(model, args=arguments)
            for arguments, file in zip(builds, files, strict=True)
            for model in file.models
        ),
        problems=tuple(dict.fromkeys(problem for file in files for problem in file.problems)),
        internal_errors=tuple(dict.fromkeys(error for file in files for error in file.internal_errors)),
    )


def _name_of(models: Sequence[ShownModel], wanted: str | None) -> str:
    names = list(dict.fromkeys(model.report.name for model in models if not _refusal(model)))
    if len(names) > 1:
        raise ArgumentsError(f"name the model, as in FILE:{names[0]}; these take them: {', '.join(names)}")
    if names:
        return names[0]
    if refusal := next(filter(None, map(_refusal, reversed(models))), None):
        raise ArgumentsError(f"{refusal.reason}; {refusal.hint}")
    named = f" named `{wanted}`" if wanted else ""
    raise ArgumentsError(f"the file has no class or function{named} that builds a model")


def _refusal(model: ShownModel) -> BlindSpot | None:
    return next((spot for spot in model.report.unknowns if spot.kind == "unknown-argument"), None)
