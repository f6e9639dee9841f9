"""The table of a pair of columns, as plain data."""

from collections.abc import Sequence

import msgspec
import numpy as np

from foldwise.arrays import Floats
from foldwise.families.base.pairs import PairEffect, cells
from foldwise.table.schema import Feature


class PairView(msgspec.Struct, frozen=True):
    """The first feature's bands run down, and the second's across. A band of None is for blanks."""

    features: list[str]
    bands: list[list[str | None]]
    values: list[list[list[float]]]  # For each cell, a number per score.
    rows: list[list[int]]  # Of the training rows, or of a sample of 20,000.
    strength: float  # The standard deviation of the effect over those rows.

    @property
    def clearest(self) -> tuple[int, int, int]:
        """The row, column and score of the cell that best shows what the pair does."""
        merits = np.abs(self.values) * np.array(self.rows)[..., None] ** 0.25
        down, across, score = map(int, np.unravel_index(merits.argmax(), merits.shape))
        return down, across, score


def pair_view(pair: PairEffect, features: Sequence[Feature], inputs: Floats, sign: int) -> PairView:
    shape = pair.values.shape[:2]
    rows = np.bincount(cells(pair.sides, inputs), minlength=shape[0] * shape[1]).reshape(shape)
    used = [np.flatnonzero(rows.any(axis=axis)) for axis in (1, 0)]
    labels = ([*side.labels(features[side.column].levels), None] for side in pair.sides)
    return PairView(
        [features[column].name for column in pair.columns],
        [[own[at] for at in kept] for own, kept in zip(labels, used, strict=True)],
        (sign * pair.values[np.ix_(*used)]).tolist(),
        rows[np.ix_(*used)].tolist(),
        float(pair.at(inputs).std(axis=0).max()),
    )
