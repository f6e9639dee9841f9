"""How much each feature adds to a row's score: exactly from effects, or roughly by probing.

A form may take `from_effects` or `by_probing` as its `contributions` method.
`toward` (rows, scores) says which mix of the model's scores is explained for each row.
"""

from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

import numpy as np

from foldwise.arrays import Floats, Indices, Mask
from foldwise.families.base.effects import Effects
from foldwise.families.base.encoding import Encoding
from foldwise.families.base.terms import Terms
from foldwise.table.schema import Schema

MOST_PROBED = 16
_PROBE_NOISE = 1e-6  # kNN nudges its probabilities to break ties.


@dataclass(frozen=True)
class Contributions:
    """`base + values.sum(axis=1)` is the score: exactly, unless the model was probed."""

    base: Floats  # (rows,)
    values: Floats  # (rows, features)
    bounds: Floats | None = None  # (2, rows, features): a tree found low < x <= high.


def mixed(scores: Floats, toward: Floats) -> Floats:
    return np.einsum("rs,rs->r", np.broadcast_to(scores, toward.shape), toward)


def toward_log_odds(chosen: Floats) -> Floats:
    """The mix of scores that rises with each row's chosen class, or with a quantity."""
    n_outputs = chosen.shape[1]
    if n_outputs <= 2:
        return chosen if n_outputs == 1 else chosen[:, 1:] - chosen[:, :1]
    # Only differences between the classes' scores mean anything.
    return chosen - (1 - chosen) / (n_outputs - 1)


def from_effects(
    form: Any, schema: Schema, encoding: Encoding, X: Floats, chosen: Floats
) -> Contributions:
    """Each effect less its training mean. A pair's goes half to each of its columns."""
    effects: Effects = form.effects(schema, encoding)
    terms, toward = Terms.of(schema, effects.encoding), toward_log_odds(chosen)
    means = np.zeros((len(effects.columns), 1)) if effects.means is None else effects.means
    inputs = effects.encoding.transform(X)
    halves: dict[int, Floats] = {}
    for pair in effects.pairs:
        half = pair.at(inputs) / 2
        halves |= {at: halves.get(at, 0.0) + half for at in pair.columns}
    amounts = (
        mixed(effect.at(x) - means[position] + halves.get(position, 0.0), toward)
        for position, (effect, x) in enumerate(zip(effects.columns, inputs.T, strict=True))
    )
    values = to_features(terms, X, inputs, amounts)
    return Contributions(mixed(effects.start + means.sum(axis=0), toward), values)


def to_features(terms: Terms, X: Floats, inputs: Floats, amounts: Iterable[Floats]) -> Floats:
    """(rows, features), from what each input adds. That of a principal component is shared out."""
    values, owners = np.zeros(X.shape), terms.sole_features()
    deviations = terms.deviations(X) if (owners < 0).any() else None
    for position, (x, own) in enumerate(zip(inputs.T, amounts, strict=True)):
        if owners[position] >= 0:
            values[:, owners[position]] += own
            continue
        assert terms.loadings is not None
        assert deviations is not None
        used = np.flatnonzero(terms.loadings[position])
        shares = term_shares(deviations[:, used], terms.loadings[position, used], x > 0)
        values += _by_feature(shares * own[:, None], terms.feature[used], X.shape[1])
    return values


def term_shares(deviations: Floats, weights: Floats, is_high: Mask) -> Floats:
    """Divide each row's 1 among the terms of a sum, by how far they push it to its side.

    Blanks take all of it, since the sum is then missing. If no term pushes, they share equally.
    """
    pushes = deviations * weights * np.where(is_high, 1.0, -1.0)[:, None]
    is_blank = np.isnan(pushes)
    pushes = np.where(is_blank.any(axis=1, keepdims=True), is_blank, np.maximum(pushes, 0))
    pushes[~pushes.any(axis=1)] = 1
    return pushes / pushes.sum(axis=1, keepdims=True)


def by_probing(
    form: Any, schema: Schema, encoding: Encoding, X: Floats, chosen: Floats
) -> Contributions:
    """For any model. The mean of two changes in its output, with m for the row of training means:

        f(row) - f(row, with the feature taken from m)
        f(m, with the feature taken from the row) - f(m)

    Only a row's `MOST_PROBED` features farthest from m are tried, which bounds the cost.
    """
    terms = Terms.of(schema, encoding)

    def score(deviations: Floats) -> Floats:
        return mixed(form.predict(terms.inputs(terms.centre + deviations)), chosen)

    deviations = terms.deviations(X)
    distances = _by_feature(deviations**2, terms.feature, X.shape[1])
    farthest = np.argsort(-distances, axis=1, kind="stable")[:, :MOST_PROBED]
    base = score(np.zeros((1, len(terms.centre))))
    whole, values = score(deviations), np.zeros(X.shape)
    for features in farthest.T:
        own = deviations * (terms.feature == features[:, None])
        changes = whole - score(deviations - own) + score(own) - base
        values[np.arange(len(X)), features] = changes / 2
    values[np.abs(values) < _PROBE_NOISE] = 0
    return Contributions(base, values)


def _by_feature(values: Floats, owners: Indices, n_features: int) -> Floats:
    """Add up the columns of `values` that have the same owner."""
    cells = np.arange(len(values))[:, None] * n_features + owners
    sums = np.bincount(cells.ravel(), values.ravel(), len(values) * n_features)
    return sums.reshape(len(values), n_features)
