"""Terms as blocks of coefficients with Gaussian priors, whose variances the data choose.

A block's prior covariance is `Σ = Σ_c variance_c K_c`, over a few fixed kernels such as "a line"
and "a smooth bend". Its penalty is `½ βᵀ Σ⁻¹ β`. Σ is often singular, so it is never inverted: the
solver carries the penalty's gradient `α = Σ⁻¹ β` beside `β = Σ α`.

With the other terms held still, the data give a block the log likelihood `qᵀ β - ½ βᵀ G β`.
Below, `gram` is G and `pull` is q. Arrays lead with (scores, blocks).
"""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from itertools import groupby

import numpy as np

from foldwise.arrays import Floats, Indices

# A step between two knots gets a variance of its own from this squared z-score.
_STEP_EVIDENCE = 10.0
_LEAST_VARIANCE, _MOST_VARIANCE = 1e-10, 25.0


@dataclass(eq=False)
class Prior:
    """One term's prior. `variances` and `steps` are updated in place."""

    kernels: Floats  # (kernels, size, size)
    variances: Floats  # (kernels,)
    copies: int = 1  # A category of many levels is that many blocks of size 1.
    knots: int = 0  # A curve's first slots, between which it may step.
    direction: int = 0  # 1 if the curve may only rise, and -1 if it may only fall.
    learns: bool = True
    steps: Floats = field(init=False)  # The variance of a step after each slot.

    def __post_init__(self) -> None:
        self.steps = np.zeros(self.size)

    @property
    def size(self) -> int:
        return self.kernels.shape[-1]


def times(matrices: Floats, vectors: Floats) -> Floats:
    return (matrices @ vectors[..., None])[..., 0]


class Batch:
    """Blocks of about one size, padded to it, so that NumPy handles them in one call."""

    def __init__(self, priors: Sequence[Prior], terms: list[int], starts: Indices) -> None:
        self.terms, self.priors = terms, [priors[term] for term in terms]
        size = max(prior.size for prior in self.priors)
        shape = len(terms), max(len(prior.kernels) for prior in self.priors)
        self.kernels, self.variances = np.zeros((*shape, size, size)), np.zeros(shape)
        self.steps, self.may_step = np.zeros((len(terms), size)), np.zeros((len(terms), size), bool)
        slots = []
        for at, (term, prior) in enumerate(zip(terms, self.priors, strict=True)):
            count, own = len(prior.kernels), prior.size
            self.kernels[at, :count, :own, :own] = prior.kernels
            self.variances[at, :count], self.steps[at, :own] = prior.variances, prior.steps
            prior.variances, prior.steps = self.variances[at, :count], self.steps[at, :own]
            self.may_step[at, : max(prior.knots - 1, 0)] = prior.learns and prior.knots > 2
            # Padding points at a last, unused slot.
            slots.append(np.full((prior.copies, size), starts[-1]))
            slots[-1][:, :own] = np.arange(starts[term], starts[term + 1]).reshape(-1, own)
        self.slots = np.concatenate(slots)  # (blocks, size)
        self.owner = np.repeat(np.arange(len(terms)), [prior.copies for prior in self.priors])
        self.learns = np.array([prior.learns for prior in self.priors])
        knots, slot = np.array([prior.knots for prior in self.priors]), np.arange(size)
        # (terms, slots, steps): 1 at the knots that lie beyond each step.
        self.stairs = (slot[:, None] > slot) * (slot < knots[:, None])[..., None].astype(float)
        self.is_monotone = any(prior.direction for prior in self.priors)
        self.ties: dict[int, Floats] = {}  # Of a monotone block: the differences held at zero.

    def covariance(self) -> Floats:
        total = np.einsum("tc,tcij->tij", self.variances, self.kernels)
        if self.steps.any():
            total += (self.stairs * self.steps[:, None]) @ self.stairs.mT
        return total[self.owner]

    def tied_covariance(self) -> Floats:
        """The covariance, given that the tied knots are equal."""
        total = self.covariance()
        for block, differences in self.ties.items():
            across = differences @ total[block]
            inverse = np.linalg.pinv(across @ differences.T, 1e-12, hermitian=True)
            total[block] -= across.T @ inverse @ across
        return total

    def review(self, gram: Floats, pull: Floats) -> Floats:
        """Update the ties and the variances once. Returns each term's degrees of freedom.

        A variance is multiplied by the ratio of its kernel's squared pull to the pull that chance
        would give, `αᵀ K α / tr(K R)` with `R = (G⁻¹ + Σ)⁻¹`. That is the Fellner-Schall update.
        """
        covariance = self.covariance()
        damping = dampings(gram, covariance)
        alpha = times(damping, pull + self._tie(covariance, damping, pull))
        chance = damping @ gram
        expected = self._by_term(chance.sum(axis=0))
        found = self._by_term(alpha.transpose(1, 2, 0) @ alpha.transpose(1, 0, 2))
        freedom = self._by_term(np.einsum("sbij,bij->b", chance, covariance))
        if self.learns.any():
            seen, usual = (np.einsum("tcij,tij->tc", self.kernels, m) for m in (found, expected))
            updated = updated_variances(self.variances, seen, usual)
            np.copyto(self.variances, updated, where=self.learns[:, None] & (self.variances > 0))
            self._review_steps(found, expected, len(gram))
        return freedom

    def review_ties(self, gram: Floats, pull: Floats) -> None:
        covariance = self.covariance()
        self._tie(covariance, dampings(gram, covariance), pull)

    def evidence(self, gram: Floats, pull: Floats) -> Floats:
        """How much likelier the data are with each term than without, as a logarithm."""
        covariance = self.tied_covariance()
        spread = np.eye(gram.shape[-1]) + gram @ covariance
        beta = times(covariance, np.linalg.solve(spread, pull[..., None])[..., 0])
        gains = (pull * beta).sum(axis=-1) - np.linalg.slogdet(spread)[1]
        return self._by_term(gains.sum(axis=0)) / 2

    def drop(self, which: Indices) -> None:
        self.variances[which], self.steps[which], self.may_step[which] = 0, 0, False
        self.ties = {at: tie for at, tie in self.ties.items() if self.owner[at] not in which}

    def _by_term(self, values: Floats) -> Floats:
        if len(self.owner) == len(self.terms):
            return values
        return np.add.reduceat(values, self.owner.searchsorted(np.arange(len(self.terms))))

    def _review_steps(self, found: Floats, expected: Floats, n_scores: int) -> None:
        """Give a variance to the steps that stand out, at most one new one per curve at a time."""
        if not self.may_step.any():
            return
        seen, usual = ((self.stairs * (m @ self.stairs)).sum(axis=1) for m in (found, expected))
        usual = np.maximum(usual / n_scores, 1e-100)
        # What the step would meet if it had no variance yet.
        unexplained = np.maximum(1 - self.steps * usual, 1e-9)
        z_squared = np.where(self.may_step, seen / (usual * unexplained), 0.0)
        is_new = self.steps == 0
        best = np.where(is_new, z_squared, 0).argmax(axis=1)[:, None] == np.arange(usual.shape[1])
        kept = (z_squared > _STEP_EVIDENCE + 2 * (n_scores - 1)) & (best | ~is_new)
        sizes = (z_squared / n_scores - 1) * unexplained / usual
        self.steps[:] = np.where(kept, np.minimum(sizes, _MOST_VARIANCE), 0.0)

    def _tie(self, covariance: Floats, damping: Floats, pull: Floats) -> Floats:
        """Tie the knots at which a monotone curve would turn. Returns the pull of those ties."""
        forces = np.zeros(pull.shape)
        for block, term in enumerate(self.owner if self.is_monotone else ()):
            prior = self.priors[term]
            if not prior.direction or prior.knots < 2 or not prior.variances.any():
                continue
            rises = prior.direction * np.diff(np.eye(pull.shape[-1])[: prior.knots], axis=0)
            across = rises @ covariance[block] @ damping[0, block]
            multipliers = _multipliers(across @ rises.T, across @ pull[0, block])
            forces[0, block], self.ties[block] = multipliers @ rises, rises[multipliers > 0]
        return forces


def updated_variances(variances: Floats, seen: Floats, usual: Floats) -> Floats:
    ratio = (seen / np.maximum(usual, 1e-300)).clip(0.02, 50)
    return (variances * ratio).clip(_LEAST_VARIANCE, _MOST_VARIANCE)


def _multipliers(covariance: Floats, mean: Floats) -> Floats:
    """The λ ≥ 0 that makes `mean + covariance @ λ` the likeliest vector with no negative entry."""
    if (mean >= 0).all():
        return np.zeros(len(mean))
    from scipy.optimize import nnls  # Slow to import, and only monotone curves need it.

    values, vectors = np.linalg.eigh(covariance)
    roots = np.sqrt(np.maximum(values, 1e-12 * values[-1]))
    return nnls((vectors * roots).T, -(mean @ vectors) / roots, maxiter=100 * len(mean))[0]


def dampings(gram: Floats, covariance: Floats) -> Floats:
    """`(I + G Σ)⁻¹`, which turns a pull into α."""
    spread = np.eye(gram.shape[-1]) + gram @ covariance
    return 1 / spread if gram.shape[-1] == 1 else np.linalg.inv(spread)


def batches(priors: Sequence[Prior], starts: Indices) -> Iterator[Batch]:
    def size_class(term: int) -> int:
        return (priors[term].size + 10) // 12

    for _, terms in groupby(sorted(range(len(priors)), key=size_class), size_class):
        yield Batch(priors, list(terms), starts)
