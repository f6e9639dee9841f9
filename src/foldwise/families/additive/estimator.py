"""Logistic regression with a curve for each number and an effect for each level."""

from sklearn.base import ClassifierMixin

from foldwise.families.additive.class_learner import (
    AdditiveClassLearner,
)
from foldwise.families.base.tags import AcceptsBlanks


class AdditiveLogisticRegression(ClassifierMixin, AdditiveClassLearner, AcceptsBlanks):
    """A scorecard: the log odds are an intercept plus one effect for each column.

    A number's effect is a piecewise-linear curve with knots at quantiles, flat beyond the outer
    ones. A category has an effect for each level. Blanks have an effect of their own. The fit is
    the same in any units, so the columns need no scaling.

    Parameters
    ----------
    smoothing : float or "auto", default 0.5
        The penalty on each curve's departure from a straight line. Higher is straighter. "auto"
        estimates each column's own from the data, in place of this and `alpha`, and drops the
        columns that do not help.
    alpha : float, default 3
        The ridge penalty on levels, on blanks and on each line's slope per standard deviation.
    n_knots : int, default 20
        Knots per curve. A column with fewer values has fewer, and a spike adds its neighbours.
    pairs : int, "auto" or list of pairs of columns, default 0
        The most pairs of columns that get a table of what they do together. Only those that
        validation supports are kept. "auto" is 10. Pairs that are listed are kept as they are.
    monotonic_cst : dict or list, optional
        For each column, 1 if the second of two classes may only grow likelier with it, -1 if only
        less likely, or 0. Such a column is in no pair.
    categorical_features : list of names or positions, or a mask, optional
        Columns to treat as categories, besides a frame's text and categorical columns. An
        ordered categorical column gets a curve along its levels.
    class_weight : dict or "balanced", optional
        Multiplies the weight of each class's rows in the loss.
    tol : float, default 1e-4
        Stop when a Newton step would gain less than `tol²` of the objective. With "auto", a
        gain below `100 tol` in log likelihood is enough too.
    max_iter : int, optional
        At most this many Newton steps; 500 by default.
    n_jobs : int, optional
        Threads; all cores by default. The result does not depend on it.

    Attributes
    ----------
    classes_ : array (classes,)
    intercept_ : array (1,) for two classes, or else (classes,)
        The mean score of the training rows, over which each column's effect averages zero.
    pairs_ : list of pairs of column names
    n_iter_ : int
    n_features_in_, feature_names_in_

    Examples
    --------
    >>> ages, at_risk = [[20], [40], [60]] * 10, [1, 0, 1] * 10
    >>> model = AdditiveLogisticRegression().fit(ages, at_risk)
    >>> model.predict([[22], [41], [65]]).tolist()
    [1, 0, 1]
    """
