"""Pools rare levels within a fold, so that validation meets new levels as scoring will."""

from typing import Self

import numpy as np

from foldwise.arrays import Floats
from foldwise.table.parse.levels import fewest_unpooled

_BLOCK_ROWS = 4096


class LevelPooling:
    """`new_levels` holds, for each feature, what scoring makes of a new level.

    That is the position of the rare levels' pool, or NaN where there is none and a new level counts
    as a blank. None leaves a feature alone. On the whole table, this step changes nothing.
    """

    def __init__(self, new_levels: tuple[float | None, ...]) -> None:
        self.new_levels = new_levels

    def fit(self, X: Floats) -> Self:
        self.features_ = [at for at, pool in enumerate(self.new_levels) if pool is not None]
        self.pools_ = np.array([self.new_levels[at] for at in self.features_], np.float64)
        counts = [np.bincount(x[~np.isnan(x)].astype(np.intp)) for x in X.T[self.features_]]
        # (features, levels). The last stands for any higher level.
        self.pooled_ = np.ones((len(counts), max(map(len, counts), default=0) + 1), bool)
        for is_pooled, own, pool in zip(self.pooled_, counts, self.pools_, strict=True):
            fewest = 1 if np.isnan(pool) else fewest_unpooled(int(own.sum()))
            is_pooled[: len(own)] = own < fewest
        return self

    def transform(self, X: Floats) -> Floats:
        """`X` itself comes back if no level is pooled."""
        pooled, (n_features, width) = X, self.pooled_.shape
        for start in range(0, len(X) if n_features else 0, _BLOCK_ROWS):
            levels = X[start : start + _BLOCK_ROWS, self.features_]
            cells = np.fmin(levels, width - 1).astype(np.intp) + np.arange(n_features) * width
            changes = self.pooled_.take(cells) & (levels != self.pools_) & ~np.isnan(levels)
            if changes.any():
                pooled, (rows, places) = X.copy() if pooled is X else pooled, changes.nonzero()
                pooled[start + rows, np.take(self.features_, places)] = self.pools_[places]
        return pooled
