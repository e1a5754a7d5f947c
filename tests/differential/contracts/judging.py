"""Gives a generated model targets at the edge of what was measured, and compares rflint's verdicts."""

from __future__ import annotations

from pathlib import Path
from random import Random

import rflint

from ..comparison import Verdict
from ..program import Framework
from .perturbation import Reads, double_precision, measure
from .programs import SequenceModel, generate

CODES = {"causal": "RF403", "min-rf": "RF401", "max-rf": "RF402"}
_PERIOD = 12  # of every block's pattern


def judge(framework: Framework, seed: int, folder: Path) -> Verdict:
    model = generate(framework, seed)
    with double_precision():
        reads = measure(model)
    targets = _targets(model, reads, Random(seed))
    verdict = Verdict(model.source(" ".join(targets)))
    path = folder / "net.py"
    path.write_text(verdict.source, encoding="utf-8")
    run = rflint.check(path, select=("RF001", "RF002", "RF003", *CODES.values()), cache=False)
    verdict.disagreements += [
        *run.internal_errors,
        *(each.message for each in run.findings if each.code < "RF003"),
    ]
    for target, is_broken in targets.items():
        code = CODES[target.partition("=")[0]]
        verdict.compared[code] += 1
        verdict.faults |= {code} if is_broken else set()
        found = [finding.message for finding in run.findings if finding.code == code]
        # A model gets one RF003, however many of its targets are blocked.
        if not found and (unverified := [each.message for each in run.findings if each.code == "RF003"]):
            verdict.unknowns += unverified
        elif bool(found) != is_broken:
            verdict.disagreements.append(
                f"false {code}: {found[0]}" if found else f"broken `{target}` passes"
            )
    return verdict


def _targets(model: SequenceModel, reads: dict[str, list[Reads]], random: Random) -> dict[str, bool]:
    """Each target, with whether the model breaks it."""
    rows = [
        (step, row) for each in reads.values() for at_length in each for step, row in enumerate(at_length)
    ]
    targets = {"causal": any(row and row[-1] > step for step, row in rows)}
    if not all(block.has_field for block in model.blocks):
        return targets
    spans = {name: _middle_spans(each) for name, each in reads.items()}
    widest = max(row[-1] - row[0] + 1 for _, row in rows if row)
    most, least = max(map(max, spans.values())), min(spans["x"])
    # A wide field may go on where the input ends, or below the noise: only its lower bound is known.
    is_whole = widest <= 16
    if is_whole and random.random() < 0.5:
        targets[f"max-rf={widest}"] = False
    elif most > 1:
        targets[f"max-rf={most - 1}"] = True
    if len(reads) > 1 and max(spans["x"]) == 1:
        return targets  # the field is then given for the second input
    if is_whole and random.random() < 0.5:
        targets[f"min-rf={least + 1}"] = True
    else:
        targets[f"min-rf={least}"] = False
    return targets


def _middle_spans(reads: list[Reads]) -> list[int]:
    """The spans of one period of output steps in the middle, at each length."""
    middles = [at_length[(len(at_length) - _PERIOD) // 2 :][:_PERIOD] for at_length in reads]
    return [row[-1] - row[0] + 1 for middle in middles for row in middle if row]
