"""Follows the scores of some rows round by round, and says when they have stopped improving."""

from collections.abc import Callable
from functools import cached_property
from typing import Any

import numpy as np

from foldwise.arrays import Array, Floats, Indices
from foldwise.errors import InputError
from foldwise.families.ensemble.prediction import staged_scores
from foldwise.families.ensemble.trees import Ensemble
from foldwise.families.tree.growth.training_set import TrainingSet


class Watched:
    """Some `rows` of a table, with the model's `scores` for them so far."""

    def __init__(self, table: TrainingSet, rows: Indices | None, start: Floats) -> None:
        self._table, self._rows = table, np.arange(len(table.y)) if rows is None else rows
        self.y = table.y[self._rows]
        self.weights = None if table.weights is None else table.weights[self._rows]
        self.scores = np.tile(start, (len(self.y), 1))
        self.history: list[float] = []  # Higher is better.

    @cached_property
    def X(self) -> Floats:
        """A copy, which only a scorer needs."""
        return self._table.X[self._rows]

    def follow(self, added: Ensemble, judge: Callable[["Watched", int], float]) -> None:
        """Record what `judge` makes of each new round. It also gets the round's number."""
        step = len(added.start)
        stages = range(step, added.n_trees + 1, step)
        for scores in staged_scores(added, self._table.X, stages, self.scores, self._rows):
            self.scores = scores
            self.history.append(judge(self, len(self.history)))


def rounds_before_stop(history: list[float], patience: int, tol: float) -> int:
    """How many more rounds are sure to run. 0 means stop.

    Boosting stops when none of the last `patience` scores beats the one before them by `tol`.
    """
    first = max(0, len(history) - patience - 1)
    for at in range(first, len(history)):
        if not any(later > history[at] + tol for later in history[at + 1 :]):
            return at + patience + 1 - len(history)
    raise AssertionError("The last score has none after it.")


def held_out(
    rows: Indices, size: float, labels: Array | None, seed: Any
) -> tuple[Indices, Indices]:
    """The rows to fit on, and `size` of them to stop by. A class of one row stays in the first."""
    from sklearn.model_selection import train_test_split

    alone = np.empty(0, np.intp)
    if labels is not None:
        is_alone = (np.bincount(labels[rows]) < 2)[labels[rows]]
        rows, alone = rows[~is_alone], rows[is_alone]
    try:
        strata = None if labels is None else labels[rows]
        kept, held = train_test_split(rows, test_size=size, stratify=strata, random_state=seed)
    except ValueError as error:
        raise InputError(
            f"validation_fraction={size!r} cannot be set aside for early stopping: {error}. "
            "Give another fraction, or early_stopping=False."
        ) from None
    return np.sort(np.append(kept, alone)), np.sort(held)
