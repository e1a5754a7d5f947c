"""Every fix of a generated model is run in the real framework, and none breaks the model."""

from __future__ import annotations

import os
from collections import Counter
from pathlib import Path

import pytest

import rflint
from rflint.fixes.applying import apply_edits

from .generator import DIALECTS, generate
from .program import Framework, Program
from .rendering import render
from .running import laboratory, output_shape

MODELS = int(os.environ.get("RFLINT_FIXED_MODELS", "150"))
CRASHES = ("RF301", "RF303", "RF304", "RF305")


def shapes_to_try(program: Program, code: str) -> list[tuple[int, ...]]:
    """The model's own input and, unless the fix or a Keras `Input` is for that one alone, larger ones."""
    is_fixed = not program.free and (code == "RF304" or program.framework == "keras")
    shifts = [0] if is_fixed else [step * program.multiple for step in range(7)]
    return [program.shape([size + shift for size in program.sizes]) for shift in shifts]


@pytest.mark.parametrize("framework", DIALECTS)
def test_no_fix_breaks_its_model(framework: Framework, tmp_path: Path) -> None:
    path, tried, broken = tmp_path / "net.py", Counter[str](), []
    with laboratory(framework):
        for seed in range(MODELS):
            program = generate(framework, seed)
            path.write_text(source := render(program), encoding="utf-8")
            run = rflint.check(path, cache=False)
            assert not run.internal_errors, source
            for finding in (finding for finding in run.findings if finding.fix):
                fixed, shapes = apply_edits(source, finding.fix.edits), shapes_to_try(program, finding.code)
                tried[finding.code] += 1
                sizes = [(output_shape(source, shape), output_shape(fixed, shape)) for shape in shapes]
                is_only_crash = [f for f in run.findings if f.code in CRASHES] == [finding]
                if any(old and old != new for old, new in sizes) or (is_only_crash and not sizes[0][1]):
                    broken.append(f"seed {seed}, {finding.code}, {finding.fix.title}: {sizes}\n{source}")
    assert not broken, "\n".join(broken)
    print(dict(tried))  # shown with -s
    assert tried.total() > MODELS // 10
    assert len(tried) >= 4
