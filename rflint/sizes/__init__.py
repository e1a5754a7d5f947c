"""A size as a function of the input size, and conditions on it. This package knows nothing else."""

from rflint.sizes.conditions import (
    EVERY_SIZE,
    Condition,
    Domain,
    Residues,
    Verdict,
    both,
    compare,
    either,
    negate,
    select,
)
from rflint.sizes.periodic import MAX_PERIOD, Length, NotPeriodicError, Size, Variable, largest, smallest
from rflint.sizes.products import (
    Dim,
    Product,
    Shape,
    evaluate,
    exact_quotient,
    multiply,
    substitute,
    variables_of,
)

__all__ = [
    "EVERY_SIZE",
    "MAX_PERIOD",
    "Condition",
    "Dim",
    "Domain",
    "Length",
    "NotPeriodicError",
    "Product",
    "Residues",
    "Shape",
    "Size",
    "Variable",
    "Verdict",
    "both",
    "compare",
    "either",
    "evaluate",
    "exact_quotient",
    "largest",
    "multiply",
    "negate",
    "select",
    "smallest",
    "substitute",
    "variables_of",
]
