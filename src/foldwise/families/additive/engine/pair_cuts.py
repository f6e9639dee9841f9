"""Chooses where a pair's table is cut, among the edges of its columns' fine bands.

An edge is named by the fine band below it. The last band of each side is for blanks.
"""

import numpy as np

from foldwise.arrays import Floats, Indices
from foldwise.families.additive.engine.pair_screening import corner_gains

USUAL_BANDS = 8
_MOST_BANDS = 12  # Only edges that pay go beyond the usual number.
_CUT_EVIDENCE = 10.0  # Twice the gain in log likelihood, beyond chance, that places an edge.


def choose_edges(g: Floats, h: Floats) -> list[Indices]:
    """Each side's edges, for a fine table (scores, a, b) of slopes and curvatures.

    The first two make the best corner, and the next go wherever they pay most. Once none pays, the
    rest divide the widest bands, so that a gradual interaction can show too.
    """
    gains, sizes = corner_gains(g, h), [size - 1 for size in g.shape[1:]]
    corner = np.unravel_index(gains.argmax(), gains.shape)
    edges = [
        {int(at), size - 1} if size > USUAL_BANDS else set(range(size))
        for at, size in zip(corner, sizes, strict=True)
    ]
    tables = np.array([g, h])
    views = tables, tables.swapaxes(-1, -2)
    while offers := [
        (*_best_edge(views[axis], sorted(edges[axis]), sorted(edges[1 - axis])), axis)
        for axis in (0, 1)
        if len(edges[axis]) < min(_MOST_BANDS, sizes[axis])
    ]:
        gain, at, axis = max(offers)
        if gain < _CUT_EVIDENCE:
            break
        edges[axis].add(at)
    return [_filled(own, view[1].sum(axis=(0, 2))) for own, view in zip(edges, views, strict=True)]


def _best_edge(tables: Floats, own: list[int], other: list[int]) -> tuple[float, int]:
    """The edge across which the scores change most differently in the other side's bands."""
    merged = np.add.reduceat(tables, np.array([-1, *other]) + 1, axis=-1)
    running, ends = merged[..., :-1, :].cumsum(axis=-2), np.array(own)
    band = ends.searchsorted(np.arange(running.shape[-2]))
    before = np.where((band > 0)[:, None], running[..., ends[band - 1], :], 0)
    (g_low, h_low), (g_high, h_high) = running - before, running[..., ends[band], :] - running
    gap = g_low / (h_low + 1) - g_high / (h_high + 1)
    precision = h_low * h_high / (h_low + h_high + 1e-9)
    mean = (gap * precision).sum(-1, keepdims=True) / (precision.sum(-1, keepdims=True) + 1e-9)
    freedom = np.maximum((precision > 0).sum(axis=(0, 2)) - len(gap), 0)
    gains = ((gap - mean) ** 2 * precision).sum(axis=(0, 2)) - freedom
    gains[ends] = -np.inf
    return float(gains.max()), int(gains.argmax())


def _filled(edges: set[int], curvatures: Floats) -> Indices:
    """With more edges, each as far as possible from the others, and without that of the blanks."""
    mass = curvatures[:-1].cumsum()
    while len(edges) < min(USUAL_BANDS, len(mass)):
        room = np.abs(mass[:, None] - [0, *mass[sorted(edges)]]).min(axis=1)
        if room.max() <= 0:
            break
        # Of two that tie, rounding must not pick one.
        edges.add(int(np.argmax(room >= room.max() * (1 - 1e-9))))
    return np.array(sorted(edges), np.intp)[:-1]
