"""Logistic regression's parameters and its fit."""

import math
import warnings
from collections.abc import Mapping, Sequence
from dataclasses import replace
from typing import Any, Self

import numpy as np

from foldwise.arrays import Floats
from foldwise.core.search_protocol import Axis, Candidate, Path
from foldwise.core.validation import check_choice, check_number, or_default
from foldwise.errors import FoldwiseWarning, InputError
from foldwise.families.base.inputs import Labels, check_flags
from foldwise.families.linear.classifier import LinearFits, ProbabilityClassifier
from foldwise.families.linear.inference.likelihood import infer
from foldwise.families.linear.inference.logistic_summary import (
    FitFacts,
    logistic_notes,
)
from foldwise.families.linear.solver.descent import descend
from foldwise.families.linear.solver.design import Rescaling, as_design
from foldwise.families.linear.solver.firth import fit_firth
from foldwise.families.linear.solver.losses import log_loss
from foldwise.families.linear.solver.newton import LARGEST_HESSIAN, Newton, Solution
from foldwise.families.linear.solver.objective import Objective, Penalty, elastic_net
from foldwise.families.linear.terms import TermsMixin
from foldwise.runtime.blas import serial_blas
from foldwise.runtime.threads import thread_limit

_SOLVERS = (
    *("auto", "newton", "gd", "lbfgs", "liblinear", "sag", "saga"),
    *("newton-cg", "newton-cholesky", "newton-cd", "newton-cd-gram"),
)
_RATIO_OF_PENALTY = {"l1": 1.0, "l2": 0.0}
_MOST_DESCENT_STEPS = 20_000
_ALPHAS = tuple(float(f"{alpha:.2g}") for alpha in np.logspace(4, -3, 22))


class LogisticLearner(TermsMixin, ProbabilityClassifier):
    """See `LogisticRegression`."""

    _path_parameters = ("alpha", "C")
    loss_curve_: Floats
    intercept_scaling: float = 1  # For pickles from before this parameter.

    def __init__(
        self,
        *,
        alpha: float | None = None,
        C: float | None = None,
        l1_ratio: float | None = 0.0,
        penalty: str | None = "auto",
        fit_intercept: bool = True,
        class_weight: Any = None,
        firth: bool = False,
        categorical_features: Any = None,
        solver: str = "auto",
        tol: float = 1e-5,
        max_iter: int | None = None,
        learning_rate: float = 0.1,
        warm_start: bool = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        dual: bool = False,
        verbose: int = 0,
        intercept_scaling: float = 1,
    ) -> None:
        self.alpha = alpha
        self.C = C
        self.l1_ratio = l1_ratio
        self.penalty = penalty
        self.fit_intercept = fit_intercept
        self.class_weight = class_weight
        self.firth = firth
        self.categorical_features = categorical_features
        self.solver = solver
        self.tol = tol
        self.max_iter = max_iter
        self.learning_rate = learning_rate
        self.warm_start = warm_start
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.dual = dual
        self.verbose = verbose
        self.intercept_scaling = intercept_scaling

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit to a frame, an array or a sparse matrix. A weight of 2 counts a row twice."""
        self._check_parameters()
        self._warn_of_overridden_parameters()
        matrix = self._learn_terms(X)
        labels = Labels.read(y, sample_weight, matrix.shape[0])
        with thread_limit(self.n_jobs), serial_blas():
            objective = self._objective(matrix, labels)
            solution, inference = self._solve(objective), None
            if self._alpha() == 0:
                polish = self.solver != "gd" and not self.firth
                solution, inference = infer(objective, solution, firth=self.firth, polish=polish)
        fits = self._fits(objective, [solution])
        self.classes_ = labels.classes
        self.coef_, self.intercept_ = fits.slopes[0].copy(), fits.intercepts[0].copy()
        self.n_iter_ = np.array([solution.n_iter])
        self._facts = FitFacts(
            alpha=self._alpha(),
            firth=bool(self.firth),
            intercept=objective.design.intercept,
            class_weighted=self.class_weight is not None,
            converged=solution.converged,
            weight=float(objective.totals.sum()),
            null_deviance=2 * objective.null_loss(),
            inference=inference,
        )
        if inference is not None and inference.separation is not None:
            note = logistic_notes(self._facts, self._terms())[0]
            warnings.warn(f"{note.message} {note.remedy}", FoldwiseWarning, stacklevel=2)
        elif not solution.converged:
            self._warn_unconverged(solution.n_iter)
        return self

    def _check_parameters(self) -> None:
        super()._check_parameters()
        check_number("alpha", self.alpha, 0, 1e100, optional=True)
        C, penalty = or_default(self.C, None), or_default(self.penalty, "auto")
        check_number("C", C, 1e-100, optional=True)
        check_number("l1_ratio", self.l1_ratio, 0, 1, optional=self.penalty != "elasticnet")
        check_number("learning_rate", self.learning_rate, 0, above=True)
        check_choice("penalty", penalty, ("auto", "l2", "l1", "elasticnet", None))
        check_choice("solver", self.solver, _SOLVERS)
        check_flags(self, "fit_intercept", "firth", "warm_start")
        check_choice("dual", or_default(self.dual, False), (True, False))
        check_choice("intercept_scaling", or_default(self.intercept_scaling, 1), [1])
        if self.alpha is not None and C is not None:
            raise InputError(
                f"Both alpha={self.alpha!r} and C={self.C!r} are given, but C is 1 / alpha. "
                "Give one of them, not both."
            )
        if self.firth and (self._alpha() > 0 or self.solver == "gd"):
            raise InputError(
                "firth=True is a penalty of its own, with its own solver. "
                'Leave out alpha, C and solver="gd".'
            )

    def _warn_of_overridden_parameters(self) -> None:
        if self.penalty is None and (
            self.alpha or or_default(self.C, 1) not in (None, 1, math.inf)
        ):
            overridden = "alpha and C"
        elif self.l1_ratio and self.l1_ratio != self._l1_ratio():
            overridden = "l1_ratio"
        else:
            return
        message = f"penalty={self.penalty!r} overrides {overridden}. Leave out one or the other."
        warnings.warn(message, FoldwiseWarning, stacklevel=3)

    def _alpha(self) -> float:
        if self.penalty is None:
            return 0.0
        if (C := or_default(self.C, None)) is not None:
            return 1 / float(C)
        return float(not self.firth) if self.alpha is None else float(self.alpha)

    def _l1_ratio(self) -> float:
        return _RATIO_OF_PENALTY.get(str(self.penalty), self.l1_ratio or 0.0)

    def _objective(self, X: Any, labels: Labels) -> Objective:
        design = as_design(X, self.fit_intercept)
        if self.solver == "gd":
            design = replace(design, rescaling=Rescaling())  # Its steps depend on the units.
        weights = labels.weighted(self.class_weight)
        return Objective(design, labels.codes, weights, log_loss(len(labels.classes)))

    def _solve(self, objective: Objective) -> Solution:
        if hasattr(self, "loss_curve_"):
            del self.loss_curve_
        if self.firth:
            if objective.loss.n_scores > 1 or objective.size > LARGEST_HESSIAN:
                raise InputError(
                    f"firth=True takes two classes and at most {LARGEST_HESSIAN:,} coefficients, "
                    f"but there are {len(objective.totals)} and {objective.size:,}. "
                    "Use a small alpha instead, which also keeps the estimates finite."
                )
            return fit_firth(objective, self.tol, self._most_steps())
        start, penalty = self._start(objective), self._penalty(objective)
        if self.solver != "gd":
            return Newton(objective, start).minimise(penalty, self.tol, self._most_steps())
        solution, self.loss_curve_ = descend(
            objective, penalty, start, self.learning_rate, self.tol, self._most_steps()
        )
        return solution

    def _penalty(self, objective: Objective) -> Penalty:
        return elastic_net(objective.design, self._alpha(), self._l1_ratio())

    def _most_steps(self) -> int:
        is_default_descent = self.solver == "gd" and self.max_iter is None
        return _MOST_DESCENT_STEPS if is_default_descent else super()._most_steps()

    def _coefficients(self, intercept: bool) -> Floats:
        return np.column_stack([self.intercept_, self.coef_]) if intercept else self.coef_

    def _start(self, objective: Objective) -> Floats | None:
        if not (self.warm_start and hasattr(self, "coef_")):
            return None
        last = self._coefficients(objective.design.intercept)
        return objective.design.from_original(last) if last.shape == objective.shape else None

    def _fits(self, objective: Objective, solutions: Sequence[Solution]) -> LinearFits:
        design = objective.design
        coefficients = design.to_original(np.array([each.coefficients for each in solutions]))
        if objective.loss.n_scores > 1:
            # Adding the same to every class changes nothing, unless an L1 penalty sees it.
            free = slice(design.intercept if self._l1_ratio() and self._alpha() else None)
            coefficients[..., free] -= coefficients[..., free].mean(axis=1, keepdims=True)
        return LinearFits.of(coefficients, design.intercept, solutions)

    def _search_axes(self, X: Any, y: Any) -> Mapping[str, Axis]:
        alphas = () if self.firth or self.penalty is None else _ALPHAS
        if or_default(self.C, None) is None:
            return {"alpha": Axis("high", alphas), "C": Axis("low")}
        return {"C": Axis("low", [1 / alpha for alpha in alphas]), "alpha": Axis("high")}

    def _search_path(
        self, X: Any, y: Any, candidates: Sequence[Candidate], sample_weight: Any = None
    ) -> Path | None:
        for candidate in candidates:
            if candidate.get("firth", self.firth) or candidate.get("solver", self.solver) == "gd":
                return None
        return super()._search_path(X, y, candidates, sample_weight)

    def _fit_group(self, X: Any, labels: Labels, group: Sequence[Self]) -> LinearFits:
        first, solutions = group[0], {}
        with thread_limit(first.n_jobs), serial_blas():
            objective = first._objective(X, labels)
            newton = Newton(objective)
            for position in np.argsort([-member._alpha() for member in group], kind="stable"):
                member = group[position]
                # Without a penalty there may be no optimum, and then the start matters.
                solver = newton if member._alpha() else Newton(objective)
                penalty = member._penalty(objective)
                solutions[position] = solver.minimise(penalty, first.tol, first._most_steps())
        return first._fits(objective, [solutions[position] for position in sorted(solutions)])
