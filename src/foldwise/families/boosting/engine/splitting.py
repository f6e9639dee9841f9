"""Finds a node's best split on one column.

With gradient sums `l` and `r` on the two sides, and hessian sums plus the L2 penalty `a` and `b`,

    l^2/a + r^2/b = (l + r)^2 / (a + b) + (l*b - r*a)^2 / (a * b * (a + b)).

Only the last term depends on the cut. It has no difference of large terms, so float32 is enough.
"""

import sys
from typing import Any

import numpy as np

from foldwise.families.boosting.engine.workspace import (
    Workspace,
    gradient_of,
    hessian_of,
    step,
    uniform,
)

_SHRINK = np.float32(2.0**-15)  # Keeps the fourth power of a 32-bit sum within float32.
_UPPER = int(sys.byteorder == "little")  # Which half of a packed sum is the gradient.
_ROUNDING = 1e-12
_LEVEL_SMOOTHING = 10.0  # In rows.
# Sorting levels by their gradients finds a gain in pure noise too: about this much for each level,
# in units of a random split's gain.
_LEVEL_PENALTY = 0.5


@step
def _sides(halves: Any, bin: int, moved: int, total: int, l2: Any) -> tuple[Any, Any, Any, Any]:
    """`l`, `a`, `r` and `b`. With no 64-bit value, a vector holds twice as many bins."""
    gradient = np.int32(halves[np.uint64(2 * bin + _UPPER)] + gradient_of(moved))
    hessian = np.int32(halves[np.uint64(2 * bin + 1 - _UPPER)] + moved)
    left, a = np.float32(gradient), np.float32(hessian)
    right, b = (
        np.float32(np.int32(gradient_of(total) - gradient)),
        np.float32(np.int32(total - hessian)),
    )
    return left * _SHRINK, a * _SHRINK + l2, right * _SHRINK, b * _SHRINK + l2


@step
def gain_terms(work: Workspace, node: Any) -> tuple[float, float]:
    """A split's gain is what `_scan` finds, less the first of these, times the second."""
    state = work.state[0]
    gradient, hessian, l2 = gradient_of(node["total"]) * 1.0, hessian_of(node["total"]), state["l2"]
    own, unit = (
        gradient * gradient / (hessian + l2),
        state["gradient_unit"] ** 2 / state["hessian_unit"],
    )
    if work.settings[0]["monotone"]:
        return (l2 * node["value"] ** 2 + _ROUNDING * own) * _SHRINK, unit / _SHRINK
    whole, shrink = hessian + 2 * l2, _SHRINK * _SHRINK
    return own * (l2 + _ROUNDING * whole) * shrink, unit / (whole * shrink)


@step
def _scan(
    work: Workspace, node: Any, sums: Any, counts: Any, moved: int, moved_rows: int,
    direction: int, gains: Any,
) -> Any:  # fmt: skip
    """Fill `gains` for a cut after each bin, with `moved` on the left too, and return the best.

    They are the bits of float32. Those of positive floats sort as the floats do, and a maximum of
    integers can be vectorised.
    """
    settings, state, total = work.settings[0], work.state[0], node["total"]
    l2 = np.float32(state["l2"]) * _SHRINK
    lightest = np.float32(state["least_hessian"]) * _SHRINK + l2
    fewest = np.int32(settings["least_rows"] - moved_rows)
    most = np.int32(node["rows"] - settings["least_rows"] - moved_rows)
    halves, top, zero = sums.view(np.int32), np.int32(0), np.float32(0)
    if settings["monotone"]:
        own, sign = np.float32(node["value"]), np.float32(direction)
        low, high = np.float32(node["low"]), np.float32(node["high"])
        for bin in range(len(sums)):
            left, a, right, b = _sides(halves, bin, moved, total, l2)
            u, v = -left / a, -right / b  # The best values, which are then kept within bounds.
            p = low if u < low else high if u > high else u
            q = low if v < low else high if v > high else v
            gain = a * (own - p) * (own + p - u - u) + b * (own - q) * (own + q - v - v)
            fits = (counts[bin] >= fewest) & (counts[bin] <= most) & (sign * (q - p) >= zero)
            fits &= (a >= lightest) & (b >= lightest)
            gains[bin] = bits = np.float32(gain if fits else zero).view(np.int32)
            top = np.int32(bits if bits > top else top)
        return top
    for bin in range(len(sums)):
        left, a, right, b = _sides(halves, bin, moved, total, l2)
        cross = left * b - right * a
        gain = cross * cross / (a * b)
        fits = (counts[bin] >= fewest) & (counts[bin] <= most) & (a >= lightest) & (b >= lightest)
        gains[bin] = bits = np.float32(gain if fits else zero).view(np.int32)
        top = np.int32(bits if bits > top else top)
    return top


@step
def _sort_levels(work: Workspace, task: int, node: Any, sums: Any, counts: Any) -> int:
    """Order the node's levels by their mean gradient, and count them.

    Each mean is shrunk toward the node's, so that a rare level lies near the middle.
    """
    keys, levels = work.keys[task, 0], work.levels[task]
    gradient, hessian = gradient_of(node["total"]), hessian_of(node["total"])
    mean, prior = gradient / hessian, _LEVEL_SMOOTHING * hessian / node["rows"]
    n_levels, before = 0, 0
    for bin in range(len(sums)):
        own, before = sums[bin] - before, sums[bin]
        if own:
            key, at = (
                (gradient_of(own) - mean * hessian_of(own)) / (hessian_of(own) + prior),
                n_levels,
            )
            while at and keys[np.uint64(at - 1)] > key:
                keys[np.uint64(at)] = keys[np.uint64(at - 1)]
                levels[np.uint64(at)] = levels[np.uint64(at - 1)]
                at -= 1
            keys[np.uint64(at)], levels[np.uint64(at)] = key, bin
            n_levels += 1
    total, rows = 0, 0
    for at in range(n_levels):
        bin = levels[at]
        total += sums[bin] - (sums[bin - 1] if bin else 0)
        rows += counts[bin] - (counts[bin - 1] if bin else 0)
        work.picked_sums[task, at], work.picked_counts[task, at] = total, rows
    return n_levels


@step
def _draw_cuts(work: Workspace, task: int, node: Any, column: int, sums: Any, counts: Any) -> int:
    """Pick evenly spaced bins from a random start, and then the last. Returns their number."""
    settings, last = work.settings[0], len(sums) - 2
    key, n_cuts = settings["seed"] + node["total"] + work.state[0]["round"], settings["most_cuts"]
    first, spacing = uniform(key, column), last / n_cuts
    for at in range(n_cuts + 1):
        bin = np.uint64((first + at) * spacing if at < n_cuts else last)
        work.levels[task, at] = bin
        work.picked_sums[task, at], work.picked_counts[task, at] = sums[bin], counts[bin]
    return n_cuts + 1


@step
def _send(left_bins: Any, bin: int, is_left: bool) -> None:
    word, bit = np.uint64(bin >> 6), 1 << (bin & 63)
    left_bins[word] = left_bins[word] | bit if is_left else left_bins[word] & ~bit


@step
def search_column(
    work: Workspace, task: int, node: Any, terms: tuple[float, float], column: int, penalty: float,
    best: Any,
) -> None:  # fmt: skip
    """Replace the split `best` if this column has one that gains more, less its `penalty`."""
    start, stop = work.offsets[column], work.offsets[column + 1]
    sums, counts = work.sums[node["slot"], start:stop], work.counts[node["slot"], start:stop]
    blank, is_nominal, gains = stop - start - 1, work.nominal[column], work.gains[task]
    blank_sum, blank_rows = node["total"] - sums[blank - 1], node["rows"] - counts[blank - 1]
    n_bins, is_drawn = blank, (not is_nominal) & (blank > work.settings[0]["most_cuts"] + 1)
    if is_nominal:
        n_bins, blank_rows = _sort_levels(work, task, node, sums, counts), 0
        penalty += _LEVEL_PENALTY * work.state[0]["dispersion"] * (n_bins - 2)
    if is_drawn:
        n_bins = _draw_cuts(work, task, node, column, sums, counts)
    if is_nominal or is_drawn:
        sums, counts = work.picked_sums[task], work.picked_counts[task]
    # Blanks go right, then left, and last they go right alone, which no constraint forbids.
    for way in range(3 if blank_rows else 1):
        first, last = (n_bins - 1, n_bins) if way == 2 else (0, n_bins - 1)
        # Whole vectors are quicker, and the last two cuts leave no row on the right.
        last = 256 if n_bins == 255 and not (blank_rows or is_nominal) else last
        moved, moved_rows = (blank_sum, blank_rows) if way == 1 else (0, 0)
        direction = 0 if way == 2 else work.directions[column]
        top = _scan(
            work, node, sums[first:last], counts[first:last], moved, moved_rows, direction, gains
        )
        gain = (np.int32(top).view(np.float32) - terms[0]) * terms[1]
        if not (gain > 0 and gain - penalty > best["gain"]):
            continue
        cut = 0
        while gains[np.uint64(cut)] != top:
            cut += 1
        cut += first
        best["gain"], best["full_gain"], best["column"] = gain - penalty, gain, column
        best["left_total"], best["left_rows"] = sums[cut] + moved, counts[cut] + moved_rows
        best["cut"] = work.levels[task, cut] if is_drawn else cut
        # Blanks and levels that the node has not seen follow most of its rows.
        left_bins, is_larger = best["left_bins"], 2 * best["left_rows"] > node["rows"]
        for word in range(4):
            size = best["cut"] + 1 - 64 * word
            below = -1 if size >= 64 else (1 << size) - 1 if size > 0 else 0
            left_bins[word] = (-1 if is_larger else 0) if is_nominal else below
        if is_nominal:
            for at in range(n_bins):
                _send(left_bins, work.levels[task, at], at <= cut)
        else:
            _send(left_bins, blank, way == 1 if blank_rows else is_larger)
