import sysconfig
from pathlib import Path

import msgspec
import pytest

from rflint.syntax import tree
from rflint.syntax.parsing import parse
from tests.syntax.ast_comparison import differences

TRICKY = [
    "x = (a) + (b)\ny = ((a + b)) * (c)(d)[(e)]\n",
    "x = f(  # f( ) [ 'x\n  a,  # )\n  b)\n",
    'x = \'#\' + f(\'(\') + """\n)\'"\n""" + g(1)\n',
    "é = '😀' + f('😀')(é)\n",
    "x = a if i else f(e) if l else s(f)\ny = n not in t(o) is not i(s) and a(n) or r(o)\n",
    "x = 1, 2,\ny = (1,)\nz = ()\n*a, b = *c, (d)\nx[1,] = x[::2, *y, ...]\n",
    "for f in o(r):\n  pass\nelse:\n  e(l)\nwhile w(h): break\nelse: s(e)\n",
    "x = sum(f(o) for r in i(n) if f(i) for a in s)\ny = {k(1): v(2) for k, v in z}\nw = {**a(1), 1: {2}}\n",
    "@d(e)\nasync def f(a: t(1) = g(2), /, *b: 'c', c=lambda x=(1): x(2), **k) -> r(3): return (a(s))\n",
    "class C(b(1), *rest, metaclass=m(2)): s(1)\nclass D(): (d)(1)\n",
    "with a(1) as s, w(2): h(3)\nwith ((a)(1) as s, w(2)): (h)(3)\n",
    "try: t(r)\nexcept (E, x) as s: e(x)\nelse: l(s)\nfinally: f(i)\n",
    "from . import (a as s, m)\nfrom ..r.o import *\nimport i.m as p; p(1)\n",
    "match m(a):\n case [1, (-2 | 3+4j), *r] as s if f(i): c(1)\n case {'k': C(a, s=None), **r}: (e)(2)\n",
    "x = f'{a!r:>{w}} {{ # ' f\"{b['c']:#x}\" + f(r)\ny = rb'\\'' + b(r) + f'{x = }' + g(1)\n",
    "x = 1 + \\\n  f(2)\n\x0cy = .5 + 1.e3 + 0x_ff + 1_0 .real + 10 ** 30 - g(99999999999999999999)\n",
    "x: list[int] = f(1)\nx.y //= g(2)\ndel x[1], (y)\nassert a(1), m\nraise e(1) from f\n",
    "def g():\n\tx = yield\n\ty = (yield from f(r))\n\tz = (w := f(1)) + 2\n\treturn x, y,",
    "x = 'a' 'b' '\\n\\N{BULLET}' + u'c' + r'\\d' + '''it's''' + ''\n",
]


@pytest.mark.parametrize("text", TRICKY)
def test_spans_and_literals_are_those_of_ast(text: str) -> None:
    assert differences(text) == []


@pytest.mark.parametrize("name", ["dataclasses.py", "fractions.py", "traceback.py"])
def test_the_standard_library_lowers_as_ast_reads_it(name: str) -> None:
    assert differences(Path(sysconfig.get_path("stdlib"), name).read_text(encoding="utf-8")) == []


@pytest.mark.parametrize(
    "text",
    [
        "type A[T: int, *Ts] = list[T]",
        "class C[T = (int)]: pass",
        "def f[T, **P](a: T): pass",
        'x = f"{d["k"]:{"<"}9} {f"{1}"}"',
        'x = f"{a  # a ) comment\n}"',
        'x = t"{a!r} b"',
        "try: pass\nexcept A, B: pass",
        "lazy import json",
        "x = [*a for a in b]",
    ],
)
def test_newer_syntax_is_read_and_keeps_later_positions(text: str) -> None:
    line = text.count("\n") + 2
    assert parse(text + "\na(t)\n").body[-1].span == (line, 1, line, 5)


def test_an_f_string_is_lowered_to_its_parts() -> None:
    (statement,) = parse(r"""f'a\t{{{x!s:>{w}}' 'b' f'{y=}'""").body
    spec = tree.Joined((tree.Constant(">"), tree.Formatted(tree.Name("w"), None, None)))
    assert statement.value.parts == (
        tree.Constant("a\t{"),
        tree.Formatted(tree.Name("x"), "s", spec),
        tree.Constant("b"),
        tree.Constant("y="),
        tree.Formatted(tree.Name("y"), "r", None),
    )


def test_only_the_function_that_yields_is_a_generator() -> None:
    (outer,) = parse("def f():\n def g(): yield\n return g\n").body
    assert (outer.is_generator, outer.body[0].is_generator) == (False, True)


def test_comments_know_their_statement_and_line() -> None:
    text = """\
# rflint: a
# other

@decorator
class C(  # RFLINT : b
    Base):
    x = f(
        '# rflint: in a string',  # noqa  # rflint: c # rflint: d
    )
    # # rflint: commented out
    g()  #rflint:e
"""
    assert [(c.text, c.attached_to, c.covers) for c in parse(text).comments] == [
        ("a", 5, 4),
        ("b", 5, 5),
        ("c", 7, 8),
        ("d", 7, 8),
        ("e", None, 11),
    ]


def test_a_tree_survives_the_cache_format() -> None:
    module = parse("\n".join(TRICKY))
    assert msgspec.msgpack.decode(msgspec.msgpack.encode(module), type=tree.Module) == module
