"""Gradient boosting for a quantity."""

from sklearn.base import RegressorMixin

from foldwise.families.base.tags import AcceptsBlanks
from foldwise.families.boosting.quantity_learner import (
    BoostingQuantityLearner,
)


class HistGradientBoostingRegressor(RegressorMixin, BoostingQuantityLearner, AcceptsBlanks):
    """Gradient-boosted trees on binned columns, which take categories and missing values.

    It has the parameters and attributes of `HistGradientBoostingClassifier`, except `class_weight`
    and `classes_`, and these.

    Parameters
    ----------
    loss : {"squared_error", "absolute_error", "quantile", "poisson", "gamma"}
        The first, which is the default, predicts the mean, and the second the median. "poisson" is
        for counts, and "gamma" for amounts above 0: their trees add up to the mean's logarithm.
    quantile : float or None, default=None
        The quantile that the loss "quantile" predicts, between 0 and 1.

    Examples
    --------
    >>> X, y = [[x] for x in range(100)], [10] * 60 + [30] * 40
    >>> HistGradientBoostingRegressor().fit(X, y).predict([[30], [70]]).round(2).tolist()
    [10.0, 30.0]
    """
