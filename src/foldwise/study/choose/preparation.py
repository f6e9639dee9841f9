"""Learns an encoding from a fold's training rows."""

import msgspec
import numpy as np

from foldwise.arrays import Floats
from foldwise.families.base.encoding import Encoding, Indicator, Scaled
from foldwise.families.base.family import Style

_BLOCK_CELLS = 1 << 21


def learn_encoding(
    X: Floats, is_category: tuple[bool, ...], style: Style, components: int | None = None
) -> Encoding:
    """Fill blanks with the median, standardise numbers, and give each level a 0/1 column.

    With `components`, the numbers are rotated onto that many principal components.
    """
    categories = np.flatnonzero(is_category).tolist()
    passed = categories if style == "native" else []
    encoded = sorted(set(range(X.shape[1])) - set(passed))
    scaled: list[Scaled] = []
    indicators: list[Indicator] = []
    step = max(1, _BLOCK_CELLS // len(X))
    for features in (encoded[start : start + step] for start in range(0, len(encoded), step)):
        columns = X.T[features]
        counts = len(X) - np.isnan(columns).sum(axis=1)
        for feature, column, count in zip(features, columns, counts.tolist(), strict=True):
            if is_category[feature]:
                indicators += _levels(feature, column[~np.isnan(column)], len(X), style)
            if 0 < count < len(X):
                indicators.append(Indicator(feature, None, 1 - count / len(X)))
        if numbers := [at for at, each in enumerate(features) if not is_category[each]]:
            scaled += _standardised([features[at] for at in numbers], columns[numbers])
    if not (passed or scaled or indicators):
        # A tiny fold can be constant throughout, and estimators need at least one column.
        indicators.append(Indicator(0, None, float(np.isnan(X[0, 0]))))
    encoding = Encoding(tuple(passed), tuple(scaled), None, tuple(indicators))
    return _rotated(encoding, X, components) if components and scaled else encoding


def _levels(feature: int, present: Floats, n_rows: int, style: Style) -> list[Indicator]:
    counts = np.bincount(present.astype(np.intp))
    seen = np.flatnonzero(counts).tolist()
    if seen and (style == "reference" or len(seen) <= 2):
        seen.remove(int(counts.argmax()))
    return [Indicator(feature, level, int(counts[level]) / n_rows) for level in seen]


def _rotated(encoding: Encoding, X: Floats, components: int) -> Encoding:
    from sklearn.decomposition import PCA

    numbers = Encoding(scaled=encoding.scaled).transform(X)
    count = min(components, *numbers.shape)
    axes = PCA(count, svd_solver="covariance_eigh").fit(numbers).components_
    return msgspec.structs.replace(encoding, rotation=tuple(map(tuple, axes.tolist())))


def _standardised(features: list[int], columns: Floats) -> list[Scaled]:
    """The terms of those `columns` (features, rows) that vary. Overwrites them."""
    columns.sort(axis=1)
    blank = np.isnan(columns)
    counts = np.maximum(columns.shape[1] - blank.sum(axis=1), 1)
    places = np.column_stack([0 * counts, (counts - 1) // 2, counts - 1])
    low, median, high = np.take_along_axis(columns, places, axis=1).T
    # Squares of very large or very small values leave float64's range, so work near 1.
    size = np.where(low < high, np.maximum(-low, high), 1.0)
    columns /= size[:, None]
    columns[blank] = 0
    center = columns.sum(axis=1) / counts
    columns -= center[:, None]
    columns[blank] = 0
    scale = np.sqrt(np.einsum("fr,fr->f", columns, columns) / counts) * size
    terms = zip(features, median.tolist(), (center * size).tolist(), scale.tolist(), strict=True)
    varies = (low < high) & (scale > 0)
    return [Scaled(*term) for term, kept in zip(terms, varies, strict=True) if kept]
