"""Fits an additive model again, by passes over all the training rows.

The sample has settled the knots, the pairs and each term's prior. Those stay, and the values move.
"""

from copy import copy
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
from scipy import sparse

from foldwise.arrays import Floats
from foldwise.core.columns import encode_columns
from foldwise.families.additive.basis import Basis
from foldwise.families.additive.curves import AdditiveModel
from foldwise.families.additive.engine.fitting import Posterior
from foldwise.families.base.constraints import read_directions
from foldwise.families.base.pairs import cells
from foldwise.families.base.passes import Passes
from foldwise.families.linear.solver.by_passes import Refit
from foldwise.families.linear.solver.losses import log_loss

_LAST_GAIN = 10.0  # In twice the log likelihood. The step that gains less is still taken.


@dataclass(frozen=True)
class _Slots:
    fitted: Any
    basis: Basis

    def __call__(self, X: Floats) -> Any:
        X = encode_columns(self.fitted, X, self.fitted._columns)
        parts, ones, starts = [self.basis.matrix(X)], np.ones(len(X)), np.arange(len(X) + 1)
        for pair in self.fitted._model.pairs:
            shape = len(X), pair.sides[0].size * pair.sides[1].size
            parts.append(sparse.csr_array((ones, cells(pair.sides, X), starts), shape=shape))
        return sparse.hstack(parts, format="csr") if parts[1:] else parts[0]


def refit(fitted: Any, passes: Passes) -> Any:
    """None for a fit without priors: one of fixed smoothing, or of a very wide table."""
    X, y, weights = passes.sample
    fitted = copy(fitted)
    fitted._posteriors = kept = list[Posterior]()
    fitted.fit(X, y, sample_weight=weights)
    del fitted._posteriors
    model: AdditiveModel = fitted._model
    if not kept or getattr(fitted, "class_weight", None) is not None:
        return None
    (basis, root, position), dispersion = kept[0], 1.0
    if len(basis.parts) < len(model.effects):
        return None
    if hasattr(fitted, "classes_"):
        loss: Any = log_loss(len(fitted.classes_))
    else:
        loss = fitted._loss
        residuals = loss.pearson(fitted._model_scores(X).T, y)
        dispersion = max(
            float(np.average(residuals**2, weights=weights)),
            1e-6 * y.var() * (not loss.power),
            1e-300,
        )
        root = root * fitted._scaled(y, np.ones(len(y)) if weights is None else weights)[1]
    runs = [run for each in model.effects for run in (each.values, each.missing)]
    tables = [pair.values.reshape(-1, len(model.intercept)) for pair in model.pairs]
    design = _Slots(fitted, basis)
    problem = Refit(
        passes,
        design,
        loss,
        start=np.vstack([model.intercept, *runs, *tables]).T,
        directions=sparse.block_diag([np.ones((1, 1)), root], format="csr"),
        position=np.pad(position, [(0, 0), (1, 0)]),
        penalties=np.append(0.0, np.ones(root.shape[1])),
        dispersion=dispersion,
    )
    if (found := problem.solve(lambda _, gain: gain < _LAST_GAIN)) is None:
        return None
    rows = design(X).T @ (np.ones(len(y)) if weights is None else weights)
    fitted._model = _model(fitted, problem, found, basis, rows)
    return fitted


def _model(fitted: Any, problem: Refit, found: Floats, basis: Basis, rows: Floats) -> AdditiveModel:
    """Each effect is against the average of the sample, which has these `rows` in each slot."""
    old: AdditiveModel = fitted._model
    intercept, values, effects = found[:, 0].copy(), found[:, 1:].T, []
    wanted = read_directions(fitted.monotonic_cst, fitted._columns, len(intercept))
    for at, effect in enumerate(old.effects):
        slots = slice(*basis.starts[at : at + 2])
        own, counts = values[slots].copy(), rows[slots]
        if wanted is not None and (direction := wanted[at]):
            own[:-1] = direction * np.maximum.accumulate(direction * own[:-1])
        mean = counts @ own / counts.sum()
        intercept, own = intercept + mean, own - mean
        moves = problem.directions[1:][slots].toarray()[:-1]
        variances = problem.variances(moves - counts[:-1] @ moves / (counts[:-1].sum() or 1))
        errors = None if variances is None else np.sqrt(variances)[:, None]
        effects.append(replace(effect, values=own[:-1], missing=own[-1], errors=errors))
    pairs, start = [], int(basis.starts[-1])
    for pair in old.pairs:
        stop = start + pair.sides[0].size * pair.sides[1].size
        pairs.append(replace(pair, values=values[start:stop].reshape(pair.values.shape)))
        start = stop
    return AdditiveModel(intercept, tuple(effects), tuple(pairs))
