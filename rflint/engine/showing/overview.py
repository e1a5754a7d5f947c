"""Every build of the models of some files: by each run that uses them, wherever its script is, or alone."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from msgspec import structs

from rflint.engine import batch
from rflint.engine.request import Request
from rflint.engine.responder import Progress, Responder
from rflint.engine.runs.evidence import settled_request
from rflint.engine.runs.planning import plan_runs
from rflint.engine.runs.plans import CheckedRun
from rflint.engine.workspace import Workspace
from rflint.results.checks import ShownFile, ShownModel
from rflint.results.reports import ModelReport

Programs = list[CheckedRun[ShownFile]]  # the runs that may use a file, and then what they leave of it


def overview(
    workspace: Workspace,
    targets: Sequence[batch.ShowTarget],
    request_for: Callable[[batch.ShowTarget], Request],
    progress: Progress | None,
    with_layers: bool = False,
) -> list[ShownFile]:
    """One result for each target. A model that concerns several is in the first."""

    def of_file(path: str) -> Request:
        return structs.replace(request_for(batch.ShowTarget(path)), judges=True)

    def alone(target: batch.ShowTarget) -> list[ShownFile]:
        return batch.show(workspace, [structs.replace(of_file(target.path), only=target.name)], progress)

    with Responder(workspace, ShownFile, progress) as respond:
        found = programs_of(workspace, [each.path for each in targets], of_file, respond)
    return gathered(targets, found, with_layers, alone)


def programs_of(
    workspace: Workspace,
    paths: Sequence[str],
    request_for: Callable[[str], Request],
    respond: Callable[[list[Request]], list[ShownFile]],
) -> list[Programs]:
    reaching = [workspace.scripts_reaching(path) for path in paths]
    scripts = {script.path: script for each in reaching for script in each}
    plans = dict(
        zip(scripts, plan_runs(workspace, list(scripts.values()), request_for, respond), strict=True)
    )
    its_plans = [[plans[script.path] for script in each] for each in reaching]
    left = [settled_request(request_for(path), each) for path, each in zip(paths, its_plans, strict=True)]
    return [
        [*(checked for plan in each for checked in plan.runs), CheckedRun(request, response)]
        for each, request, response in zip(its_plans, left, respond(left), strict=True)
    ]


def gathered(
    targets: Sequence[batch.ShowTarget],
    programs: Sequence[Programs],
    with_layers: bool = False,
    alone: Callable[[batch.ShowTarget], list[ShownFile]] | None = None,
) -> list[ShownFile]:
    """`alone` builds a named block, which the programs only have inside other models."""
    files, seen = [], set[ModelReport]()
    for target, each in zip(targets, programs, strict=True):
        parts, own = [checked.response for checked in each], each[-1].response
        models = [model for part in parts for model in part.models if _is_of(target, model, part.path)]
        if alone and target.name and not models:
            parts = alone(target)
            models = list(parts[0].models)
        problems = (
            each for part in parts for each in part.problems if target.path in (part.path, each.place.path)
        )
        briefs = ((_briefly(model), model) for model in models)
        fresh = {brief.report: model if with_layers else brief for brief, model in briefs}
        fresh = {report: model for report, model in fresh.items() if report not in seen}
        files.append(
            structs.replace(
                own,
                models=tuple(fresh.values()),
                problems=tuple(dict.fromkeys(problems)),
                internal_errors=tuple(dict.fromkeys(each for part in parts for each in part.internal_errors)),
            )
        )
        seen.update(() if target.name else fresh)
    return files


def with_builds_of_runs(
    workspace: Workspace,
    target: batch.ShowTarget,
    alone: ShownFile,
    request_for: Callable[[batch.ShowTarget], Request],
    progress: Progress | None,
) -> ShownFile:
    """The file's models, with each that lacks an argument replaced by what the project's runs build of it."""
    (built,) = overview(workspace, [target], request_for, progress, with_layers=True)
    models: list[ShownModel] = []
    for model in alone.models:
        name = model.report.name
        builds = [m for m in built.models if m.report.run and name in (m.report.name, m.report.maker)]
        models += builds if builds and lacks_argument(model) else [model]
    return structs.replace(
        alone,
        models=tuple(models),
        problems=tuple(dict.fromkeys((*alone.problems, *built.problems))),
        internal_errors=tuple(dict.fromkeys((*alone.internal_errors, *built.internal_errors))),
    )


def lacks_argument(model: ShownModel) -> bool:
    return not model.report.run and any(spot.kind == "required-argument" for spot in model.report.unknowns)


def _briefly(model: ShownModel) -> ShownModel:
    """Without its layers, so that one model which a run reaches along two paths is listed once."""
    return structs.replace(model, report=structs.replace(model.report, layers=()))


def _is_of(target: batch.ShowTarget, model: ShownModel, program: str) -> bool:
    is_named = target.name in (None, model.report.name, model.report.maker)
    return is_named and (target.path == program or target.path in model.files)
