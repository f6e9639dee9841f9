"""Fits a card: bands for each column, a choice of columns, and whole points."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np
from msgspec import structs

from foldwise.arrays import Array, Floats
from foldwise.core.validation import check_number
from foldwise.errors import InputError
from foldwise.families.base.card import Card, Characteristic, Scaling
from foldwise.families.base.inputs import Labels
from foldwise.families.scorecard.banding import Banded, Input, Sample, band_column
from foldwise.families.scorecard.selection import Regression, select_columns
from foldwise.runtime.blas import serial_blas
from foldwise.runtime.threads import map_threads

_SHORTLIST = 60  # Of a wider table, only the columns that are strongest alone compete.
_BATCH = 64
_FALSE_DISCOVERIES = 0.1
_STEP_RIDGE = 25.0  # As if a step were known to within 0.2 in log odds.


class CardLearner:
    """The study's scorecard, on a matrix that `inputs` describes. See `ScorecardClassifier`."""

    _inputs: Sequence[Input]
    _scaling: Scaling
    _positive: int
    _card: Card
    classes_: Array

    def __init__(
        self, *, max_bands: int = 8, min_band_share: float = 0.03, max_columns: int = 15
    ) -> None:
        self.max_bands = max_bands
        self.min_band_share = min_band_share
        self.max_columns = max_columns

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        self._fit_card(X, self._labels(y, sample_weight, len(X)))
        return self

    def predict_proba(self, X: Any) -> Floats:
        return self._card.probabilities(self._card.scores(X))

    def _labels(self, y: Any, sample_weight: Any, n_rows: int) -> Labels:
        check_number("max_bands", self.max_bands, 2, 40, integer=True)
        check_number("min_band_share", self.min_band_share, 0, 0.5)
        check_number("max_columns", self.max_columns, 1, _SHORTLIST, integer=True)
        labels = Labels.read(y, sample_weight, n_rows)
        labels.weighted(None)
        if len(labels.classes) > 2:
            raise InputError(
                f"Only binary classification is supported by a scorecard, and y has "
                f"{len(labels.classes)} classes. Recode it to two."
            )
        return labels

    def _fit_card(self, X: Floats, labels: Labels) -> None:
        bad, weights = (labels.codes == self._positive).astype(float), labels.weights
        if weights is not None and not (kept := weights > 0).all():
            X, bad, weights = X[kept], bad[kept], weights[kept]
        banded = self._shortlist(Sample(np.asfortranarray(X), bad, weights))
        regression = Regression(
            np.array([each.evidence[each.bands] for each in banded]).reshape(-1, len(bad)),
            1 - bad,
            np.ones(len(bad)) if weights is None else weights,
            # Bands that were fitted to these very rows seem better than they are.
            np.array([0.0 if each.is_required else each.freedom / 2 for each in banded]),
        )
        with serial_blas():
            required = np.array([each.is_required for each in banded], bool)
            chosen, intercept, slopes = select_columns(regression, required, self.max_columns)
            banded = [banded[at] for at in chosen]
            intercept, effects = _refine(regression, banded, intercept, slopes)
        self.classes_, self._card = labels.classes, self._in_points(banded, intercept, effects)

    def _shortlist(self, sample: Sample) -> list[Banded]:
        """The columns that say something alone, by Benjamini and Hochberg's rule."""

        def band(given: Input) -> Banded:
            return band_column(sample, given, self.max_bands, self.min_band_share)

        found: list[Banded] = []
        for start in range(0, len(self._inputs), _BATCH):
            found += map_threads(band, self._inputs[start : start + _BATCH])
            found.sort(key=lambda each: (not each.is_required, round(each.freedom - each.gain, 6)))
            del found[max(_SHORTLIST, sum(each.is_required for each in found)) :]
        p_values = np.sort([each.p_value for each in found])
        limits = _FALSE_DISCOVERIES * np.arange(1, len(found) + 1) / len(self._inputs)
        limit = limits[p_values <= limits].max(initial=0)
        return [each for each in found if each.is_required or each.p_value <= limit]

    def _in_points(self, banded: list[Banded], intercept: float, effects: list[Floats]) -> Card:
        """The base takes up what rounding does to the average score."""
        factor = self._scaling.factor
        base, characteristics = self._scaling.offset + factor * intercept, []
        for each, effect in zip(banded, effects, strict=True):
            exact = factor * effect
            points = np.rint(exact).astype(int)
            base += np.average(exact - points, weights=each.characteristic.rows)
            found = structs.replace(each.characteristic, points=points.tolist())
            if each.is_required:
                characteristics.append(found)
            elif points.any():
                characteristics.append(_without_idle_cuts(found))
        characteristics.sort(key=lambda each: min(each.points) - max(each.points))
        return Card(self._scaling, self._positive, round(base), characteristics)


def _refine(
    regression: Regression, banded: list[Banded], intercept: float, slopes: Floats
) -> tuple[float, list[Floats]]:
    """Each band's log odds. Every step from one band to the next safer one gets its own slope.

    The steps are drawn toward those of the weight of evidence. A band without evidence stays at 0.
    """
    if not banded:
        return intercept, []
    tables, starts = [], []
    for each, slope in zip(banded, slopes, strict=True):
        values, ranks = np.unique(each.evidence.round(12), return_inverse=True)
        neutral = np.interp(0.0, values, np.arange(len(values)))
        steps = np.arange(len(values) - 1)[:, None]
        tables.append((ranks > steps) - (neutral - steps).clip(0, 1))
        starts.append(slope * np.diff(values))
    start = np.concatenate(starts)
    design = np.vstack([own[:, each.bands] for own, each in zip(tables, banded, strict=True)])
    stepwise = replace(
        regression, evidence=design, penalties=-_STEP_RIDGE * start, ridge=_STEP_RIDGE
    )
    intercept, sizes = stepwise.solve(intercept, start)
    parts = np.split(sizes, np.cumsum(list(map(len, tables)))[:-1])
    return intercept, [part @ table for part, table in zip(parts, tables, strict=True)]


def _without_idle_cuts(found: Characteristic) -> Characteristic:
    """Neighbouring ranges with the same points become one."""
    if found.cuts is None:
        return found
    is_kept = np.diff(found.points[: found.blank]) != 0
    starts = np.flatnonzero([True, *is_kept, *[True] * (1 + found.codes)])
    return structs.replace(
        found,
        cuts=np.array(found.cuts)[is_kept].tolist(),
        rows=np.add.reduceat(found.rows, starts).tolist(),
        bads=np.add.reduceat(found.bads, starts).tolist(),
        points=np.take(found.points, starts).tolist(),
    )
