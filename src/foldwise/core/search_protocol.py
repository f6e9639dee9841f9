"""The search protocol: how an estimator lets one fit per fold score many candidates.

A search asks the estimator for a `Path`, which holds the work that all folds share. Each pair of
a group of candidates and a fold is then one job, for a thread or for a cluster's worker.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any, Literal, Protocol, TypeAlias

import numpy as np

from foldwise.arrays import Array, Floats, Indices

Candidate: TypeAlias = Mapping[str, Any]


@dataclass(frozen=True)
class Fold:
    """Row numbers to fit on and to predict. They may be in any order, repeat and overlap."""

    train: Indices
    test: Indices


@dataclass(frozen=True)
class Predictions:
    """What `c` candidates, fitted on a fold's training rows, say about its test rows.

    The arrays have one entry for each of `m` cells. A cell is a test row, in the fold's order,
    unless `cell_of_row` is set: then rows that every candidate treats alike share a cell, and
    they can be scored from a count per cell. Batches of one job share that array object.
    """

    candidates: Sequence[int]  # Positions in the search's list of candidates.
    classes: Array | None  # A refit's `classes_`; None for regression.
    predicted: Array  # (c, m): `predict`, as positions in `classes` for a classifier.
    probabilities: Floats | None = None  # (c, m, classes): `predict_proba`.
    decisions: Floats | None = None  # (c, m) or (c, m, classes): `decision_function`.
    cell_of_row: Indices | None = None
    unconverged: Sequence[int] = ()  # Those of `candidates` whose solver did not converge.

    def of_rows(self, span: slice) -> "Predictions":
        """For some of the test rows."""
        if self.cell_of_row is not None:
            return replace(self, cell_of_row=self.cell_of_row[span])
        tables: dict[str, Any] = {
            name: np.ascontiguousarray(table[:, span])
            for name in ("predicted", "probabilities", "decisions")
            if (table := getattr(self, name)) is not None
        }
        return replace(self, **tables)


class Path(Protocol):
    """Work shared by all folds. It pickles, and several threads may call it at once."""

    @property
    def groups(self) -> Sequence[Sequence[int]]:
        """The candidates' positions, split into the groups that one fit can answer."""

    def predict(self, group: Sequence[int], fold: Fold) -> Iterator[Predictions]:
        """Fit once and answer each candidate of the group, in batches of bounded size."""


@dataclass(frozen=True)
class Axis:
    """What a search may assume about one numeric parameter. A value of None means no limit."""

    simpler: Literal["low", "high"]  # The end at which the model is simpler.
    default: Sequence[Any] = ()  # The values for a search without a grid; () to keep it fixed.
    lowest: float = 0.0  # No value below this one can make a difference.
    highest: float = float("inf")
    integer: bool = False


class Searchable(Protocol):
    """An estimator that offers a `Path`. A parameter that a candidate omits keeps its value."""

    def _search_axes(self, X: Any, y: Any) -> Mapping[str, Axis]:
        """The parameters that order its models from simple to complex, most important first."""

    def _search_path(
        self, X: Any, y: Any, candidates: Sequence[Candidate], sample_weight: Any = None
    ) -> Path | None:
        """Check the input and do the shared work, or return None. Does not change `self`."""


def group_candidates(candidates: Sequence[Candidate], free: Sequence[str]) -> list[list[int]]:
    """Group the candidates that differ only in the `free` parameters."""
    groups: dict[str, list[int]] = {}
    for position, candidate in enumerate(candidates):
        # Values such as class weights are not hashable, and the repr of an array is abridged.
        fixed = [
            (name, value.tolist() if hasattr(value, "tolist") else value)
            for name, value in sorted(candidate.items())
            if name not in free
        ]
        groups.setdefault(repr(fixed), []).append(position)
    return list(groups.values())
