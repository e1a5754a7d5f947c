"""Judges many seeds and adds up the verdicts."""

from __future__ import annotations

import tempfile
from collections import Counter
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from pathlib import Path

from .comparison import Verdict
from .comparison import judge as judge_layers
from .program import Framework
from .running import laboratory

Judge = Callable[[Framework, int, Path], Verdict]


@dataclass
class Batch:
    framework: Framework
    verdicts: dict[int, Verdict]  # by seed

    @property
    def disagreeing(self) -> list[int]:
        return [seed for seed, verdict in self.verdicts.items() if verdict.disagreements]

    @property
    def with_unknowns(self) -> list[int]:
        return [seed for seed, verdict in self.verdicts.items() if verdict.unknowns]

    @property
    def faults(self) -> Counter[str]:
        return Counter(code for verdict in self.verdicts.values() for code in verdict.faults)

    @property
    def compared(self) -> Counter[str]:
        return sum((verdict.compared for verdict in self.verdicts.values()), Counter())

    def account(self, seed: int) -> str:
        verdict = self.verdicts[seed]
        remarks = [*verdict.disagreements, *(f"unknown: {unknown}" for unknown in verdict.unknowns)]
        return "\n".join([f"# {self.framework}, seed {seed}", *(f"# {r}" for r in remarks), verdict.source])

    def summary(self) -> str:
        faults, compared = self.faults, self.compared
        lines = [
            f"{self.framework}: {len(self.verdicts)} models, {len(self.disagreeing)} disagree,"
            f" {len(self.with_unknowns)} with an unknown"
        ]
        for topic in sorted(compared):
            faulty = f", {faults[topic]} faulty" if topic.startswith("RF") else ""
            lines.append(f"  {topic}: {compared[topic]} compared{faulty}")
        return "\n".join(lines)


def run_batch(framework: Framework, seeds: Iterable[int], judge: Judge = judge_layers) -> Batch:
    verdicts = {}
    with laboratory(framework), tempfile.TemporaryDirectory() as folder:
        for seed in seeds:
            try:
                verdicts[seed] = judge(framework, seed, Path(folder))
            except Exception as error:
                error.add_note(f"in the {framework} model of seed {seed}")
                raise
    return Batch(framework, verdicts)
