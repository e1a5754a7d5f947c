"""The Python API. It gives the same findings as the command line, and never runs the code that it reads."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING, Any, TypedDict, TypeVar, Unpack

from msgspec import structs

from rflint.directives import sweeps
from rflint.directives.values import inputs
from rflint.engine import batch
from rflint.engine.request import Request
from rflint.engine.showing.sweeps import show_sweep
from rflint.engine.workspace import Workspace, shown_models
from rflint.project.settings import Options
from rflint.project.settings import SettingsError as SettingsError
from rflint.results.checks import CheckRun, ShownFile, Verdict
from rflint.results.findings import Finding
from rflint.results.reports import ModelReport
from rflint.syntax.errors import UnreadableSourceError

if TYPE_CHECKING:
    import networkx as nx

    from rflint.graph.dataflow import Graph
    from rflint.graph.nodes import Node

StrPath = str | os.PathLike[str]
T = TypeVar("T")
V = TypeVar("V")


class Keywords(TypedDict, total=False):
    """The command line's options of the same names."""

    select: Iterable[str]
    extend_select: Iterable[str]
    ignore: Iterable[str]
    python: StrPath
    search_paths: Iterable[StrPath]
    config: StrPath
    cache: bool
    cache_dir: StrPath
    force_exclude: bool
    jobs: int


class InternalError(Exception):
    """A bug in rflint kept a model from being analysed."""


@dataclass(frozen=True)
class AnalyzedModel:
    report: ModelReport
    findings: tuple[Finding, ...]
    _graph: Graph = field(repr=False)
    args: dict[str, Any] = field(default_factory=dict)  # those of `analyze` that it was built with
    verdict: Verdict | None = None  # on its targets, if `args` or `target` was given

    @property
    def name(self) -> str:
        return self.report.name

    @property
    def graph(self) -> nx.DiGraph[Node]:
        """The dataflow graph. Each node has its `operation`, `shape`, `layer` and `site`."""
        return self._graph.dag


def check(
    paths: StrPath | Iterable[StrPath], *, source: str | None = None, **options: Unpack[Keywords]
) -> CheckRun:
    """Lint files, notebooks and folders. With `source`, that text stands in for the one file that is named.

    Raises `SettingsError`. A file that can't be read is a finding, RF001.
    """
    named = [os.path.abspath(path) for path in ([paths] if isinstance(paths, str | os.PathLike) else paths)]
    if source is not None and len(named) != 1:
        raise ValueError("`source` stands in for exactly one path")
    workspace = _workspace(options, {} if source is None else {named[0]: source})
    return batch.check(workspace, workspace.files_in(named))


def analyze(
    path: StrPath,
    name: str | None = None,
    *,
    input: str | Sequence[int | None] | None = None,
    args: str | Mapping[str, object] | None = None,
    target: str | None = None,
    source: str | None = None,
    **options: Unpack[Keywords],
) -> list[AnalyzedModel]:
    """The models of one file, or the one of that name. `input` is a shape, or its text in a directive.

    `args` and `target` are the texts of `--args` and `--target`. `args` may also be a mapping, in which a
    `range` gives a model for each of its values, and a path stands for its file's content.

    Raises `SettingsError`, `UnreadableSourceError`, `InternalError`, and `ValueError` for bad arguments.
    """
    file = os.path.abspath(path)
    workspace = _workspace(options, {} if source is None else {file: source})
    declared = {} if target is None else _read("target", target, sweeps.targets)
    if input is not None:
        shape = input if isinstance(input, str) else repr(tuple(input))
        declared["inputs"] = _read("input", shape, inputs, "expected ")
    request = batch.show_request(workspace, batch.ShowTarget(file, name), declared, with_findings=True)
    request = structs.replace(request, judges=target is not None)
    graphs: dict[int, Graph] = {}

    def respond(request: Request) -> ShownFile:
        analyzed = workspace.analyze(request)
        shown = workspace.show(request, analyzed)
        pairs = zip(shown.models, shown_models(request, analyzed), strict=False)
        graphs.update((id(each.report), model.graph) for each, model in pairs)
        return shown

    if args is None:
        (shown,) = batch.show_with(workspace, [request], lambda requests: list(map(respond, requests)))
    else:
        builds = _read("args", args, sweeps.sweep)
        shown = show_sweep(request, builds, lambda requests: list(map(respond, requests)))
    if shown.internal_errors:
        raise InternalError("\n".join(shown.internal_errors))
    for problem in shown.problems:
        if problem.code == "RF001":
            raise UnreadableSourceError(problem.message, problem.place.line, problem.place.column)
    return [
        AnalyzedModel(each.report, each.findings, graphs[id(each.report)], each.args, each.verdict)
        for each in shown.models
    ]


def _read(keyword: str, given: V, read: Callable[[V], T], opening: str = "") -> T:
    try:
        return read(given)
    except ValueError as error:
        raise ValueError(f"bad `{keyword}` {given!r}: {opening}{error}") from None


def _workspace(keywords: Keywords, overlay: dict[str, str]) -> Workspace:
    given: dict[str, Any] = dict(keywords)
    for key, value in given.items():
        if key in ("select", "extend_select", "ignore", "search_paths"):
            given[key] = tuple(map(os.fspath, [value] if isinstance(value, str | os.PathLike) else value))
        elif isinstance(value, os.PathLike):
            given[key] = os.fspath(value)
    return Workspace(Options(**given)).refreshed(overlay)
