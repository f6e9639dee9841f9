"""What estimators check before a fit: their labels, their flags and a search's candidates."""

import copy
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.arrays import Array, Floats, Indices
from foldwise.core import validation
from foldwise.core.search_protocol import Candidate
from foldwise.errors import InputError


@dataclass(frozen=True)
class Labels:
    """The training rows' classes and sample weights."""

    classes: Array
    codes: Indices
    weights: Floats | None

    @classmethod
    def read(cls, y: Any, sample_weight: Any, n_rows: int) -> "Labels":
        classes, codes = validation.class_codes(y, n_rows)
        return cls(classes, codes, validation.row_weights(sample_weight, n_rows))

    def take(self, rows: Indices) -> "Labels":
        """Some rows, with only the classes that occur in them."""
        codes = self.codes[rows]
        present = np.bincount(codes, minlength=len(self.classes)) > 0
        weights = None if self.weights is None else self.weights[rows]
        return Labels(self.classes[present], (np.cumsum(present) - 1)[codes], weights)

    def weighted(self, class_weight: Any, *, by_rows: bool = False) -> Floats | None:
        """Sample weights times class weights. At least two classes must have weight."""
        validation.require_two_classes(self.classes)
        weights = validation.with_class_weight(
            self.weights, class_weight, self.classes, self.codes, by_rows=by_rows
        )
        if weights is not None:
            validation.require_two_classes(self.classes[np.bincount(self.codes, weights) > 0])
        return weights


def check_flags(estimator: Any, *names: str) -> None:
    """Refuse a parameter that should be True or False."""
    for name in names:
        validation.check_choice(name, getattr(estimator, name), (True, False))


def candidate_estimators(estimator: Any, candidates: Sequence[Candidate]) -> list[Any]:
    """An unfitted copy for each candidate. Empty if any of them must be left to a refit."""
    params = validation.parameters_of(estimator)
    names = params.keys() - {"categorical_features"}  # It changes how X is read.
    if not all(names >= candidate.keys() for candidate in candidates):
        return []
    unfitted = type(estimator)(**params)
    copies = [copy.copy(unfitted) for _ in candidates]
    try:
        for each, candidate in zip(copies, candidates, strict=True):
            vars(each).update(candidate)
            each._check_parameters()
    except InputError:
        return []
    return copies
