"""What a user declares about a model, in a directive or in settings."""

from __future__ import annotations

from typing import Any, Literal, NamedTuple

from msgspec import Struct

from rflint.results.places import BlindSpot, Place

DATA_SUFFIXES = (".yaml", ".yml", ".json", ".toml", ".ini", ".cfg", ".conf")


class Free(Struct, frozen=True):
    """A free size in a declared shape: `None`, or one such as `16*n+4`."""

    multiple: int = 1
    offset: int = 0
    is_n: bool = False  # the k-th `n` of each input is the same number


class Duration(Struct, frozen=True):
    seconds: float


class DataFile(Struct, frozen=True):
    """`file("conf/base.yaml")` among a model's arguments."""

    path: str  # absolute


class Formula(Struct, frozen=True):
    """A value that names settings, such as `2*cfg.window`. Each build of the model has its own."""

    text: str
    place: Place | None = None  # in a directive


class Unsettled(NamedTuple):
    """A formula that has no value in one build."""

    key: str
    formula: Formula
    blind_spot: BlindSpot | None = None
    fault: str = ""  # if the formula is wrong, rather than its settings unknown
    advice: str = ""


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
    formulas: dict[str, Formula] = {}  # by directive key; a model's contract has their values filled in
    unsettled: tuple[Unsettled, ...] = ()

    @property
    def lookahead_limit(self) -> int | Duration | None:
        """The furthest that an output may read ahead, if that is declared."""
        return 0 if self.causal else self.max_lookahead

    @property
    def has_target(self) -> bool:
        """Whether the contract declares a target. One that can't be verified is reported as RF003."""
        limits = (self.min_rf, self.max_rf, self.output_scale, self.lookahead_limit)
        is_named = bool(self.unsettled or self.formulas.keys() - {"rate", "input"})
        return self.local or is_named or any(limit is not None for limit in limits)

    def spelled(self, key: str, value: str) -> str:
        """A target as messages give it: "min-rf=128", or "min-rf=2*window (128)"."""
        return f"{key}={self.formulas[key].text} ({value})" if key in self.formulas else f"{key}={value}"
