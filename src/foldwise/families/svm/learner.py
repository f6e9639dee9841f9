"""The support vector classifier's parameters, its fit and its decisions."""

import math
import sys
from collections.abc import Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, Self

import numpy as np

from foldwise.arrays import Array, Floats
from foldwise.core.convergence import warn_unconverged
from foldwise.core.search_protocol import Axis, Candidate, Path
from foldwise.core.validation import (
    check_choice,
    check_fitted,
    check_number,
    class_factors,
    numeric_matrix,
    or_default,
)
from foldwise.errors import InputError
from foldwise.families.base.inputs import Labels, candidate_estimators, check_flags
from foldwise.families.svm.gram import Gram
from foldwise.families.svm.kernels import KERNEL_NAMES, MAX_DEGREE, PRECOMPUTED, Kernel
from foldwise.families.svm.machine import class_decisions, pair_decisions, winners
from foldwise.families.svm.path import SVCPath
from foldwise.families.svm.solver import Settings
from foldwise.families.svm.training import train
from foldwise.runtime.threads import thread_limit

_FINITE = sys.float_info.max


class SVCLearner:
    """See `SVC`."""

    verbose: int = False  # For pickles from before this parameter.

    def __init__(
        self,
        *,
        C: float = 1.0,
        kernel: Any = "rbf",
        degree: int = 3,
        gamma: float | str = "scale",
        coef0: float = 0.0,
        shrinking: bool = True,
        probability: bool | str = False,
        tol: float = 1e-3,
        cache_size: float = 200,
        class_weight: Any = None,
        max_iter: int = -1,
        decision_function_shape: str = "ovr",
        break_ties: bool = False,
        random_state: Any = None,
        n_jobs: int | None = None,
        verbose: int = False,
    ) -> None:
        self.C = C
        self.kernel = kernel
        self.degree = degree
        self.gamma = gamma
        self.coef0 = coef0
        self.shrinking = shrinking
        self.probability = probability
        self.tol = tol
        self.cache_size = cache_size
        self.class_weight = class_weight
        self.max_iter = max_iter
        self.decision_function_shape = decision_function_shape
        self.break_ties = break_ties
        self.random_state = random_state
        self.n_jobs = n_jobs
        self.verbose = verbose

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Fit the machines. `sample_weight` multiplies C for each row."""
        self._check_parameters()
        X = np.ascontiguousarray(numeric_matrix(self, X, reset=True))
        labels = Labels.read(y, sample_weight, len(X))
        codes, weights = labels.codes, self._weights(labels)
        C, settings = self._penalty(), self._settings()
        given, (X, gram) = X, self._gram(X)
        with thread_limit(self.n_jobs):
            trained = train(gram, X, codes, len(labels.classes), weights, [C], settings)
            self._calibration: Any = None
            if or_default(self.probability, False):
                from foldwise.families.svm.calibration import calibrate

                seed = self.random_state
                self._calibration = calibrate(gram, X, codes, weights, C, settings, seed)

        stack = trained.machines
        machine = replace(stack, coefficients=stack.coefficients[0], intercepts=stack.intercepts[0])
        self._machine = machine
        self.classes_ = labels.classes
        self.class_weight_ = class_factors(self.class_weight, labels.classes, codes)
        self.support_ = trained.support.astype(np.int32)
        self.support_vectors_ = machine.vectors if gram.precomputed is None else np.empty((0, 0))
        self.n_support_ = machine.counts.astype(np.int32)
        self.dual_coef_ = self._sign * machine.coefficients
        self.intercept_ = self._sign * machine.intercepts
        self.n_iter_ = trained.iterations[0]
        self.fit_status_ = int(not trained.converged[0])
        self.shape_fit_ = given.shape
        if self.fit_status_:
            warn_unconverged(
                f"SVC stopped after {self.n_iter_.max():,} steps without reaching "
                f"tol={self.tol:g}. Standardise the columns, lower C, or raise max_iter or tol.",
            )
        return self

    def decision_function(self, X: Any) -> Floats:
        """(n,) for two classes, positive for the second; else a column per class or per pair."""
        return self._decisions(self._pair_decisions(X), len(self.classes_))

    def predict(self, X: Any) -> Array:
        """The class with most votes or, with `probability`, the most probable class."""
        pairs = self._pair_decisions(X)
        if self._calibration is not None:
            return self.classes_[self._probabilities(pairs).argmax(axis=1)]
        return self.classes_[winners(pairs, len(self.classes_), self.break_ties)]

    @property
    def _sign(self) -> float:
        """A pair is positive for its first class, but a two-class model for its second."""
        return -1.0 if len(self.classes_) == 2 else 1.0

    def _check_parameters(self) -> None:
        check_number("C", self.C, 0, above=True)
        if not callable(self.kernel):
            check_choice("kernel", self.kernel, (*KERNEL_NAMES, PRECOMPUTED))
        check_number("degree", self.degree, 0, MAX_DEGREE, integer=True)
        if isinstance(self.gamma, str):
            check_choice("gamma", self.gamma, ("scale", "auto"))
        else:
            check_number("gamma", self.gamma, 0, _FINITE)
        check_number("coef0", self.coef0, -_FINITE, _FINITE)
        check_number("tol", self.tol, 0, above=True)
        check_number("cache_size", self.cache_size, 0, above=True)
        check_number("max_iter", self.max_iter, -1, integer=True)
        check_choice("decision_function_shape", self.decision_function_shape, ("ovr", "ovo"))
        check_flags(self, "shrinking", "break_ties")
        check_choice("probability", or_default(self.probability, False), (True, False))
        if self.break_ties and self.decision_function_shape == "ovo":
            raise InputError(
                "break_ties is True, but decision_function_shape is 'ovo', which gives no score "
                "per class to break a tie with. Change one of the two."
            )

    def _penalty(self) -> float:
        """C. Infinity asks for a hard margin, and a huge number gives one without making NaNs."""
        return min(float(self.C), 1e100)

    def _settings(self) -> Settings:
        max_iter = None if self.max_iter == -1 else int(self.max_iter)
        return Settings(float(self.tol), max_iter, self.cache_size * 2.0**20, bool(self.shrinking))

    @property
    def _is_given(self) -> bool:
        """Whether the kernel's values come from the user."""
        return callable(self.kernel) or self.kernel == PRECOMPUTED

    def _gram(self, X: Floats) -> tuple[Floats, Gram]:
        """The rows that a machine is made of, and their kernel matrix."""
        if not self._is_given:
            return X, Gram.of(self._kernel(X), X)
        self._training_rows = X.copy() if callable(self.kernel) else None
        values = self._kernel_values(X)
        if values.shape != (len(X), len(X)):
            raise InputError(
                f"The precomputed kernel must be a square matrix, but X has the shape {X.shape}. "
                "Give it a row and a column for each training row."
            )
        numbers = np.arange(len(X), dtype=float)[:, None]
        gram = Gram.of(Kernel(PRECOMPUTED, 0.0, 0, 0.0), numbers)
        return numbers, replace(gram, precomputed=np.require(values, float, ["C", "W"]))

    def _kernel_values(self, X: Floats) -> Floats:
        if not callable(self.kernel) or self._training_rows is None:
            return X
        values = np.asarray(self.kernel(X, self._training_rows), float)
        shape = len(X), len(self._training_rows)
        if values.shape != shape or not np.isfinite(values).all():
            raise InputError(
                f"The kernel function gave the shape {values.shape}, or a value not finite. "
                f"It must give a number for each pair of rows, in the shape {shape}."
            )
        return values

    def _kernel(self, X: Floats) -> Kernel:
        """The kernel, with a named gamma worked out from the training rows `X`."""
        gamma = self.gamma
        if self.kernel in ("linear", "cosine"):
            gamma = 0.0
        elif gamma == "auto":
            gamma = 1 / X.shape[1]
        elif gamma == "scale":
            with np.errstate(over="ignore", invalid="ignore"):
                variance = float(X.var())
            gamma = 1 / (X.shape[1] * variance) if variance else 1.0
            if not 0 < gamma < math.inf:
                raise InputError(
                    f"gamma is 'scale', but the variance of X, {variance:g}, is out of range. "
                    "Standardise the columns."
                )
        return Kernel(str(self.kernel), float(gamma), int(self.degree), float(self.coef0))

    def _weights(self, labels: Labels) -> Floats:
        """Each row's multiple of C."""
        weights = labels.weighted(self.class_weight, by_rows=True)
        return np.ones(len(labels.codes)) if weights is None else weights

    def _decisions(self, pairs: Floats, n_classes: int) -> Floats:
        by_pair = n_classes > 2 and self.decision_function_shape == "ovo"
        return pairs if by_pair else class_decisions(pairs, n_classes)

    def _pair_decisions(self, X: Any) -> Floats:
        check_fitted(self, "_machine")
        X = numeric_matrix(self, X, reset=False)
        with thread_limit(self.n_jobs):
            return pair_decisions(self._machine, self._kernel_values(X))

    def _probabilities(self, pairs: Floats) -> Floats:
        values = class_decisions(pairs, len(self.classes_)).reshape(len(pairs), -1)
        return self._calibration.predict_proba(values)

    def _search_axes(self, X: Any, y: Any) -> Mapping[str, Axis]:
        axes = {"C": Axis("low", (0.01, 0.1, 1.0, 10.0, 100.0))}
        if self.kernel == "rbf":
            scale = SVCLearner()._kernel(numeric_matrix(copy(self), X, reset=True)).gamma
            axes["gamma"] = Axis("low", (scale / 16, scale / 4, scale, scale * 4))
        return axes

    def _search_path(
        self, X: Any, y: Any, candidates: Sequence[Candidate], sample_weight: Any = None
    ) -> Path | None:
        estimators = candidate_estimators(self, candidates)
        if not estimators or any(
            or_default(e.probability, False) or e._is_given for e in estimators
        ):
            return None
        X = np.ascontiguousarray(numeric_matrix(copy(self), X, reset=True))
        return SVCPath(estimators, X, Labels.read(y, sample_weight, len(X)))
