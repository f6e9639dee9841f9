"""The random forest estimators."""

from collections.abc import Callable
from typing import Any

import numpy as np
from sklearn.base import ClassifierMixin, RegressorMixin
from sklearn.metrics import r2_score

from foldwise.arrays import Array, Floats
from foldwise.families.forest.base import Forest
from foldwise.families.tree.cart.estimator import DecisionTreeClassifier, DecisionTreeRegressor


class RandomForestClassifier(ClassifierMixin, Forest):
    """A random forest with exact splits, which takes categories and missing values.

    Each tree grows on its own sample of the rows, and each node on its own draw of the columns.
    The probabilities are the mean of the trees'.

    Parameters
    ----------
    n_estimators : int, default=100
        The number of trees. With one `random_state`, a larger forest starts with a smaller one's.
    criterion : {"gini", "entropy", "log_loss", "misclassification"}, default="gini"
        The impurity that splits reduce. "log_loss" is another name for "entropy".
    max_depth : int or None, default=None
        The most splits on a path from the root to a leaf.
    min_samples_split : int or float, default=2
        The fewest distinct rows in a node that is split; a float is a fraction of all rows.
    min_samples_leaf : int or float, default=1
        The fewest distinct rows in a leaf; a float is a fraction of all rows.
    min_weight_fraction_leaf : float, default=0.0
        The least share of a tree's total weight in a leaf.
    max_features : int, float, {"sqrt", "log2"} or None, default="sqrt"
        How many columns each node draws. It draws more while none of them varies. None is all.
    max_leaf_nodes : int or None, default=None
        The most leaves in a tree. The split that gains most is made first.
    min_impurity_decrease : float, default=0.0
        The least gain of a split: its decrease in impurity times its share of the total weight.
    bootstrap : bool, default=True
        Whether each tree draws its rows with replacement, in proportion to their weights.
        Otherwise every tree gets every row, with its weight.
    oob_score : bool or callable, default=False
        Whether to predict each row by the trees that did not draw it, and score that by accuracy.
        A function of `(y_true, y_pred)` scores it instead. Both are positions in `classes_`.
    n_jobs : int or None, default=None
        Threads; None or -1 is all cores. The forest does not depend on it.
    random_state : int, RandomState or None, default=None
        Seeds the draws of rows and columns.
    verbose : int, default=0
        Above 0, `fit` counts the finished trees on standard error.
    warm_start : bool, default=False
        Whether `fit` keeps the fitted trees, and adds to them up to `n_estimators`.
    class_weight : dict, "balanced", "balanced_subsample" or None, default=None
        Multiplies the weight of each row by that of its class. "balanced" gives the classes equal
        total weights. "balanced_subsample" does so within each tree's sample, after the draw.
    ccp_alpha : float, default=0.0
        The cost of a leaf in the cost-complexity pruning of each tree.
    max_samples : int, float or None, default=None
        The draws for each tree. A float is a fraction of the total weight, and may exceed 1.
        None is the number of rows.
    monotonic_cst : None
        Not supported; any other value is refused.
    categorical_features : list of names or positions, mask, or None, default=None
        Columns to split as sets of levels, besides the text and categorical columns of a frame.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    n_classes_ : int
    estimator_ : DecisionTreeClassifier, unfitted
    estimators_ : list of DecisionTreeClassifier, built on first use
    estimators_samples_ : list of ndarray
    feature_importances_ : ndarray of shape (n_features,)
    oob_score_ : float, if `oob_score` is set
    oob_decision_function_ : ndarray of shape (n_rows, n_classes), if `oob_score` is set
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,), if the input had names
    n_outputs_ : int, always 1

    Examples
    --------
    >>> X, y = [[1], [2], [3], [7], [8], [9]], ["no", "no", "no", "yes", "yes", "yes"]
    >>> forest = RandomForestClassifier(oob_score=True, random_state=0).fit(X, y)
    >>> forest.predict([[2], [8]]).tolist()
    ['no', 'yes']
    >>> forest.oob_score_
    1.0
    """

    _tree_type = DecisionTreeClassifier

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "gini",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = "sqrt",
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: bool | Callable[..., float] = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: None = None,
        categorical_features: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.bootstrap = bootstrap
        self.oob_score = oob_score
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.warm_start = warm_start
        self.class_weight = class_weight
        self.ccp_alpha = ccp_alpha
        self.max_samples = max_samples
        self.monotonic_cst = monotonic_cst
        self.categorical_features = categorical_features

    def predict(self, X: Any) -> Array:
        """The most probable class of each row; of equally probable ones, the first."""
        positions = self._estimates(X).argmax(axis=1)
        return self.classes_.take(positions)

    def predict_proba(self, X: Any) -> Floats:
        """(rows, classes): the mean over the trees of the class rates in each row's leaf."""
        return self._estimates(X)

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`; -inf for a probability of 0."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))

    def _score_out_of_bag(self, y: Array, estimates: Floats) -> None:
        self.oob_decision_function_, predicted = estimates, estimates.argmax(axis=1)
        score = self.oob_score
        self.oob_score_ = score(y, predicted) if callable(score) else float(np.mean(predicted == y))


class RandomForestRegressor(RegressorMixin, Forest):
    """A random forest for a quantity, with exact splits, which takes categories and missing values.

    It has the parameters and attributes of `RandomForestClassifier`, except `class_weight`,
    `classes_`, `n_classes_` and `oob_decision_function_`. Those below differ.

    Parameters
    ----------
    criterion : {"squared_error"}, default="squared_error"
        The impurity that splits reduce.
    max_features : int, float, {"sqrt", "log2"} or None, default=1.0
        How many columns each node draws. The default is all.
    oob_score : bool or callable, default=False
        Whether to predict each row by the trees that did not draw it, and score that by R².
        A function of `(y_true, y_pred)` scores it instead.

    Attributes
    ----------
    oob_prediction_ : ndarray of shape (n_rows,), if `oob_score` is set

    Examples
    --------
    >>> X, y = [[1], [2], [3], [7], [8], [9]], [10, 10, 10, 30, 30, 30]
    >>> forest = RandomForestRegressor(random_state=0).fit(X, y)
    >>> forest.predict([[2], [8]]).round(-1).tolist()
    [10.0, 30.0]
    """

    _tree_type = DecisionTreeRegressor

    def __init__(
        self,
        n_estimators: int = 100,
        *,
        criterion: str = "squared_error",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = 1.0,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        bootstrap: bool = True,
        oob_score: bool | Callable[..., float] = False,
        n_jobs: int | None = None,
        random_state: Any = None,
        verbose: int = 0,
        warm_start: bool = False,
        ccp_alpha: float = 0.0,
        max_samples: float | None = None,
        monotonic_cst: None = None,
        categorical_features: Any = None,
    ) -> None:
        self.n_estimators = n_estimators
        self.criterion = criterion
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.bootstrap = bootstrap
        self.oob_score = oob_score
        self.n_jobs = n_jobs
        self.random_state = random_state
        self.verbose = verbose
        self.warm_start = warm_start
        self.ccp_alpha = ccp_alpha
        self.max_samples = max_samples
        self.monotonic_cst = monotonic_cst
        self.categorical_features = categorical_features

    def predict(self, X: Any) -> Floats:
        """The mean over the trees of the mean outcome in each row's leaf."""
        return self._estimates(X)[:, 0]

    def _score_out_of_bag(self, y: Array, estimates: Floats) -> None:
        self.oob_prediction_ = estimates[:, 0]
        score = self.oob_score if callable(self.oob_score) else r2_score
        self.oob_score_ = score(y, self.oob_prediction_)
