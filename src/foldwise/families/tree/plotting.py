"""scikit-learn's `plot_tree` for our trees."""

from typing import Any

import numpy as np
from sklearn import tree as theirs

from foldwise.errors import InputError
from foldwise.families.tree.base import TreeEstimator
from foldwise.families.tree.conversion import fill
from foldwise.families.tree.drawing import named_columns
from foldwise.families.tree.fitted.conditions import branches
from foldwise.families.tree.fitted.nodes import THRESHOLD
from foldwise.families.tree.fitted.rules import describe

_WHOLE = "\u200b"  # Ends a name that is the whole condition.


def plot_tree(decision_tree: Any, *, feature_names: Any = None, **options: Any) -> list[Any]:
    """Draw one of our trees, or of scikit-learn's, with Matplotlib. The options are scikit-learn's.

    >>> from foldwise import DecisionTreeRegressor
    >>> tree = DecisionTreeRegressor().fit([[20], [30], [50]], [1, 1, 4])
    >>> plot_tree(tree, feature_names=["age"])[0].get_text().splitlines()[0]
    'age <= 40.0'
    """
    if not isinstance(decision_tree, TreeEstimator):
        return theirs.plot_tree(decision_tree, feature_names=feature_names, **options)
    columns = named_columns(decision_tree, feature_names)
    tree = decision_tree._tree
    if (tree.n_children > 2).any():
        raise InputError(
            "plot_tree draws two branches for a split, and this tree has more. "
            "Show it in a notebook, or use foldwise.export_text or export_graphviz."
        )
    # A split on levels or on a sum gets a column of its own, which is named by the condition.
    names, places = [column.name for column in columns], tree.column.copy()
    for node in np.flatnonzero(~tree.is_leaf).tolist():
        if tree.kind[node] != THRESHOLD or columns[places[node]].levels:
            places[node] = len(names)
            names.append(describe(branches(tree, node)[0][1], columns) + _WHOLE)
    drawn = decision_tree._stand_in(len(names))
    fill(drawn, tree, places, np.where(tree.threshold > 1e300, np.inf, tree.threshold))
    labels = theirs.plot_tree(drawn, feature_names=names, **options)
    for label in labels:
        condition, is_whole, rest = label.get_text().partition(_WHOLE)
        if is_whole:
            label.set_text(f"{condition}\n{rest.partition(chr(10))[2]}")
    return labels
