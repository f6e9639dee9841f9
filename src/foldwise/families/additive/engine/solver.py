"""Newton's method for all terms together, between updates of their priors.

Each step is solved by conjugate gradients, with the blocks as the preconditioner. A pass over the
rows is linear in the number of columns, and correlated columns are still fitted jointly.
"""

from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np
from scipy import sparse

from foldwise.arrays import Floats, Indices
from foldwise.families.additive.engine.blocks import Batch, Prior, batches, dampings, times
from foldwise.families.additive.engine.losses import Outcome
from foldwise.runtime.threads import raise_if_cancelled

_MOST_GRADIENT_STEPS = 200
_GRADIENT_SHARE = 0.03  # A Newton step is solved until this share of its gain is left.
_REVIEWS = 2
_LEAST_DISPERSION = 1e-6


class Solver:
    """Holds a fit and improves it. `matrix` (rows, slots) has a last slot that no row uses."""

    def __init__(
        self, matrix: Any, priors: Sequence[Prior], outcome: Outcome,
        intercepts: Floats, values: Floats, dispersion: float | None = None,
    ) -> None:  # fmt: skip
        self.matrix, self._transposed, self.outcome = matrix, matrix.T, outcome
        self.starts: Indices = np.cumsum([0, *(prior.size * prior.copies for prior in priors)])
        self.batches: list[Batch] = list(batches(priors, self.starts))
        self.intercepts, self.values = intercepts, values
        self.freedom = np.zeros(len(priors))
        self._overlaps = _overlaps(matrix)
        self.scores = intercepts[:, None] + self._spread(values)
        self.dispersion = dispersion or self._estimated_dispersion()
        self._take_derivatives()
        # At an optimum the penalty's gradient balances the loss's. A fit that goes on is near one.
        self._alpha = self.residual() if dispersion else np.zeros(values.shape)

    def residual(self) -> Floats:
        """(scores, slots): how the loss falls with each slot, the intercepts following."""
        return self._centred_sums(-self.slopes)

    def review(self) -> None:
        """Update the priors, as if each term's neighbours stood still."""
        for batch, gram, pull in self._blocks():
            for _ in range(_REVIEWS):
                self.freedom[batch.terms] = batch.review(gram, pull)

    def review_ties(self) -> None:
        if any(batch.is_monotone for batch in self.batches):
            for batch, gram, pull in self._blocks():
                batch.review_ties(gram, pull)

    def drop_weak(self, evidence: float) -> bool:
        """Whether any term that was still in the fit fell short of this evidence."""
        dropped = False
        for batch, gram, pull in self._blocks():
            if (is_open := batch.learns & batch.variances.any(axis=1)).any():
                weak = np.flatnonzero(is_open & (batch.evidence(gram, pull) < evidence))
                batch.drop(weak)
                dropped |= len(weak) > 0
        return dropped

    def _blocks(self) -> Iterator[tuple[Batch, Floats, Floats]]:
        residual = self.residual()
        for batch, gram in zip(self.batches, self.grams, strict=True):
            raise_if_cancelled()
            yield batch, gram, residual[:, batch.slots] + times(gram, self.values[:, batch.slots])

    def step(self, precision: float, learns: bool) -> float:
        """One Newton step. Returns its size: what it would cost in log likelihood at an optimum.

        If it `learns`, a quantity's dispersion is then estimated again.
        """
        covariances = [batch.tied_covariance() for batch in self.batches]
        damping = [dampings(*each) for each in zip(self.grams, covariances, strict=True)]

        def solve_blocks(pull: Floats) -> tuple[Floats, Floats]:
            alpha, beta = np.zeros(pull.shape), np.zeros(pull.shape)
            for batch, own, covariance in zip(self.batches, damping, covariances, strict=True):
                alpha[:, batch.slots] = part = times(own, pull[:, batch.slots])
                beta[:, batch.slots] = times(covariance, part)
            # The unused slot carries the intercept, which has no penalty.
            alpha[:, -1], beta[:, -1] = 0, pull[:, -1] / self._totals
            return alpha, beta

        # The priors have changed, so start from what each block makes of its last pull.
        pull = self._alpha.copy()
        for batch, gram in zip(self.batches, self.grams, strict=True):
            pull[:, batch.slots] += times(gram, self.values[:, batch.slots])
        pull[:, -1] = 0
        alpha, beta = solve_blocks(pull)
        change = beta - self.values
        moved = self._centred_spread(change)
        residual = self._centred_sums(-self.slopes - self.curvature.times(moved)) - alpha
        toward_alpha, toward = solve_blocks(residual)
        size = float(np.vdot(residual, toward))
        enough = max(size * _GRADIENT_SHARE, precision)
        for _ in range(_MOST_GRADIENT_STEPS):
            if size <= enough:
                break
            raise_if_cancelled()
            spread = self._centred_spread(toward)
            product = self._centred_sums(self.curvature.times(spread)) + toward_alpha
            length = size / np.vdot(toward, product)
            alpha += length * toward_alpha
            change += length * toward
            moved += length * spread
            residual -= length * product
            next_alpha, next_beta = solve_blocks(residual)
            before, size = size, float(np.vdot(residual, next_beta))
            toward_alpha = next_alpha + size / before * toward_alpha
            toward = next_beta + size / before * toward
        cost = float(np.vdot(moved, self.curvature.times(moved))) / 2
        share = self._safe_share(moved, cost)
        self._alpha += share * (alpha - self._alpha)
        shift = change[:, -1] - (self._means * change).sum(axis=1)
        change[:, -1] = 0
        self.intercepts, self.values = self.intercepts + share * shift, self.values + share * change
        self.scores = self.scores + share * moved
        if learns:
            earlier, self.dispersion = self.dispersion, self._estimated_dispersion()
            self._alpha *= earlier / self.dispersion
        self._take_derivatives()
        return cost + size if share else 0.0  # Otherwise rounding hides any further gain.

    def _safe_share(self, moved: Floats, cost: float) -> float:
        """As much of the step as the quadratic model of the loss can be trusted for."""
        slope, share = float(np.vdot(moved, self.slopes)), 1.0
        while share > 1e-6:
            with np.errstate(all="ignore"):
                loss = self.outcome.at(self.scores + share * moved)[0] / self.dispersion
            if loss - self.loss <= share * (slope + 1.8 * cost) + 1e-10 * (1 + abs(self.loss)):
                return share
            share /= 2
        return 0.0

    def _estimated_dispersion(self) -> float:
        outcome = self.outcome
        if not outcome.is_quantity:
            return 1.0
        rows = outcome.weights.sum()
        spare = max(rows - 1 - self.freedom.sum(), rows / 10)
        squares = outcome.weights @ outcome.loss.pearson(self.scores, outcome.y) ** 2
        return max(float(squares / spare), _LEAST_DISPERSION)

    def _take_derivatives(self) -> None:
        """The loss at the present scores, its slopes, its curvature, and each block's part."""
        outcome = self.outcome
        loss, slopes = outcome.at(self.scores)
        self.loss, self.slopes = loss / self.dispersion, slopes / self.dispersion
        weights = outcome.weights / self.dispersion
        self.curvature = outcome.loss.curvature(self.scores, outcome.targets, weights)
        own = self.curvature.own()
        self._totals = own.sum(axis=1) + 1e-12
        sums, beside = (self._transposed @ own.T).T, (self._overlaps @ own.T).T
        self._means = sums / self._totals[:, None]
        diagonal = sums - beside - np.roll(beside, 1, axis=1)
        self.grams = []
        for batch in self.batches:
            slots, at = batch.slots, np.arange(batch.slots.shape[1])
            gram = -sums[:, slots, None] * self._means[:, slots][..., None, :]
            gram[..., at, at] += diagonal[:, slots]
            gram[..., at[:-1], at[1:]] += beside[:, slots[:, :-1]]
            gram[..., at[1:], at[:-1]] += beside[:, slots[:, :-1]]
            self.grams.append(gram)

    def _spread(self, values: Floats) -> Floats:
        return (self.matrix @ values.T).T

    def _centred_spread(self, values: Floats) -> Floats:
        """The rows' scores, with each term's mean taken out so that the intercept stands apart."""
        return self._spread(values) + (values[:, -1] - (self._means * values).sum(axis=1))[:, None]

    def _centred_sums(self, amounts: Floats) -> Floats:
        """The transpose of `_centred_spread`."""
        totals = amounts.sum(axis=1)
        sums = (self._transposed @ amounts.T).T - self._means * totals[:, None]
        sums[:, -1] = totals
        return sums


def _overlaps(matrix: Any) -> Any:
    """(slots, rows): for a row between two knots, the product of its shares, at the lower knot."""
    shares, slots = matrix.data, matrix.indices
    # Shares below 1 come in twos, the lower knot first.
    lower = np.flatnonzero(shares < 1)[::2]
    row_starts = lower.searchsorted(matrix.indptr).astype(slots.dtype)
    products = shares[lower] * shares[lower + 1]
    return sparse.csr_array((products, slots[lower], row_starts), shape=matrix.shape).T
