"""A fitted tree as scikit-learn's own.

A stand-in of its class is fitted to a few rows, and is then given our nodes as if unpickled.
"""

import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from foldwise.arrays import Floats, Mask
from foldwise.core.columns import Column
from foldwise.errors import FoldwiseWarning, InputError, listing
from foldwise.families.tree.fitted.nodes import ANY_VALUE, LEVELS, THRESHOLD, WEIGHTED_SUM, Tree
from foldwise.families.tree.fitted.routing import shares_rows

_SAMPLE_ROWS = 256
_WHOLE_NUMBERS = 2**24  # From here on, float32 cannot hold every whole number.
_LARGEST = float(np.finfo(np.float32).max)
_NO_CHILD, _NO_SPLIT = -1, -2


def merged_by_float32(X: Floats) -> Mask:
    """For each column, whether float32 makes two of its values one, in a sample of the rows."""
    sample = np.sort(X[:: len(X) // _SAMPLE_ROWS + 1], axis=0)
    narrow = sample.clip(-_LARGEST, _LARGEST).astype(np.float32)
    return ((narrow[1:] == narrow[:-1]) & (sample[1:] > sample[:-1])).any(axis=0)


def stand_in(kind: Any, ours: Any, n_columns: int, **params: Any) -> Any:
    """An estimator of the class `kind`, fitted to the classes of `ours`, with its parameters."""
    y = np.repeat(getattr(ours, "classes_", [0.0]), 3)
    fitted = kind(**params).fit(np.zeros((len(y), n_columns)), y)
    if hasattr(ours, "feature_names_in_") and n_columns == ours.n_features_in_:
        fitted.feature_names_in_ = ours.feature_names_in_
    own = {name: value for name, value in ours.get_params().items() if name in vars(fitted)}
    own.pop("categorical_features", None)
    if own.get("criterion") in ("misclassification", "gain_ratio"):
        del own["criterion"]
    return fitted.set_params(**own)


def fill(theirs: Any, tree: Tree, columns: Any, thresholds: Floats, swapped: Any = False) -> None:
    """Give the stand-in a `tree_` with our nodes. Where `swapped`, our second child goes left."""
    kind, arguments, state = theirs.tree_.__reduce__()
    nodes, split = np.zeros(tree.n_nodes, state["nodes"].dtype), ~tree.is_leaf
    left = tree.first_child + swapped
    nodes["left_child"] = np.where(split, left, _NO_CHILD)
    nodes["right_child"] = np.where(split, 2 * tree.first_child + 1 - left, _NO_CHILD)
    nodes["feature"] = np.where(split, columns, _NO_SPLIT)
    nodes["threshold"] = np.where(split, thresholds, _NO_SPLIT)
    nodes["missing_go_to_left"] = split & (
        tree.missing_share[left] > tree.missing_share[nodes["right_child"]]
    )
    nodes["impurity"], nodes["n_node_samples"] = tree.impurity, tree.rows
    nodes["weighted_n_node_samples"] = tree.weight
    sizes = {"max_depth": int(tree.depths().max()), "node_count": tree.n_nodes}
    theirs.tree_ = kind(*arguments)  # Only a new one makes room for more nodes.
    theirs.tree_.__setstate__({**sizes, "nodes": nodes, "values": tree.estimate[:, None, :].copy()})


def carry_over(theirs: Any, tree: Tree, columns: Sequence[Column], narrow: bool) -> None:
    """With `narrow`, a value on a threshold still goes left once it has become a float32."""
    if (tree.n_children > 2).any() or (tree.kind == WEIGHTED_SUM).any():
        raise InputError(
            "This tree splits on a sum of columns, or into more than two branches, and "
            "scikit-learn's trees cannot. Show it with foldwise.export_text, or in a notebook."
        )
    thresholds = np.where(tree.threshold == ANY_VALUE, np.inf, tree.threshold)
    swapped = np.zeros(tree.n_nodes, bool)
    for node in np.flatnonzero(tree.kind == LEVELS).tolist():
        thresholds[node], swapped[node] = _as_threshold(tree, node, columns[tree.column[node]])
    fill(theirs, tree, tree.column, _for_float32(thresholds) if narrow else thresholds, swapped)


def _as_threshold(tree: Tree, node: int, column: Column) -> tuple[float, bool]:
    """On the levels themselves if they are numbers, and otherwise on their positions."""
    levels, part = column.levels or (), slice(tree.start[node], tree.stop[node])
    branches = np.full(len(levels), tree.missing_share[tree.children(node)].argmax())
    branches[tree.level_code[part]] = tree.level_branch[part]
    changes = np.flatnonzero(np.diff(branches))
    if len(changes) > 1:
        raise InputError(
            f'The tree splits "{column.name}" into sets of levels, and no threshold of '
            "scikit-learn's can do that. Fit it on one-hot columns to carry it over. "
            "foldwise.tree.plot_tree and foldwise.export_text show it as it is."
        )
    values = levels if _are_numbers(levels) else range(len(levels))
    cut = (values[changes[0]] + values[changes[0] + 1]) / 2 if len(changes) else np.inf
    return cut, bool(branches[0])


def _are_numbers(levels: Sequence[Any]) -> bool:
    return all(isinstance(level, int | float) for level in levels)


def _for_float32(thresholds: Floats) -> Floats:
    """A threshold halfway between two float32s came from such data, and separates them as it is."""
    near = thresholds.clip(-_LARGEST / 2, _LARGEST / 2).astype(np.float32)
    gap = near.astype(float) - np.nextafter(near, np.float32(-np.inf)).astype(float)
    is_raised = (near > thresholds) & (near - thresholds < 0.4999 * gap)
    return np.where(is_raised, near, thresholds)


def warn_of_differences(trees: Sequence[Tree], columns: Sequence[Column], merged: Any) -> None:
    """`merged` is that of `merged_by_float32`, or False if it is not known."""
    blurred = np.zeros(len(columns), bool)
    for tree in trees:
        cuts = (tree.kind == THRESHOLD) & (tree.threshold != ANY_VALUE)
        is_risky = np.broadcast_to(merged, len(columns))[tree.column]
        blurred[tree.column[cuts & (is_risky | (np.abs(tree.threshold) >= _WHOLE_NUMBERS))]] = True
    notes = []
    if blurred.any():
        notes.append(
            "scikit-learn's trees work in float32, which cannot tell all the values of "
            f"{listing(c.name for c, own in zip(columns, blurred, strict=True) if own)} apart. "
            "Rows near a threshold may get another answer. Subtract a constant or round, and refit."
        )
    coded = [c.name for c in columns if c.levels and (c.ordered or not _are_numbers(c.levels))]
    if coded:
        notes.append(
            f"scikit-learn's tree needs the levels of {listing(coded)} as numbers: their positions "
            "from 0, in sorted order or in an ordered category's own, with NaN for a new level."
        )
    elif any((tree.kind == LEVELS).any() for tree in trees):
        notes.append("Splits on levels became thresholds, so give NaN in place of a new level.")
    if any(map(shares_rows, trees)):
        notes.append("A blank follows the heavier branch in scikit-learn, and all branches here.")
    for note in notes:
        warnings.warn(note, FoldwiseWarning, stacklevel=3)
