"""Tests that stay honest when many are made, and the population stability index."""

import numpy as np
from scipy.special import chdtrc, xlogy

from foldwise.arrays import Floats


def holm(p_values: Floats) -> Floats:
    """Adjusted so that, of any number of true hypotheses, even one falls below 5% in 5% of runs."""
    order = np.argsort(p_values, kind="stable")
    adjusted = np.empty(len(order))
    adjusted[order] = np.maximum.accumulate(p_values[order] * np.arange(len(order), 0, -1))
    return adjusted.clip(max=1)


def psi(before: Floats, now: Floats) -> float:
    """Σ (now - before) ln(now / before), over the shares that these counts give.

    A band that is empty on one side gets half a row there, but never more than the other's share.
    """
    used = (before > 0) | (now > 0)
    old, new = before[used] / before.sum(), now[used] / now.sum()
    old = np.where(old > 0, old, np.minimum(0.5 / before.sum(), new))
    new = np.where(new > 0, new, np.minimum(0.5 / now.sum(), old))
    return float(((new - old) * np.log(new / old)).sum())


def chance_psi(before: Floats, now: Floats) -> float:
    """The mean PSI of two samples of these sizes from one population."""
    return float((np.count_nonzero(before + now) - 1) * (1 / before.sum() + 1 / now.sum()))


def same_shares_p_value(before: Floats, now: Floats) -> float:
    """The G-test of two rows of counts, with Williams' correction for small ones."""
    counts = np.array([before, now])[:, before + now > 0]
    if (freedom := counts.shape[1] - 1) == 0:
        return 1.0
    total, sides, bands = counts.sum(), counts.sum(axis=1), counts.sum(axis=0)
    statistic = 2 * xlogy(counts, counts * total / np.outer(sides, bands)).sum()
    # A band that should hold almost no rows adds almost nothing, and needs no larger correction.
    sparseness = (total / bands.clip(min=total / sides.min())).sum() - 1
    correction = 1 + ((total / sides).sum() - 1) * sparseness / (6 * total * freedom)
    return float(chdtrc(freedom, max(statistic, 0) / correction))
