"""A block is a piece of a sequence model. It keeps the shape of `h`, which is (batch, time, 4)."""

from __future__ import annotations

from collections.abc import Callable
from dataclasses import dataclass
from random import Random


@dataclass(frozen=True)
class Block:
    code: str  # statements, in which `{name}` is the layer of that name
    layers: dict[str, str]
    has_field: bool = True  # False where statistics or wrapped borders make a measured span no field
    is_static: bool = False  # whether Keras's functional API can take it
    side: bool = False  # whether it reads the second input, `c`


@dataclass(frozen=True)
class Dice:
    random: Random
    length: int | None  # if it is declared

    def pick(self, *options: object) -> object:
        return self.random.choice(options)

    def number(self, low: int, high: int) -> int:
        return self.random.randint(low, high)

    def mostly(self, usual: object, *faults: object) -> object:
        """What a causal model has, or now and then something else."""
        return usual if self.random.random() < 0.75 else self.random.choice(faults)


Writer = Callable[[Dice], Block | None]


def block(
    code: str, *, has_field: bool = True, is_static: bool = False, side: bool = False, **layers: str
) -> Block:
    return Block(code, layers, has_field, is_static, side)


def band(dice: Dice) -> str:
    """An expression in `i`, the positions, that is true where a query may read a key."""
    width, ahead = dice.number(2, 5), dice.mostly(0, 1, 2)
    rows, columns, gap = "i[:, None]", "i[None, :]", "(i[:, None] - i)"
    return str(
        dice.pick(
            f"({rows} + {ahead} >= {columns})",
            f"(({rows} - {columns} >= -{ahead}) & ({rows} - {columns} < {width}))",
            f"(({rows} // 4 == {columns} // 4) & ({columns} <= {rows} + {ahead}))",
            f"(({columns} <= {rows} + {ahead}) & ({gap} % 2 == 0) & ({gap} <= {width}))",
        )
    )
