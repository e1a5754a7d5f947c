"""Writes a program out as the source file that a user would have."""

from __future__ import annotations

from .program import Program, Step
from .running import IMPORTS

Lines = list[tuple[str, Step | None]]


def render(program: Program) -> str:
    """The source. Each step learns the lines that it stands on."""
    lines: Lines = [(line, None) for line in (IMPORTS[program.framework] + "\n").splitlines()]
    lines += _STYLES[program.style](program)
    if program.by_example:
        model = "Net()" if program.style == "class" else "model"
        lines.append((f"{model}(torch.randn{program.shape(program.sizes)})", None))
    for number, (_, step) in enumerate(lines, start=1):
        if step:
            step.lines.add(number)
    return "".join(f"{text}\n" for text, _ in lines)


def _directive(program: Program) -> Lines:
    if program.by_example:
        return []
    keys = ["causal align=start"] * program.causal  # as the oracle counts
    if program.framework == "torch" or program.style == "class":
        free = "None" if program.multiple == 1 or program.asserts_multiple else f"{program.multiple}*n"
        sizes = [free if program.free else size for size in program.sizes]
        keys.insert(0, f"input=({', '.join(map(str, program.shape(sizes)))})")
    return [(f"# rflint: {' '.join(keys)}", None)] if keys else []


def _keras_input(program: Program) -> str:
    return f"keras.Input({program.shape([None if program.free else size for size in program.sizes])[1:]})"


def _statement(step: Step, layer: str) -> str:
    return f"{step.name} = {step.recipe.call.format(*(source.name for source in step.inputs), layer=layer)}"


def _as_class(program: Program) -> Lines:
    base, method = ("nn.Module", "forward") if program.framework == "torch" else ("keras.Model", "call")
    steps = program.steps[1:]
    guard = " and ".join(f"x.shape[{2 + axis}] % {program.multiple} == 0" for axis in program.axes)
    return [
        *_directive(program),
        (f"class Net({base}):", None),
        ("    def __init__(self):", None),
        ("        super().__init__()", None),
        *[(f"        self.{step.name} = {step.recipe.layer}", step) for step in steps if step.recipe.layer],
        ("", None),
        (f"    def {method}(self, x):", None),
        *[(f"        assert {guard}", None)] * program.asserts_multiple,
        *[(f"        {_statement(step, f'self.{step.name}')}", step) for step in steps],
        (f"        return {program.steps[-1].name}", None),
    ]


def _as_functional(program: Program) -> Lines:
    return [
        (f"x = {_keras_input(program)}", None),
        *[(_statement(step, step.recipe.layer), step) for step in program.steps[1:]],
        *_directive(program),
        (f"model = keras.Model(x, {program.steps[-1].name})", None),
    ]


def _as_sequential(program: Program) -> Lines:
    layers: Lines = [(f"    {step.recipe.layer},", step) for step in program.steps[1:]]
    if program.framework == "torch":
        return [*_directive(program), ("model = nn.Sequential(", None), *layers, (")", None)]
    opening: Lines = [("model = keras.Sequential([", None), (f"    {_keras_input(program)},", None)]
    return [*_directive(program), *opening, *layers, ("])", None)]


_STYLES = {"class": _as_class, "functional": _as_functional, "sequential": _as_sequential}
