"""A whole fit: the curves, knots at their jumps, the pairs, and then all of them together."""

import math
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import pairwise
from typing import Any, NamedTuple

import numpy as np
from scipy import sparse

from foldwise.arrays import Floats
from foldwise.families.additive.basis import Basis, Knots, place_knots
from foldwise.families.additive.curves import AdditiveModel
from foldwise.families.additive.engine.bands import standard_errors
from foldwise.families.additive.engine.bounds import bounded
from foldwise.families.additive.engine.jumps import with_jumps
from foldwise.families.additive.engine.losses import Outcome
from foldwise.families.additive.engine.pair_folds import deal
from foldwise.families.additive.engine.pair_search import Pair, PairSearch, fine_side
from foldwise.families.additive.engine.priors import automatic_prior, fixed_prior
from foldwise.families.additive.engine.solver import Solver
from foldwise.families.base.pairs import PairEffect, cells
from foldwise.runtime.threads import map_threads

_MOST_PAIRED_COLUMNS = 50  # Every two of them are screened, so the time grows with its square.
_ROUNDS_BEFORE_JUMPS, _MOST_ROUNDS = 3, 10
_SEARCHES = 2
# Where effects multiply, a row that is extreme in several columns would get an absurd prediction.
# So those curves are flat across the outermost rows at each end.
_FLAT_ROWS, _FLAT_SHARE = 20.0, 0.01
_ROUNDING = 1e-9  # Steps this small that no longer shrink are only rounding.
_SETTLED = 0.1  # A round that moves the fit by less log likelihood than this is the last.
# The logarithm of how much likelier a column must make the data. About one useless column in twelve
# reaches it.
_LEAST_EVIDENCE = 1.5
# In a wide table those would use the rows up. There the bar is log(columns * this / rows), but at
# most log(columns).
_CROWDED_ROWS = 100


class Posterior(NamedTuple):
    """What a fit on more rows goes on from. The slots' values are `root @ position.T`."""

    basis: Basis
    root: Any  # Sparse (slots, directions). Each direction's prior has a variance of 1.
    position: Floats  # (scores, directions)


@dataclass(frozen=True)
class Settings:
    smoothing: float | None  # None estimates each column's own.
    alpha: float
    n_knots: int
    pairs: int | Sequence[tuple[int, int]]  # The most to find, or the very ones.
    directions: Sequence[int]
    tol: float
    most_steps: int
    has_bands: bool = True
    screened_out: int = 0  # Further columns that were looked at, which raise the bar for these.
    posteriors: list[Posterior] | None = None  # Given a list, the fit adds its own.


@dataclass(frozen=True)
class Fit:
    model: AdditiveModel
    freedom: float  # The effective number of coefficients, and of smoothnesses and cuts chosen.
    steps: int
    converged: bool


def flat_rows(counts: Floats) -> float:
    return min(_FLAT_ROWS, _FLAT_SHARE * float(counts.sum()))


def fit_additive(
    X: Floats, levels: Sequence[int | None], outcome: Outcome, settings: Settings
) -> Fit:
    """`levels` has each category's number of them, and None for a column that gets a curve."""
    is_automatic = settings.smoothing is None
    counts = None if (outcome.counts == 1).all() else outcome.counts
    is_multiplied = outcome.is_quantity and outcome.loss.link == "log"
    flat = flat_rows(outcome.counts) * is_multiplied

    def part(column: int) -> Knots | int:
        if (size := levels[column]) is not None:
            return size
        return place_knots(X[:, column], counts, settings.n_knots, is_automatic, flat)

    parts = map_threads(part, range(len(levels)))
    fit = _Fitting(X, Basis(parts), outcome, settings)
    if is_automatic:
        fit.settle(_ROUNDS_BEFORE_JUMPS)
        fit.add_jumps()
    fit.settle(_MOST_ROUNDS)
    # A strong pair changes the curves, and what they leave may then show other pairs.
    for _ in range(_SEARCHES if isinstance(settings.pairs, int) else 1):
        if not (settings.pairs and fit.add_pairs()):
            break
        fit.settle(_MOST_ROUNDS)
    if is_automatic:
        fit.drop_weak()
    converged = fit.converge()
    model = fit.finished()
    if settings.posteriors is not None:
        settings.posteriors.append(fit.posterior())
    choices = sum(not effect.is_zero for effect in model.effects) * is_automatic
    choices += sum(side.size - 2 for pair in model.pairs for side in pair.sides)
    return Fit(model, float(fit.solver.freedom.sum()) + 1 + choices, fit.steps, converged)


class _Fitting:
    """The terms so far, and the solver that holds their coefficients."""

    def __init__(self, X: Floats, basis: Basis, outcome: Outcome, settings: Settings) -> None:
        self._X, self._outcome, self._settings = X, outcome, settings
        self._pairs: list[Pair] = []
        self.steps = 0
        matrix = self._use(basis)
        values = np.zeros((len(outcome.intercepts), matrix.shape[1]))
        self.solver = Solver(matrix, self._priors, outcome, outcome.intercepts, values)
        for _ in range(2):
            self._step(_SETTLED)

    def settle(self, most: int) -> None:
        """Update the priors and the coefficients in turn."""
        for done in range(most):
            self.solver.review()
            if self._step(_SETTLED / 5) < _SETTLED and done >= 2:
                break

    def drop_weak(self) -> None:
        """The weakest go first, since a column may seem weak only beside one that is like it."""
        crowding = min(_CROWDED_ROWS / self._outcome.counts.sum(), 1)
        columns = len(self._basis.parts) + self._settings.screened_out
        needed = max(_LEAST_EVIDENCE, math.log(columns * crowding))
        for share in (0.2, 0.6, *[1] * _MOST_ROUNDS):
            if self.solver.drop_weak(share * needed):
                self._step(_SETTLED / 5)
                self.solver.review()
            elif share == 1:
                break

    def converge(self) -> bool:
        """Solve for the coefficients, with the priors as they are."""
        settings, solver = self._settings, self.solver
        enough = max(settings.tol**2, 1e-15) * (1 + solver.loss)
        if settings.smoothing is None:  # The variances are only rough, so less will do.
            enough = max(enough, 100 * settings.tol)
        size = np.inf
        for _ in range(settings.most_steps):
            solver.review_ties()
            earlier, size = size, self._step(enough / 10, learns=False)
            if size < enough or earlier <= size < _ROUNDING:
                return True
        return False

    def add_jumps(self) -> None:
        parts, before = self._knots_at_jumps(), self._priors
        if all(new is old for new, old in zip(parts, self._basis.parts, strict=True)):
            return
        runs = []
        for effect, part in zip(self._curves().effects, parts, strict=True):
            runs += [effect.at(part.values) if isinstance(part, Knots) else effect.values]
            runs += [effect.missing]
        state = self._pause()
        matrix = self._use(Basis(parts))
        for new, old in zip(self._priors, before, strict=True):
            new.variances[:] = old.variances
        self._resume(matrix, np.vstack(runs).T, *state)

    def _knots_at_jumps(self) -> list[Knots | int]:
        slopes, curvatures = self.solver.slopes, self.solver.curvature.own()

        def widened(column: int) -> Knots | int:
            old, steps = self._basis.parts[column], self._priors[column].steps > 0
            if isinstance(old, int):
                return old
            return with_jumps(old, self._X[:, column], slopes, curvatures, steps)

        return map_threads(widened, range(len(self._priors)))

    def add_pairs(self) -> bool:
        """Whether any were found."""
        if found := self._find_pairs():
            self._pairs += found
            matrix, values = self.solver.matrix, self.solver.values
            state = self._pause()
            matrix.resize(len(self._X), matrix.shape[1] - 1)
            matrix = _extended(matrix, found, self._X)
            self._resume(matrix, values, *state)
            self._step(_SETTLED)
        return bool(found)

    def _find_pairs(self) -> list[Pair]:
        """A monotone column is in none, since a table could turn it."""
        X, solver, outcome, wanted = self._X, self.solver, self._outcome, self._settings.pairs
        effects, directions = self._curves().effects, self._settings.directions
        sides = {at: fine_side(at, each) for at, each in enumerate(effects) if not directions[at]}
        sides = {at: side for at, side in sides.items() if side.size > 2}
        if not isinstance(wanted, int):
            wanted = [pair for pair in wanted if set(pair) <= sides.keys()]
            sides = {at: sides[at] for pair in wanted for at in pair}
        elif len(sides) > _MOST_PAIRED_COLUMNS:
            strength = {at: effects[at].at(X[:, at]).std(axis=0).max() for at in sides}
            strongest = sorted(sides, key=lambda at: -strength[at])[:_MOST_PAIRED_COLUMNS]
            sides = {at: sides[at] for at in sorted(strongest)}
        dealt = deal(X, outcome.y, outcome.counts)
        search = PairSearch(X, sides, solver.slopes, solver.curvature.own(), outcome.counts, dealt)
        if isinstance(wanted, int):
            return search.strongest(wanted, self._pairs)
        return search.named(wanted)

    def finished(self) -> AdditiveModel:
        solver, basis, outcome = self.solver, self._basis, self._outcome
        intercepts, values = solver.intercepts, solver.values.copy()
        for prior, start in zip(self._priors, basis.starts, strict=False):
            curve = values[0, start : start + prior.knots]
            if not prior.variances.any():
                values[:, start : start + prior.size * prior.copies] = 0
            elif prior.direction:  # The solver leaves the last digits to chance.
                curve[:] = prior.direction * np.maximum.accumulate(prior.direction * curve)
        if self._settings.smoothing is None and not outcome.is_quantity:
            intercepts, values = bounded(solver, intercepts, values, basis.starts)
        rows = solver.matrix.T @ outcome.counts
        own = slice(basis.starts[-1])
        centred, means = basis.centred(values[:, own], rows[own] / outcome.counts.sum())
        model = basis.model(intercepts + means, centred)
        effects = list(model.effects)
        if self._settings.has_bands:
            errors = np.split(standard_errors(solver, basis.starts, rows).T, basis.starts[1:-1])
            effects = [replace(e, errors=run[:-1]) for e, run in zip(effects, errors, strict=True)]
        tables = (slice(*ends) for ends in pairwise(solver.starts[len(effects) :]))
        pairs = [
            _pair_effect(pair, values[:, slots], rows[slots])
            for pair, slots in zip(self._pairs, tables, strict=True)
        ]
        return AdditiveModel(model.intercept, tuple(effects), tuple(pairs))

    def posterior(self) -> Posterior:
        solver, roots, positions = self.solver, [], []
        unused = solver.values.shape[1] - 1
        for batch in solver.batches:
            for slots, covariance in zip(batch.slots, batch.tied_covariance(), strict=True):
                own = slots < unused
                variances, axes = np.linalg.eigh(covariance[np.ix_(own, own)])
                kept = variances > 1e-10 * max(variances[-1], 1e-6)
                axes, sizes = axes[:, kept], np.sqrt(variances[kept])
                roots.append((slots[own], axes * sizes))
                positions.append(solver.values[:, slots[own]] @ axes / sizes)
        order = np.concatenate([slots for slots, _ in roots]).argsort()
        root = sparse.csr_array(sparse.block_diag([block for _, block in roots]))[order]
        return Posterior(self._basis, root, np.hstack(positions))

    def _step(self, precision: float, learns: bool = True) -> float:
        self.steps += 1
        return self.solver.step(precision, learns)

    def _curves(self) -> AdditiveModel:
        values = self.solver.values[:, : self._basis.starts[-1]]
        return self._basis.model(self.solver.intercepts, values)

    def _use(self, basis: Basis) -> Any:
        """Take these knots, with fresh priors. Returns their matrix."""
        self._basis, settings = basis, self._settings
        matrix = basis.matrix(self._X)
        rows = np.split(matrix.T @ self._outcome.counts, basis.starts[1:-1])
        self._priors = [
            automatic_prior(part, own, direction)
            if settings.smoothing is None
            else fixed_prior(part, direction, settings.smoothing, settings.alpha)
            for part, own, direction in zip(basis.parts, rows, settings.directions, strict=True)
        ]
        return _extended(matrix, [], self._X)

    def _pause(self) -> tuple[Floats, float]:
        """Free the solver's memory for the next one, and keep what that goes on from."""
        state = self.solver.intercepts, self.solver.dispersion
        del self.solver
        return state

    def _resume(self, matrix: Any, values: Floats, intercepts: Floats, dispersion: float) -> None:
        """`values` are the first slots', and the rest start at 0."""
        priors = self._priors + [pair.prior for pair in self._pairs]
        values = np.pad(values, [(0, 0), (0, matrix.shape[1] - values.shape[1])])
        self.solver = Solver(matrix, priors, self._outcome, intercepts, values, dispersion)


def _extended(matrix: Any, pairs: Sequence[Pair], X: Floats) -> Any:
    """With a slot for each cell of these pairs, and then the solver's unused one."""
    parts, ones, starts = [matrix], np.ones(len(X)), np.arange(len(X) + 1, dtype=np.int32)
    for pair in pairs:
        entries = ones, cells(pair.sides, X).astype(np.int32), starts
        parts.append(sparse.csr_array(entries, shape=(len(X), pair.prior.size)))
    matrix = sparse.hstack(parts, format="csr") if pairs else matrix
    matrix.resize(len(X), matrix.shape[1] + 1)
    return matrix


def _pair_effect(pair: Pair, values: Floats, rows: Floats) -> PairEffect:
    """A band without training rows, such as that of blanks, adds nothing."""
    shape = pair.sides[0].size, pair.sides[1].size
    is_used = rows.reshape(shape) > 0
    is_known = is_used.any(axis=1, keepdims=True) & is_used.any(axis=0)
    return PairEffect(pair.sides, np.where(is_known[..., None], values.T.reshape(*shape, -1), 0.0))
