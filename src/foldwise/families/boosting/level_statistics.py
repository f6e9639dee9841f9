"""Orders a category that has more levels than bins by the target's mean in each level.

A training row must not see its own target in that mean, or a rare level would give it away. So the
rows are shuffled, and each gets the mean of its level's earlier rows (Prokhorenkova and others,
2018). A new row gets the mean of them all.
"""

from collections.abc import Iterator

import numpy as np

from foldwise.arrays import Array, Floats, Indices
from foldwise.families.boosting.binning import Bins, find_thresholds

_PRIOR_ROWS = 5.0  # Each mean is shrunk toward that of all rows, as if by so many more.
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
        means = earlier(excess) / (seen + _PRIOR_ROWS)
        final_means = np.bincount(codes, excess, n_levels + 1) / (all_seen + _PRIOR_ROWS)
        thresholds = find_thresholds(means, None, min(most_bins, _MOST_BINS))
        of_level = thresholds.searchsorted(final_means).astype(np.uint8)
        bins = Bins(feature, len(thresholds) + 1, None, of_level)
        yield bins, thresholds.searchsorted(means).astype(np.uint8)
