"""The linear support vector classifier's parameters and its fit."""

from collections.abc import Mapping, Sequence
from itertools import product
from typing import Any, Self

import numpy as np
from scipy import sparse

from foldwise.arrays import Floats, Mask
from foldwise.core.search_protocol import Axis
from foldwise.core.validation import check_choice, check_number
from foldwise.errors import InputError
from foldwise.families.base.inputs import Labels, check_flags
from foldwise.families.linear.classifier import LinearFits, ScoreClassifier
from foldwise.families.linear.solver.design import as_design
from foldwise.families.linear.solver.hinge import fit_hinge
from foldwise.families.linear.solver.losses import SquaredHinge
from foldwise.families.linear.solver.newton import Newton, Solution
from foldwise.families.linear.solver.objective import Objective, elastic_net
from foldwise.families.linear.terms import TermsMixin
from foldwise.runtime.blas import serial_blas
from foldwise.runtime.threads import map_threads, thread_limit

_CS = tuple(float(f"{C:.2g}") for C in np.logspace(-5, 2, 22))


class LinearSVCLearner(TermsMixin, ScoreClassifier):
    """See `LinearSVC`."""

    _path_parameters = ("C",)

    def __init__(
        self,
        penalty: str = "l2",
        loss: str = "squared_hinge",
        *,
        C: float = 1.0,
        fit_intercept: bool = True,
        intercept_scaling: float = 1.0,
        class_weight: Any = None,
        categorical_features: Any = None,
        multi_class: str = "ovr",
        tol: float = 1e-5,
        max_iter: int | None = None,
        n_jobs: int | None = None,
        random_state: Any = None,
        dual: bool | str = "auto",
        verbose: int = 0,
    ) -> None:
        self.penalty = penalty
        self.loss = loss
        self.C = C
        self.fit_intercept = fit_intercept
        self.intercept_scaling = intercept_scaling
        self.class_weight = class_weight
        self.categorical_features = categorical_features
        self.multi_class = multi_class
        self.tol = tol
        self.max_iter = max_iter
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.dual = dual
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to a frame, an array or a sparse matrix. A weight of 2 counts a row twice."""
        self._check_parameters()
        matrix = self._learn_terms(X)
        labels = Labels.read(y, sample_weight, matrix.shape[0])
        fits = self._fit_group(matrix, labels, [self])
        self.classes_, self.n_iter_ = labels.classes, fits.n_iter
        self.coef_, self.intercept_ = fits.slopes[0].copy(), fits.intercepts[0].copy()
        if not fits.converged[0]:
            self._warn_unconverged(self.n_iter_)
        return self

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_choice("loss", self.loss, ("squared_hinge", "hinge"))
        if self.loss == "hinge" and (self.penalty != "l2" or self.intercept_scaling == np.inf):
            raise InputError(
                'loss="hinge" needs penalty="l2" and a finite intercept_scaling. '
                'Change those, or use loss="squared_hinge".'
            )
        check_choice("penalty", self.penalty, ("l2", "l1"))
        check_choice("multi_class", self.multi_class, ("ovr",))
        check_choice("dual", self.dual, ("auto", True, False))
        check_number("C", self.C, 1e-100, 1e100)
        check_number("intercept_scaling", self.intercept_scaling, 0, above=True)
        check_flags(self, "fit_intercept")

    def _fit_group(self, X: Any, labels: Labels, group: Sequence[Self]) -> LinearFits:
        """The fit for each C, each started from that of the next lower one."""
        first, Cs = group[0], [member.C for member in group]
        if first.loss == "hinge":
            return first._fit_hinge(X, labels, Cs)
        design = as_design(X, first.fit_intercept, shift=first.intercept_scaling == np.inf)
        weights = labels.weighted(first.class_weight)
        n_classes = len(labels.classes)
        max_iter, ratio = first._most_steps(), float(first.penalty == "l1")

        def against_rest(code: int) -> list[Solution]:
            own, own_weights = _against_rest(labels, weights, code)
            newton = Newton(Objective(design, own.astype(np.intp), own_weights, SquaredHinge()))
            solutions = {
                C: newton.minimise(
                    elastic_net(design, 1 / C, ratio, first.intercept_scaling), first.tol, max_iter
                )
                for C in sorted(Cs)
            }
            return [solutions[C] for C in Cs]

        with thread_limit(first.n_jobs), serial_blas():
            by_class = map_threads(against_rest, range(n_classes) if n_classes > 2 else [1])
        solutions = [each for of_one_C in zip(*by_class, strict=True) for each in of_one_C]
        coefficients = np.array([each.coefficients for each in solutions])
        coefficients = coefficients.reshape(len(Cs), -1, design.width)
        return LinearFits.of(design.to_original(coefficients), design.intercept, solutions)

    def _fit_hinge(self, X: Any, labels: Labels, Cs: Sequence[float]) -> LinearFits:
        scale, weights = (
            self.intercept_scaling * self.fit_intercept,
            labels.weighted(self.class_weight),
        )
        rows = sparse.hstack([np.full((X.shape[0], 1), scale * 1.0), sparse.csr_array(X)], "csr")
        codes = range(len(labels.classes)) if len(labels.classes) > 2 else [1]

        def fit(job: tuple[float, int]) -> tuple[Floats, int, bool]:
            own, own_weights = _against_rest(labels, weights, job[1])
            costs = job[0] * (np.ones(len(own)) if own_weights is None else own_weights)
            return fit_hinge(rows, 2.0 * own - 1, costs, self.tol, self._most_steps())

        with thread_limit(self.n_jobs), serial_blas():
            found, rounds, converged = zip(*map_threads(fit, list(product(Cs, codes))), strict=True)
        betas = np.reshape(found, (len(Cs), len(codes), -1))
        is_done = np.reshape(converged, betas.shape[:2]).all(axis=1)
        return LinearFits(betas[..., 1:], betas[..., 0] * scale, is_done, max(rounds))

    def _search_axes(self, X: Any, y: Any) -> Mapping[str, Axis]:
        return {"C": Axis("low", _CS)}


def _against_rest(labels: Labels, weights: Floats | None, code: int) -> tuple[Mask, Floats | None]:
    """A class's rows, and each row's weight. Of more than two classes, only its own is weighted."""
    own = labels.codes == code
    if len(labels.classes) == 2 or weights is None:
        return own, weights
    return own, np.where(own, weights, 1.0 if labels.weights is None else labels.weights)
