"""What two columns add together, beyond their own effects: a small table over bands of each."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

from foldwise.arrays import Floats, Indices
from foldwise.families.base.outline import level_label, range_labels


@dataclass(frozen=True, eq=False)
class Side:
    """One column of a pair, in bands. The last band is for blanks and unseen levels.

    A number's bands end at its `cuts`, which they include. A category has `groups` instead.
    """

    column: int
    cuts: Floats | None = None
    groups: Indices | None = None  # The band of each level's position; -1 for the last.

    @property
    def size(self) -> int:
        if self.groups is None:
            assert self.cuts is not None
            return len(self.cuts) + 2
        return int(self.groups.max(initial=-1)) + 2

    def bands(self, X: Floats) -> Indices:
        x = X[:, self.column]
        if self.groups is None:
            assert self.cuts is not None
            return np.where(np.isnan(x), self.size - 1, self.cuts.searchsorted(x))
        positions = np.where((x >= 0) & (x < len(self.groups)), x, -1).astype(np.intp)
        return np.append(self.groups, -1)[positions] % self.size

    def merged(self, edges: Indices) -> "Side":
        """Only the edges above these bands stay."""
        if self.groups is None:
            assert self.cuts is not None
            return Side(self.column, self.cuts[edges])
        return Side(self.column, groups=edges.searchsorted(self.groups))

    def members(self, n_levels: int) -> list[list[int]]:
        """The positions of a category's levels in each band but the last."""
        bands = replace(self, column=0).bands(np.arange(float(n_levels))[:, None])
        return [np.flatnonzero(bands == band).tolist() for band in range(self.size - 1)]

    def labels(self, levels: Sequence[str] | None) -> list[str]:
        """A name for each band but the last."""
        if levels is None:
            return range_labels(np.array(self.cuts))
        return [level_label([levels[at] for at in own]) for own in self.members(len(levels))]


@dataclass(frozen=True, eq=False)
class PairEffect:
    """Over the training rows, the `values` of each band average zero."""

    sides: tuple[Side, Side]
    values: Floats  # (the first side's bands, the second's, scores)

    @property
    def columns(self) -> list[int]:
        return [side.column for side in self.sides]

    def at(self, X: Floats) -> Floats:
        """(rows, scores)"""
        return self.values[self.sides[0].bands(X), self.sides[1].bands(X)]


def cells(sides: tuple[Side, Side], X: Floats) -> Indices:
    """Each row's place in the flattened table."""
    return sides[0].bands(X) * sides[1].size + sides[1].bands(X)
