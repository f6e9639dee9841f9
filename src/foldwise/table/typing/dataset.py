"""A table as arrays, ready for a model."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import polars as pl

from foldwise.arrays import Array, Floats, Indices
from foldwise.core.findings import Finding
from foldwise.runtime.threads import map_threads
from foldwise.table.parse.dates import date_part
from foldwise.table.schema import Column
from foldwise.table.typing.special_codes import split_codes

_BLOCK_CELLS = 1 << 19


@dataclass(frozen=True)
class Dataset:
    """Every array has one entry per kept row."""

    X: Floats  # (rows, features) in C order: level positions for categories, NaN for blanks.
    y: Array | None  # Class positions (intp) or float64; None if the target was not asked for.
    ids: pl.DataFrame  # The ID columns, unchanged. It has no columns if there are none.
    rows: Indices  # Each row's position among the source's data rows, counted from 0.
    weights: Floats | None = None
    groups: Indices | None = None
    times: Array | None = None
    findings: tuple[Finding, ...] = ()


def feature_matrix(columns: Sequence[Column], values: Sequence[pl.Series]) -> Floats:
    """Lay out each column's numbers, level positions or dates as its features."""
    features: list[pl.Series] = []
    for column, cells in zip(columns, values, strict=True):
        if column.kind == "date":
            features += [date_part(cells, part) for part in column.parts]
        else:
            features += split_codes(cells, column.special) if column.special else [cells]
    frame = pl.DataFrame({str(position): cells for position, cells in enumerate(features)})
    matrix = np.empty(frame.shape)
    # Block by block, so that no second copy of the whole table exists.
    step = max(_BLOCK_CELLS // frame.width, 1024)

    def fill(start: int) -> None:
        matrix[start : start + step] = frame.slice(start, step).cast(pl.Float64).to_numpy()

    map_threads(fill, range(0, frame.height, step))
    return matrix
