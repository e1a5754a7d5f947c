"""An unknown spoils what depends on it, and nothing else. It never turns into a default."""

from pathlib import Path

import pytest

from rflint.interpreter.values import Unknown
from tests.interpreter.support import interpret

PRELUDE = "from nowhere import unknown\n"

KNOWN = {
    "arms agree": ("if unknown: a, b = 1, 2\nelse: a, b = 1, 3\nresult = a", 1),
    "an arm that raises is dropped": ("if unknown: raise ValueError\nelse: result = 4", 4),
    "false decides a conjunction": ("result = 1 if unknown and False else 2", 2),
    "a loop leaves other names alone": ("a = 1\nfor x in unknown: b = x\nresult = a", 1),
    "items before an unknown tail": ("items = [5]\nitems.extend(unknown)\nresult = items[0]", 5),
    "a given keyword beside unknown ones": ("def f(a=1, b=2): return a\nresult = f(a=7, **unknown)", 7),
    "an arm's changes don't reach the other": (
        "d = {'k': 1}\nif unknown: d['k'] += 1\nelse: d['k'] *= 2\nresult = d['k']",
        2,
    ),
    "objects made inside an arm are whole": (
        "class A:\n    def __init__(self):\n        self.items = []\n        self.items.append(3)\n"
        "a = A() if unknown else A()\nresult = a.items[0]",
        3,
    ),
    "early returns agree": ("def f():\n    if unknown: return 1\n    return 1\nresult = f()", 1),
    "an unknown decorator changes nothing": ("@unknown\ndef f(): return 6\nresult = f()", 6),
}
UNKNOWN = {
    "an option's default behind unknown keywords": (
        "import argparse\np = argparse.ArgumentParser()\np.add_argument('--k', **unknown)\n"
        "result = p.parse_args().k"
    ),
    "an option that two arms add": (
        "import argparse\np = argparse.ArgumentParser()\nif unknown: p.add_argument('--k', default=1)\n"
        "else: p.add_argument('--k', default=2)\nresult = p.parse_args().k"
    ),
    "arms differ": "result = 1 if unknown else 2",
    "a default behind unknown keywords": "def f(a=1): return a\nresult = f(**unknown)",
    "a default behind unknown positions": "def f(a=1): return a\nresult = f(*unknown)",
    "a count in an unknown loop": "result = 0\nfor _ in range(unknown): result += 1",
    "a conditional append": "items = []\nif unknown: items.append(1)\nresult = len(items)",
    "an append after a conditional continue": (
        "items = []\nfor i in range(3):\n    if unknown: continue\n    items.append(i)\nresult = len(items)"
    ),
    "a conditional break": "result = 0\nfor i in range(3):\n    if unknown: break\n    result += 1",
    "an early return": "def f():\n    if unknown: return 1\n    return 2\nresult = f()",
    "a store after an early return": (
        "d = {'k': 0}\ndef f():\n    if unknown: return\n    d['k'] = 1\nf()\nresult = d['k']"
    ),
    "a key that may be there": "d = {}\nd.update(unknown)\nresult = d.get('k', 3)",
    "a key that may have been replaced": "d = {'k': 1}\nd.update(unknown)\nresult = d['k']",
    "a store under an unknown key": "d = {'k': 1}\nd[unknown] = 2\nresult = d['k']",
    "the last item after an unknown run": "items = [*unknown]\nitems.append(1)\nresult = len(items)",
    "an attribute of an unread base": "class A(unknown): pass\nresult = getattr(A(), 'size', 1)",
    "a dict from unknown keywords": "result = dict(**unknown).get('k', 3)",
    "a partial of unknowns": "import functools\nresult = functools.partial(lambda a=1: a, **unknown)()",
    "a dataclass with unknown keywords": (
        "import dataclasses\n@dataclasses.dataclass\nclass A: k: int = 1\nresult = A(**unknown).k"
    ),
    "a key that a union may replace": "result = ({'k': 1} | {**unknown})['k']",
    "a key that may have been popped": "d = {'k': 1}\nd.pop(unknown)\nresult = len(d)",
    "the size of a set of unknowns": "result = len({1, unknown})",
    "an iterator that unread code had": "items = iter([1, 2])\nunknown(items)\nresult = next(items)",
    "whether an unknown is a dataclass": "import dataclasses\nresult = dataclasses.is_dataclass(unknown)",
    "recursion to an unknown depth": "def f(n): return 1 + f(n - 1) if n else 0\nresult = f(unknown)",
}


@pytest.mark.parametrize("name", KNOWN)
def test_what_does_not_depend_on_an_unknown_is_known(name: str, tmp_path: Path) -> None:
    source, expected = KNOWN[name]
    assert repr(interpret(tmp_path, PRELUDE + source)) == repr(expected)


@pytest.mark.parametrize("name", UNKNOWN)
def test_what_depends_on_an_unknown_is_unknown_and_says_why(name: str, tmp_path: Path) -> None:
    result = interpret(tmp_path, PRELUDE + UNKNOWN[name])
    assert isinstance(result, Unknown)
    assert "nowhere" in result.spot.reason or "recursion" in result.spot.reason
