"""CART's parameters and its fit."""

from collections.abc import Mapping
from typing import Any, Self

from foldwise.arrays import Floats
from foldwise.core.search_protocol import Axis
from foldwise.families.tree.cart.growth import grow_cart
from foldwise.families.tree.cart.path import CartPath, tree_axes
from foldwise.families.tree.cart.settings import count_features, read_limits, read_shrinkage
from foldwise.families.tree.learner import ClassTreeLearner, TreeLearner
from foldwise.families.tree.pruning.pruner import prune_and_shrink
from foldwise.runtime.threads import thread_limit


class CartLearner(TreeLearner):
    _grow = staticmethod(grow_cart)
    _path_type = CartPath

    def fit(self, X: Any, y: Any, sample_weight: Any = None, check_input: bool = True) -> Self:
        """Grow, prune and shrink the tree. A row of weight 0 is treated as absent."""
        params, training = vars(self), self._start_fit(X, y, sample_weight)
        limits, shrinkage = read_limits(params, len(training.X)), read_shrinkage(params)
        with thread_limit(self.n_jobs):
            self._tree = prune_and_shrink(self._grow(training, params, limits), limits, shrinkage)
        self.n_outputs_ = 1
        self.max_features_ = count_features(params["max_features"], len(self._columns))
        return self

    def _search_axes(self, X: Any, y: Any) -> Mapping[str, Axis]:
        return tree_axes(X.shape[0] if hasattr(X, "shape") else len(X))


class CartClassLearner(CartLearner, ClassTreeLearner):
    """See `DecisionTreeClassifier`."""

    def __init__(
        self,
        *,
        criterion: str = "gini",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        class_weight: Any = None,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        shrinkage: float = 0.0,
        categorical_features: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.criterion = criterion
        self.splitter = splitter
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.random_state = random_state
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.class_weight = class_weight
        self.ccp_alpha = ccp_alpha
        self.monotonic_cst = monotonic_cst
        self.shrinkage = shrinkage
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs


class CartQuantityLearner(CartLearner):
    """See `DecisionTreeRegressor`."""

    def __init__(
        self,
        *,
        criterion: str = "squared_error",
        splitter: str = "best",
        max_depth: int | None = None,
        min_samples_split: float = 2,
        min_samples_leaf: float = 1,
        min_weight_fraction_leaf: float = 0.0,
        max_features: float | str | None = None,
        random_state: Any = None,
        max_leaf_nodes: int | None = None,
        min_impurity_decrease: float = 0.0,
        ccp_alpha: float = 0.0,
        monotonic_cst: Any = None,
        shrinkage: float = 0.0,
        categorical_features: Any = None,
        n_jobs: int | None = None,
    ) -> None:
        self.criterion = criterion
        self.splitter = splitter
        self.max_depth = max_depth
        self.min_samples_split = min_samples_split
        self.min_samples_leaf = min_samples_leaf
        self.min_weight_fraction_leaf = min_weight_fraction_leaf
        self.max_features = max_features
        self.random_state = random_state
        self.max_leaf_nodes = max_leaf_nodes
        self.min_impurity_decrease = min_impurity_decrease
        self.ccp_alpha = ccp_alpha
        self.monotonic_cst = monotonic_cst
        self.shrinkage = shrinkage
        self.categorical_features = categorical_features
        self.n_jobs = n_jobs

    def predict(self, X: Any, check_input: bool = True) -> Floats:
        """The mean outcome of each row's leaf, after shrinkage."""
        return self._estimates(X)[:, 0]
