"""Shortens curves, numbers and lists of levels to what a person can take in."""

from collections.abc import Sequence
from itertools import pairwise

import numpy as np

from foldwise.arrays import Floats, Indices

_NAMED_LEVELS = 3


def outline(x: Floats, values: Floats, most: int, tolerance: float) -> tuple[Indices, float]:
    """Up to `most` points whose straight lines follow the curves (points, scores), and their error.

    It starts from both ends, and adds the point that is missed by most until all are close enough.
    """
    kept = np.unique([0, len(x) - 1])
    while True:
        lines = np.column_stack([np.interp(x, x[kept], each[kept]) for each in values.T])
        errors = np.abs(values - lines).max(axis=1)
        if len(kept) >= most or errors.max() <= tolerance:
            return kept, float(errors.max())
        kept = np.union1d(kept, [errors.argmax()])


def distinct_texts(numbers: Floats) -> list[str]:
    """With six digits, or as many more as it takes to tell them apart."""
    for digits in range(6, 18):
        texts = [repr(float(f"{each:.{digits}g}")).removesuffix(".0") for each in numbers]
        if len(set(texts)) == len(texts):
            break
    return texts


def range_labels(cuts: Floats, short: bool = False) -> list[str]:
    """For the bands that end at the cuts, and the one above. If `short`, only their upper ends."""
    if not len(cuts):
        return ["…"]
    ends = distinct_texts(cuts)
    inner = (f"≤ {high}" if short else f"({low}, {high}]" for low, high in pairwise(ends))
    return [f"≤ {ends[0]}", *inner, f"> {ends[-1]}"]


def level_label(levels: Sequence[str]) -> str:
    more = len(levels) - _NAMED_LEVELS
    return ", ".join(levels[:_NAMED_LEVELS]) + f" (+{more:,})" * (more > 0)
