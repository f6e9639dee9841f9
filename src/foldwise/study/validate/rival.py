"""Compares the model with the present score, on the same rows."""

import math
from dataclasses import replace

import msgspec
import numpy as np
from scipy.special import stdtr, stdtrit

from foldwise.arrays import Floats, Indices, Mask
from foldwise.study.assess.figures import Figure, figures
from foldwise.study.assess.within_folds import ranks, within_folds
from foldwise.study.validate.columns import Rival
from foldwise.study.validate.rates import Rate, Tested

_FEWEST_ROWS = 4


class SwapSet(msgspec.Struct, frozen=True):
    rows: int
    rate: Rate | None  # Of the positive class, if there are rows.


class Swaps(msgspec.Struct, frozen=True):
    """The present score flags as large a share as the model does. The rest are approved."""

    approved: float
    swapped_in: SwapSet  # Only the model approves them.
    swapped_out: SwapSet  # Only the present score does.
    by_model: SwapSet
    by_present: SwapSet
    tied: int  # Rows that share the present score at its cut-off, and were divided at random.


class Challenge(msgspec.Struct, frozen=True, kw_only=True):
    """The metric is AUC, or the mean absolute error. It is undefined without enough rows."""

    column: str
    rows: int
    blank: int  # Tested rows without a present score, which are left out on both sides.
    metric: str
    higher_is_positive: bool | None = None
    model: Figure | None = None
    present: Figure | None = None
    difference: Rate | None = None  # The model's figure less the present score's.
    p_value: float | None = None
    swaps: Swaps | None = None


def challenge(
    tested: Tested, rival: Rival, folds: Indices, seed: int
) -> tuple[Challenge, Indices | None]:
    """Also gives each tested row 1 if it is swapped in, -1 if it is swapped out, or 0."""
    known = ~np.isnan(rival.values)
    metric = "roc_auc" if tested.is_binary else "mae"
    counts = {"rows": int(known.sum()), "blank": int((~known).sum())}
    found = Challenge(column=rival.column, metric=metric, **counts)  # type: ignore[arg-type]
    classes = np.bincount(tested.scored.truth[known], minlength=2) if tested.is_binary else [2]
    if known.sum() < _FEWEST_ROWS or min(classes) < 2:
        return found, None
    own, values = tested.take(known), rival.values[known]
    if not tested.is_binary:
        return _by_error(found, own, values, seed), None
    is_positive = own.outcome > 0
    is_rising = bool(_auc(values, is_positive, own.weights)[0] >= 0.5)
    risks = values if is_rising else -values
    swaps, signs = _swaps(own, risks, seed)
    everyone = np.zeros(len(known), np.intp)
    everyone[known] = signs
    found = msgspec.structs.replace(found, higher_is_positive=is_rising, swaps=swaps)
    return _by_auc(found, own, risks, folds[known], seed), everyone


def _by_error(found: Challenge, tested: Tested, values: Floats, seed: int) -> Challenge:
    sides = tested.scored, replace(tested.scored, values=values)
    model, present = (figures(each, seed, tested.level, names=["mae"])["mae"] for each in sides)
    gaps = np.abs(tested.outcome - tested.expected) - np.abs(tested.outcome - values)
    paired = {"difference": tested.mean(gaps), "p_value": tested.mean_p_value(gaps)}
    return msgspec.structs.replace(found, model=model, present=present, **paired)


def _by_auc(
    found: Challenge, tested: Tested, risks: Floats, folds: Indices, seed: int
) -> Challenge:
    """DeLong's paired test, with each row's influence summed within groups."""
    rows = tested.scored
    both = np.column_stack([-risks, risks] if rows.positive else [risks, -risks])
    sides = [rows, replace(rows, probabilities=both)]
    if tested.compared is not rows:
        sides = [within_folds(each, folds) for each in sides]
    model, present = (figures(e, seed, tested.level, names=["roc_auc"])["roc_auc"] for e in sides)
    if model.value is None or present.value is None:
        return found
    weights = tested.weights if sides[0].weights is None else sides[0].weights
    first, second = (_auc(e.score_of(rows.positive), tested.outcome > 0, weights) for e in sides)
    sums, gap = tested.by_unit(first[1] - second[1]), first[0] - second[0]
    error, freedom = math.sqrt(sums @ sums), max(len(sums) - 1, 1)
    margin = error * float(stdtrit(freedom, (1 + tested.level) / 2))
    # Widened as the interval is, so that the two agree.
    spread = margin / float(stdtrit(freedom, 0.975))
    p_value = float(2 * stdtr(freedom, -abs(gap) / spread)) if spread else float(gap == 0)
    difference = Rate(gap, gap - margin, gap + margin)
    return msgspec.structs.replace(
        found, model=model, present=present, difference=difference, p_value=p_value
    )


def _auc(scores: Floats, is_positive: Mask, weights: Floats) -> tuple[float, Floats]:
    """The area, and each row's influence on it."""
    beats = ranks(scores, weights * ~is_positive)
    placements = np.where(is_positive, beats, 1 - ranks(scores, weights * is_positive))
    area = float(np.average(beats, weights=weights * is_positive))
    totals = np.bincount(is_positive, weights)[is_positive.astype(np.intp)]
    counts = np.bincount(is_positive)[is_positive.astype(np.intp)]
    return area, weights / totals * (placements - area) * np.sqrt(counts / (counts - 1))


def _swaps(tested: Tested, risks: Floats, seed: int) -> tuple[Swaps, Indices]:
    ours, weights = tested.flagged, tested.weights
    order = np.lexsort((np.random.default_rng(seed).random(len(risks)), -risks))
    theirs = np.zeros(len(risks), bool)
    theirs[order] = weights[order].cumsum() - weights[order] / 2 < weights @ ours
    edge = risks == risks[theirs].min(initial=np.inf)

    def of(rows: Mask) -> SwapSet:
        part = tested.take(rows)
        return SwapSet(len(part), part.share(part.outcome) if len(part) else None)

    sets = map(of, (theirs & ~ours, ours & ~theirs, ~ours, ~theirs))
    tied = 0 if theirs[edge].all() else int(edge.sum())
    swaps = Swaps(float(weights @ ~ours), next(sets), next(sets), next(sets), next(sets), tied)
    return swaps, theirs.astype(np.intp) - ours
