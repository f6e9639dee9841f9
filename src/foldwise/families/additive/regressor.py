"""Regression with a curve for each number and an effect for each level."""

from sklearn.base import RegressorMixin

from foldwise.families.additive.quantity_learner import AdditiveQuantityLearner
from foldwise.families.base.tags import AcceptsBlanks


class AdditiveRegression(RegressorMixin, AdditiveQuantityLearner, AcceptsBlanks):
    """A quantity as an intercept plus one effect for each column, or its logarithm as that sum.

    It has the parameters and attributes of `AdditiveLogisticRegression`, except `class_weight` and
    `classes_`, with the defaults `smoothing="auto"` and `n_knots=32`. Its `intercept_` is a float.
    The fit is the same in any units of the columns and of the quantity.

    Parameters
    ----------
    loss : {"squared_error", "poisson", "gamma"}, default "squared_error"
        With the first, effects are amounts that add up. With the others they are the logarithms of
        factors, and predictions stay above 0. "poisson" suits counts, and amounts that may be 0.
        "gamma" suits amounts above 0 whose errors grow in proportion, such as prices.
    clip : bool, default False
        Keep predictions within the range of the training outcomes. It suits a quantity that often
        lies at a limit. Factors could multiply to an absurd amount, so for them the upper end is
        the mean of the 20 largest outcomes, or of the largest 1% of a small table.

    Examples
    --------
    >>> hours, pay = [[10], [20], [30], [40]] * 5, [100, 200, 300, 500] * 5
    >>> AdditiveRegression().fit(hours, pay).predict([[20], [35]]).round().tolist()
    [200.0, 400.0]
    """
