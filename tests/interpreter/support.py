"""Interprets a program and gives the value of its `result`."""

from pathlib import Path
from textwrap import dedent

from rflint.interpreter.process import Process
from rflint.interpreter.values import Value
from rflint.libraries import LIBRARIES
from rflint.project.resolver import Resolver
from rflint.project.roots import roots_for
from rflint.project.sources import SourceStore
from rflint.project.view import ProjectView
from rflint.results.runs import Run
from rflint.tracing.scripts import ScriptTracer
from rflint.tracing.tracer import Tracer


def start(folder: Path, source: str, arguments: tuple[str, ...] | None = None, **modules: str) -> Tracer:
    """`modules` are further files, with `__` for a slash."""
    for name, text in {"program": source, **modules}.items():
        path = folder / f"{name.replace('__', '/').replace('INIT', '__init__')}.py"
        path.parent.mkdir(exist_ok=True)
        path.write_text(dedent(text))
    sources = SourceStore()
    resolver = Resolver(roots_for(str(folder), str(folder)), sources)
    script = str(folder / "program.py")
    process = Process(
        ProjectView(sources, resolver), script, None if arguments is None else Run(script, arguments)
    )
    vm = ScriptTracer(process, sources, resolver, LIBRARIES)
    vm.importer.main.runs_in_order = True
    return vm


def interpret(folder: Path, source: str, arguments: tuple[str, ...] | None = None, **modules: str) -> Value:
    vm = start(folder, source, arguments, **modules)
    module = vm.importer.main
    for index in range(len(module.outline.body)):
        module.run(vm, index)
    return module.resolve(vm, "result")
