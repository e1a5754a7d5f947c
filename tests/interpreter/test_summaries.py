"""A call that is answered from a summary gives what running it would: layers, sites, values and steps."""

from pathlib import Path
from textwrap import dedent
from typing import Any

import pytest

from rflint.discovery import Wanted, find_models
from rflint.discovery.builds import Build
from rflint.discovery.search import Search
from rflint.interpreter.state import Interpreter
from rflint.project.resolver import Resolver
from rflint.project.roots import roots_for
from rflint.project.sources import SourceStore
from rflint.results.runs import Run
from rflint.tracing.summaries.table import Summaries
from rflint.tracing.tracer import Tracer

PRELUDE = """
    import functools, inspect
    import torch
    from torch import nn

    def unit(kernel):
        return nn.Sequential(nn.Conv1d(1, 1, kernel), nn.ReLU(), nn.Identity(), nn.Identity())

    class Block(nn.Module):
        def __init__(self, kernel):
            super().__init__()
            self.body = unit(kernel)

        def forward(self, x):
            return self.body(x)
    """
# Each defines `blocks`, and says which kernels its layers have.
PROGRAMS = {
    "equal calls": ("def blocks(): return [Block(3), Block(3), Block(5), Block(3)]", [3, 3, 5, 3]),
    "equal numbers of other types": (
        """
        def typed(flag): return Block(3 if flag is True else 5 if type(flag) is int else 7)
        def blocks(): return [typed(True), typed(1), typed(1.0), typed(True)]
        """,
        [3, 5, 7, 3],
    ),
    "a copy that is changed": (
        """
        def blocks():
            made = [Block(3), Block(3)]
            made[0].body[0] = nn.Conv1d(1, 1, 5)
            made[1].body[0] = nn.Conv1d(1, 1, 7)
            return [*made, Block(3)]
        """,
        [5, 7, 3],
    ),
    "a global that changes": (
        """
        KERNEL = 3
        def current(): return Block(KERNEL)
        def blocks():
            global KERNEL
            made = [current(), current()]
            KERNEL = 5
            made.append(current())
            KERNEL = 3
            return [*made, current()]
        """,
        [3, 3, 5, 3],
    ),
    "a global that holds a new list": (
        """
        SIZES = None
        def current(): return Block(SIZES[0])
        def blocks():
            global SIZES
            made = [Block(3), Block(3)]
            SIZES = own = [3]
            made.append(current())
            own[0] = 5
            return [*made, current()]
        """,
        [3, 3, 3, 5],
    ),
    "a counter on a class": (
        """
        class Counted(Block):
            count = 1
            def __init__(self):
                Counted.count += 2
                super().__init__(Counted.count)
        def blocks(): return [Block(3), Block(3), Counted(), Counted()]
        """,
        [3, 3, 3, 5],
    ),
    "a mutable default": (
        """
        def grown(seen=[]):
            seen.append(1)
            return Block(len(seen))
        def blocks(): return [Block(3), Block(3), grown(), grown()]
        """,
        [3, 3, 1, 2],
    ),
    "an argument that changes between calls": (
        """
        def first(sizes): return Block(sizes[0])
        def blocks():
            sizes = [3]
            made = [first(sizes), first([3])]
            sizes[0] = 5
            return [*made, first(sizes)]
        """,
        [3, 3, 5],
    ),
    "an argument that the call changes": (
        """
        def take(sizes): return Block(sizes.pop())
        def blocks():
            a, b = [5, 3], [5, 3]
            return [take(a), take(b), take(a), take(b)]
        """,
        [3, 3, 5, 5],
    ),
    "an argument that the result keeps": (
        """
        class Keeps(Block):
            def __init__(self, sizes):
                super().__init__(3)
                self.sizes = sizes
        def blocks():
            a, b = [3], [3]
            made = [Keeps(a), Keeps(b)]
            b[0] = 5
            return [*made, *(Block(each.sizes[0]) for each in made)]
        """,
        [3, 3, 3, 5],
    ),
    "arguments that are one object, or two": (
        """
        def same(a, b): return Block(3 if a is b else 5)
        def blocks():
            one = []
            return [same(one, one), same([], []), same(one, one)]
        """,
        [3, 5, 3],
    ),
    "sentinels": (
        """
        A, B = object(), object()
        def pick(key): return Block(3 if key is A else 5)
        def blocks(): return [pick(A), pick(B), pick(A)]
        """,
        [3, 5, 3],
    ),
    "a closure whose variable changes": (
        """
        def ask(get): return Block(get())
        def blocks():
            kernel = 3
            get = lambda: kernel
            made = [ask(get), ask(get)]
            kernel = 5
            return [*made, ask(get)]
        """,
        [3, 3, 5],
    ),
    "partials": (
        """
        def call(make): return nn.Sequential(make())
        def blocks(): return [call(functools.partial(Block, kernel=k)) for k in (3, 5, 3)]
        """,
        [3, 5, 3],
    ),
    "a helper that reads its caller's frame": (
        """
        def peek(): return Block(inspect.currentframe().f_back.f_locals["kernel"])
        def blocks():
            made = []
            for kernel in (3, 5, 3):
                made.append(peek())
            return made
        """,
        [3, 5, 3],
    ),
    "a stored method and a weight": (
        """
        class Own(nn.Module):
            def __init__(self):
                super().__init__()
                self.weight = nn.Parameter(torch.zeros(1, 1, 3))
                self.inner, self.run = Block(5), self.convolve
            def convolve(self, x): return self.inner(nn.functional.conv1d(x, self.weight))
            def forward(self, x): return self.run(x)
        def blocks():
            made = [Own(), Own()]
            made[1].weight = nn.Parameter(torch.zeros(1, 1, 7))
            return made
        """,
        [3, 5, 7, 5],
    ),
}
MODEL = """
    class Net(nn.Module):
        def __init__(self):
            super().__init__()
            self.blocks = nn.Sequential(*blocks())

        def forward(self, x):
            return self.blocks(x)

    def net():
        return Net()

    if __name__ == "__main__" and len(__import__("sys").argv) > 1:
        model = Net()
    """


def traced(path: Path, is_run: bool, monkeypatch: pytest.MonkeyPatch) -> tuple[list[Any], list[int]]:
    """The model's nodes, and the steps of each build."""
    steps, build = [], Search._build

    def counted(*arguments: Any) -> Build:
        built = build(*arguments)
        steps.append(built.steps)
        return built

    sources = SourceStore()
    resolver = Resolver(roots_for(str(path.parent), str(path.parent)), sources)
    scope = Wanted(Run(str(path), ("go",))) if is_run else Wanted(only="net")
    with monkeypatch.context() as patch:
        patch.setattr(Search, "_build", counted)
        (model,) = find_models(str(path), sources, resolver, lambda path: {}, scope).models
    assert not model.graph.blind_spots
    nodes = [node for node in model.graph.nodes if node.layer]
    return [(node.operation, node.layer.name, node.layer.origin, node.site) for node in nodes], steps


@pytest.mark.parametrize("is_run", [False, True])
@pytest.mark.parametrize("name", PROGRAMS)
def test_a_copy_is_what_the_call_would_make(
    name: str, is_run: bool, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    (source, kernels), path = PROGRAMS[name], tmp_path / "net.py"
    path.write_text("\n".join(map(dedent, (PRELUDE, source, MODEL))))
    copies, copy = [], Summaries._copy
    monkeypatch.setattr(Summaries, "_copy", lambda *arguments: copies.append(1) or copy(*arguments))
    summarised = traced(path, is_run, monkeypatch)
    monkeypatch.setattr(Tracer, "call_once", Interpreter.call_once)
    assert copies
    assert summarised == traced(path, is_run, monkeypatch)
    assert [operation.axes[0].kernel for operation, *_ in summarised[0]] == kernels
