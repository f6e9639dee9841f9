"""Every metric that suits some scored rows, with its interval, as plain data."""

from collections.abc import Sequence

import msgspec
import numpy as np

from foldwise.messages import text
from foldwise.metrics.estimates import estimates
from foldwise.metrics.registry import METRICS, Undefined
from foldwise.metrics.rows import ScoredRows


class Figure(msgspec.Struct, frozen=True):
    """A metric and its 95% interval. `note` says why it is undefined (None), or adds a caveat."""

    value: float | None
    low: float | None
    high: float | None
    method: str | None = None
    note: str | None = None
    note_key: str | None = None  # The note's entry in the message catalogue.


def figures(
    rows: ScoredRows,
    seed: int,
    level: float = 0.95,
    compared: ScoredRows | None = None,
    names: Sequence[str] | None = None,
) -> dict[str, Figure]:
    """`compared` stands in for the rows in the figures that compare one row with another."""
    measured, found = estimates(rows, names, level=level, seed=seed), {}
    if compared is not None and compared is not rows:
        names = [name for name in measured if METRICS[name].needs == "scores" or name == "r2"]
        measured |= estimates(compared, names, level=level, seed=seed)
    for name, each in measured.items():
        if isinstance(each, Undefined):
            found[name] = Figure(None, None, None, None, text(each.reason), each.reason)
        else:
            note = each.caveat and text(each.caveat)
            found[name] = Figure(each.value, each.low, each.high, each.method, note, each.caveat)
    return found


def confusion(rows: ScoredRows) -> list[list[int]] | None:
    """Rows by actual and then decided class, whatever their weights."""
    if rows.decided is None:
        return None
    k = rows.n_classes
    return np.bincount(rows.truth * k + rows.decided, minlength=k * k).reshape(k, k).tolist()
