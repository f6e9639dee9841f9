"""What a study predicts from what, as arrays, and what counts as doing it well."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from foldwise.arrays import Array, Floats, Indices
from foldwise.families.base.family import TrainingData
from foldwise.metrics import decisions
from foldwise.metrics.decisions import DecisionRule, Source
from foldwise.metrics.registry import Metric, Task
from foldwise.metrics.rows import ScoredRows


@dataclass(frozen=True)
class Demand:
    """The recall, the precision or the share of rows that the cut-off must keep to."""

    source: Source
    share: float


@dataclass(frozen=True)
class Goal:
    """The ranking metric, and what sets the decision rule: at most one of costs and a demand."""

    metric: Metric
    positive: int | None  # For two classes.
    costs: Floats | None = None
    demand: Demand | None = None
    threshold: float | None = None  # The user's own. Costs then only rank the models.


@dataclass(frozen=True, eq=False)
class Problem(TrainingData):
    """Outputs for its rows are probabilities (rows, classes), or numbers as (rows, 1)."""

    weights: Floats | None
    groups: Indices | None
    goal: Goal
    new_levels: tuple[float | None, ...]  # For each feature. `LevelPooling` explains them.

    @property
    def task(self) -> Task:
        if not self.n_classes:
            return "regression"
        return "binary" if self.n_classes == 2 else "multiclass"

    @cached_property
    def class_sizes(self) -> Indices:
        return np.bincount(self.y, minlength=self.n_classes)

    def take(self, rows: Indices) -> "Problem":
        """The problem on some of its rows, which are distinct and in order."""
        if len(rows) == len(self.y):
            return self
        weights, groups = _take(self.weights, rows), _take(self.groups, rows)
        return replace(self, X=self.X[rows], y=self.y[rows], weights=weights, groups=groups)

    def only_feature(self, position: int) -> "Problem":
        part = slice(position, position + 1)
        X = np.ascontiguousarray(self.X[:, part])
        traits = {
            name: getattr(self, name)[part] for name in ("categories", "nominal", "new_levels")
        }
        return replace(self, X=X, directions=None, **traits)

    def weights_of(self, rows: Indices) -> Floats | None:
        return _take(self.weights, rows)

    def can_learn_from(self, rows: Indices) -> bool:
        """Whether the rows hold more than one outcome."""
        return len(rows) > 1 and bool(np.ptp(self.y[rows]) > 0)

    def guess(self, rows: Indices) -> Floats:
        """The output of a model that ignores every column: the classes' shares, or the mean."""
        weights = self.weights_of(rows)
        if not self.n_classes:
            return np.array([np.average(self.y[rows], weights=weights)])
        totals = np.bincount(self.y[rows], weights, self.n_classes)
        return totals / totals.sum()

    @cached_property
    def fixed_rule(self) -> DecisionRule | None:
        """The rule that needs no data: the user's, the least cost, or the likeliest class."""
        if not self.n_classes:
            return None
        if self.goal.threshold is not None:
            return DecisionRule("threshold", self.goal.positive, self.goal.threshold)
        if self.goal.costs is not None:
            return decisions.cost_rule(self.goal.costs, self.goal.positive)
        return decisions.default_rule(self.n_classes, self.goal.positive)

    def scored(self, rows: Indices, outputs: Floats, decided: Indices | None = None) -> ScoredRows:
        """The rows with a model's outputs. Decisions follow `fixed_rule` unless given."""
        truth, weights, groups = self.y[rows], _take(self.weights, rows), _take(self.groups, rows)
        if self.fixed_rule is None:
            return ScoredRows(truth, values=outputs[:, 0], weights=weights, groups=groups)
        return ScoredRows(
            truth,
            probabilities=outputs,
            decided=self.fixed_rule.decide(outputs) if decided is None else decided,
            weights=weights,
            groups=groups,
            positive=1 if self.goal.positive is None else self.goal.positive,
            costs=self.goal.costs,
        )

    def score(self, rows: Indices, outputs: Floats, metric: Metric | None = None) -> float:
        """The goal's metric or another, as NaN where it is undefined."""
        value = (metric or self.goal.metric).value(self.scored(rows, outputs))
        return value if isinstance(value, float) else np.nan


def sample_of(rows: Indices, size: int) -> Indices:
    """At most `size` of the rows, drawn in the same way every time."""
    return rows if len(rows) <= size else np.random.default_rng(0).choice(rows, size, replace=False)


def _take(values: Array | None, rows: Indices) -> Array | None:
    return None if values is None else values[rows]
