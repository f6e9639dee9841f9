"""Finds where the model errs most, by a small tree on its errors.

The tree grows on half of the tested rows. A leaf is reported only if the other half confirms it,
and its figures are from that half.
"""

import msgspec
import numpy as np

from foldwise.arrays import Floats, Indices
from foldwise.families.tree.fitted.nodes import Tree
from foldwise.families.tree.fitted.rules import describe, leaf_rules
from foldwise.messages import Language
from foldwise.study.validate.rates import Calibration, Rate, Tested
from foldwise.table.schema import Feature

_MOST_ROWS, _FEWEST_ROWS, _MOST_CELLS = 20_000, 30, 2_000_000
_LEAST_SHARE = 0.03
_LEAST_RATIO, _FALSE_ALARMS, _MOST_SHOWN = 1.25, 0.01, 3


class WeakSegment(msgspec.Struct, frozen=True):
    """The error is squared for a probability, as in the Brier score, and absolute for a number."""

    conditions: list[str]
    rows: int  # Of the confirming half.
    share: float
    error_ratio: Rate  # Its mean error, over that of all rows.
    expected_ratio: float | None  # What that would be if the model's probabilities were right.
    calibration: Calibration


def weak_segments(
    tested: Tested, X: Floats, rows: Indices, features: tuple[Feature, ...], lang: Language
) -> list[WeakSegment]:
    """`rows` are those of `X` that were tested."""
    groups = tested.scored.groups
    units = np.arange(len(rows)) if groups is None else np.unique(groups, return_inverse=True)[1]
    draws = np.random.default_rng(0).random(units.max() + 1)[units]
    share = min(0.5, min(_MOST_ROWS, _MOST_CELLS / X.shape[1]) / len(rows))
    grown, held = np.flatnonzero(draws < share), np.flatnonzero(draws > 1 - share)
    if min(len(grown), len(held)) < 2 * _FEWEST_ROWS:
        return []
    first, second = tested.take(grown), tested.take(held)
    errors = _errors(second)
    if not (np.ptp(_errors(first)) > 1e-12 and (overall := second.weights @ errors) > 0):
        return []
    tree, leaves = _grow(first, X[rows[grown]], X[rows[held]], features)
    rules, found = leaf_rules(tree), []
    variances = second.expected * (1 - second.expected)
    for rule in rules:
        inside = leaves == rule.leaf
        if not _FEWEST_ROWS <= inside.sum() < len(inside):
            continue
        part = second.take(inside)
        mean, p_value = part.mean(errors[inside]), part.mean_p_value(errors[inside] - overall)
        if mean.value < _LEAST_RATIO * overall or p_value * len(rules) >= _FALSE_ALARMS:
            continue
        expected = None
        if second.scored.n_classes and variances.any():
            expected = float(part.weights @ variances[inside] / (second.weights @ variances))
        ratio = Rate(*(float(each / overall) for each in (mean.value, mean.low, mean.high)))
        conditions = [describe(each, features, lang) for each in rule.conditions]
        size = len(part), float(second.weights @ inside)
        found.append(WeakSegment(conditions, *size, ratio, expected, part.calibration()))
    return sorted(found, key=lambda each: -each.error_ratio.value)[:_MOST_SHOWN]


def _errors(tested: Tested) -> Floats:
    return np.abs(tested.outcome - tested.expected) ** (2 if tested.scored.n_classes else 1)


def _grow(
    tested: Tested, X: Floats, others: Floats, features: tuple[Feature, ...]
) -> tuple[Tree, Indices]:
    """The tree, and the leaf of each of the `others`."""
    from foldwise.families.tree.cart.learner import CartClassLearner, CartQuantityLearner

    # The kind of tree that the study has compiled already.
    errors, is_quantity = _errors(tested), not tested.scored.n_classes
    nominal = [at for at, each in enumerate(features) if each.levels and not each.ordered]
    learner = (CartQuantityLearner if is_quantity else CartClassLearner)(
        max_depth=3,
        max_leaf_nodes=6,
        min_samples_leaf=max(_FEWEST_ROWS, round(_LEAST_SHARE * len(X))),
        categorical_features=nominal or None,
    )
    learner.fit(X, errors if is_quantity else (errors > errors.mean()).astype(np.intp))
    return learner._tree_in_input_codes(), learner.apply(others)
