"""The support vector classifier."""

from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin
from sklearn.exceptions import NotFittedError
from sklearn.utils.metaestimators import available_if
from sklearn.utils.validation import check_is_fitted

from foldwise.arrays import Floats
from foldwise.core.validation import (
    or_default,
)
from foldwise.families.base.tags import AcceptsSparse
from foldwise.families.svm.learner import SVCLearner
from foldwise.families.svm.machine import hyperplanes


def _has_probabilities(estimator: "SVC") -> bool:
    if not or_default(estimator.probability, False):
        raise AttributeError("predict_proba is not available when probability=False")
    return True


class SVC(ClassifierMixin, SVCLearner, AcceptsSparse):
    """A support vector classifier. Several classes are fitted one against one.

    Parameters
    ----------
    C : float, default=1.0
        The penalty on a row inside the margin. Larger values follow the training rows more closely.
    kernel : {"rbf", "linear", "poly", "sigmoid", "cosine", "precomputed"} or callable
        exp(-gamma |u - v|²), u·v, (gamma u·v + coef0)^degree, tanh(gamma u·v + coef0), or the
        cosine of the angle between u and v. With "precomputed", X holds each row's kernel values
        with the training rows. A function takes two matrices, and gives the values of all pairs.
    degree : int, default=3
        The degree of the polynomial kernel.
    gamma : {"scale", "auto"} or float, default="scale"
        "scale" is 1 / (n_features X.var()), and "auto" is 1 / n_features.
    coef0 : float, default=0.0
        The constant in the polynomial and sigmoid kernels.
    shrinking : bool, default=True
        Whether to set settled rows aside when the cache is too small. It changes only the speed.
    probability : bool, default=False
        Whether to offer `predict_proba`, calibrated on five folds with the rows' and classes'
        weights. `predict` then follows it.
    tol : float, default=1e-3
        The largest violation of the optimality conditions at which the solver stops.
    cache_size : float, default=200
        Mebibytes of kernel values to keep, for each pair of classes that is being solved.
    class_weight : dict or "balanced", default=None
        Multiplies C for the rows of each class. "balanced" is inverse to a class's rows, whatever
        their `sample_weight`.
    max_iter : int, default=-1
        The most steps for a pair of classes. -1 is ten million, or 100 per row if that is more.
    decision_function_shape : {"ovr", "ovo"}, default="ovr"
        With several classes, whether `decision_function` has a column per class or per pair.
    break_ties : bool, default=False
        Whether a tied vote goes to the class with the larger margins, rather than to the first.
    random_state : int, RandomState or None, default=None
        Shuffles the folds for `probability`. None is the same as 0.
    n_jobs : int or None, default=None
        Threads to use. None is all cores. The result does not depend on it.
    verbose
        Accepted for scikit-learn's sake. Nothing is printed.

    Attributes
    ----------
    classes_ : array of shape (n_classes,)
    class_weight_ : array of shape (n_classes,)
        Each class's multiple of C.
    support_ : array of shape (n_vectors,)
        The row numbers of the support vectors, grouped by class.
    support_vectors_ : array of shape (n_vectors, n_features)
    n_support_ : array of shape (n_classes,)
    dual_coef_ : array of shape (n_classes - 1, n_vectors)
        In the layout of scikit-learn's SVC.
    intercept_ : array of shape (n_pairs,)
    coef_ : array of shape (n_pairs, n_features)
        For the linear kernel only.
    n_iter_ : array of shape (n_pairs,)
    fit_status_ : int
        0 if the solver converged, and 1 if it stopped short.
    shape_fit_ : tuple
        The shape of the training input.
    n_features_in_ : int
    feature_names_in_ : array of shape (n_features,)
        Set when the input has column names.

    Examples
    --------
    >>> model = SVC().fit([[0, 0], [1, 1], [0, 1], [1, 0]], ["same", "same", "other", "other"])
    >>> model.predict([[0.9, 0.9], [0.1, 0.9]]).tolist()
    ['same', 'other']
    """

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.pairwise = self.kernel == "precomputed"
        return tags

    @property
    def coef_(self) -> Floats:
        """(n_pairs, n_features): the weights of the columns, for the linear kernel."""
        check_is_fitted(self)
        if self._machine.kernel.name != "linear":
            raise AttributeError("coef_ is only available when using a linear kernel")
        return self._sign * hyperplanes(self._machine).T

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_proba(self, X: Any) -> Floats:
        """(n, n_classes): calibrated probabilities."""
        check_is_fitted(self)
        if self._calibration is None:
            raise NotFittedError("This SVC was fitted with probability=False. Fit it again.")
        return self._probabilities(self._pair_decisions(X))

    @available_if(_has_probabilities)  # type: ignore[untyped-decorator]
    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))
