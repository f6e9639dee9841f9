"""From a table to a classifier that a person can read, trust and deploy.

The public interface is the names below and `foldwise.metrics`. They load on first use, so that
importing the package costs nothing.
"""

from importlib import import_module
from typing import Any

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
    if name not in _HOMES:
        raise AttributeError(f"module 'foldwise' has no attribute {name!r}")
    return getattr(import_module(f"foldwise.{_HOMES[name]}"), name)
