"""From a table to a classifier that a person can read, trust and deploy.

The public interface is the names below, and the packages that stand in for scikit-learn's. They
load on first use, so that importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

from foldwise import _moved

if TYPE_CHECKING:
    from foldwise import metrics as metrics
    from foldwise.api import Model as Model
    from foldwise.api import Study as Study
    from foldwise.api import fit as fit
    from foldwise.api import load as load
    from foldwise.errors import FoldwiseWarning as FoldwiseWarning
    from foldwise.errors import InputError as InputError
    from foldwise.families.additive.estimator import (
        AdditiveLogisticRegression as AdditiveLogisticRegression,
    )
    from foldwise.families.additive.regressor import AdditiveRegression as AdditiveRegression
    from foldwise.families.boosting.classifier import (
        HistGradientBoostingClassifier as HistGradientBoostingClassifier,
    )
    from foldwise.families.boosting.regressor import (
        HistGradientBoostingRegressor as HistGradientBoostingRegressor,
    )
    from foldwise.families.forest.estimator import RandomForestClassifier as RandomForestClassifier
    from foldwise.families.forest.estimator import RandomForestRegressor as RandomForestRegressor
    from foldwise.families.linear.logistic import LogisticRegression as LogisticRegression
    from foldwise.families.linear.regression import LinearRegression as LinearRegression
    from foldwise.families.linear.svc import LinearSVC as LinearSVC
    from foldwise.families.neighbors.estimator import KNeighborsClassifier as KNeighborsClassifier
    from foldwise.families.scorecard.estimator import ScorecardClassifier as ScorecardClassifier
    from foldwise.families.svm.estimator import SVC as SVC
    from foldwise.families.tree.c45.estimator import C45Classifier as C45Classifier
    from foldwise.families.tree.cart.estimator import (
        DecisionTreeClassifier as DecisionTreeClassifier,
    )
    from foldwise.families.tree.cart.estimator import DecisionTreeRegressor as DecisionTreeRegressor
    from foldwise.families.tree.drawing import export_graphviz as export_graphviz
    from foldwise.families.tree.drawing import export_text as export_text
    from foldwise.families.tree.oblique.estimator import (
        ObliqueTreeClassifier as ObliqueTreeClassifier,
    )
    from foldwise.families.tree.optimal.estimator import (
        OptimalTreeClassifier as OptimalTreeClassifier,
    )
    from foldwise.families.tree.plotting import plot_tree as plot_tree
    from foldwise.search.grid import GridSearchCV as GridSearchCV

_HOMES = {
    "AdditiveLogisticRegression": "families.additive.estimator",
    "AdditiveRegression": "families.additive.regressor",
    "C45Classifier": "families.tree.c45.estimator",
    "DecisionTreeClassifier": "families.tree.cart.estimator",
    "DecisionTreeRegressor": "families.tree.cart.estimator",
    "FoldwiseWarning": "errors",
    "GridSearchCV": "search.grid",
    "HistGradientBoostingClassifier": "families.boosting.classifier",
    "HistGradientBoostingRegressor": "families.boosting.regressor",
    "InputError": "errors",
    "KNeighborsClassifier": "families.neighbors.estimator",
    "LinearRegression": "families.linear.regression",
    "LinearSVC": "families.linear.svc",
    "LogisticRegression": "families.linear.logistic",
    "Model": "api",
    "ObliqueTreeClassifier": "families.tree.oblique.estimator",
    "OptimalTreeClassifier": "families.tree.optimal.estimator",
    "RandomForestClassifier": "families.forest.estimator",
    "RandomForestRegressor": "families.forest.estimator",
    "SVC": "families.svm.estimator",
    "ScorecardClassifier": "families.scorecard.estimator",
    "Study": "api",
    "export_graphviz": "families.tree.drawing",
    "export_text": "families.tree.drawing",
    "fit": "api",
    "load": "api",
    "plot_tree": "families.tree.plotting",
}
_PACKAGES = "ensemble", "linear_model", "metrics", "model_selection", "neighbors", "svm", "tree"

if not TYPE_CHECKING:  # A type checker cannot compute this list, and goes by the imports above.
    __all__ = [*_HOMES, "metrics"]

_moved.install()


def __getattr__(name: str) -> Any:
    if name in _PACKAGES:
        return import_module(f"foldwise.{name}")
    if name == "__version__":
        return import_module("importlib.metadata").version("foldwise")
    if name not in _HOMES:
        raise AttributeError(f"module 'foldwise' has no attribute {name!r}")
    return getattr(import_module(f"foldwise.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*_HOMES, *_PACKAGES, "__version__"]
