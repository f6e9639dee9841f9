"""Finds one column's bands, and how strongly each speaks for a good outcome."""

from dataclasses import dataclass

import numpy as np
from msgspec import structs
from scipy.optimize import isotonic_regression
from scipy.special import chdtrc, logit, xlogy

from foldwise.arrays import Floats, Indices
from foldwise.core.round_cuts import candidate_cuts
from foldwise.families.base.card import Characteristic
from foldwise.families.scorecard.merging import merge_cells

_MOST_CELLS = 40
_FEWEST_ROWS = 20
# The best monotone bands of pure noise gain as much as so many free ones, and each turn adds more.
_SEARCH_FREEDOM, _TURN_FREEDOM = 5, 8
_PRIOR_ROWS = 4.0  # Each band's rate is drawn toward the table's, as by so many more rows.
# In log likelihood, and as a share of what the column can gain: the larger of the two counts.
_BAND_COST, _BAND_SHARE = 0.1, 0.0005
_TURN_COST, _TURN_SHARE = 6.0, 0.02


@dataclass(frozen=True)
class Input:
    """A column that may go on the card."""

    column: int
    is_nominal: bool = False
    direction: int = 0  # 1 if the bad rate may only rise with it, and -1 if only fall.
    cuts: tuple[float, ...] | None = None  # The user's.
    codes: int = 0


@dataclass(frozen=True)
class Sample:
    X: Floats
    bad: Floats  # 1 or 0.
    weights: Floats | None

    def totals(self, cells: Indices, size: int) -> tuple[Floats, Floats]:
        """Each cell's rows and bads, by weight."""
        both = np.bincount(2 * cells + self.bad.astype(np.intp), self.weights, 2 * size)
        return both.reshape(size, 2).sum(axis=1, dtype=float), both[1::2].astype(float)


@dataclass(frozen=True)
class Banded:
    characteristic: Characteristic  # Without points.
    bands: Indices  # Each training row's.
    evidence: Floats  # Each band's weight of evidence, steadied and in the order of the bad rates.
    gain: float  # In log likelihood.
    freedom: float  # The degrees of freedom that were spent on finding it.
    is_required: bool

    @property
    def p_value(self) -> float:
        """Roughly, of so large a gain from a column that says nothing."""
        return float(chdtrc(self.freedom, 2 * self.gain)) if self.gain > 0 and self.freedom else 1.0


def band_column(sample: Sample, given: Input, most_bands: int, least_share: float) -> Banded:
    total = len(sample.bad) if sample.weights is None else float(sample.weights.sum())
    fewest = max(least_share * total, min(_FEWEST_ROWS, total / 5))
    if given.cuts is not None:
        found, spent = Characteristic(given.column, list(given.cuts)), len(given.cuts)
    elif given.is_nominal:
        found, spent = _group_levels(sample, given.column, most_bands, fewest)
    else:
        found, spent = _cut_numbers(sample, given, most_bands, fewest)
    found = structs.replace(found, codes=given.codes)
    bands = found.bands(sample.X)
    rows, bads = sample.totals(bands, found.size)
    found = structs.replace(found, rows=rows.tolist(), bads=bads.tolist())
    spent += int(np.count_nonzero(rows[found.blank :]))
    evidence = _steady_evidence(rows, bads, found.blank, given.direction)
    return Banded(found, bands, evidence, _gain(rows, bads), spent, given.cuts is not None)


def _cut_numbers(
    sample: Sample, given: Input, most_bands: int, fewest: float
) -> tuple[Characteristic, int]:
    x = sample.X[:, given.column]
    filled = ~np.isnan(x)
    cuts = candidate_cuts(x[filled], None if sample.weights is None else sample.weights[filled])
    cells = np.where(filled, np.searchsorted(cuts, x), len(cuts) + 1)
    rows, bads = (each[:-1] for each in sample.totals(cells, len(cuts) + 2))
    starts = _merge(rows, bads, most_bands, fewest, given.direction)
    sizes, counts = (np.add.reduceat(each, [0, *starts]) for each in (rows, bads))
    turns = np.count_nonzero(np.diff(np.diff(counts / sizes.clip(1e-300)) > 0))
    spent = min(len(cuts), max(len(starts), _SEARCH_FREEDOM) + _TURN_FREEDOM * int(turns))
    return Characteristic(given.column, cuts[starts - 1].tolist()), spent


def _group_levels(
    sample: Sample, column: int, most_bands: int, fewest: float
) -> tuple[Characteristic, int]:
    """Levels in the order of their bad rates are cut as a number is."""
    x = sample.X[:, column]
    size = int(np.nanmax(x, initial=0)) + 1
    levels = np.nan_to_num(x, nan=size).astype(np.intp)
    rows, bads = (each[:-1] for each in sample.totals(levels, size + 1))
    seen = np.flatnonzero(rows)
    groups = np.full(size, -1)
    if len(seen):
        prior = _PRIOR_ROWS * bads.sum() / rows.sum()
        rates = ((bads + prior) / (rows + _PRIOR_ROWS))[seen].round(12)
        ranks = np.unique(rates, return_inverse=True)[1]
        count = int(ranks.max()) + 1
        cells = ranks * min(_MOST_CELLS, count) // count
        totals = (np.bincount(cells, each[seen]) for each in (rows, bads))
        starts = _merge(next(totals), next(totals), most_bands, fewest, 1)
        groups[seen] = np.searchsorted(starts, cells, side="right")
    return Characteristic(column, groups=groups.tolist()), max(len(seen) - 1, 0)


def _merge(rows: Floats, bads: Floats, most_bands: int, fewest: float, direction: int) -> Indices:
    gain = _gain(rows, bads)
    band_cost, turn_cost = max(_BAND_COST, _BAND_SHARE * gain), max(_TURN_COST, _TURN_SHARE * gain)
    running = (np.append(0.0, each.cumsum()) for each in (rows, bads))
    limits = int(most_bands), float(fewest) * (1 - 1e-12)
    return merge_cells(next(running), next(running), *limits, band_cost, turn_cost, int(direction))


def _gain(rows: Floats, bads: Floats) -> float:
    def fit(rows: Floats, bads: Floats) -> float:
        goods = (rows - bads).clip(0)
        return float((xlogy(bads, bads) + xlogy(goods, goods) - xlogy(rows, rows)).sum())

    return fit(rows, bads) - fit(rows.sum(keepdims=True), bads.sum(keepdims=True))


def _steady_evidence(rows: Floats, bads: Floats, ranges: int, direction: int) -> Floats:
    """An empty band has none, and so gets the points of an average risk."""
    overall = bads.sum() / rows.sum()
    evidence = logit(overall) - logit((bads + _PRIOR_ROWS * overall) / (rows + _PRIOR_ROWS))
    # Steadying moves a small band further than a large one, but must not change their order.
    order = np.flatnonzero(rows)
    order = order[np.lexsort((-evidence[order], bads[order] / rows[order]))]
    evidence[order] = isotonic_regression(evidence[order], weights=rows[order], increasing=False).x
    if direction:  # The user's own cuts may go against the direction.
        weights = rows[:ranges] + 1e-9
        held = isotonic_regression(evidence[:ranges], weights=weights, increasing=direction < 0)
        evidence[:ranges] = held.x
    return evidence
