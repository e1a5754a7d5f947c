"""Interprets a program and gives the value of its `result`."""

from pathlib import Path
from textwrap import dedent

from rflint.interpreter.values import Value
from rflint.project.resolver import Resolver
from rflint.project.roots import roots_for
from rflint.project.sources import SourceStore
from rflint.tracing.tracer import Tracer


def interpret(folder: Path, source: str, **modules: str) -> Value:
    """`modules` are further files, with `__` for a slash."""
    for name, text in {"program": source, **modules}.items():
        path = folder / f"{name.replace('__', '/').replace('INIT', '__init__')}.py"
        path.parent.mkdir(exist_ok=True)
        path.write_text(dedent(text))
    sources = SourceStore()
    vm = Tracer(sources, Resolver(roots_for(str(folder), str(folder)), sources))
    module = vm.importer.enter(str(folder / "program.py"))
    for index in range(len(vm.importer.outline(module).body)):
        module.run(vm, index)
    return module.resolve(vm, "result")
