"""What probes prove about a contract. A pass rests on the bound that is against it, and so does a finding."""

from __future__ import annotations

import math
from collections.abc import Iterator
from contextlib import suppress
from itertools import chain
from typing import Literal, NamedTuple

from rflint.geometry.allowance import Allowance
from rflint.geometry.dependence.horizon import horizon_of
from rflint.geometry.dependence.lengths import Prober
from rflint.geometry.dependence.probe import Probe, Sequenced
from rflint.geometry.dependence.reasons import FLAT_OUTPUT, TOO_LARGE, no_pass, why_inexact
from rflint.graph.elements import cells
from rflint.graph.elements.cells import MAY_LAST, MAY_POOLED, MUST_LAST, NEVER, Bounds
from rflint.graph.elements.tables import TooLargeError
from rflint.graph.nodes import Node
from rflint.results.places import BlindSpot

_LONGEST = 256  # a field that fills an input this long, past the horizon, is unbounded
_MARGIN = 16  # steps beyond a horizon


class ProbedLeak(NamedTuple):
    length: int
    steps: int
    cause: Node


class ProbedField(NamedTuple):
    """A field that breaks its target."""

    span: int
    grows: bool = False  # whether a longer input makes it wider


def probe_causality(
    prober: Prober, allowance: Allowance, *, is_longest_proved: bool = False
) -> ProbedLeak | BlindSpot | None:
    """A leak with its witness, or why there is no proof. None if no output may read too far ahead."""
    doubt = None
    try:
        for probe in (
            _shorter_probes(prober, allowance.steps)
            if is_longest_proved
            else _causal_probes(prober, allowance.steps)
        ):
            if not probe.has_known_outputs():
                return why_inexact(probe)
            for sequence in probe.causal_maps():
                if (steps := probe.lookahead(sequence, allowance, must=True)) > allowance.steps:
                    return ProbedLeak(probe.length, steps, probe.first_leaking(sequence.node, allowance))
                if probe.lookahead(sequence, allowance, must=False) > allowance.steps:
                    doubt = why_inexact(probe)
            if not prober.is_free and probe.may_be_flat_sequence():
                doubt = FLAT_OUTPUT
            if doubt:
                return doubt
    except TooLargeError:
        return TOO_LARGE
    return None if is_longest_proved or prober.first else no_pass(prober.failed)


def _shorter_probes(prober: Prober, allowed: int) -> Iterator[Probe]:
    if prober.has_short_branch():
        yield from filter(None, [prober.first, *prober.short()])
    yield from prober.in_regimes(2 * allowed, is_longest_proved=True)


def _causal_probes(prober: Prober, allowed: int) -> Iterator[Probe]:
    if prober.first is None:
        return
    yield prober.first
    if prober.stands_for_longer:
        probe = prober.past_thresholds(
            prober.reaching(prober.horizon.of_leaks + 2 * allowed + _MARGIN) or prober.first
        )
        yield probe
        yield from prober.around(probe)
        yield from prober.short()
        yield from prober.in_regimes(probe.length, is_longest_proved=False)
        if probe is prober.first:
            yield from filter(None, [prober.longer(probe)])
        yield from prober.rare(probe)
        yield from _while_lookahead_grows(prober, probe) if allowed else ()


def _while_lookahead_grows(prober: Prober, probe: Probe) -> Iterator[Probe]:
    """Ever longer probes, where outputs read ahead by a share of the length."""

    def lookahead(probe: Probe) -> int:
        return max((each.lookahead(MAY_LAST, MAY_POOLED) for each in probe.causal_maps()), default=0)

    while (longer := prober.longer(probe)) and lookahead(longer) > max(lookahead(probe), 0):
        yield (probe := longer)


class Spans(NamedTuple):
    """The narrowest field away from the ends of the input, and the widest."""

    narrowest: int
    widest: int


def _span(read: Bounds, last: int) -> int:
    return read[last] + read[last + 1] + 1 if read[last] > NEVER else 0


def _map_spans(sequence: Sequenced, probe: Probe, last: int) -> Spans:
    """`last` says which bound is measured. Positions that an end of the input may cut short don't count."""
    length = probe.length
    reading = [
        (sequence.present(at), read) for at, read in enumerate(sequence.positions) if read[MAY_LAST] > NEVER
    ]
    if not reading:  # made from pooled values alone
        return Spans(
            *[length * any(read[MAY_POOLED + (last == MUST_LAST)] > NEVER for read in sequence.positions)] * 2
        )
    history = max(present + read[MAY_LAST + 1] for present, read in reading)
    ahead = max(read[MAY_LAST] - present for present, read in reading)
    margin = -(-sequence.stride // 1) - 1
    inner = [_span(read, last) for present, read in reading if history <= present < length - ahead - margin]
    # A map on the way may end sooner, as where a delay follows a window.
    border = min(math.ceil(horizon_of(probe).of_leaks / sequence.stride), len(inner) // 4)
    inner = inner[border : len(inner) - border]
    widest = max(_span(read, last) for _, read in reading)
    return Spans(min(inner, default=widest), widest)


def spans(probe: Probe, last: int) -> Spans:
    """The spans of the widest output. A head is measured before its pool or flatten, or at what it picks."""
    found = [Spans(0, 0)]
    for output in probe.outputs:
        if sequence := probe.sequence(output, is_output=True):
            found.append(_map_spans(sequence, probe, last))
            continue
        whole = {each.node: each for each, is_picked in probe.last_maps(output) if not is_picked}
        found += [_map_spans(each, probe, last) for each in whole.values()]
        if not whole:
            found.append(Spans(*[_span(cells.union(probe.tables[output].cells), last)] * 2))
    return Spans(*map(max, *found, found[0]))


def probe_field(prober: Prober, target: int, *, at_least: bool) -> ProbedField | BlindSpot | None:
    """The field if it breaks the target, or why there is no proof. None if it keeps it at every length."""
    probe = None
    try:
        if (probe := prober.first) is None:
            return no_pass(prober.failed)
        if not probe.has_known_outputs():
            return why_inexact(probe)
        while not _is_settled(prober, probe, target, at_least) and (longer := _next(prober, probe)):
            probe = longer
        probe = prober.past_thresholds(probe)
        probes = [probe, *prober.around(probe)]
        if at_least:
            return next(filter(None, (_judge(prober, each, target, at_least) for each in probes)), None)
        verdicts = (_judge(prober, each, target, at_least) for each in chain(probes, prober.rare(probe)))
        is_flat = not prober.is_free and probe.may_be_flat_sequence()
        return next(filter(None, verdicts), FLAT_OUTPUT if is_flat else None)
    except TooLargeError:
        return None if at_least and probe and _is_unbounded(prober, probe) else TOO_LARGE


def probe_regimes(
    prober: Prober, target: int, *, at_least: bool, is_longest_proved: bool
) -> ProbedField | BlindSpot | None:
    """As `probe_field`, in the ranges of lengths that run other code. A short input may cut a field short."""
    try:
        for probe in prober.in_regimes(2 * target + _MARGIN, is_longest_proved=is_longest_proved):
            is_judged = not at_least or (
                probe.length > target and _has_room(prober, probe, spans(probe, MAY_LAST))
            )
            if is_judged and (verdict := _judge(prober, probe, target, at_least)):
                return verdict
    except TooLargeError:
        return TOO_LARGE
    return None


def _next(prober: Prober, probe: Probe) -> Probe | None:
    further = prober.reaching(prober.horizon.of_fields + _MARGIN)
    return further if further and further.length > probe.length else prober.longer(probe)


def _is_settled(prober: Prober, probe: Probe, target: int, at_least: bool) -> bool:
    """Whether a longer input would leave the verdict as it is."""
    must, may = spans(probe, MUST_LAST), spans(probe, MAY_LAST)
    if must.narrowest >= target if at_least else must.widest > target and _has_room(prober, probe, must):
        return True
    if at_least and probe.length >= _LONGEST and _is_unbounded(prober, probe):
        return True
    if may.widest > target and ((not at_least and probe.length > 2 * target) or may.narrowest >= target):
        return True
    if not _has_room(prober, probe, may):
        return False
    longer = prober.longer(probe) if prober.is_free else None
    return longer is None or spans(longer, MAY_LAST) == may


def _has_room(prober: Prober, probe: Probe, found: Spans) -> bool:
    return probe.length > prober.horizon.of_fields and 3 * found.widest <= 2 * probe.length


def _is_unbounded(prober: Prober, probe: Probe) -> bool:
    """Whether an output must read more than all the windows and bands together can explain."""
    span = spans(probe, MUST_LAST).narrowest
    if span <= prober.horizon.of_fields + 1 or 10 * span < 9 * probe.length:
        return False
    # The first probe may be so short that deep maps have one position, where their windows don't count.
    return span > horizon_of(probe).windows + 1


def _judge(prober: Prober, probe: Probe, target: int, at_least: bool) -> ProbedField | BlindSpot | None:
    must, may = spans(probe, MUST_LAST), spans(probe, MAY_LAST)
    if not probe.has_known_outputs():
        return why_inexact(probe)
    if not at_least:
        if must.widest > target:
            return ProbedField(must.widest, _is_unbounded(prober, probe))
        return None if may.widest <= target else why_inexact(probe)
    if must.narrowest >= target or _is_unbounded(prober, probe):
        return None
    return ProbedField(may.narrowest) if may.narrowest < target and must == may else why_inexact(probe)


def probe_span(prober: Prober, at_most: int = 0) -> int | Literal["unbounded"] | None:
    """The widest field, if both bounds agree on it and a longer input does not change it.

    An input with no room for a field of `at_most` may show a narrower one only because it is short.
    """
    with suppress(TooLargeError):
        probe = prober.first
        while probe and probe.has_known_outputs():
            must, may = spans(probe, MUST_LAST), spans(probe, MAY_LAST)
            has_room = _has_room(prober, probe, may) and 3 * at_most <= 2 * probe.length
            longer = None if has_room or probe.length >= _LONGEST else _next(prober, probe)
            if longer is None:
                is_whole = must.widest == may.widest and has_room
                return "unbounded" if _is_unbounded(prober, probe) else may.widest if is_whole else None
            probe = longer
    return None
