"""Every build of the models of some files: by each run that uses them, wherever its script is, or alone."""

from __future__ import annotations

from collections.abc import Callable, Sequence

from msgspec import structs

from rflint.engine import batch
from rflint.engine.request import Request
from rflint.engine.runs.evidence import settled_request
from rflint.engine.runs.planning import plan_runs
from rflint.engine.workspace import Workspace
from rflint.results.checks import ShownFile, ShownModel
from rflint.results.reports import ModelReport


def summarise(
    workspace: Workspace,
    targets: Sequence[batch.ShowTarget],
    request_for: Callable[[batch.ShowTarget], Request],
    progress: batch.Progress | None,
) -> list[ShownFile]:
    """One result for each target. A model that concerns several is in the first."""

    def of_file(path: str) -> Request:
        return structs.replace(request_for(batch.ShowTarget(path)), judges=True)

    respond = batch.responder(workspace, progress)
    reaching = {target.path: workspace.scripts_reaching(target.path) for target in targets}
    scripts = {script.path: script for each in reaching.values() for script in each}
    plans = dict(zip(scripts, plan_runs(workspace, list(scripts.values()), of_file, respond), strict=True))
    its_plans = {path: [plans[script.path] for script in each] for path, each in reaching.items()}
    left = respond([settled_request(of_file(target.path), its_plans[target.path]) for target in targets])
    files, seen = [], set[ModelReport]()
    for target, own in zip(targets, left, strict=True):
        parts = [*(checked.response for plan in its_plans[target.path] for checked in plan.runs), own]
        models = [model for part in parts for model in part.models if _is_of(target, model, part.path)]
        if target.name and not models:  # a block, which is only ever built inside another model
            parts = batch.show(workspace, [structs.replace(of_file(target.path), only=target.name)], progress)
            models = list(parts[0].models)
        problems = (
            each for part in parts for each in part.problems if target.path in (part.path, each.place.path)
        )
        files.append(
            structs.replace(
                own,
                models=tuple({m.report: m for m in map(_briefly, models) if m.report not in seen}.values()),
                problems=tuple(dict.fromkeys(problems)),
                internal_errors=tuple(dict.fromkeys(each for part in parts for each in part.internal_errors)),
            )
        )
        seen.update(model.report for model in files[-1].models if not target.name)
    return files


def _briefly(model: ShownModel) -> ShownModel:
    """Without its layers, so that one model which a run reaches along two paths is listed once."""
    return structs.replace(model, report=structs.replace(model.report, layers=()))


def _is_of(target: batch.ShowTarget, model: ShownModel, program: str) -> bool:
    is_named = target.name in (None, model.report.name, model.report.maker)
    return is_named and (target.path == program or target.path in model.files)
