"""The linear support vector classifier."""

from typing import Any

from sklearn.base import ClassifierMixin

from foldwise.families.base.tags import AcceptsSparse
from foldwise.families.linear.conversion import as_sklearn
from foldwise.families.linear.learners.svc import LinearSVCLearner


class LinearSVC(ClassifierMixin, LinearSVCLearner, AcceptsSparse):
    """A linear support vector machine; with more than two classes, each against the rest.

    It minimises `½ |β|² + C Σ_i weight_i max(0, 1 - y_i score_i)²`, for y = ±1. As in
    scikit-learn, β includes the intercept divided by `intercept_scaling`.

    Parameters
    ----------
    penalty : {"l2", "l1"}, default "l2"
        "l1" puts `|β|₁` in place of `½ |β|²`, which sets some coefficients to zero.
    loss : {"squared_hinge", "hinge"}, default "squared_hinge"
        "hinge" leaves out the square. It needs the "l2" penalty, and is slower. `tol` then bounds
        the duality gap, and `max_iter` counts rounds of coordinate descent.
    C : float, default 1
        The cost of a shortfall. Lower is simpler.
    fit_intercept : bool, default True
    intercept_scaling : float, default 1
        Higher values penalise the intercept less, and infinity not at all.
    class_weight : dict or "balanced", optional
        Multiplies the weight of each class's rows; against the rest, only in that class's model.
    categorical_features : list of names or positions, or a mask, optional
        Columns to treat as categories, besides a frame's text and categorical columns. Each
        level but the first gets a coefficient.
    multi_class : "ovr"
    tol : float, default 1e-5
        Stop when a Newton step would gain less than `tol²` of the objective.
    max_iter : int, optional
        At most this many Newton steps; 500 by default.
    n_jobs : int, optional
        Threads; all cores by default. The result does not depend on it.
    random_state, dual, verbose
        Accepted for scikit-learn's sake. The optimum does not depend on them.

    Attributes
    ----------
    classes_ : array (classes,)
    coef_ : array (1, terms) for two classes, or else (classes, terms)
    intercept_ : array (1,) or (classes,)
    n_iter_ : int
        The most steps that any class took.
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> model = LinearSVC().fit([[-2], [-1], [1], [2]], ["no", "no", "yes", "yes"])
    >>> model.predict([[-3], [3]]).tolist()
    ['no', 'yes']
    """

    def to_sklearn(self) -> Any:
        """The fitted model as scikit-learn's own. A pipeline encodes any categories first."""
        from sklearn import svm

        options = {name: getattr(self, name) for name in ("penalty", "loss", "C", "fit_intercept")}
        return as_sklearn(self, svm.LinearSVC(**options))
