"""Logistic regression, for prediction and for inference."""

from collections.abc import Sequence
from typing import Any

from sklearn.base import ClassifierMixin
from sklearn.utils.validation import check_is_fitted

from foldwise.arrays import Floats
from foldwise.families.base.tags import AcceptsSparse
from foldwise.families.linear.conversion import as_sklearn
from foldwise.families.linear.inference.logistic_summary import (
    logistic_notes,
    logistic_summary,
)
from foldwise.families.linear.inference.summary import Summary
from foldwise.families.linear.learners.logistic import LogisticLearner


class LogisticRegression(ClassifierMixin, LogisticLearner, AcceptsSparse):
    """Logistic regression for two classes, and multinomial regression for more.

    It minimises `Σ_i weight_i logloss_i + alpha (l1_ratio |β|₁ + (1 - l1_ratio) |β|² / 2)`.
    The intercept is never penalised.

    Parameters
    ----------
    alpha : float, optional
        The penalty's strength; 0 for none. It is 1 unless `C`, `penalty=None` or `firth` says
        otherwise.
    C : float, optional
        `1 / alpha`; infinity for no penalty. Giving both is an error.
    l1_ratio : float, default 0
        0 for ridge, 1 for lasso, and between them for the elastic net.
    penalty : {"auto", "l2", "l1", "elasticnet", None}, default "auto"
        The older way to choose the penalty. "auto" leaves it to `l1_ratio`.
    fit_intercept : bool, default True
    class_weight : dict or "balanced", optional
        Multiplies the weight of each class's rows.
    firth : bool, default False
        Firth's bias reduction, whose estimates are finite under separation. For two classes and
        no other penalty.
    categorical_features : list of names or positions, or a mask, optional
        Columns to treat as categories, besides a frame's text and categorical columns. Each
        level but the first gets a coefficient.
    solver : str, default "auto"
        "gd" is batch gradient descent. Any of scikit-learn's names means Newton's method.
    tol : float, default 1e-5
        Newton's method stops when a step would gain less than `tol²` of the objective, and
        gradient descent when no entry of the mean objective's gradient exceeds `tol`.
    max_iter : int, optional
        At most this many steps: by default 500 of Newton's, or 20,000 of gradient descent.
    learning_rate : float, default 0.1
        The step size of gradient descent.
    warm_start : bool, default False
        Start from the last fit's coefficients.
    n_jobs : int, optional
        Threads; all cores by default. The result does not depend on it.
    random_state, dual, verbose
        Accepted for scikit-learn's sake. The optimum does not depend on them.
    intercept_scaling : 1
        Any other value is refused, as the intercept has no penalty to scale.

    Attributes
    ----------
    classes_ : array (classes,)
    coef_ : array (1, terms) for two classes, or else (classes, terms)
    intercept_ : array (1,) or (classes,)
    standard_errors_ : array (1 + terms,) or (classes, 1 + terms)
        For an unpenalised fit, with any intercept first. NaN where `summary()` says why.
    loss_curve_ : array (n_iter + 1,)
        For gradient descent, the mean objective at the start and after each step.
    n_iter_ : array (1,)
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> model = LogisticRegression().fit([[1], [2], [3], [4]], ["no", "no", "yes", "yes"])
    >>> model.predict_proba([[4]]).round(2).tolist()
    [[0.19, 0.81]]
    """

    def to_sklearn(self) -> Any:
        """The fitted model as scikit-learn's own. A pipeline encodes any categories first."""
        from sklearn import linear_model

        return as_sklearn(self, linear_model.LogisticRegression(fit_intercept=self.fit_intercept))

    def summary(
        self, *, confidence: float = 0.95, feature_names: Sequence[str] | None = None
    ) -> Summary:
        """Coefficients and odds ratios by name, with z, p, intervals, deviance and AIC.

        With more than two classes, each is compared with the first. Where tests would mislead,
        as under a penalty or separation, they are left out and the notes say why.
        `feature_names` names the columns of a model that was fitted to an array.
        """
        check_is_fitted(self, "coef_")
        terms = self._terms(feature_names)
        coefficients = self._coefficients(self._facts.intercept)
        return logistic_summary(self._facts, terms, coefficients, self.classes_, confidence)

    @property
    def standard_errors_(self) -> Floats:
        check_is_fitted(self, "coef_")
        if self._facts.inference is None:
            note = logistic_notes(self._facts, self._terms())[0]
            raise AttributeError(f"{note.message} {note.remedy}")
        errors = self._facts.inference.errors
        return errors[0] if len(errors) == 1 else errors

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.classifier_tags.multi_class = not self.firth
        return tags
