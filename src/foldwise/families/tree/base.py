"""Trees as scikit-learn estimators."""

from typing import NoReturn

from sklearn.base import ClassifierMixin
from sklearn.utils.metadata_routing import UNUSED

from foldwise.families.base.tags import AcceptsBlanks
from foldwise.families.tree.learner import ClassTreeLearner, TreeLearner

# Methods take `check_input` for scikit-learn's sake, and always check. It is no metadata to route.
IGNORED_ARGUMENTS = {"check_input": UNUSED}


class TreeEstimator(TreeLearner, AcceptsBlanks):
    @property
    def tree_(self) -> NoReturn:
        """Not offered: use `foldwise.export_text` or `foldwise.export_graphviz`."""
        raise AttributeError(
            "foldwise's trees have no tree_, which scikit-learn's plot_tree and exports read. "
            "Use foldwise.export_text or foldwise.export_graphviz."
        )

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_tree")


class TreeClassifier(ClassifierMixin, ClassTreeLearner, TreeEstimator):
    __metadata_request__predict = __metadata_request__predict_proba = IGNORED_ARGUMENTS
