"""Finds the pairs of columns that explain most of what the curves leave, and that validate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Floats, Indices
from foldwise.families.additive.engine.blocks import Prior, times, updated_variances
from foldwise.families.additive.engine.pair_cuts import USUAL_BANDS, choose_edges
from foldwise.families.additive.engine.pair_folds import FOLDS, Dealt
from foldwise.families.additive.engine.pair_screening import cell_sums, coarse_bands, shortlist
from foldwise.families.additive.engine.priors import pair_prior
from foldwise.families.base.effects import Effect
from foldwise.families.base.pairs import Side
from foldwise.runtime.threads import raise_if_cancelled

_FINE_BANDS = 32  # Of a category. A number has one for each knot.
_SHORTLIST = 4  # So many pairs are examined for each that may be kept.
_MOST_MISSES = 8  # After so many in a row without evidence, the rest of the list is left.
_SCREENED_ROWS = 40_000
_LEAST_EVIDENCE = 6.0  # The logarithm of how much likelier a pair must make the data.
_LEAST_Z = 1.0  # Its gain on held-out rows, in standard errors.
_REVIEWS = 6
# The edges were chosen on the same rows, which flatters the variances. Validation picks a factor.
_SHRINKAGES = np.array([1, 0.3, 0.1, 0.03])


@dataclass(frozen=True, eq=False)
class Pair:
    sides: tuple[Side, Side]
    prior: Prior


class _Cells:
    """One block as in `blocks`, whose gram is diagonal. It sets the prior's variances."""

    def __init__(self, prior: Prior, slopes: Floats, curvatures: Floats) -> None:
        self._prior, self._used = prior, np.flatnonzero(curvatures.any(axis=0))
        self._pull, self._gram = -slopes[:, self._used], curvatures[:, self._used]
        self._kernels = prior.kernels[:, self._used[:, None], self._used]
        flat = self._kernels.reshape(len(prior.kernels), -1)
        for _ in range(_REVIEWS):
            damping = np.linalg.inv(self._spread(1.0))
            alpha = times(damping, self._pull)
            chance = (damping * self._gram[:, None]).sum(axis=0)
            seen, usual = flat @ (alpha.T @ alpha).ravel(), flat @ chance.ravel()
            prior.variances[:] = updated_variances(prior.variances, seen, usual)
        prior.learns = False

    def evidence(self) -> float:
        gain = np.vdot(self._pull, self.values(1.0)[:, self._used])
        return float(gain - np.linalg.slogdet(self._spread(1.0))[1].sum()) / 2

    def values(self, shrinkage: float) -> Floats:
        """(scores, cells), with the variances multiplied by `shrinkage`."""
        alpha = np.linalg.solve(self._spread(shrinkage), self._pull[..., None])[..., 0]
        across = np.einsum("c,cij->ij", shrinkage * self._prior.variances, self._prior.kernels)
        return alpha @ across[self._used]

    def _spread(self, shrinkage: float) -> Floats:
        covariance = np.einsum("c,cij->ij", shrinkage * self._prior.variances, self._kernels)
        return np.eye(len(self._used)) + self._gram[..., None] * covariance


@dataclass(frozen=True, eq=False)
class _Table:
    """A pair's effect, estimated from sums over the cells of its fine bands."""

    pair: Pair
    cells: _Cells
    shape: tuple[int, ...]
    places: list[Indices]  # For each side, the band of each fine band.

    def values(self, shrinkage: float) -> Floats:
        """(scores, fine bands, fine bands)"""
        values = self.cells.values(shrinkage).reshape(-1, *self.shape)
        return values[:, self.places[0][:, None], self.places[1]]


def fine_side(column: int, effect: Effect) -> Side:
    """A number is cut at its knots. A category's levels are put in the order of their effects."""
    if effect.knots is not None:
        return Side(column, effect.knots[:-1])
    size = len(effect.values)
    groups = np.empty(size, np.intp)
    if size:
        widest = effect.values[:, effect.values.std(axis=0).round(9).argmax()]
        order = np.argsort(widest.round(9), kind="stable")
        groups[order] = np.arange(size) * min(size, _FINE_BANDS) // size
    return Side(column, groups=groups)


class PairSearch:
    """`slopes` and `curvatures` (scores, rows) are the loss's, at the additive fit."""

    def __init__(
        self, X: Floats, sides: Mapping[int, Side], slopes: Floats, curvatures: Floats,
        counts: Floats, dealt: Dealt,
    ) -> None:  # fmt: skip
        rows, self._folds, shares, self._copies = dealt
        self._counts = counts[rows] * shares
        # Copies of a record add no evidence, though the loss counts them.
        shares = shares / np.average(self._copies, weights=self._counts)
        self._sides = sides
        self._bands = {column: side.bands(X)[rows] for column, side in sides.items()}
        self._slopes, self._curvatures = slopes[:, rows] * shares, curvatures[:, rows] * shares

    def named(self, pairs: Sequence[tuple[int, int]]) -> list[Pair]:
        """These pairs, unvalidated."""
        return [self._fit(pair, self._sums(pair).sum(axis=-1)).pair for pair in pairs]

    def strongest(self, most: int, earlier: Sequence[Pair]) -> list[Pair]:
        """New pairs, up to `most` in all: one at a time, each on what the others leave.

        A pair's evidence tends only to fall as others are kept, so it is worked out again only
        when it leads the list.
        """
        taken = {(pair.sides[0].column, pair.sides[1].column) for pair in earlier}
        most -= len(taken)
        listed = self._shortlist(_SHORTLIST * most + len(taken)) if most else []
        waiting = {pair: np.inf for pair in listed if pair not in taken}
        kept: list[Pair] = []
        misses = 0
        current: dict[tuple[int, int], tuple[Floats, _Table]] = {}
        while len(kept) < most and max(waiting.values(), default=0) >= _LEAST_EVIDENCE:
            raise_if_cancelled()
            pair = max(waiting, key=waiting.__getitem__)
            if pair not in current:
                sums = self._sums(pair)
                current[pair] = sums, self._fit(pair, sums.sum(axis=-1))
                is_new, waiting[pair] = waiting[pair] == np.inf, current[pair][1].cells.evidence()
                misses = misses + 1 if is_new and waiting[pair] < _LEAST_EVIDENCE else 0
                if misses == _MOST_MISSES:
                    waiting = {each: own for each, own in waiting.items() if own < np.inf}
                continue
            del waiting[pair]
            sums, table = current.pop(pair)
            if (shrinkage := self._validate(pair, sums)) is not None:
                change = table.values(shrinkage)[:, self._bands[pair[0]], self._bands[pair[1]]]
                table.pair.prior.variances *= shrinkage
                kept.append(table.pair)
                self._slopes += self._curvatures * change
                current.clear()
        return kept

    def _shortlist(self, most: int) -> list[tuple[int, int]]:
        columns, size = list(self._sides), len(self._counts)
        if len(columns) < 2:
            return []
        rows = np.sort(np.random.default_rng(0).permutation(size)[:_SCREENED_ROWS])
        coarse = [
            coarse_bands(self._bands[column], side.size, self._counts)[rows]
            for column, side in self._sides.items()
        ]
        found = shortlist(coarse, self._slopes[:, rows], self._curvatures[:, rows], most)
        return [(columns[first], columns[second]) for first, second in found]

    def _by_fold(self, pair: tuple[int, int], amounts: Floats) -> Floats:
        """(amounts, fine bands, fine bands, folds)"""
        height, width = (self._sides[column].size for column in pair)
        cells = (self._bands[pair[0]] * width + self._bands[pair[1]]) * FOLDS + self._folds
        return cell_sums(cells, height * width * FOLDS, amounts).reshape(-1, height, width, FOLDS)

    def _sums(self, pair: tuple[int, int]) -> Floats:
        """Of each score's slopes, then of each score's curvatures, and lastly of the rows."""
        return self._by_fold(pair, np.vstack([self._slopes, self._curvatures, self._counts]))

    def _validate(self, pair: tuple[int, int], sums: Floats) -> float | None:
        """The shrinkage that does best on held-out rows, if its gain there is beyond chance."""
        squares = self._by_fold(pair, self._slopes**2 * (self._copies / self._counts))
        gains, variances = np.zeros((2, len(_SHRINKAGES)))
        for fold in range(FOLDS):
            others = np.delete(sums, fold, axis=-1).sum(axis=-1)
            if not others[-1].any():
                return None
            table, (g, h) = self._fit(pair, others), np.split(sums[:-1, ..., fold], 2)
            values = np.array([table.values(shrinkage) for shrinkage in _SHRINKAGES])
            gains -= (values * (g + h * values / 2)).sum(axis=(1, 2, 3))
            variances += (values**2 * squares[..., fold]).sum(axis=(1, 2, 3))
        best = int(gains.argmax())
        is_clear = gains[best] > _LEAST_Z * np.sqrt(variances[best] + 1e-9)
        return float(_SHRINKAGES[best]) if is_clear else None

    def _fit(self, pair: tuple[int, int], sums: Floats) -> _Table:
        sides, places, ordered = [], [], []
        edges = choose_edges(*np.split(sums[:-1], 2))
        for axis, (column, own) in enumerate(zip(pair, edges, strict=True)):
            fine = self._sides[column]
            sums = np.add.reduceat(sums, [0, *(own + 1), fine.size - 1], axis=1 + axis)
            sides.append(fine.merged(own))
            places.append(np.append(own.searchsorted(np.arange(fine.size - 1)), len(own) + 1))
            # Levels that had to be merged are in the order of their effects.
            ordered.append(fine.cuts is not None or fine.size - 1 > USUAL_BANDS)
        prior = pair_prior(sums[-1], ordered)
        found = Pair((sides[0], sides[1]), prior)
        cells = _Cells(prior, *np.split(sums[:-1].reshape(-1, prior.size), 2))
        return _Table(found, cells, sums.shape[1:], places)
