"""The compact tree that libcst's is lowered to: what a program means, without how it was spelled."""

from __future__ import annotations

from typing import Literal

from msgspec import Struct

Span = tuple[int, int, int, int]  # line, column, end line, end column, as in `Place`


class Syntax(Struct, frozen=True, array_like=True, tag=True, gc=False):
    pass


# Expressions


class Constant(Syntax, frozen=True):
    value: int | float | str | bool | None


class RareConstant(Syntax, frozen=True):
    """A literal that the cache's format can't hold. Bytes are spelled in Latin-1, integers in hex."""

    kind: Literal["bytes", "ellipsis", "imaginary", "integer"]
    text: str = ""


class Name(Syntax, frozen=True):
    name: str


class Attribute(Syntax, frozen=True):
    value: Expression
    name: str  # as written: private names are not mangled


class Subscript(Syntax, frozen=True):
    span: Span
    value: Expression
    index: Expression  # a tuple `Display` for `x[a, b]`


class Slice(Syntax, frozen=True):
    lower: Expression | None
    upper: Expression | None
    step: Expression | None


class Starred(Syntax, frozen=True):
    value: Expression


class Call(Syntax, frozen=True):
    span: Span
    function: Expression
    arguments: tuple[Expression, ...]  # may hold `Starred`
    keywords: tuple[tuple[str | None, Expression], ...]  # the name is None for `**mapping`


class Unary(Syntax, frozen=True):
    operator: str  # "-", "+", "~", "not"
    operand: Expression


class Binary(Syntax, frozen=True):
    span: Span
    operator: str  # as written: "+", "//", "@"
    left: Expression
    right: Expression


class Boolean(Syntax, frozen=True):
    operator: Literal["and", "or"]
    left: Expression
    right: Expression


class Compare(Syntax, frozen=True):
    left: Expression
    comparisons: tuple[tuple[str, Expression], ...]  # "==", "<", "in", "not in", "is", "is not", ...


class Conditional(Syntax, frozen=True):
    test: Expression
    then: Expression
    otherwise: Expression


class Display(Syntax, frozen=True):
    kind: Literal["tuple", "list", "set"]
    items: tuple[Expression, ...]  # may hold `Starred`


class DictDisplay(Syntax, frozen=True):
    items: tuple[tuple[Expression | None, Expression], ...]  # the key is None for `**mapping`


class Clause(Syntax, frozen=True):
    target: Expression
    iterable: Expression
    conditions: tuple[Expression, ...]


class Comprehension(Syntax, frozen=True):
    kind: Literal["list", "set", "dict", "generator"]
    element: Expression  # for a dict, a tuple `Display` of key and value
    clauses: tuple[Clause, ...]  # outermost first


class Formatted(Syntax, frozen=True):
    """One `{value!r:spec}` of an f-string."""

    value: Expression
    conversion: str | None
    spec: Expression | None


class Joined(Syntax, frozen=True):
    """An f-string: string `Constant`s and `Formatted`s."""

    parts: tuple[Expression, ...]


class Parameter(Syntax, frozen=True):
    name: str
    kind: Literal["positional-only", "plain", "*", "keyword-only", "**"]
    default: Expression | None = None
    annotation: str = ""  # its source text


class Lambda(Syntax, frozen=True):
    span: Span
    parameters: tuple[Parameter, ...]
    body: Expression


class Walrus(Syntax, frozen=True):
    name: str
    value: Expression


class Yield(Syntax, frozen=True):
    value: Expression | None
    delegates: bool  # `yield from`


class Unsupported(Syntax, frozen=True):
    """An expression whose value is unknown: `await`, a template string."""

    what: str


Expression = (
    Constant
    | RareConstant
    | Name
    | Attribute
    | Subscript
    | Slice
    | Starred
    | Call
    | Unary
    | Binary
    | Boolean
    | Compare
    | Conditional
    | Display
    | DictDisplay
    | Comprehension
    | Formatted
    | Joined
    | Lambda
    | Walrus
    | Yield
    | Unsupported
)

# Patterns


class ValuePattern(Syntax, frozen=True):
    value: Expression  # None, True and False too


class CapturePattern(Syntax, frozen=True):
    """`_`, `name` or `pattern as name`."""

    pattern: Pattern | None
    name: str | None


class StarPattern(Syntax, frozen=True):
    name: str | None


class OrPattern(Syntax, frozen=True):
    options: tuple[Pattern, ...]


class SequencePattern(Syntax, frozen=True):
    items: tuple[Pattern, ...]


class MappingPattern(Syntax, frozen=True):
    items: tuple[tuple[Expression, Pattern], ...]
    rest: str | None


class ClassPattern(Syntax, frozen=True):
    cls: Expression
    positional: tuple[Pattern, ...]
    keywords: tuple[tuple[str, Pattern], ...]


Pattern = (
    ValuePattern | CapturePattern | StarPattern | OrPattern | SequencePattern | MappingPattern | ClassPattern
)

# Statements. `pass`, constants and `type` aliases are dropped, and `async` is ignored.
# The span of a compound statement starts at its keyword and ends with its header's last expression.


class Evaluate(Syntax, frozen=True):
    span: Span
    value: Expression


class Assign(Syntax, frozen=True):
    span: Span
    targets: tuple[Expression, ...]
    value: Expression


class Annotated(Syntax, frozen=True):
    span: Span
    target: Expression
    annotation: str  # its source text
    value: Expression | None


class Augmented(Syntax, frozen=True):
    span: Span
    target: Expression
    operator: str  # without the "="
    value: Expression


class Delete(Syntax, frozen=True):
    span: Span
    target: Expression  # a `Display` for several


class Return(Syntax, frozen=True):
    span: Span
    value: Expression | None


class Raise(Syntax, frozen=True):
    span: Span
    exception: Expression | None


class Assert(Syntax, frozen=True):
    span: Span
    test: Expression


class Jump(Syntax, frozen=True):
    span: Span
    kind: Literal["break", "continue"]


class Declare(Syntax, frozen=True):
    span: Span
    kind: Literal["global", "nonlocal"]
    names: tuple[str, ...]


class Import(Syntax, frozen=True):
    """One name of an import statement, so that each can be resolved on its own first use."""

    span: Span
    module: str  # "" for `from . import x`
    level: int  # leading dots
    name: str | None  # None for `import a.b`; "*" for a star import
    alias: str | None


class If(Syntax, frozen=True):
    span: Span
    test: Expression
    body: Block
    otherwise: Block  # `elif` is an `If` in here


class While(Syntax, frozen=True):
    span: Span
    test: Expression
    body: Block
    otherwise: Block


class For(Syntax, frozen=True):
    span: Span
    target: Expression
    iterable: Expression
    body: Block
    otherwise: Block


class With(Syntax, frozen=True):
    """One item of a `with` statement; further items nest in its body."""

    span: Span
    manager: Expression
    target: Expression | None
    body: Block


class Handler(Syntax, frozen=True):
    exception: Expression | None
    name: str | None
    body: Block


class Try(Syntax, frozen=True):
    span: Span
    body: Block
    handlers: tuple[Handler, ...]
    otherwise: Block
    final: Block


class Case(Syntax, frozen=True):
    pattern: Pattern
    guard: Expression | None
    body: Block


class Match(Syntax, frozen=True):
    span: Span
    subject: Expression
    cases: tuple[Case, ...]


class FunctionDef(Syntax, frozen=True):
    span: Span  # from `def` to the end of the name
    name: str
    parameters: tuple[Parameter, ...]
    decorators: tuple[Expression, ...]
    body: Block
    is_generator: bool


class ClassDef(Syntax, frozen=True):
    span: Span  # from `class` to the end of the name
    name: str
    bases: tuple[Expression, ...]
    keywords: tuple[tuple[str | None, Expression], ...]
    decorators: tuple[Expression, ...]
    body: Block


Statement = (
    Evaluate
    | Assign
    | Annotated
    | Augmented
    | Delete
    | Return
    | Raise
    | Assert
    | Jump
    | Declare
    | Import
    | If
    | While
    | For
    | With
    | Try
    | Match
    | FunctionDef
    | ClassDef
)
Block = tuple[Statement, ...]


class Comment(Syntax, frozen=True):
    """A `# rflint: ...` comment."""

    span: Span
    text: str  # after the colon
    # The first line of the `class`, `def` or assignment that it stands above or within the header of.
    attached_to: int | None
    # The line that an ignore comment silences: its own or, alone on a line, the next that holds code.
    covers: int


class Module(Syntax, frozen=True):
    body: Block
    comments: tuple[Comment, ...]
    docstring: str | None = None
