"""Finds the pairs of columns that explain most of what the curves leave, and that validate."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Floats
from foldwise.families.additive.engine.blocks import Batch, Prior
from foldwise.families.additive.engine.pair_cuts import USUAL_BANDS, choose_edges
from foldwise.families.additive.engine.pair_folds import FOLDS, Dealt
from foldwise.families.additive.engine.pair_screening import cell_sums, coarse_bands, shortlist
from foldwise.families.additive.engine.priors import pair_prior
from foldwise.families.base.effects import Effect
from foldwise.families.base.pairs import Side
from foldwise.runtime.threads import raise_if_cancelled

_FINE_BANDS = 32  # Of a category. A number has one for each knot.
_SHORTLIST = 4  # So many pairs are examined for each that may be kept.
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


@dataclass(frozen=True, eq=False)
class _Table:
    """A pair's effect, estimated from sums over the cells of its fine bands."""

    pair: Pair
    values: Floats  # (shrinkages, scores, fine bands, fine bands)
    evidence: float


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
        current: dict[tuple[int, int], tuple[Floats, _Table]] = {}
        while len(kept) < most and max(waiting.values(), default=0) >= _LEAST_EVIDENCE:
            raise_if_cancelled()
            pair = max(waiting, key=waiting.__getitem__)
            if pair not in current:
                sums = self._sums(pair)
                current[pair] = sums, self._fit(pair, sums.sum(axis=-1))
                waiting[pair] = current[pair][1].evidence
                continue
            del waiting[pair]
            sums, table = current.pop(pair)
            if (shrinkage := self._validate(pair, sums)) is not None:
                table.pair.prior.variances *= _SHRINKAGES[shrinkage]
                kept.append(table.pair)
                change = table.values[shrinkage][:, self._bands[pair[0]], self._bands[pair[1]]]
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

    def _validate(self, pair: tuple[int, int], sums: Floats) -> int | None:
        """The shrinkage that does best on held-out rows, if its gain there is beyond chance."""
        squares = self._by_fold(pair, self._slopes**2 * (self._copies / self._counts))
        gains, variances = np.zeros((2, len(_SHRINKAGES)))
        for fold in range(FOLDS):
            others = np.delete(sums, fold, axis=-1).sum(axis=-1)
            if not others[-1].any():
                return None
            values, (g, h) = self._fit(pair, others).values, np.split(sums[:-1, ..., fold], 2)
            gains -= (values * (g + h * values / 2)).sum(axis=(1, 2, 3))
            variances += (values**2 * squares[..., fold]).sum(axis=(1, 2, 3))
        best = int(gains.argmax())
        return best if gains[best] > _LEAST_Z * np.sqrt(variances[best] + 1e-9) else None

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
        g, h = np.split(sums[:-1].reshape(-1, 1, prior.size), 2)
        batch = Batch([prior], [0], np.array([0, prior.size]))
        gram = h[..., None] * np.eye(prior.size)
        for _ in range(_REVIEWS):
            batch.review(gram, -g)
        prior.learns = False
        covariances = _SHRINKAGES[:, None, None, None, None] * batch.covariance()
        alpha = np.linalg.solve(np.eye(prior.size) + h[..., None] * covariances, -g[..., None])
        values = (covariances @ alpha).reshape(len(_SHRINKAGES), -1, *sums.shape[1:])
        evidence = float(batch.evidence(gram, -g)[0])
        found = Pair((sides[0], sides[1]), prior)
        return _Table(found, values[..., places[0][:, None], places[1]], evidence)
