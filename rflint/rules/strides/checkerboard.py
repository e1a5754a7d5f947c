"""RF103: the outputs of a transposed convolution get unequal numbers of taps."""

from __future__ import annotations

import math
from collections.abc import Iterator

from rflint.geometry.faults.skips import leaves_gaps
from rflint.rules.diagnosis import Diagnosis, Suggestion
from rflint.rules.facts import ModelFacts
from rflint.rules.strides.transposed_stride_gaps import upsamplers
from rflint.rules.support.placing import at_layer, label_of
from rflint.rules.support.wording import along, window_in_words


def check(facts: ModelFacts) -> Iterator[Diagnosis]:
    model = facts.model
    for part, operation, strided in upsamplers(model):
        uneven = {axis: numbers for axis, numbers in strided.items() if numbers[0] % numbers[1]}
        if not uneven or any(leaves_gaps(*numbers) for numbers in strided.values()):
            continue  # gaps are the worse fault, and RF102's
        if position := at_layer(model, part):
            kernel, stride, dilation = next(iter(uneven.values()))
            fewest = math.prod(k // s for k, s, _ in strided.values())
            most = math.prod(-(-k // s) for k, s, _ in strided.values())
            lower = kernel // stride * stride
            yield position.report(
                "RF103",
                f"{label_of(part)} overlaps unevenly: with {window_in_words(kernel, stride, dilation)}"
                f"{along(operation, list(uneven))}, outputs get from {fewest} to {most} taps",
                label="this draws a checkerboard",
                suggestions=[
                    Suggestion(f"use kernel {lower} or {lower + stride}"),
                    Suggestion(f"upsample by {stride} with a resize, then convolve"),
                ],
            )
