"""Input that would kill or stall libcst's parser is refused, and what is just within the limits is read."""

import pytest

from tests.scratch import SKIPPING, Project

PAST = {
    "list": ("x = " + "[" * 3000 + "]" * 3000, "nested brackets"),
    "unclosed": ("x = " + "(" * 100_000, "nested brackets"),
    "f-string": ('x = f"{' + '""[' * 3000 + "]" * 3000 + '}"', "nested brackets"),
    "f-strings": ("x = " + 'f"{' * 30_000 + "1" + '}"' * 30_000, "nested brackets"),
    "sum": ("x = " + "1 + " * 20_000 + "1", "chained"),
    "sum of calls": ("x = (" + "f(a, b) +\n" * 20_000 + "1)", "chained"),
    "continued": ("x = " + "a or \\\n" * 20_000 + "1", "chained"),
    "attributes": ("x = a" + ".b" * 20_000, "chained"),
    "calls": ("x = a" + "()" * 20_000, "chained"),
    "signs": ("x = " + "-" * 20_000 + "1", "chained"),
    "lambdas": ("x = " + "lambda a, b: " * 20_000 + "1", "chained"),
    "clauses": ("x = [1 " + "for a, b in c " * 20_000 + "]", "chained"),
    "strings": ("x = (" + "'a'\n" * 20_000 + ")", "chained"),
    "elif": ("if a:\n pass\n" + "elif a:\n pass\n" * 10_000, "`elif`"),
    "indents": ("".join(" " * i + "if a:\n" for i in range(1500)) + " " * 1500 + "pass", "indentation"),
    "tokens": ("x = [" + "1," * 500_000 + "]", "tokens"),
    "lines": ("a\n" * 100_001, "lines"),
    "length": ("#\n" * 1_100_000, "characters"),
}
WITHIN = {
    "list": "x = " + "[" * 99 + "]" * 99,
    "sum": "x = " + "1 + " * 490 + "1",
    "table": "x = [" + "(1, -2, f(3).a), " * 600 + "]",
    "lambdas": "x = {" + "'k': lambda a, b: a, " * 900 + "}",
    "elif": "a = 0\nif a: pass\n" + "elif a: pass\n" * 490,
    "two elif runs": "a = 0\n" + ("if a: pass\n" + "elif a: pass\n" * 300) * 2,
    "brackets in text": "x = '" + "(" * 500 + "' f'" + "[" * 500 + "{1}'  # " + "{" * 500,
}


@pytest.mark.parametrize("name", PAST)
def test_past_a_limit_the_file_is_refused_and_others_are_checked(project: Project, name: str) -> None:
    text, cause = PAST[name]
    refused, other = project.write(
        {"big.py": f"import torch\n{text}\n".encode(), "net.py": SKIPPING}
    ).findings()
    assert (refused["code"], other["code"]) == ("RF001", "RF101")
    assert "past a limit" in refused["message"]
    assert cause in refused["message"]


@pytest.mark.parametrize("name", ["list", "sum", "elif"])
def test_a_file_with_no_model_is_refused_too(project: Project, name: str) -> None:
    project.write({"a/net.py": SKIPPING, "b/big.py": PAST[name][0]})
    assert [finding["code"] for finding in project.findings("-j1")] == ["RF101", "RF001"]


@pytest.mark.parametrize("name", WITHIN)
def test_within_the_limits_the_model_is_checked(project: Project, name: str) -> None:
    assert project.write({"net.py": SKIPPING + WITHIN[name]}).brief() == ["net.py:3 RF101"]


@pytest.mark.parametrize(
    ("data", "line", "cause"),
    [
        (b"x = 1\ndef f(:\n    pass\n", 2, "syntax error"),
        (b"import torch\nx = (1,\n\ny = 2\nz = 3\nw = 4\n", 2, "never closed"),
        (b"x = 1\ny = 'open\n", 2, "unterminated string"),
        (b"if x:\n    a\n  b\n", 3, "unindent"),
        (b"type A = int\na = 1\nb = 2\nc = 3\nd = = 4\n", 5, "syntax error"),
        (b"import torch\nx = '\\N{no such}'\n", 2, "unicode"),
        (b"import torch\nx = " + b"9" * 5000 + b"\n", 2, "limit"),
        (b"x = 1\n\n\ny = '\xff'\n", 4, "UTF-8"),
        (b"# coding: nonsense\n", 1, "nonsense"),
        (b"# coding: zlib\n", 1, "decoded"),
        ("import torch\n".encode("utf-16"), 1, "UTF-8"),
        (b"x = 1\0\n", 1, "null"),
    ],
)
def test_an_unreadable_file_names_the_cause(project: Project, data: bytes, line: int, cause: str) -> None:
    (finding,) = project.write({"bad.py": data}).findings()
    assert (finding["code"], finding["line"]) == ("RF001", line)
    assert cause in finding["message"]
