"""From a table to a classifier that a person can read, trust and deploy.

The public interface is the names below and `foldwise.metrics`. They load on first use, so that
importing the package costs nothing.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from foldwise import metrics
    from foldwise.api import Model, Study, fit, load
    from foldwise.errors import FoldwiseWarning, InputError
    from foldwise.linear.additive import AdditiveLogisticRegression
    from foldwise.linear.logistic import LogisticRegression
    from foldwise.linear.regression import LinearRegression
    from foldwise.linear.svc import LinearSVC
    from foldwise.neighbors.estimator import KNeighborsClassifier
    from foldwise.search.grid import GridSearchCV
    from foldwise.svm.estimator import SVC
    from foldwise.tree.c45.estimator import C45Classifier
    from foldwise.tree.cart import DecisionTreeClassifier, DecisionTreeRegressor
    from foldwise.tree.drawing import export_graphviz, export_text
    from foldwise.tree.oblique.estimator import ObliqueTreeClassifier
    from foldwise.tree.optimal.estimator import OptimalTreeClassifier

__all__ = [
    "SVC",
    "AdditiveLogisticRegression",
    "C45Classifier",
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "FoldwiseWarning",
    "GridSearchCV",
    "InputError",
    "KNeighborsClassifier",
    "LinearRegression",
    "LinearSVC",
    "LogisticRegression",
    "Model",
    "ObliqueTreeClassifier",
    "OptimalTreeClassifier",
    "Study",
    "export_graphviz",
    "export_text",
    "fit",
    "load",
    "metrics",
]

_HOMES = {
    "AdditiveLogisticRegression": "linear.additive",
    "C45Classifier": "tree.c45.estimator",
    "DecisionTreeClassifier": "tree.cart",
    "DecisionTreeRegressor": "tree.cart",
    "FoldwiseWarning": "errors",
    "GridSearchCV": "search.grid",
    "InputError": "errors",
    "KNeighborsClassifier": "neighbors.estimator",
    "LinearRegression": "linear.regression",
    "LinearSVC": "linear.svc",
    "LogisticRegression": "linear.logistic",
    "Model": "api",
    "ObliqueTreeClassifier": "tree.oblique.estimator",
    "OptimalTreeClassifier": "tree.optimal.estimator",
    "SVC": "svm.estimator",
    "Study": "api",
    "export_graphviz": "tree.drawing",
    "export_text": "tree.drawing",
    "fit": "api",
    "load": "api",
}


def __getattr__(name: str) -> Any:
    if name == "metrics":
        return import_module("foldwise.metrics")
    if name == "__version__":
        return import_module("importlib.metadata").version("foldwise")
    if name not in _HOMES:
        raise AttributeError(f"module 'foldwise' has no attribute {name!r}")
    return getattr(import_module(f"foldwise.{_HOMES[name]}"), name)


def __dir__() -> list[str]:
    return [*__all__, "__version__"]
