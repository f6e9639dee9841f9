"""Trees as scikit-learn estimators."""

from typing import Any
from weakref import WeakKeyDictionary

import numpy as np
from scipy import sparse
from sklearn.base import ClassifierMixin
from sklearn.utils.metadata_routing import UNUSED
from sklearn.utils.validation import check_is_fitted

from foldwise.errors import InputError
from foldwise.families.base.tags import AcceptsBlanks
from foldwise.families.tree.conversion import (
    carry_over,
    merged_by_float32,
    stand_in,
    warn_of_differences,
)
from foldwise.families.tree.fitted.nodes import Tree
from foldwise.families.tree.growth.training_set import TrainingSet
from foldwise.families.tree.learner import ClassTreeLearner, TreeLearner
from foldwise.families.tree.picture import tree_svg

# Methods take `check_input` for scikit-learn's sake, and always check. It is no metadata to route.
IGNORED_ARGUMENTS = {"check_input": UNUSED}
# Each tree's `tree_`. It is kept here, so that reading it does not change an estimator's pickle.
_COPIES: WeakKeyDictionary[Tree, Any] = WeakKeyDictionary()


class TreeEstimator(TreeLearner, AcceptsBlanks):
    _merged_by_float32: Any = False  # For pickles from before it was recorded.

    def to_sklearn(self) -> Any:
        """The fitted tree as scikit-learn's own, for `plot_tree`, shap, dtreeviz and skl2onnx.

        It warns where float32 or a category may change an answer. A split that scikit-learn's
        trees cannot make raises InputError.
        """
        theirs = self._stand_in()
        carry_over(theirs, self._tree, self._columns, narrow=True)
        warn_of_differences([self._tree], self._columns, self._merged_by_float32)
        return theirs

    @property
    def tree_(self) -> Any:
        """A copy of the nodes in scikit-learn's arrays, numbered as `apply` numbers them."""
        check_is_fitted(self)
        if self._tree not in _COPIES:
            theirs = self._stand_in()
            try:
                carry_over(theirs, self._tree, self._columns, narrow=False)
            except InputError as error:
                raise AttributeError(f"There is no tree_. {error}") from None
            _COPIES[self._tree] = theirs.tree_
        return _COPIES[self._tree]

    def decision_path(self, X: Any, check_input: bool = True) -> Any:
        """A sparse (rows, nodes) matrix, with 1 for each node on a row's way to its leaf."""
        nodes = self.apply(X)
        parents, rows, steps = self._tree.parents(), np.arange(len(nodes)), []
        shape = len(nodes), len(parents)
        while len(rows):
            steps.append((rows, nodes))
            rows, nodes = rows[nodes > 0], parents[nodes[nodes > 0]]
        cells = tuple(map(np.concatenate, zip(*steps, strict=True)))
        return sparse.csr_matrix((np.ones(len(cells[0]), np.int64), cells), shape)

    def _stand_in(self, n_columns: int | None = None) -> Any:
        from sklearn.tree import DecisionTreeClassifier, DecisionTreeRegressor

        check_is_fitted(self)
        kind = DecisionTreeClassifier if hasattr(self, "classes_") else DecisionTreeRegressor
        return stand_in(kind, self, n_columns or len(self._columns))

    def _start_fit(self, X: Any, y: Any, sample_weight: Any) -> TrainingSet:
        training = super()._start_fit(X, y, sample_weight)
        self._merged_by_float32 = merged_by_float32(training.X)
        return training

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        """In a notebook, a fitted tree draws itself."""
        shown = super()._repr_mimebundle_(**options)
        if not self.__sklearn_is_fitted__():
            return shown
        picture = self._repr_svg_()
        return {
            **shown,
            "text/html": f'<div style="overflow:auto">{picture}</div>',
            "image/svg+xml": picture,
        }

    def _repr_svg_(self) -> Any:
        if not self.__sklearn_is_fitted__():
            return None
        classes = [str(label) for label in getattr(self, "classes_", ())]
        return tree_svg(self._tree, self._columns, classes)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_tree")


class TreeClassifier(ClassifierMixin, ClassTreeLearner, TreeEstimator):
    __metadata_request__predict = __metadata_request__predict_proba = IGNORED_ARGUMENTS
