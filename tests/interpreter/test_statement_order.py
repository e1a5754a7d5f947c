"""Whichever names of a module are used first, each has the value that a real import gives it."""

import random
import runpy
from pathlib import Path

import pytest

from tests.interpreter.support import interpret

START = """
import functools, itertools, operator
LEVEL = 0
SEEN = {}
def bump():
    global LEVEL
    LEVEL += 1
    return LEVEL
def twice(): return bump() + bump()
def grow(items, by):
    items.append(by)
    return len(items)
def remember(items=[]): return grow(items, 0)
def counter():
    count = itertools.count()
    return lambda: next(count)
@functools.cache
def cached(): return [0]
class Block:
    made = 0
    def __init__(self): Block.made += 1
class Named:
    names = []
    def __init__(self): self.names.append(1)
class Plugin:
    def __init_subclass__(cls): SEEN[cls.__name__] = len(SEEN)
a, b, c = [1], [2], [3]
d = [4]
holder = {"items": d}
rates = iter(range(100))
tick = counter()
view = SEEN.values()
"""
# `@` is a new name for a number, and `$` any of the lists.
STATEMENTS = """
@ = bump()
@ = twice()
@ = LEVEL
LEVEL = 50
bump()
@ = grow($, 7)
@ = grow(by=8, items=$)
@ = len($)
@ = sum($)
$.append(5)
$ += [6]
operator.iadd($, [9])
$ = $
$ = list($)
$ = cached()
$ = holder["items"]
holder["items"] = $
holder = dict(items=$)
@ = grow(holder["items"], 1)
@ = grow(cached(), 1)
@ = next(rates)
@ = sum(itertools.islice(rates, 2))
@ = tick()
tick = functools.partial(grow, $, 2)
tick = lambda: grow($, 3)
tick = bump
@ = remember()
block = Block()
@ = Block.made
named = Named()
@ = len(Named.names)
class Of@(Plugin): pass
@ = SEEN.setdefault("@", 4)
@ = sum(view)
class With@: size = tick()
def with_@(size=next(rates)): pass
for _ in range(2): @ = tick()
if grow($, 1) > 2: $ = $
""".strip().splitlines()
ALWAYS = ["LEVEL", "len(a)", "len(b)", "len(c)", "len(d)", "len(SEEN)", "Block.made", "len(Named.names)"]


@pytest.mark.parametrize("seed", range(300))
def test_names_are_read_in_any_order(seed: int, tmp_path: Path) -> None:
    chance, library, reads = random.Random(seed), START, list(ALWAYS)
    for number, statement in enumerate(chance.choices(STATEMENTS, k=25)):
        reads += [f"n{number}"] * ("@ =" in statement)
        first, *rest = statement.replace("@", f"n{number}").split("$")
        library += first + "".join(chance.choice("abcd") + part for part in rest) + "\n"
    chance.shuffle(reads)
    result = f"[{', '.join(reads)}]"
    computed = interpret(tmp_path, f"from library import *\nresult = {result}", library=library)
    assert computed == eval(result, runpy.run_path(str(tmp_path / "library.py"))), library + result
