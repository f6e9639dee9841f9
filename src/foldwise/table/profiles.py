"""The small profile of a number column that a model keeps."""

import numpy as np

from foldwise.arrays import Floats
from foldwise.table.schema import SHARES, NumberProfile

_SAMPLE = 20_000


def even_sample(values: Floats, size: int = _SAMPLE) -> Floats:
    """At most `size` values from all over the column. A fixed stride could hit a period."""
    if len(values) <= size:
        return values
    return values[(np.arange(size) * 0.6180339887498949 % 1 * len(values)).astype(np.intp)]


def quantiles(ordered: Floats) -> Floats:
    """The values at `SHARES` of a sorted array."""
    return ordered[np.rint(np.multiply(SHARES, len(ordered) - 1)).astype(np.intp)]


def number_profile(values: Floats, whole: bool) -> NumberProfile:
    """Profile the filled values of a column. The extremes are exact, and the rest is sampled."""
    low, high = values.min(), values.max()
    sample = np.sort(even_sample(values))
    cuts = quantiles(sample)
    cuts[0], cuts[-1] = low, high
    nonzero = values if low > 0 else np.abs(values if values.all() else values[values != 0])
    sizes = nonzero
    if len(nonzero):
        sizes = quantiles(np.sort(even_sample(nonzero)))
        sizes[0], sizes[-1] = nonzero.min(), max(-low, high)
    return NumberProfile(
        quantiles=tuple(cuts.tolist()),
        at_most=tuple(
            (np.searchsorted(sample, cuts, side="right") / len(sample)).round(4).tolist()
        ),
        sizes=tuple(sizes.tolist()),
        nonzero=len(nonzero),
        whole=whole,
        two_valued=all(((part == low) | (part == high)).all() for part in (sample, values)),
    )
