"""The effects and interactions of a model that is no sum of effects, from its Shapley values."""

from collections.abc import Iterator, Sequence

import numpy as np

from foldwise.arrays import Floats, Indices, Mask
from foldwise.model.deployed import DeployedModel
from foldwise.study.describe.effects import (
    MOST_EFFECTS,
    Condition,
    EffectsView,
    EffectView,
    Interaction,
)
from foldwise.table.schema import Feature

_ROWS, _PAIR_ROWS = 1_000, 160
_MOST_POINTS = 12
_FEWEST_ROWS = 5  # Behind any figure, so that none is a single row's.
_ROWS_PER_POINT = 25
_SPREAD = 0.1, 0.9
_PAIRED_COLUMNS = 4  # Each pair has at least one of so many strongest columns.
_MOST_PAIRS = 5
# Trees fit some interactions to noise. A pair is shown from this share of the score's deviation.
_NOTABLE_SHARE = 0.06


def shapley_view(model: DeployedModel, X: Floats) -> EffectsView:
    """`X` holds training rows."""
    inputs = model.encoding.transform(X[np.random.default_rng(0).permutation(len(X))[:_ROWS]])
    features = model.encoding.describe(model.schema.features)
    values = _shown(model, model.form.shapley(inputs))
    codes = np.zeros(inputs.shape, np.intp)
    for at in (at for at, feature in enumerate(features) if feature.codes):
        # A number and its special codes are shown as one column.
        values[:, at] += values[:, at + 1]
        values[:, at + 1], codes[:, at] = 0, inputs[:, at + 1]
    strengths = values.std(axis=0).max(axis=1)
    order = [at for at in np.argsort(-strengths, kind="stable").tolist() if strengths[at] > 0]
    shown = order[:MOST_EFFECTS]
    views = (_view(features[at], inputs[:, at], codes[:, at], values[:, at]) for at in shown)
    deviation = float(values.sum(axis=1).std(axis=0).max())
    pairs = _interactions(model, features, inputs[:_PAIR_ROWS], order[:_PAIRED_COLUMNS], deviation)
    strongest = sorted(pairs, key=lambda pair: -pair.share)[:_MOST_PAIRS]
    columns = [view for view in views if view.values]
    return EffectsView(model.name, model.form.scale(model.n_outputs), columns, True, strongest)


def _shown(model: DeployedModel, values: Floats) -> Floats:
    """For the positive one of two classes. Of more, only differences between them count."""
    if values.shape[-1] > 1:
        return values - values.mean(axis=-1, keepdims=True)
    return model.sign * values


def _view(feature: Feature, x: Floats, code: Indices, values: Floats) -> EffectView:
    is_blank = np.isnan(x)
    others = {
        name: values[rows].mean(axis=0).tolist()
        for at, name in enumerate(["", *feature.codes])
        if (rows := is_blank & (code == at)).sum() >= _FEWEST_ROWS
    }
    strength, x, values = float(values.std(axis=0).max()), x[~is_blank], values[~is_blank]
    distinct, group = np.unique(x, return_inverse=True)
    by_level = feature.levels is not None or len(distinct) <= 2
    if not by_level:
        group = _ranges(np.bincount(group))[group]
    groups = [group == at for at in np.flatnonzero(np.bincount(group) >= _FEWEST_ROWS)]
    bounds = np.array([np.quantile(values[rows], _SPREAD, axis=0) for rows in groups])
    # Not a mean, which an outlier would drag out of the picture.
    places = [float(np.quantile(x[rows], 0.5, method="lower")) for rows in groups]
    return EffectView(
        feature.name,
        feature.column,
        "levels" if by_level else "curve",
        [values[rows].mean(axis=0).tolist() for rows in groups],
        strength,
        x=[] if by_level else places,
        levels=[_name(feature, place) for place in places] if by_level else [],
        blank=others.pop("", None),
        codes=others,
        low=[each[0].tolist() for each in bounds],
        high=[each[1].tolist() for each in bounds],
    )


def _ranges(sizes: Indices) -> Indices:
    """The point of each distinct value. Neighbours share one until it has enough rows."""
    enough = max(sizes.sum() / _MOST_POINTS, min(_ROWS_PER_POINT, sizes.sum() / 3))
    if len(sizes) <= _MOST_POINTS:
        enough = _FEWEST_ROWS
    points, point, rows = [], 0, 0
    for size in sizes.tolist():
        if rows >= enough:
            point, rows = point + 1, 0
        points.append(point)
        rows += size
    return np.minimum(points, point if rows >= enough / 2 else max(point - 1, 0))


def _name(feature: Feature, value: float) -> str:
    return f"{value:.15g}" if feature.levels is None else feature.levels[int(value)]


def _interactions(
    model: DeployedModel, features: Sequence[Feature], inputs: Floats, strongest: list[int],
    deviation: float,
) -> Iterator[Interaction]:  # fmt: skip
    for rank, first in enumerate(strongest if deviation else ()):
        values = _shown(model, model.form.shapley(inputs, beside=first))
        shares = values.std(axis=0).max(axis=1) / deviation
        for second in np.flatnonzero(shares >= _NOTABLE_SHARE).tolist():
            # The parts of one date are no pair of columns.
            if second in strongest[:rank] or features[second].column == features[first].column:
                continue
            cells = [
                ((a, b), values[rows, second].mean(axis=0), rows.sum())
                for a, own in _sides(features[first], inputs[:, first])
                for b, other in _sides(features[second], inputs[:, second])
                if (rows := own & other).sum() >= 2 * _FEWEST_ROWS
            ]
            clearest = max(cells, key=lambda c: abs(c[1]).max() * c[2] ** 0.25, default=None)
            example = ([], []) if clearest is None else (list(clearest[0]), clearest[1].tolist())
            names = [features[first].name, features[second].name]
            yield Interaction(names, float(shares[second]), *example)


def _sides(feature: Feature, x: Floats) -> Iterator[tuple[Condition, Mask]]:
    """Groups of rows that are simple to name: each level, or the low and the high numbers."""
    distinct = np.unique(x[~np.isnan(x)])
    if feature.levels is not None or len(distinct) <= 2:
        for value in distinct.tolist():
            yield Condition("=", _name(feature, value)), x == value
        return
    low, high = (float(f"{each:.3g}") for each in np.nanquantile(x, [1 / 3, 2 / 3]))
    if low == high:  # Rounding has hidden the spread, as it does that of years.
        low, high = np.nanquantile(x, [1 / 3, 2 / 3], method="lower").tolist()
    yield Condition("≤", _name(feature, low)), x <= low
    yield Condition(">", _name(feature, high)), x > high
