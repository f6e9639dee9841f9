"""Learns an encoding from a fold's training rows."""

from typing import Any, Literal, Self, TypeAlias

import msgspec
import numpy as np
from sklearn.base import BaseEstimator, TransformerMixin
from sklearn.decomposition import PCA

from foldwise.arrays import Floats
from foldwise.model.encoding import Encoding, Indicator, Scaled

# "native" leaves levels and blanks to the model. "effects" drops each category's commonest level,
# so that coefficients compare with it. "distances" keeps it, so that all levels are equally apart.
Style: TypeAlias = Literal["native", "effects", "distances"]


class Preparation(TransformerMixin, BaseEstimator):
    """Fills blanks with the median, standardises numbers, and gives each level a 0/1 column.

    `categories` marks the features that hold level positions. With `components`, the numbers are
    rotated onto that many principal components.
    """

    def __init__(
        self, categories: tuple[bool, ...], style: Style, components: int | None = None
    ) -> None:
        self.categories = categories
        self.style = style
        self.components = components

    def fit(self, X: Floats, y: Any = None) -> Self:
        scaled: list[Scaled] = []
        indicators: list[Indicator] = []
        passed = []
        for feature, is_category in enumerate(self.categories):
            if is_category and self.style == "native":
                passed.append(feature)
                continue
            column = np.ascontiguousarray(X[:, feature])
            present = column[~np.isnan(column)]
            if is_category:
                indicators += self._levels(feature, present, len(X))
            elif len(present) and present.min() < present.max():
                scaled.append(_standardised(feature, present))
            if 0 < len(present) < len(column):
                indicators.append(Indicator(feature, None, 1 - len(present) / len(X)))
        if not (passed or scaled or indicators):
            # A tiny fold can be constant throughout, and estimators need at least one column.
            indicators.append(Indicator(0, None, float(np.isnan(X[0, 0]))))
        encoding = Encoding(tuple(passed), tuple(scaled), None, tuple(indicators))
        self.encoding_ = self._rotated(encoding, X) if self.components and scaled else encoding
        return self

    def transform(self, X: Floats) -> Floats:
        return self.encoding_.transform(X)

    def _levels(self, feature: int, present: Floats, n_rows: int) -> list[Indicator]:
        counts = np.bincount(present.astype(np.intp))
        seen = np.flatnonzero(counts).tolist()
        if seen and (self.style == "effects" or len(seen) <= 2):
            seen.remove(int(counts.argmax()))
        return [Indicator(feature, level, int(counts[level]) / n_rows) for level in seen]

    def _rotated(self, encoding: Encoding, X: Floats) -> Encoding:
        numbers = Encoding(scaled=encoding.scaled).transform(X)
        count = min(self.components or 1, *numbers.shape)
        axes = PCA(count, svd_solver="covariance_eigh").fit(numbers).components_
        return msgspec.structs.replace(encoding, rotation=tuple(map(tuple, axes.tolist())))


def _standardised(feature: int, present: Floats) -> Scaled:
    # Squares of very large or very small values leave float64's range, so work near 1.
    size = float(np.abs(present).max())
    unit = present / size
    center, scale = float(unit.mean()) * size, float(unit.std()) * size
    return Scaled(feature, float(np.quantile(present, 0.5, method="lower")), center, scale or size)
