"""Checks a tree estimator's parameters, and turns them into the engine's settings."""

import math
from collections.abc import Mapping
from numbers import Integral, Real
from typing import Any

from foldwise.core.validation import check_choice, check_number, random_state_of
from foldwise.errors import InputError
from foldwise.families.tree.growth.grower import SplitSettings
from foldwise.families.tree.growth.working_nodes import (
    ENTROPY,
    GINI,
    MISCLASSIFICATION,
    SQUARED_ERROR,
)
from foldwise.families.tree.pruning.pruner import Limits

# Candidates that differ only in these parameters can share one grown tree.
FREE_PARAMETERS = (
    "max_depth",
    "min_samples_split",
    "min_impurity_decrease",
    "max_leaf_nodes",
    "ccp_alpha",
    "shrinkage",
)

_CLASS_CRITERIA = {
    "gini": GINI,
    "entropy": ENTROPY,
    "log_loss": ENTROPY,
    "misclassification": MISCLASSIFICATION,
}
_NUMBER_CRITERIA = {"squared_error": SQUARED_ERROR}
_MOST_ROWS = 2**31


def read_limits(params: Mapping[str, Any], n_rows: int) -> Limits:
    """The limits for a fit on `n_rows` rows."""
    depth, leaves = params["max_depth"], params["max_leaf_nodes"]
    check_number("max_depth", depth, 1, integer=True, optional=True)
    check_number("max_leaf_nodes", leaves, 2, integer=True, optional=True)
    check_number("min_impurity_decrease", params["min_impurity_decrease"], 0)
    check_number("ccp_alpha", params["ccp_alpha"], 0)
    return Limits(
        max_depth=None if depth is None else int(depth),
        min_samples_split=_count(params, "min_samples_split", 2, n_rows),
        min_impurity_decrease=float(params["min_impurity_decrease"]),
        max_leaf_nodes=None if leaves is None else int(leaves),
        ccp_alpha=float(params["ccp_alpha"]),
    )


def read_shrinkage(params: Mapping[str, Any]) -> float:
    check_number("shrinkage", params["shrinkage"], 0)
    return float(params["shrinkage"])


def read_split_settings(
    params: Mapping[str, Any], n_rows: int, n_columns: int, has_classes: bool
) -> SplitSettings:
    """The settings for a fit on a table of this shape. Draws a seed only if it is needed."""
    criteria = _CLASS_CRITERIA if has_classes else _NUMBER_CRITERIA
    check_choice("criterion", params["criterion"], criteria)
    check_choice("splitter", params["splitter"], ["best"])
    check_number("min_weight_fraction_leaf", params["min_weight_fraction_leaf"], 0, 0.5)
    if params["monotonic_cst"] is not None:
        raise InputError(
            "monotonic_cst is for CART, boosting and additive models. Leave it as None here."
        )
    max_features = count_features(params["max_features"], n_columns)
    seed = 0
    if max_features < n_columns:
        seed = int(random_state_of(params["random_state"]).randint(2**31 - 1))
    return SplitSettings(
        criterion=criteria[params["criterion"]],
        min_samples_leaf=_count(params, "min_samples_leaf", 1, n_rows),
        min_weight_fraction_leaf=float(params["min_weight_fraction_leaf"]),
        max_features=max_features,
        seed=seed,
    )


def count_features(max_features: Any, n_columns: int) -> int:
    """How many columns each node draws."""
    if max_features is None:
        return n_columns
    if isinstance(max_features, str):
        check_choice("max_features", max_features, ["sqrt", "log2"])
        return max(1, int(math.sqrt(n_columns) if max_features == "sqrt" else math.log2(n_columns)))
    if _is_fraction(max_features):
        return max(1, int(max_features * n_columns))
    _check_count("max_features", max_features, 1)
    return min(int(max_features), n_columns)


def _count(params: Mapping[str, Any], name: str, least: int, n_rows: int) -> int:
    value = params[name]
    if _is_fraction(value):
        return max(least, math.ceil(value * n_rows))
    _check_count(name, value, least)
    return min(int(value), _MOST_ROWS)


def _is_fraction(value: Any) -> bool:
    return not isinstance(value, Integral) and isinstance(value, Real) and 0 < float(value) <= 1


def _check_count(name: str, value: Any, least: int) -> None:
    if isinstance(value, bool) or not isinstance(value, Integral) or int(value) < least:
        raise InputError(
            f"{name} is {value!r}. Give a whole number that is at least {least}, "
            "or a fraction above 0 and at most 1."
        )
