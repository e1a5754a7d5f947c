"""What a program gets from the operating system."""

from __future__ import annotations

from dataclasses import dataclass, field

from rflint.interpreter.values import Value


@dataclass(eq=False)
class Process:
    environment: dict[Value, Value] = field(default_factory=dict)
