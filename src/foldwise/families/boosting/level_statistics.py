"""Orders a category that has more levels than bins by the target's mean in each level.

A training row must not see its own target in that mean, or a rare level would give it away. So the
rows are shuffled, and each gets the mean of its level's earlier rows (Prokhorenkova and others,
2018). A new row gets the mean of them all.
"""

from collections.abc import Iterator

import numpy as np

from foldwise.arrays import Array, Floats, Indices
from foldwise.families.boosting.binning import Bins, find_thresholds

_PRIOR_RANGE = 0.1, 100.0
_MOST_BINS = 32  # Finer ones would only tell the noise in the means.
_MOST_CLASSES = 16


def statistic_bins(
    feature: int, codes: Indices, n_levels: int, y: Floats, weights: Floats | None,
    n_classes: int, most_bins: int,
) -> Iterator[tuple[Bins, Array]]:  # fmt: skip
    """The bins and the training rows' column: one, or one for each of the commonest classes.

    A blank has the code `n_levels`.
    """
    weights = np.ones(len(y)) if weights is None else weights / weights.mean()
    shuffled = np.random.default_rng(feature).permutation(len(y))
    order = shuffled[codes[shuffled].argsort(kind="stable")]
    firsts = codes[order].searchsorted(codes[order])

    def earlier(values: Floats) -> Floats:
        sums, own = np.empty(len(y)), values[order]
        before = own.cumsum() - own
        sums[order] = before - before[firsts]
        return sums

    targets: Iterator[Array] = iter([y])
    if n_classes > 2:
        sizes = np.bincount(y.astype(np.intp), weights)
        targets = (y == label for label in np.argsort(-sizes, kind="stable")[:_MOST_CLASSES])
    seen, all_seen = earlier(weights), np.bincount(codes, weights, n_levels + 1)
    for target in targets:
        excess = weights * (target - np.average(target, weights=weights))
        sums = np.bincount(codes, excess, n_levels + 1)
        prior = _prior_rows(sums, all_seen, float((excess**2 / weights).sum()))
        means = earlier(excess) / (seen + prior)
        final_means = sums / (all_seen + prior)
        thresholds = find_thresholds(means, None, min(most_bins, _MOST_BINS))
        of_level = thresholds.searchsorted(final_means).astype(np.uint8)
        bins = Bins(feature, len(thresholds) + 1, None, of_level)
        yield bins, thresholds.searchsorted(means).astype(np.uint8)


def _prior_rows(sums: Floats, sizes: Floats, squares: float) -> float:
    """How far to shrink each mean, in rows: the variance within levels over that between them.

    A mean of few rows then says as much about the target as an equal mean of many. That matters,
    because training rows see fewer than new rows do.
    """
    sums, sizes, rows = sums[sizes > 0], sizes[sizes > 0], sizes.sum()
    explained = (sums**2 / sizes).sum()
    within = max(squares - explained, 0.0) / max(rows - len(sizes), 1.0)
    between = (explained - within * (len(sizes) - 1)) / max(rows - (sizes**2).sum() / rows, 1.0)
    return float(np.clip(within / between if between > 0 else np.inf, *_PRIOR_RANGE))
