"""The CART estimators."""

from typing import Any

from sklearn.base import RegressorMixin, clone
from sklearn.utils import Bunch

from foldwise.families.tree.base import IGNORED_ARGUMENTS, TreeClassifier, TreeEstimator
from foldwise.families.tree.cart.learner import CartClassLearner, CartLearner, CartQuantityLearner
from foldwise.families.tree.pruning.cost_complexity import pruning_path
from foldwise.families.tree.pruning.pruner import Pruner


class _Cart(CartLearner, TreeEstimator):
    __metadata_request__fit = IGNORED_ARGUMENTS

    def cost_complexity_pruning_path(self, X: Any, y: Any, sample_weight: Any = None) -> Bunch:
        """`ccp_alphas`, at which the tree loses a branch, and its leaves' `impurities` at each."""
        tree = clone(self).set_params(ccp_alpha=0.0).fit(X, y, sample_weight)._tree
        alphas, impurities = pruning_path(tree, Pruner(tree).gains)
        return Bunch(ccp_alphas=alphas, impurities=impurities)


class DecisionTreeClassifier(CartClassLearner, _Cart, TreeClassifier):
    """A classification tree with exact splits, which takes categories and missing values.

    Of equally good splits, the first column wins, and then the lowest threshold.

    Parameters
    ----------
    criterion : {"gini", "entropy", "log_loss", "misclassification"}, default="gini"
        The impurity that splits reduce. "log_loss" is another name for "entropy".
    splitter : {"best"}, default="best"
        Every threshold of every drawn column is considered.
    max_depth : int or None, default=None
        The most splits on a path from the root to a leaf.
    min_samples_split : int or float, default=2
        The fewest rows in a node that is split; a float is a fraction of all rows.
    min_samples_leaf : int or float, default=1
        The fewest rows in a leaf; a float is a fraction of all rows.
    min_weight_fraction_leaf : float, default=0.0
        The least share of the total weight in a leaf.
    max_features : int, float, {"sqrt", "log2"} or None, default=None
        How many columns each node draws, among those that vary within it. None is all.
    random_state : int, RandomState or None, default=None
        Seeds the draws of `max_features`. Nothing else is random.
    max_leaf_nodes : int or None, default=None
        The most leaves. The split that gains most is made first.
    min_impurity_decrease : float, default=0.0
        The least gain of a split: its decrease in impurity times its share of the total weight.
    class_weight : dict, "balanced" or None, default=None
        Multiplies the weight of each row by that of its class. "balanced" is inverse to a class's
        rows, whatever their `sample_weight`.
    ccp_alpha : float, default=0.0
        The cost of a leaf in cost-complexity pruning. See `cost_complexity_pruning_path`.
    monotonic_cst : list, dict or None, default=None
        For each column, 1 if the second of two classes, or the outcome, may only rise with it, -1
        if only fall, or 0.
    shrinkage : float, default=0.0
        Pulls each node's estimate toward its ancestors'. The step from a parent of weight `w` to
        its child is divided by `1 + shrinkage / w`.
    categorical_features : list of names or positions, mask, or None, default=None
        Columns to split as sets of levels, besides the text and categorical columns of a frame.
    n_jobs : int or None, default=None
        Threads; None or -1 is all cores. The tree does not depend on it.

    Attributes
    ----------
    classes_ : ndarray of shape (n_classes,)
    n_classes_ : int
    feature_importances_ : ndarray of shape (n_features,)
    max_features_ : int
    n_features_in_ : int
    feature_names_in_ : ndarray of shape (n_features,), if the input had names
    n_outputs_ : int, always 1
    tree_ : scikit-learn's arrays of nodes, unless a split is on sets of levels

    Examples
    --------
    >>> tree = DecisionTreeClassifier().fit([[1], [2], [8], [9]], ["no", "no", "yes", "yes"])
    >>> tree.predict([[3], [7]]).tolist()
    ['no', 'yes']
    """


class DecisionTreeRegressor(RegressorMixin, CartQuantityLearner, _Cart):
    """A regression tree with exact splits, which takes categories and missing values.

    It has the parameters and attributes of `DecisionTreeClassifier`, except `class_weight`,
    `classes_` and `n_classes_`. Only `criterion` has other values.

    Parameters
    ----------
    criterion : {"squared_error"}, default="squared_error"
        The impurity that splits reduce.

    Examples
    --------
    >>> tree = DecisionTreeRegressor(max_depth=1).fit([[1], [2], [8], [9]], [10, 12, 30, 34])
    >>> tree.predict([[3], [7]]).tolist()
    [11.0, 32.0]
    """

    __metadata_request__predict = IGNORED_ARGUMENTS
