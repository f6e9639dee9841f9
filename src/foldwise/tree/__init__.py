"""Stands in for `sklearn.tree`. Names that are not ours are handed on from there."""

from typing import TYPE_CHECKING

from foldwise.core.handing_on import stand_in_for

if TYPE_CHECKING:
    from foldwise import C45Classifier as C45Classifier
    from foldwise import DecisionTreeClassifier as DecisionTreeClassifier
    from foldwise import DecisionTreeRegressor as DecisionTreeRegressor
    from foldwise import ObliqueTreeClassifier as ObliqueTreeClassifier
    from foldwise import OptimalTreeClassifier as OptimalTreeClassifier
    from foldwise import export_graphviz as export_graphviz
    from foldwise import export_text as export_text
    from foldwise import plot_tree as plot_tree

_OURS = [
    "DecisionTreeClassifier",
    "DecisionTreeRegressor",
    "C45Classifier",
    "ObliqueTreeClassifier",
    "OptimalTreeClassifier",
    "export_graphviz",
    "export_text",
    "plot_tree",
]

__getattr__, __dir__ = stand_in_for(__name__, dict.fromkeys(_OURS, "foldwise"))
