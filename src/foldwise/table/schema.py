"""What a model remembers about its table, as plain data for model.json."""

import math
from collections.abc import Iterable
from typing import Literal, TypeAlias

import polars as pl
from msgspec import Struct

from foldwise.table.options import DateOrder, DecimalMark, Task

Label: TypeAlias = bool | int | float | str
DatePart: TypeAlias = Literal["year", "month", "day", "weekday", "hour"]

WEEKDAYS = ("Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun")
# Where the profile of a number column keeps its quantiles.
SHARES = (0.0, 0.01, 0.02, 0.05, 0.1, 0.25, 0.5, 0.75, 0.9, 0.95, 0.98, 0.99, 1.0)


class NumberFormat(Struct, frozen=True):
    """How the training table wrote a column's numbers."""

    plain: bool = True  # Every filled cell was a bare number, which SQL's CAST can read.
    decimal: DecimalMark = "."  # The other mark, spaces and apostrophes group thousands.
    percent: bool = False  # Some cells ended in %, which divides by 100.
    signs: tuple[str, ...] = ()  # Currency signs, dropped; in lower case.
    unit: str = ""  # A word after every number, dropped; in lower case.
    multipliers: tuple[str, ...] = ()  # Words such as 万 and "k" that multiply a number here.


class DateFormat(Struct, frozen=True):
    """How the training table wrote a column's dates."""

    order: DateOrder | None = None  # For 03/04/2025; None if no cell had that form.
    # strptime patterns of the cells, the commonest first; () if the source held real dates.
    patterns: tuple[str, ...] = ()
    more_forms: bool = False  # 2024Q2 and the like are dates. Version 1 took them for blanks.
    # The cells' minutes ahead of UTC, with None for no zone. Version 1 did not record them.
    offsets: tuple[int | None, ...] = ()
    zone: str | None = None  # Such as Europe/Paris, if the column had one whose offset changes.


class NumberProfile(Struct, frozen=True):
    """The spread of a number column in training, for the guards on a new file."""

    quantiles: tuple[float, ...]  # At `SHARES`; the first and last are the exact extremes.
    at_most: tuple[float, ...]  # The share of values at or below each quantile.
    sizes: tuple[float, ...]  # Quantiles of |value| without the zeros; () if all are zero.
    nonzero: int
    whole: bool
    two_valued: bool


class Level(Struct, frozen=True):
    """A level or a class: its usual spelling, the raw cells that meant it, and their count."""

    name: str
    spellings: tuple[str, ...]
    count: int


class Code(Struct, frozen=True):
    """A number that stands for a state, such as -999, and its count in training."""

    value: float
    count: int

    @property
    def name(self) -> str:
        return repr(self.value).removesuffix(".0")


class Column(Struct, frozen=True, omit_defaults=True):
    """A column that the model uses. Each kind fills only its own fields."""

    name: str
    kind: Literal["number", "category", "date"]
    missing: int = 0  # Blank or unreadable cells in training.

    number: NumberFormat | None = None
    profile: NumberProfile | None = None

    levels: tuple[Level, ...] = ()  # A cell becomes its level's position.
    pooled: tuple[Level, ...] = ()  # Rare levels, which share the position `len(levels)`.
    ordered: bool = False
    yes_no: bool = False  # The levels are (no, yes), and any spelling of those matches.
    exact: bool = False  # Letter case matters.

    date: DateFormat | None = None
    parts: tuple[DatePart, ...] = ()
    years: tuple[int, int] | None = None  # The first and the last in training.

    # New fields go last, because a pickle holds them by position.
    pools_new: bool = False  # A new level joins the `pooled` ones. Otherwise it counts as a blank.
    special: tuple[Code, ...] = ()  # Of a number. They are in neither `missing` nor `profile`.

    @property
    def is_flag(self) -> bool:
        """Whether it is a number that was only ever 0 or 1, which yes and no may then stand for."""
        if self.profile is None or not self.profile.two_valued:
            return False
        return {self.profile.quantiles[0], self.profile.quantiles[-1]} <= {0, 1}

    @property
    def level_names(self) -> tuple[str, ...]:
        """One name per position, that of the pool last."""
        names = tuple(level.name for level in self.levels)
        if not self.pooled:
            return names
        pool = "(other)"
        while pool in names:
            pool = f"({pool})"
        return (*names, pool)

    @property
    def features(self) -> tuple["Feature", ...]:
        if self.kind == "date":
            return tuple(
                Feature(
                    f"{self.name} ({part})",
                    self.name,
                    WEEKDAYS if part == "weekday" else None,
                    date_part=part,
                )
                for part in self.parts
            )
        if codes := tuple(code.name for code in self.special):
            which = Feature(f"{self.name} (code)", self.name, ("none", *codes), is_code=True)
            return Feature(self.name, self.name, codes=codes), which
        levels = self.level_names if self.kind == "category" else None
        return (Feature(self.name, self.name, levels, self.ordered),)


class Feature(Struct, frozen=True):
    """A column of the model's matrix. With `levels`, its values are positions among them."""

    name: str
    column: str
    levels: tuple[str, ...] | None = None
    ordered: bool = False
    date_part: DatePart | None = None
    codes: tuple[str, ...] = ()  # A number is blank at these special codes.
    is_code: bool = False  # It follows such a number, and holds the row's code, or else level 0.


class Target(Struct, frozen=True):
    """The outcome. `labels` and `levels` have one entry per class, and none for regression."""

    name: str
    task: Task
    labels: tuple[Label, ...] = ()
    levels: tuple[Level, ...] = ()
    yes_no: bool = False
    exact: bool = False
    number: NumberFormat | None = None  # Set if the column held numbers.


class Schema(Struct, frozen=True):
    """The used columns in the table's order, the ID columns and the target."""

    columns: tuple[Column, ...]
    target: Target
    ids: tuple[str, ...] = ()
    rows: int = 0
    missing: tuple[str, ...] = ()  # The values given to --missing.
    header: bool = True
    names: tuple[str, ...] = ()  # Every column of the training table, used or not.
    weight: str | None = None
    group: str | None = None
    time: str | None = None

    @property
    def features(self) -> tuple[Feature, ...]:
        """One entry per column of the model's matrix."""
        return tuple(feature for column in self.columns for feature in column.features)

    def validate(self) -> None:
        """Raise ValueError for anything that reading a table by this schema could fail on."""
        names = [*(column.name for column in self.columns), *self.ids, self.target.name]
        _require(bool(self.columns), "it has no columns")
        _require(_distinct(names) and _distinct(self.names), "a column is named twice")
        _require(set(names) <= set(self.names), "it uses a column that the table did not have")
        _require(self.rows > 0, "it was learned from no rows")
        for column in self.columns:
            _require(
                0 <= column.missing < self.rows and _is_complete(column),
                f'column "{column.name}" is not a complete {column.kind} column',
            )
        _require(_distinct(feature.name for feature in self.features), "a feature is named twice")
        target, classes = self.target, len(self.target.labels)
        _require(
            classes == len(target.levels)
            and (classes >= 2 if target.task == "classification" else classes == 0)
            and (classes == 2 or not target.yes_no)
            and _distinct(target.labels)
            and len({type(label) for label in target.labels}) <= 1,
            "the target's labels do not suit its task",
        )


def _is_complete(column: Column) -> bool:
    if column.special and not (
        column.kind == "number"
        and _distinct(code.value for code in column.special)
        and all(math.isfinite(code.value) and 0 <= code.count < 2**53 for code in column.special)
    ):
        return False
    if column.kind == "date":
        return column.date is not None and bool(column.parts) and _has_real_zone(column.date)
    if column.kind == "category":
        levels = column.levels + column.pooled
        return (
            bool(column.levels)
            and _distinct(level.name for level in levels)
            and all(0 <= level.count < 2**53 for level in levels)
            and any(level.count for level in levels)
            and (len(levels) == 2 or not column.yes_no)
            and (bool(column.pooled) or not column.pools_new)
        )
    profile = column.profile
    return (
        column.number is not None
        and profile is not None
        and len(profile.quantiles) == len(profile.at_most) == len(SHARES)
        and len(profile.sizes) in (0, len(SHARES))
        and all(map(math.isfinite, profile.quantiles + profile.at_most + profile.sizes))
        and all(size > 0 for size in profile.sizes)
        and 0 <= profile.nonzero < 2**53
    )


def _has_real_zone(form: DateFormat) -> bool:
    try:
        pl.Series([0], dtype=pl.Datetime).dt.convert_time_zone(form.zone or "UTC")
    except pl.exceptions.PolarsError:
        return False
    is_near = all(abs(minutes or 0) < 10_000 for minutes in form.offsets)
    return is_near and (bool(form.offsets) or not form.zone)


def _distinct(values: Iterable[object]) -> bool:
    listed = list(values)
    return len(set(listed)) == len(listed)


def _require(holds: bool, fault: str) -> None:
    if not holds:
        raise ValueError(f"the schema is damaged: {fault}")
