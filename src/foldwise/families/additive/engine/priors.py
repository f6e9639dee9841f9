"""What shapes a curve, a category or a pair may take, as the kernels of a `Prior`."""

from collections.abc import Sequence
from functools import cache

import numpy as np

from foldwise.arrays import Floats
from foldwise.families.additive.basis import Knots, bend_precision
from foldwise.families.additive.engine.blocks import Prior

_MOST_JOINT_LEVELS = 24
_FIRST_VARIANCE = 0.05


def automatic_prior(part: Knots | int, rows: Floats, direction: int) -> Prior:
    """`rows` counts the training rows in each of the column's slots.

    A curve is the sum of a line, a line along the ranks, a smooth bend, a rough one, and a value of
    each knot's own, which suits numbers that are really codes. The data weigh each part.
    """
    if isinstance(part, int):
        return _levels(len(rows), _FIRST_VARIANCE, learns=True)
    knots = len(part.values)
    kernels = np.zeros((6 if knots > 2 else 2, knots + 1, knots + 1))
    kernels[0, -1, -1] = 1  # The blank.
    if knots > 1:
        walk, lines = _walk(part.ranks), (part.line[:, None], part.ranks[:, None])
        shapes = *lines, _integrated(walk, part.ranks), walk, np.eye(knots)
        for kernel, shape in zip(kernels[1:], shapes, strict=False):
            kernel[:-1, :-1] = _standardised(shape, rows[:-1])
    variances = _FIRST_VARIANCE * np.array([1, 1, 1, 1, 0.1, 0.01])[: len(kernels)]
    return Prior(kernels, variances, knots=knots, direction=direction)


def fixed_prior(part: Knots | int, direction: int, smoothing: float, alpha: float) -> Prior:
    """The prior whose penalty is that of `CurvePenalty`."""
    if isinstance(part, int):
        return _levels(part + 1, 1 / alpha, learns=False)
    knots = len(part.values)
    kernel = np.eye(knots + 1) / alpha
    if knots > 1:
        bend = np.linalg.inv(bend_precision(part.ranks))
        kernel[:-1, :-1] = np.outer(part.line, part.line) / alpha + bend / smoothing
    return Prior(kernel[None], np.ones(1), knots=knots, direction=direction, learns=False)


def pair_prior(rows: Floats, ordered: Sequence[bool]) -> Prior:
    """For a table with these `rows` in its cells: a twist, a rougher surface, and each cell's own.

    Every shape averages zero along each band, so the table holds nothing that a curve could.
    """
    height, width = rows.shape
    margins = np.hstack([np.eye(height).repeat(width, axis=0), np.tile(np.eye(width), (height, 1))])
    shares = rows.ravel() / rows.sum()
    weighted = margins.T * shares
    inverse = np.linalg.pinv(weighted @ margins, 1e-10, hermitian=True)
    pure = np.eye(rows.size) - margins @ inverse @ weighted
    (line, walk), (other_line, other_walk) = map(_band_shapes, rows.shape, ordered)
    shapes = pure @ np.kron(line, other_line), pure @ np.kron(walk, other_walk), pure
    kernels = np.array([_standardised(shape, shares) for shape in shapes])
    return Prior(kernels, _FIRST_VARIANCE * np.array([1, 1, 0.1]))


@cache
def _band_shapes(size: int, is_ordered: bool) -> tuple[Floats, Floats]:
    """Bands in order vary as a line, and as a random walk. Others, and blanks, vary alone."""
    alone = np.eye(size) / 2
    if not is_ordered:
        return alone, alone
    walk = _walk(np.linspace(0, 1, size - 1))
    alone[:-1, :-1] = np.pad(walk - walk.mean(axis=0), [(0, 0), (0, 1)])
    return np.append(np.linspace(-1, 1, size - 1), 0)[:, None], alone


def _levels(slots: int, variance: float, learns: bool) -> Prior:
    size, copies = (slots, 1) if slots <= _MOST_JOINT_LEVELS else (1, slots)
    return Prior(np.eye(size)[None], np.array([variance]), copies, learns=learns)


def _walk(ranks: Floats) -> Floats:
    """(knots, knots - 1): a random walk along the ranks is this times white noise."""
    return np.tri(len(ranks), len(ranks) - 1, -1) * np.sqrt(np.diff(ranks))


def _integrated(walk: Floats, ranks: Floats) -> Floats:
    """Curves whose slopes are that walk, less their trend. This is the cubic spline's prior."""
    areas = (walk[1:] + walk[:-1]) / 2 * np.diff(ranks)[:, None]
    curves = np.vstack([np.zeros(len(areas)), areas.cumsum(axis=0)])
    trend = ranks - ranks.mean()
    return curves - np.outer(trend, trend @ curves / (trend @ trend))


def _standardised(shapes: Floats, shares: Floats) -> Floats:
    """The covariance of `shapes` times white noise, with mean 0 and variance 1 over the rows."""
    shares = shares / shares.sum()
    centred = shapes - shares @ shapes
    variance = shares @ (centred**2).sum(axis=1)
    return centred @ centred.T / variance if variance > 1e-14 else np.zeros((len(shares),) * 2)
