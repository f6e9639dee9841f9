"""The scorecard as a scikit-learn estimator."""

from collections.abc import Mapping
from typing import Any, Self

import numpy as np
import polars as pl
from sklearn.base import ClassifierMixin

from foldwise.arrays import Array, Floats, Indices
from foldwise.core.columns import Column, encode_columns, learn_columns
from foldwise.core.validation import check_fitted
from foldwise.errors import InputError, listing
from foldwise.families.base.card import Characteristic, Scaling
from foldwise.families.base.constraints import column_position, read_cuts, read_directions
from foldwise.families.base.outline import distinct_texts, range_labels
from foldwise.families.base.tags import AcceptsBlanks
from foldwise.families.scorecard.banding import Input
from foldwise.families.scorecard.learner import CardLearner

_TABLE = {"column": str, "band": str, "points": int}
_TABLE |= dict.fromkeys(("rows", "bad_rate", "woe", "iv"), float)


class ScorecardClassifier(ClassifierMixin, CardLearner, AcceptsBlanks):
    """Whole points for a few bands of a few columns. Their sum is the score: higher is safer.

    Parameters
    ----------
    points, odds, pdo : float, default 600, 50 and 20
        At a score of `points`, the odds against `pos_label` are `odds`. They double every `pdo`.
    max_bands : int, default 8
        The most bands of a column, besides those for blanks and codes.
    min_band_share : float, default 0.03
        The least share of the rows in such a band.
    max_columns : int, default 15
    bands : dict, optional
        A column's own cuts, each the top of its band. Such a column is always on the card.
    special_codes : dict, optional
        A column's numbers that stand for a state, such as -999. Each has its own band.
    monotonic_cst : dict or list, optional
        For each column, 1 if the second class may only grow likelier with it, -1 if only less
        likely, or 0 to follow the data.
    categorical_features : list of names or positions, or a mask, optional
        Columns to treat as categories, besides a frame's text and categorical columns.
    pos_label : optional
        The bad outcome. By default it is the second class.

    Attributes
    ----------
    classes_ : array (2,)
    base_points_ : int
        What every row starts with.
    card_ : Polars frame
        A row for each band: `column`, `band`, `points`, `rows`, `bad_rate`, `woe` and `iv`.
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> ages, defaulted = [[22], [28], [41], [57]] * 25, [1, 1, 0, 0] * 24 + [0, 0, 1, 1]
    >>> model = ScorecardClassifier().fit(ages, defaulted)
    >>> model.card_["band"].to_list()
    ['≤ 30', '> 30', 'blank']
    >>> model.predict([[25], [45]]).tolist()
    [1, 0]
    """

    def __init__(
        self,
        *,
        points: float = 600,
        odds: float = 50,
        pdo: float = 20,
        max_bands: int = 8,
        min_band_share: float = 0.03,
        max_columns: int = 15,
        bands: Any = None,
        special_codes: Any = None,
        monotonic_cst: Any = None,
        categorical_features: Any = None,
        pos_label: Any = None,
    ) -> None:
        self.points = points
        self.odds = odds
        self.pdo = pdo
        self.max_bands = max_bands
        self.min_band_share = min_band_share
        self.max_columns = max_columns
        self.bands = bands
        self.special_codes = special_codes
        self.monotonic_cst = monotonic_cst
        self.categorical_features = categorical_features
        self.pos_label = pos_label

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = False
        return tags

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to a frame or an array, which may have blanks. A weight of 2 counts a row twice."""
        Scaling(self.points, self.odds, self.pdo).check()
        self._scaling = Scaling(float(self.points), float(self.odds), float(self.pdo))
        self._columns, matrix = learn_columns(self, X, self.categorical_features)
        labels = self._labels(y, sample_weight, len(matrix))
        classes = labels.classes.tolist()
        if self.pos_label not in (None, *classes):
            raise InputError(f"pos_label is {self.pos_label!r}. Give one of {listing(classes)}.")
        self._positive = 1 if self.pos_label is None else classes.index(self.pos_label)
        codes = self._by_number("special_codes", self.special_codes)
        self._codes = {
            at: read_cuts("special_codes", self._columns[at].name, own, rising=False)
            for at, own in codes.items()
        }
        matrix = self._with_codes(matrix)
        self._inputs = self._read_inputs(matrix, labels.weights)
        self._fit_card(matrix, labels)
        self.base_points_ = self._card.base
        return self

    def score_points(self, X: Any) -> Indices:
        """Each row's score: `base_points_`, plus the points of its band in each column."""
        check_fitted(self, "base_points_")
        return self._card.scores(self._with_codes(encode_columns(self, X, self._columns)))

    def decision_function(self, X: Any) -> Floats:
        """The log odds of the second class."""
        scores = self.score_points(X)
        return self._card.log_odds(scores)

    def predict_proba(self, X: Any) -> Floats:
        """Probabilities (rows, 2), in the order of `classes_`. They follow from the score."""
        scores = self.score_points(X)
        return self._card.probabilities(scores)

    def predict(self, X: Any) -> Array:
        """The likelier class of each row."""
        is_second = self.decision_function(X) > 0
        return self.classes_[is_second.astype(np.intp)]

    @property
    def card_(self) -> pl.DataFrame:
        check_fitted(self, "base_points_")
        owners, rows = {given.column: at for at, given in enumerate(self._inputs)}, []
        for each in self._card.characteristics:
            column, (woe, information) = self._columns[owners[each.column]], each.evidence()
            codes = distinct_texts(np.array(self._codes.get(owners[each.column], ())))
            for at, label in enumerate([*_band_labels(each, column), "blank", *codes]):
                rate = each.bads[at] / each.rows[at] if each.rows[at] else None
                figures = each.points[at], each.rows[at], rate, woe[at], information[at]
                rows.append((column.name, label, *figures))
        return pl.DataFrame(rows, schema=_TABLE, orient="row")

    def _by_number(self, parameter: str, given: Any) -> dict[int, Any]:
        if not isinstance(given, Mapping | None):
            raise InputError(f"{parameter} is {given!r}. Give a dict from columns to numbers.")
        pairs = (given or {}).items()
        found = {column_position(parameter, key, self._columns): own for key, own in pairs}
        for column in (self._columns[at] for at in found):
            if column.levels is not None:
                raise InputError(f'{parameter} names "{column.name}", a category. Name a number.')
        return found

    def _with_codes(self, matrix: Floats) -> Floats:
        """A column with codes becomes two: the number, and which code it is."""
        if not self._codes:
            return matrix
        parts = []
        for at, x in enumerate(matrix.T):
            if codes := self._codes.get(at):
                which = (x[:, None] == codes) @ np.arange(1.0, len(codes) + 1)
                parts += [np.where(which > 0, np.nan, x), which]
            else:
                parts.append(x)
        return np.column_stack(parts)

    def _read_inputs(self, matrix: Floats, weights: Floats | None) -> list[Input]:
        directions = read_directions(self.monotonic_cst, self._columns, 2)
        given, inputs, place = self._by_number("bands", self.bands), [], 0
        for at, column in enumerate(self._columns):
            cuts, codes = None, len(self._codes.get(at, ()))
            if at in given:
                x = matrix[:, place] if weights is None else matrix[weights > 0, place]
                cuts = read_cuts("bands", column.name, given[at], x)
            is_nominal = column.levels is not None and not column.ordered
            direction = 0 if directions is None else int(directions[at]) * (2 * self._positive - 1)
            inputs.append(Input(place, is_nominal, direction, cuts, codes))
            place += 1 + bool(codes)
        return inputs


def _band_labels(characteristic: Characteristic, column: Column) -> list[str]:
    if column.levels is None:
        return range_labels(np.array(characteristic.cuts))
    members = characteristic.members(len(column.levels))
    return [", ".join(str(column.levels[at]) for at in own) for own in members]
