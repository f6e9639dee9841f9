"""A fitted tree estimator as rules to read, or as a graph to draw."""

import os
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any

import sklearn.tree
from sklearn.utils.validation import check_is_fitted

from foldwise.core.columns import Column
from foldwise.core.validation import check_choice, check_number
from foldwise.errors import InputError
from foldwise.families.tree.base import TreeClassifier, TreeEstimator
from foldwise.families.tree.fitted.graph import dot_source, node_colors
from foldwise.families.tree.fitted.nodes import Tree
from foldwise.families.tree.fitted.rules import describe, leaf_rules
from foldwise.families.tree.pruning.pruner import Limits, Pruner, subtree


def export_text(
    decision_tree: Any,
    *,
    feature_names: Sequence[str] | None = None,
    class_names: Sequence[str] | None = None,
    max_depth: int | None = None,
    spacing: int = 3,
    decimals: int = 2,
    show_weights: bool = False,
) -> str:
    """The tree as one IF/THEN line per leaf, with its training rows and class rates.

    Conditions on one column are merged, and thresholds are printed in full.

    Parameters
    ----------
    decision_tree : fitted foldwise tree
    feature_names : list of str or None, default=None
        Replaces the column names seen in `fit`.
    class_names : list of str or None, default=None
        Replaces the labels, in the order of `classes_`.
    max_depth : int or None, default=None
        Shows the nodes at this depth as leaves.
    spacing, decimals, show_weights
        Any other value gives scikit-learn's layout, as does a tree of scikit-learn's.

    Examples
    --------
    >>> from foldwise import DecisionTreeRegressor
    >>> tree = DecisionTreeRegressor().fit([[20], [30], [50]], [1, 1, 4])
    >>> print(export_text(tree, feature_names=["age"]), end="")
    IF age <= 40 THEN 1 (2 rows)
    IF age > 40 THEN 4 (1 row)
    """
    given = dict(locals())
    if theirs := _for_scikit_learn(export_text, given, ("spacing", "decimals", "show_weights")):
        return sklearn.tree.export_text(theirs, **{n: v for n, v in given.items() if v is not None})
    tree, columns, classes = _view(decision_tree, feature_names, class_names, max_depth)
    lines = []
    for rule in leaf_rules(tree):
        words = [_one_line(describe(condition, columns)) for condition in rule.conditions]
        answer, *details = _node_summary(tree, rule.leaf, classes)
        lines.append(
            f"IF {' AND '.join(words) or 'any row'} THEN {answer} ({'; '.join(details)})\n"
        )
    return "".join(lines)


def export_graphviz(
    decision_tree: Any,
    out_file: Any = None,
    *,
    feature_names: Sequence[str] | None = None,
    class_names: Sequence[str] | None = None,
    max_depth: int | None = None,
    filled: bool = False,
    rounded: bool = False,
    rotate: bool = False,
    impurity: bool = True,
    special_characters: bool = True,
    label: str = "all",
    leaves_parallel: bool = False,
    node_ids: bool = False,
    proportion: bool = False,
    precision: int = 3,
    fontname: str = "helvetica",
    fill_colors: None = None,
) -> str | None:
    """The tree in Graphviz's DOT language: returned, unless it is written to `out_file`.

    Parameters
    ----------
    decision_tree : fitted foldwise tree
    out_file : path, open text file or None, default=None
        A path is written as UTF-8.
    feature_names, class_names, max_depth
        As for `export_text`.
    filled : bool, default=False
        Colors each node by its class, or by its outcome.
    rounded : bool, default=False
        Rounds the corners of the nodes.
    rotate : bool, default=False
        Draws from left to right, instead of downward.
    impurity : bool, default=True
        Shows each node's impurity.
    special_characters : bool, default=True
        Either way, names are drawn as they were typed.
    label, leaves_parallel, node_ids, proportion, precision, fontname, fill_colors
        Any other value gives scikit-learn's layout, as does a tree of scikit-learn's.

    Examples
    --------
    >>> from foldwise import DecisionTreeRegressor
    >>> tree = DecisionTreeRegressor().fit([[20], [30], [50]], [1, 1, 4])
    >>> '0 -> 1 [label="age <= 40"]' in export_graphviz(tree, feature_names=["age"])
    True
    """
    given = dict(locals())
    check_choice("special_characters", special_characters, [True, False])
    own = "label leaves_parallel node_ids proportion precision fontname fill_colors"
    if theirs := _for_scikit_learn(export_graphviz, given, own.split()):
        # The defaults of `special_characters` differ, and older releases lack `fill_colors`.
        options = {name: value for name, value in given.items() if value is not None}
        return sklearn.tree.export_graphviz(theirs, **options | {"special_characters": False})
    tree, columns, classes = _view(decision_tree, feature_names, class_names, max_depth)
    labels = ["\n".join(_node_summary(tree, node, classes)) for node in range(tree.n_nodes)]
    if impurity:
        labels = [f"{text}\nimpurity {tree.impurity[n]:.3g}" for n, text in enumerate(labels)]
    colors = node_colors(tree) if filled else None
    source = dot_source(tree, columns, labels, colors, left_to_right=rotate, rounded=rounded)
    if out_file is None:
        return source
    if isinstance(out_file, str | os.PathLike):
        Path(out_file).write_text(source, encoding="utf-8")
    else:
        out_file.write(source)
    return None


def _view(
    estimator: Any, feature_names: Any, class_names: Any, max_depth: int | None
) -> tuple[Tree, Sequence[Column], list[str] | None]:
    if not isinstance(estimator, TreeEstimator):
        raise InputError(
            f"decision_tree is a {type(estimator).__module__}.{type(estimator).__name__}. Give one "
            "of foldwise's trees: a search's best_estimator_, or a pipeline's last step."
        )
    check_is_fitted(estimator)
    check_number("max_depth", max_depth, 0, integer=True, optional=True)
    tree = estimator._tree
    if max_depth is not None:
        tree = subtree(tree, Pruner(tree).splits(Limits(max_depth=max_depth)))
    columns = named_columns(estimator, feature_names)
    if not isinstance(estimator, TreeClassifier):
        return tree, columns, None
    return tree, columns, _names("class_names", class_names, estimator.classes_.tolist())


def named_columns(estimator: TreeEstimator, feature_names: Any) -> list[Column]:
    check_is_fitted(estimator)
    names = _names("feature_names", feature_names, [column.name for column in estimator._columns])
    return [replace(column, name=names[at]) for at, column in enumerate(estimator._columns)]


def _for_scikit_learn(function: Any, given: dict[str, Any], own: Sequence[str]) -> Any:
    """scikit-learn's tree, if the call is for its own function: with its tree, or its options."""
    tree, defaults = given.pop("decision_tree"), function.__kwdefaults__
    if type(tree).__module__.startswith("sklearn.tree."):
        return tree
    is_plain = all(given[name] == defaults[name] for name in own)
    return None if is_plain or not isinstance(tree, TreeEstimator) else tree.to_sklearn()


def _names(parameter: str, given: Any, own: list[Any]) -> list[str]:
    names = own if given is None or isinstance(given, bool) else list(given)
    if len(names) != len(own):
        raise InputError(f"{parameter} has {len(names)} names. Give {len(own)}, in order.")
    return [_one_line(str(name)) for name in names]


def _node_summary(tree: Tree, node: int, classes: list[str] | None) -> list[str]:
    """A node's answer and rows, its rates, and its estimate where shrinkage has moved that."""
    rows, estimate = int(tree.rows[node]), tree.estimate[node]
    size = f"{rows:,} row{'s' * (rows != 1)}"
    if classes is None:
        mean = tree.value[node, 0]
        unshrunk = [f"mean {mean:.6g} before shrinkage"] if mean != estimate[0] else []
        return [f"{estimate[0]:.6g}", size, *unshrunk]
    rates, best = tree.value[node] / tree.weight[node], int(estimate.argmax())
    shares = ", ".join(
        f"{name}: {rate:.1%}" for name, rate in zip(classes, rates, strict=True) if rate
    )
    shrunk = f"predicts {classes[best]}: {estimate[best]:.1%} after shrinkage"
    return [classes[best], size, shares, *([shrunk] if estimate[best] != rates[best] else [])]


def _one_line(words: str) -> str:
    """Control characters as escapes, so that a name cannot break a line or steer a terminal."""
    return "".join(
        repr(mark)[1:-1] if mark < " " or "\x7f" <= mark <= "\x9f" else mark for mark in words
    )
