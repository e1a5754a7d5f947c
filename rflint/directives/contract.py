"""What a user declares about a model, in a directive or in settings."""

from __future__ import annotations

from typing import Any, Literal

from msgspec import Struct

DATA_SUFFIXES = (".yaml", ".yml", ".json", ".toml", ".ini", ".cfg", ".conf")


class Free(Struct, frozen=True):
    """A free size in a declared shape: `None` is `Free(1)`, and `16*n` is `Free(16)`."""

    multiple: int = 1


class Duration(Struct, frozen=True):
    seconds: float


class DataFile(Struct, frozen=True):
    """`file("conf/base.yaml")` among a model's arguments."""

    path: str  # absolute


DeclaredShape = tuple[int | Free, ...]
# Steps on every axis, steps for each axis, or a time on the time axis.
FieldTarget = int | tuple[int, ...] | Duration
# Where an output that is shorter than its input stands against it.
Align = Literal["start", "centre", "end"]


class Contract(Struct, frozen=True):
    # By parameter name; a lone `input=(1, 3, 8, 8)` has the name "".
    inputs: dict[str, DeclaredShape] = {}
    # By parameter name, dotted or not: Python literals and `DataFile`s.
    args: dict[str, Any] = {}
    method: str | None = None
    output: int | str | None = None
    rate: float | None = None  # in hertz
    time_axis: int | None = None
    min_rf: FieldTarget | None = None
    max_rf: FieldTarget | None = None
    causal: bool = False
    output_scale: float | None = None
    max_lookahead: int | Duration | None = None
    align: Align | None = None
    local: bool = False

    @property
    def lookahead_limit(self) -> int | Duration | None:
        """The furthest that an output may read ahead, if that is declared."""
        return 0 if self.causal else self.max_lookahead

    @property
    def has_target(self) -> bool:
        """Whether the contract declares a target. One that can't be verified is reported as RF003."""
        limits = (self.min_rf, self.max_rf, self.output_scale, self.lookahead_limit)
        return self.local or any(limit is not None for limit in limits)
