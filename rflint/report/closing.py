"""What closes a `check`: how much was found, and how much was seen."""

import os

from rflint.report.context import Context
from rflint.results.checks import CheckRun
from rflint.results.wording import counted

_SPOTS_PER_MODEL = 5
_PACKAGES_NAMED = 4


def totals(run: CheckRun, unknowns_listed: bool) -> str:
    found = counted(len(run.findings), "finding") if run.findings else "No findings"
    fixable = sum(finding.fix is not None for finding in run.findings)
    sentences = [
        f"{found} in {counted(len(run.files), 'file')}" + f", {fixable} with a --fix" * bool(fixable)
    ]
    short = [model for model in run.models if model.blind_spots]
    not_built = sum(not model.is_built for model in short)
    if run.models:
        traced = f"{counted(len(run.models) - len(short), 'model')} traced fully"
        traced += f", {len(short) - not_built:,} in part"
        traced += f", {not_built:,} not built" * bool(not_built)
        sentences.append(traced + " (--show-unknowns says why)" * (bool(short) and not unknowns_listed))
    elif not run.internal_errors:
        sentences.append("No models")
    for script, count in run.unchecked_runs:
        left = f"{counted(count, 'run')} of {os.path.basename(script)} past the limit"
        sentences.append(f"Not checked: {left} (name the ones that matter in `runs`)")
    if missing := run.missing_packages:
        named = (
            missing
            if unknowns_listed or len(missing) <= _PACKAGES_NAMED
            else (*missing[:_PACKAGES_NAMED], "...")
        )
        sentences.append(
            f"Packages not found: {', '.join(named)} (point --python at an environment that has them)"
        )
    if run.internal_errors:
        sentences.insert(0, f"Incomplete: {counted(len(run.internal_errors), 'internal error')}")
    return ". ".join(sentences) + ".\n"


def unknowns(run: CheckRun, context: Context) -> str:
    lines = []
    for model in (model for model in run.models if model.blind_spots):
        place, spots = context.styled(f"{context.locate(model.place)}:", "bold"), model.blind_spots
        outcome = "was traced in part" if model.is_built else "was not built"
        lines.append(f"{place} {context.styled(model.name)} {outcome}")
        lines += [f"  [{spot.kind}] {context.blind_spot(spot)}" for spot in spots[:_SPOTS_PER_MODEL]]
        if len(spots) > _SPOTS_PER_MODEL:
            lines.append(f"  and {len(spots) - _SPOTS_PER_MODEL} more, which `rflint show` lists")
    return "".join(line + "\n" for line in lines)
