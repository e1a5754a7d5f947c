"""Damages fixtures at random. `python -m tests.properties.fuzzing 20000` tries that many."""

from __future__ import annotations

import ast
import re
import sys
import tempfile
from collections.abc import Callable, Iterable, Iterator
from pathlib import Path
from random import Random

import rflint

from .corpus import EVERY_RULE, SOURCES

ODD_VALUES = (
    *("0", "1", "-1", "2", "7", "10**6", "-(10**30)", "0.5", "-0.0", "1e999", "float('nan')", "2j", "True"),
    *(
        "None",
        "''",
        "'same'",
        "b'x'",
        "...",
        "()",
        "[]",
        "{}",
        "(1,)",
        "(2, 0)",
        "[1, 2, 3, 4, 5]",
        "(None, 3)",
    ),
    *(
        "((1, 2), (3,))",
        "{'a': 1}",
        "range(3)",
        "slice(1, None)",
        "lambda *a: a",
        "undefined",
        "int",
        "input()",
    ),
)
DIRECTIVE_PARTS = (
    *("input=", "args=", "min-rf=", "max-rf=", "rate=", "output=", "output-scale=", "method=", "time-axis="),
    *(
        "causal",
        "ignore[",
        "file(",
        "(",
        ")",
        "]",
        "{",
        ",",
        "=",
        " ",
        " ",
        "'",
        '"',
        "\\",
        "#",
        "x",
        "*n",
        "é",
    ),
    *(
        "None",
        "0",
        "1",
        "-1",
        "3",
        "1e99",
        "1/0",
        "9" * 40,
        "16kHz",
        "0.25s",
        "RF101",
        "forward",
        "a.b",
        "\t",
    ),
)
DIRECTIVE_ENTRIES = (
    *("input=(1,)", "input=(1, 1, 1)", "input=(None, None, None, None)", "input=(1, 3, 7*n, 1000000)"),
    *("input=(x=(1, 2, 3), y=(1, 2))", "input=(2, 3, 4, 5, 6, 7)", "args=(depth=0)", "args=(a.b=[1, None])"),
    *("min-rf=5", "min-rf=1000000000", "min-rf=3x4x5", "min-rf=2s", "max-rf=1", "max-rf=1us", "rate=50Hz"),
    *("causal", "time-axis=0", "time-axis=-1", "time-axis=2", "time-axis=9", "output=1", "output=logits"),
    *("output-scale=1", "output-scale=1/7", "method=__init__", "method=missing", "args=(c=file('no.yaml'))"),
    *(
        "max-lookahead=3",
        "max-lookahead=1ms",
        "align=end",
        "align=centre",
        "local",
        "min-rf=self.width/depth",
    ),
    *("input=(x=(1, 1, 4*n-3), y=(1, 2, n+4))", "input=(1, channels, 2*n)", "rate=cfg['a'][0]"),
)


def mutate_code(source: str, random: Random) -> str:
    """Replaces a few expressions, or drops or repeats statements. The result mostly still parses."""
    for _ in range(random.randint(1, 3)):
        try:
            nodes = list(ast.walk(ast.parse(source)))
        except SyntaxError:
            break
        lines = source.encode().splitlines(keepends=True)
        single = [n for n in nodes if isinstance(n, ast.expr | ast.stmt) and n.lineno == n.end_lineno]
        loaded = [
            n for n in single if isinstance(n, ast.expr) and type(getattr(n, "ctx", 0)) is not ast.Store
        ]
        constants = [node for node in loaded if isinstance(node, ast.Constant)]
        node = random.choice(random.choice((single, loaded, constants or loaded)))
        old, other = ast.unparse(node), ast.unparse(random.choice(loaded))
        if isinstance(node, ast.stmt):
            new = random.choice(("pass", f"{old}; {old}", f"{old}; {other}"))
        else:
            odd = random.choice(ODD_VALUES)
            new = f"({random.choice((odd, odd, odd, other, other, f'{old} * ({odd})', f'({old})[{odd}]'))})"
        line = lines[node.lineno - 1]
        lines[node.lineno - 1] = line[: node.col_offset] + new.encode() + line[node.end_col_offset :]
        source = b"".join(lines).decode()
    return source


def mutate_directives(source: str, random: Random) -> str:
    """Gives the models contracts that are garbled, or well formed but out of place."""

    def directive(match: re.Match[str]) -> str:
        words = [f" {entry}" for entry in random.sample(DIRECTIVE_ENTRIES, random.randint(1, 3))]
        if random.random() < 0.4:
            words += random.choices(DIRECTIVE_PARTS, k=random.randint(1, 8))
            random.shuffle(words)
        kept = match[1].rstrip() if match[1] and random.random() < 0.5 else "# rflint:"
        return f"{kept} {''.join(words)}\n"

    return re.sub(r"^(# rflint:.*\n)?(?=class |def |model = )", directive, source, flags=re.MULTILINE)


def internal_errors(mutate: Callable[[str, Random], str], seeds: Iterable[int]) -> Iterator[tuple[str, str]]:
    """Each fault of rflint's own, with the source that brought it out."""
    sources = list(SOURCES.values())
    with tempfile.TemporaryDirectory() as folder:
        for seed in seeds:
            random = Random(seed)
            source = mutate(random.choice(sources), random)
            try:
                rflint.analyze(Path(folder) / "net.py", source=source, select=EVERY_RULE, cache=False)
            except rflint.UnreadableSourceError:
                continue
            except rflint.InternalError as error:
                yield f"{mutate.__name__}, seed {seed}: {error}", source


if __name__ == "__main__":
    seeds = range(int(sys.argv[1]))
    errors = [error for m in (mutate_code, mutate_directives) for error, _ in internal_errors(m, seeds)]
    sys.exit("\n".join(errors) or None)
