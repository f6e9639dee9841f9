"""Merges a row of small cells into the bands that fit the outcomes best, by dynamic programming."""

import math

import numpy as np

from foldwise.arrays import Floats, Indices
from foldwise.runtime.jit import kernel


@kernel
def merge_cells(
    rows: Floats,
    bads: Floats,
    most_bands: int,
    fewest_rows: float,
    band_cost: float,
    turn_cost: float,
    direction: int,
) -> Indices:
    """Where each band but the first starts. `rows` and `bads` are running totals, from 0.

    This maximises the log likelihood, less a cost for each band and for each turn of the bad rate.
    A `direction` of 1 or -1 lets the rate only rise, or only fall.
    """
    size = len(rows)
    # By bands so far, the last band's start and end, and whether the rate rose into it.
    best = np.full((most_bands, size, size, 2), -np.inf)
    came_from = np.zeros((most_bands, size, size, 2), np.intp)
    rate = np.zeros((size, size))
    for end in range(1, size):
        for start in range(end):
            count, bad = rows[end] - rows[start], bads[end] - bads[start]
            if count <= 0 or (count < fewest_rows and end - start < size - 1):
                continue
            rate[start, end] = own = bad / count
            fit = -band_cost
            if 0 < own < 1:
                fit += bad * math.log(own) + (count - bad) * math.log1p(-own)
            if start == 0:
                best[0, 0, end, 0] = best[0, 0, end, 1] = fit
            for before in range(start):
                rises = int(own > rate[before, start])
                if direction == 1 - 2 * rises:
                    continue
                # The narrowest band is the likeliest to be extreme, so a turn needs a wider one.
                may_turn = rows[start] - rows[before] >= 2 * fewest_rows
                for band in range(1, most_bands):
                    for rose in range(2):
                        if rose != rises and not may_turn:
                            continue
                        total = best[band - 1, before, start, rose] + fit
                        total -= turn_cost * (rose != rises)
                        if total > best[band, start, end, rises] + 1e-9:
                            best[band, start, end, rises] = total
                            came_from[band, start, end, rises] = 2 * before + rose
    top, band, start, end, rises = -np.inf, 0, 0, size - 1, 0
    for last in range(most_bands):
        for at in range(size):
            for rose in range(2):
                if best[last, at, end, rose] > top + 1e-9:
                    top, band, start, rises = best[last, at, end, rose], last, at, rose
    starts = np.empty(band, np.intp)
    while band:
        step = came_from[band, start, end, rises]
        starts[band - 1] = start
        band, start, end, rises = band - 1, step // 2, start, step % 2
    return starts
