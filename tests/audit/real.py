"""An example as the real library runs it."""

from __future__ import annotations

import ast
import inspect
from collections.abc import Callable, Iterator
from contextlib import suppress
from typing import Any

import numpy as np
import torch
from torch.fx.operator_schemas import get_signature_for_torch_op

from .examples import IMPORTS, Example

Run = Callable[[np.ndarray], np.ndarray]


class _BuildOnce(ast.NodeTransformer):
    """Keeps each layer, with its weights, from one run to the next."""

    def visit_Call(self, node: ast.Call) -> ast.AST:
        owner, _, name = ast.unparse(node.func).partition(".")
        if owner not in ("layers", "nn") or not name.isidentifier() or not name[0].isupper():
            return self.generic_visit(node)
        return ast.parse(f"once({node.col_offset}, lambda: {ast.unparse(node)})", mode="eval").body


class Library:
    def __init__(self, name: str) -> None:
        self.name, self.scope = name, {}
        exec(IMPORTS[name], self.scope)
        self.convert = self.scope["tf"].constant if name == "tensorflow" else torch.tensor

    def runner(self, example: Example) -> Run:
        layers: dict[int, Any] = {}

        def once(key: int, build: Callable[[], Any]) -> Any:
            if key not in layers:
                layers[key] = layer = build()
                if self.name == "torch" and isinstance(layer, torch.nn.Module):
                    layer.eval()
            return layers[key]

        text = ast.unparse(_BuildOnce().visit(ast.parse(example.text)))
        function = eval(f"lambda x: {text}", self.scope | {"once": once})

        def run(x: np.ndarray) -> np.ndarray:
            torch.default_generator.manual_seed(0)
            with torch.no_grad():
                result = function(self.convert(x))
            return result.numpy(force=True) if isinstance(result, torch.Tensor) else np.asarray(result)

        return run

    def respellings(self, example: Example) -> Iterator[Example]:
        """The example, with its first library call spelled by the real keywords, and by position."""
        tree = ast.parse(example.text)
        calls = (node for node in ast.walk(tree) if isinstance(node, ast.Call))
        call = next((node for node in calls if self._is_member(node.func)), None)
        if call is None:
            return
        arguments, keywords = call.args, {keyword.arg: keyword.value for keyword in call.keywords}
        for signature in _signatures(eval(ast.unparse(call.func), self.scope))[:4]:
            if any(each.kind is each.VAR_POSITIONAL for each in signature.parameters.values()):
                continue
            with suppress(TypeError):
                given = signature.bind(*arguments, **keywords).arguments
                for by_position in (False, True):
                    call.args, call.keywords = _spelled(signature, given, by_position)
                    yield Example(ast.unparse(tree), example.shape, example.marks + "?")

    def _is_member(self, node: ast.AST) -> bool:
        parts = ast.unparse(node).split(".")
        return len(parts) > 1 and parts[0] in self.scope and all(map(str.isidentifier, parts))


def _signatures(function: Any) -> list[inspect.Signature]:
    with suppress(ValueError):
        return [inspect.signature(function)]
    return get_signature_for_torch_op(function) or []


def _spelled(signature: inspect.Signature, given: dict[str, Any], by_position: bool) -> tuple[list, list]:
    """The arguments of a call, with each default that is a literal written out."""
    arguments, keywords = [], []
    for name, parameter in signature.parameters.items():
        if parameter.kind is parameter.VAR_KEYWORD:
            keywords += [ast.keyword(*pair) for pair in given.get(name, {}).items()]
            continue
        value = given.get(name)
        if value is None:
            with suppress(ValueError, SyntaxError):
                value = ast.Constant(ast.literal_eval(repr(parameter.default)))
        by_position = by_position and value is not None and parameter.kind is not parameter.KEYWORD_ONLY
        if by_position:
            arguments.append(value)
        elif value is not None:
            keywords.append(ast.keyword(name, value))
    return arguments, keywords


def sample(shape: tuple[int, ...]) -> np.ndarray:
    return np.random.default_rng(0).uniform(0.1, 0.9, shape).astype("float32")


def reads(run: Run, shape: tuple[int, ...], axis: int) -> np.ndarray | None:
    """For each step of an axis, the outputs that change with it. None for a result that is random."""
    x = sample(shape)
    before, changes = run(x), []
    if not np.array_equal(before, run(x), equal_nan=True):
        return None
    noise = np.random.default_rng(1).uniform(2, 4, shape).astype("float32")
    for step in range(shape[axis]):
        change = noise * (np.indices(shape)[axis] == step)
        results = [run(x + change), run(x - change)]
        if any(after.shape != before.shape for after in results):
            return None
        changes.append(~np.isclose(results, before, rtol=1e-5, atol=1e-6, equal_nan=True).all(0))
    return np.array(changes)
