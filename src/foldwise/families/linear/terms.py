"""From a user's input to a linear model's columns: a number as it is, a category as indicators."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from foldwise.arrays import Floats
from foldwise.core.columns import Column, column_names, encode_columns, learn_columns
from foldwise.core.validation import check_finite, check_fitted, numeric_matrix
from foldwise.errors import InputError, listing
from foldwise.families.linear.inference.summary import Term
from foldwise.runtime.blas import serial_blas

_MOST_INDICATOR_CELLS = 500_000_000


def linear_scores(X: Any, slopes: Floats, intercepts: Floats) -> Floats:
    with serial_blas():
        return X @ slopes.T + intercepts


class TermsMixin:
    """For estimators with `categorical_features` and `fit_intercept`.

    A category's first level is its reference, and has no column. Without an intercept, the first
    category keeps all its levels, which then play the intercept's part.
    """

    categorical_features: Any
    fit_intercept: bool
    coef_: Floats
    intercept_: Any
    n_features_in_: int
    _columns: tuple[Column, ...] = ()  # Empty if all are numbers, or `coef_` was set by hand.

    def _learn_terms(self, X: Any) -> Any:
        self._columns = ()
        self._has_intercept = bool(self.fit_intercept)
        if self.categorical_features is None and not hasattr(X, "columns"):
            return numeric_matrix(self, X, reset=True, keep_sparse=True)
        columns, matrix = learn_columns(self, X, self.categorical_features)
        if all(column.levels is None for column in columns):
            check_finite(matrix, [column.name for column in columns])
            return matrix
        self._columns = columns
        return self._indicators(matrix)

    def _encode_terms(self, X: Any) -> Any:
        if self._columns:
            return self._indicators(encode_columns(self, X, self._columns))
        return numeric_matrix(self, X, reset=False, keep_sparse=True)

    def _scores(self, X: Any) -> Floats:
        check_fitted(self, "coef_")
        return linear_scores(self._encode_terms(X), self.coef_, self.intercept_)

    def _shared_matrix(self, X: Any) -> Any:
        matrix = self._learn_terms(X)
        return None if self._columns else matrix  # Each fold has its own levels.

    def _terms(self, feature_names: Sequence[str] | None = None) -> list[Term]:
        """One for each column of `coef_`."""
        names = column_names(self) if feature_names is None else list(map(str, feature_names))
        if len(names) != self.n_features_in_:
            raise InputError(
                f"feature_names has {len(names)} names, but X has {self.n_features_in_} columns."
            )
        if not self._columns:
            return [Term(name) for name in names]
        return [
            Term(names[j], None if level is None else _level_name(self._columns[j], level))
            for j, level in self._sources()
        ]

    def _sources(self) -> list[tuple[int, int | None]]:
        """Each term's input column and, for a category, its level's position."""
        sources: list[tuple[int, int | None]] = []
        first = int(self._has_intercept)
        for position, column in enumerate(self._columns):
            if column.levels is None:
                sources.append((position, None))
            else:
                sources += [(position, level) for level in range(first, len(column.levels))]
                first = 1
        return sources

    def _indicators(self, matrix: Floats) -> Floats:
        for column, values in zip(self._columns, matrix.T, strict=True):
            if column.levels is not None and np.isnan(values).any():
                raise InputError(
                    f'Column "{column.name}" has a blank or an unknown level in row '
                    f"{np.isnan(values).argmax()}; the model knows {listing(column.levels)}. "
                    "Correct it, or use AdditiveLogisticRegression or a tree, which take both."
                )
        check_finite(matrix, [column.name for column in self._columns])
        sources = self._sources()
        if not sources:
            raise InputError("Every column of X has a single level. Give a column that varies.")
        if len(matrix) * len(sources) > _MOST_INDICATOR_CELLS:
            widest = max(self._columns, key=lambda column: len(column.levels or ()))
            raise InputError(
                f'Column "{widest.name}" has {len(widest.levels or ()):,} levels, too many to '
                "spread out. Drop it, or encode the table as a sparse matrix with OneHotEncoder."
            )
        expanded = np.empty((len(matrix), len(sources)), order="F")
        for term, (position, level) in enumerate(sources):
            values = matrix[:, position]
            expanded[:, term] = values if level is None else values == level
        return expanded


def _level_name(column: Column, position: int) -> str:
    level = (column.levels or ())[position]
    return str(int(level) if isinstance(level, float) and level.is_integer() else level)
