"""Picks the riskiest rows of a table of any length. Sorted runs wait on disk, and are merged."""

import math
import tempfile
from collections.abc import Callable, Iterable, Iterator
from numbers import Real
from pathlib import Path
from typing import Any

import polars as pl

from foldwise.errors import InputError
from foldwise.runtime.files import write_errors

RISK, ROW = "risk", "row"
_MERGED_CELLS, _SMALLEST_BLOCK = 1 << 21, 64


def check_top(top: Any) -> None:
    is_number = isinstance(top, Real) and not isinstance(top, bool)
    if not (is_number and 0 < top < math.inf and (top < 1 or top == int(top))):
        raise InputError(
            f"--top is {top!r}. Give a number of rows such as 200, or a share such as 0.1."
        )


def riskiest(batches: Iterable[pl.DataFrame], top: float) -> Iterator[pl.DataFrame]:
    """By falling `RISK`, and then by `ROW`. `top` is a number of rows or, under 1, a share."""
    with tempfile.TemporaryDirectory(prefix="foldwise-") as folder:
        runs, rows, width = [], 0, 1
        for number, batch in enumerate(batches):
            rows, width = rows + batch.height, batch.width
            runs.append(Path(folder, f"{number}.arrow"))
            with write_errors(folder):
                kept = _in_order(batch).head(int(min(top, rows)) if top >= 1 else rows)
                with runs[-1].open("wb") as file:
                    kept.write_ipc(file, record_batch_size=1024)
        wanted = int(top) if top >= 1 else max(math.floor(top * rows + 1e-9), 1)
        size = max(_MERGED_CELLS // (width * len(runs)), _SMALLEST_BLOCK)
        for block in _merged([_reader(path, size) for path in runs]):
            yield block.head(wanted)
            if (wanted := wanted - block.height) <= 0:
                return


def _in_order(rows: pl.DataFrame) -> pl.DataFrame:
    return rows.sort(RISK, ROW, descending=[True, False])


def _reader(path: Path, size: int) -> Callable[[], pl.DataFrame]:
    starts = iter(range(0, 2**62, size))
    return lambda: pl.scan_ipc(path, glob=False).slice(next(starts), size).collect()


def _merged(readers: list[Callable[[], pl.DataFrame]]) -> Iterator[pl.DataFrame]:
    """Every row up to the earliest of the blocks' last rows is safe to give out."""
    blocks = [read() for read in readers]
    while filled := [each for each in blocks if each.height]:
        risk, row = min((-each[RISK][-1], each[ROW][-1]) for each in filled)
        is_safe = (pl.col(RISK) > -risk) | ((pl.col(RISK) == -risk) & (pl.col(ROW) <= row))
        yield _in_order(
            pl.concat([each.filter(is_safe) for each in filled], how="vertical_relaxed")
        )
        for at, block in enumerate(blocks):
            if block.height:
                rest = block.filter(~is_safe)
                blocks[at] = rest if rest.height else readers[at]()
