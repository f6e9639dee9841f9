"""Makes a model's profile from its training rows."""

import numpy as np

from foldwise.arrays import Floats, Indices
from foldwise.core.round_cuts import roundest
from foldwise.model.deployed import DeployedModel
from foldwise.model.profile import Profile, Reference, Spread
from foldwise.table.schema import Schema

_MOST_BANDS, _ROWS_PER_BAND = 10, 10
_MOST_QUANTILES = 50


def number_spreads(schema: Schema, X: Floats) -> dict[str, Spread]:
    spreads, at = {}, 0
    for column in schema.columns:
        if column.profile is not None:
            x = np.sort(X[:, at])
            x = x[: np.searchsorted(x, np.inf, side="right")]
            spreads[column.name] = _spread(x if len(x) else np.array(column.profile.quantiles))
        at += len(column.features)
    return spreads


def make_profile(
    model: DeployedModel,
    numbers: dict[str, Spread],
    outputs: list[Floats],
    period: tuple[str, str] | None,
) -> Profile:
    """The last of the `outputs` sets the bands of the score."""
    cuts = []
    if model.n_outputs <= 2:
        cuts = decile_cuts(np.sort(outputs[-1][:, model.positive or 0]))
    size, references = max(len(cuts) + 1, model.n_outputs * (model.n_outputs > 2)), []
    for own in outputs:
        bands, tracked = score_bands(model, cuts, own)
        counts = np.bincount(bands, minlength=size).tolist()
        references.append(Reference(counts, float(tracked.mean()), float(tracked.std())))
    return Profile(numbers, cuts, references, period)


def score_bands(model: DeployedModel, cuts: list[float], outputs: Floats) -> tuple[Indices, Floats]:
    """Each row's band, and its flag or its predicted quantity. More classes are each a band."""
    if model.rule is None:
        return np.searchsorted(cuts, outputs[:, 0]), outputs[:, 0]
    decided = model.rule.decide(outputs)
    if model.positive is None:
        return decided, np.zeros(len(outputs))
    return np.searchsorted(cuts, outputs[:, model.positive]), (decided == model.positive) * 1.0


def decile_cuts(ordered: Floats) -> list[float]:
    """Each lies between two values, so that a value which many rows share has a band of its own."""
    count = min(max(len(ordered) // _ROWS_PER_BAND, 2), _MOST_BANDS)
    values = ordered[np.arange(1, count) * len(ordered) // count - 1]
    starts, ends = (np.searchsorted(ordered, values, side) for side in ("left", "right"))
    places = np.union1d(ends, starts[(ends - starts) * count >= len(ordered)])
    places = places[(places > 0) & (places < len(ordered))]
    return list(map(roundest, ordered[places - 1].tolist(), ordered[places].tolist()))


def _spread(ordered: Floats) -> Spread:
    cuts, slices = decile_cuts(ordered), min(max(len(ordered) // 10, 3), _MOST_QUANTILES)
    counts = np.diff([0, *np.searchsorted(ordered, cuts, side="right"), len(ordered)])
    middles = ((np.arange(slices) + 0.5) / slices * len(ordered)).astype(np.intp)
    return Spread(cuts, counts.tolist(), ordered[middles].tolist())
