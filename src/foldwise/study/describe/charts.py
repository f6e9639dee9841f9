"""What the page draws beyond the study's figures: totals of bounded size, and never a row."""

from collections.abc import Sequence

import msgspec
import numpy as np

from foldwise.arrays import Floats
from foldwise.study.assess.protocol import Assessment
from foldwise.study.describe.class_charts import (
    ClassCurves,
    CutOffs,
    Gain,
    class_curves,
    cut_offs,
    gains,
)
from foldwise.study.describe.effects import EffectsView
from foldwise.study.describe.residual_charts import Residuals, residuals
from foldwise.study.problem import Problem
from foldwise.table.schema import Feature

_MOST_CLASSES = 8
_DENSITY_BINS = 30
_DENSITY_TAIL = 0.005
_CLOSE_CORRELATION, _CORRELATED_ROWS = 0.8, 2000


class Density(msgspec.Struct, frozen=True, omit_defaults=True):
    """How many training rows have each level, or lie between each two of `edges`."""

    rows: list[int]
    blank: int
    edges: list[float] = []
    levels: list[str] = []


class Charts(msgspec.Struct, frozen=True):
    """All but the densities and the assumption checks describe the tested rows."""

    densities: dict[str, Density]  # By feature, for those with an effect curve or levels.
    curves: list[ClassCurves] = []  # The positive class, or up to 8 of the commonest.
    cut_offs: CutOffs | None = None
    gains: list[Gain] = []
    residuals: Residuals | None = None
    overlaps: dict[str, tuple[str, float]] = {}  # A number's closest other, and their correlation.


def charts(
    problem: Problem,
    features: Sequence[Feature],
    assessment: Assessment,
    effects: list[EffectsView],
) -> Charts:
    shown = [each for model in effects for each in model.columns]
    drawn = {each.feature for each in shown if each.kind != "slope"}
    named = {each.feature for each in shown}
    numbers = {
        feature.name: problem.X[:, at]
        for at, feature in enumerate(features)
        if feature.name in named and feature.levels is None
    }
    drawn |= {name for name, x in numbers.items() if _is_flag(x)}
    close = overlaps(numbers)
    densities = {
        feature.name: density(feature, problem.X[:, position])
        for position, feature in enumerate(features)
        if feature.name in drawn
    }
    scored, rule = assessment.scored, assessment.rule
    if rule is None:
        return Charts(densities, residuals=residuals(scored, problem, features), overlaps=close)
    if rule.threshold is None:
        commonest = np.sort(np.argsort(-problem.class_sizes, kind="stable")[:_MOST_CLASSES])
        curves = class_curves(scored, assessment.compared, commonest.tolist())
        return Charts(densities, curves, overlaps=close)
    curves = class_curves(scored, assessment.compared, [scored.positive])
    return Charts(
        densities,
        curves,
        cut_offs(scored, rule.threshold),
        gains(scored, assessment.compared),
        overlaps=close,
    )


def overlaps(numbers: dict[str, Floats]) -> dict[str, tuple[str, float]]:
    if len(numbers) < 2:
        return {}
    X = np.array([x[:: len(x) // _CORRELATED_ROWS + 1] for x in numbers.values()])
    with np.errstate(all="ignore"):
        X = np.nan_to_num(
            X - np.nansum(X, axis=1, keepdims=True) / np.isfinite(X).sum(axis=1, keepdims=True)
        )
        matrix = np.nan_to_num(np.corrcoef(X))
    np.fill_diagonal(matrix, 0)
    names, closest = list(numbers), np.abs(matrix).argmax(axis=1)
    return {
        name: (names[at], round(float(row[at]), 2))
        for name, row, at in zip(names, matrix, closest, strict=True)
        if abs(row[at]) >= _CLOSE_CORRELATION
    }


def _is_flag(x: Floats) -> bool:
    return bool(((x == 0) | (x == 1) | np.isnan(x)).all() and (x == 0).any() and (x == 1).any())


def density(feature: Feature, x: Floats) -> Density:
    """A histogram of numbers leaves out each far tail, which would squash the rest."""
    present = x[~np.isnan(x)]
    blank = len(x) - len(present)
    if feature.levels is not None:
        counts = np.bincount(present.astype(np.intp), minlength=len(feature.levels))
        return Density(counts.tolist(), blank, levels=list(feature.levels))
    if not len(present):
        return Density([], blank)
    low, high = np.quantile(present, [_DENSITY_TAIL, 1 - _DENSITY_TAIL], method="nearest")
    if low == high or _is_flag(present):
        low, high = present.min(), present.max()
    if (present % 1 == 0).all() and max(-low, high) < 2**52:
        # Each bar covers equally many whole numbers, or the bars would show a false comb.
        width = np.ceil((high - low + 1) / _DENSITY_BINS)
        edges = np.arange(low - 0.5, high + width, width)
    else:
        edges = 2 * np.linspace(low / 2, high / 2, _DENSITY_BINS + 1)  # Halves cannot overflow.
    rows = np.histogram(present, edges)[0].tolist()
    return Density(rows, blank, edges.tolist(), levels=["0", "1"] * _is_flag(present))
