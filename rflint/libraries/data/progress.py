"""Progress bars and prefetchers, which pass an iterable through."""

from __future__ import annotations

from rflint.interpreter.classes import BUILT_IN, first_argument, functions, methods, native_class, nothing
from rflint.interpreter.objects import call
from rflint.interpreter.stdlib.builtins import BUILTINS
from rflint.interpreter.values import OBJECT, Instance, Keywords, Unknown, Value
from rflint.results.places import BlindSpot
from rflint.tracing.tracer import Tracer

_STATE = Unknown(BlindSpot("unmodelled", "the state of a progress bar is not followed"))


def _initialise(vm: Tracer, bar: Instance, iterable: Value = None, *more: Value, **options: Value) -> None:
    vm.touch(bar.attrs)
    bar.attrs["iterable"] = _STATE if iterable is None else iterable


_BAR = native_class(
    "tqdm",
    OBJECT,
    methods(
        {
            "__init__": _initialise,
            "__iter__": lambda vm, bar: call(vm, BUILTINS["iter"], (bar.attrs.get("iterable", _STATE),)),
            "__len__": lambda vm, bar: _STATE,
            "__enter__": first_argument,
            "__exit__ close set_description set_postfix update": nothing,
        }
    ),
    functions({"write": nothing}),
)
_BAR.open = _STATE
_TQDM = {"tqdm": _BAR, "tqdm_notebook": _BAR} | functions(
    {"trange tnrange": lambda vm, *bounds, **options: call(vm, _BAR, (call(vm, BUILT_IN[range], bounds),))}
)
_MODULES: dict[str, Keywords] = {
    **{f"tqdm{file}": _TQDM for file in ("", ".auto", ".autonotebook", ".notebook", ".rich", ".std")},
    "tqdm.contrib": functions(
        {
            "tenumerate": lambda vm, iterable, start=0, **options: call(
                vm, BUILTINS["enumerate"], (iterable, start)
            )
        }
    ),
    **{f"fastprogress{file}": {"master_bar": _BAR, "progress_bar": _BAR} for file in ("", ".fastprogress")},
    "rich": {},
    "rich.progress": functions({"track": lambda vm, sequence, *more, **options: sequence}),
    "prefetch_generator": functions(
        {
            "BackgroundGenerator": lambda vm, generator, *more, **options: call(
                vm, BUILTINS["iter"], (generator,)
            )
        }
    ),
}


def module(name: str) -> Keywords | bool:
    return _MODULES.get(name, False)
