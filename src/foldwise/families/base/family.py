"""A family's entry for the study: how to build, tune, rank and store one kind of model."""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import partial
from typing import Any, Literal, TypeAlias

from foldwise.arrays import Array, Floats
from foldwise.families.base.card import CardRequest
from foldwise.families.base.form import Form
from foldwise.families.base.passes import Passes
from foldwise.messages import Language

# Each parameter's values, simplest first. The first parameter is the validation curve's axis.
Grid: TypeAlias = dict[str, Sequence[Any]]
# What the estimator gets. "native" is the features as they are: level positions, and NaN for
# blanks. The others fill blanks, standardise numbers and give each level a 0/1 column. "reference"
# drops the commonest level, so that coefficients compare with it. "distances" keeps it, so that
# all levels are equally far apart.
Style: TypeAlias = Literal["native", "reference", "distances"]

CLASSES = ("binary", "multiclass")
ANY_TASK = (*CLASSES, "regression")
TUNING_ROWS = 200_000  # Tuning gains little from more rows than this.
SMALL_TABLE = 2_500  # A table with fewer rows is tuned once for each outer fold, so keep it quick.


@dataclass(frozen=True, eq=False)
class TrainingData:
    """What a family may look at to build its estimator and its grid."""

    X: Floats  # (rows, features): level positions for categories, NaN for blanks.
    y: Array  # Class positions, or numbers.
    n_classes: int  # 0 for a quantity.
    categories: tuple[bool, ...]  # Whether each feature holds level positions.
    nominal: tuple[bool, ...]  # The categories without an order.
    seed: int
    table_rows: int  # Of the whole table, of which `X` may be a part.
    # For each feature, whether the score may only rise with it (1), or only fall (-1).
    directions: tuple[int, ...] | None = field(default=None, kw_only=True)
    # The least outcome of the whole table, which a loss must be able to take.
    lowest: float = field(default=-math.inf, kw_only=True)
    card: CardRequest = field(default_factory=CardRequest, kw_only=True)

    @property
    def nominal_positions(self) -> list[int] | None:
        """As an estimator's `categorical_features` takes them."""
        return [at for at, is_nominal in enumerate(self.nominal) if is_nominal] or None


@dataclass(frozen=True)
class SizeLimit:
    """Where `parameter` is above `readable`, the model is hard to read and has `rank_beyond`."""

    parameter: str
    readable: int
    rank_beyond: int

    def size(self, params: Mapping[str, Any]) -> float:
        return params[self.parameter] or math.inf


@dataclass(frozen=True)
class FirstLook:
    """One candidate, fitted on at most `rows`, shows whether a family is worth tuning."""

    places: Mapping[str, float]  # Each parameter's place among its grid's values, from 0 to 1.
    rows: int


@dataclass(frozen=True, kw_only=True)
class Family:
    """Its functions import the estimator when they run, which keeps `predict` quick to start."""

    name: str  # As in --model.
    titles: Mapping[Language, str]  # For people, in every language.
    rank: int  # Lower wins a tie, unless both are readable and differ in size. No two are equal.
    estimator: Callable[[TrainingData], Any]  # Its `fit` must take `sample_weight`.
    # The estimator that goes with --param, if the usual one cannot take all that users may name.
    manual_estimator: Callable[[TrainingData], Any] | None = None
    grid: Callable[[TrainingData, int], Grid]  # Also gets the fewest training rows of any fold.
    # The grid that goes with the values of --param, or None if the usual one does.
    manual_grid: Callable[[TrainingData, Grid], Grid | None] | None = None
    style: Style
    form: type[Form]
    tasks: tuple[str, ...] = CLASSES
    default: bool = True  # Whether it runs without being named in --model.
    readable: bool = False  # A person can read the whole model. Its form then has a `size`.
    on_ladder: bool = False  # It is a step from the most readable model to the most accurate.
    # Unless the user asks for it, it is tried only if this other family beats the readable ones.
    scout: str | None = None
    first_look: FirstLook | None = None  # Likewise, it is stopped if this is clearly behind.
    calibrated: bool = False  # It gives decision values, which the study turns into probabilities.
    stops_early: bool = False  # Its limit on iterations is a choice, and no failure to converge.
    explains: bool = False  # Its rules or effects are shown even if another family is chosen.
    # Its grid has one parameter, a number of rounds, and its path answers them in order.
    in_rounds: bool = False
    # Attributes that spare its estimator work on what is only shown, for fits that are only scored.
    when_scoring: Mapping[str, Any] = field(default_factory=dict)
    monotone: bool = False  # Its estimator obeys the `directions`.
    rotates: bool = True  # It can take the components of --pca.
    intervals: bool = False  # Its predictions of a quantity come with an interval.
    # Given its estimator as fitted on a sample, one that is fitted on all the rows, or else None.
    refit: Callable[[Any, Passes], Any] | None = None
    size_limit: SizeLimit | None = None
    tuning_rows: int = TUNING_ROWS  # It is tuned on a sample of this size.
    most_rows: float = math.inf  # Past this size it is skipped, unless it is named.
    most_classes: float = math.inf  # Likewise.

    def is_too_slow_for(self, data: TrainingData) -> bool:
        return len(data.y) > self.most_rows or data.n_classes > self.most_classes

    def build(self, data: TrainingData, manual: bool) -> Any:
        return (self.manual_estimator if manual and self.manual_estimator else self.estimator)(data)

    def is_readable_with(self, params: Mapping[str, Any]) -> bool:
        return self.readable and self.rank_with(params) == self.rank

    def rank_with(self, params: Mapping[str, Any]) -> int:
        limit = self.size_limit
        return limit.rank_beyond if limit and limit.size(params) > limit.readable else self.rank


def fixed_grid(**grid: Sequence[Any]) -> Callable[[TrainingData, int], Grid]:
    return partial(_same_grid, grid)  # Unlike a lambda, it can be sent to a worker.


def _same_grid(grid: Grid, data: TrainingData, rows: int) -> Grid:
    return grid
