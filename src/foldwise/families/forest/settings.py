"""Checks a forest's parameters, and turns them into a grower and its seeds."""

import math
import warnings
from collections.abc import Mapping
from dataclasses import replace
from numbers import Integral, Real
from typing import Any

import numpy as np
from sklearn.utils import check_random_state

from foldwise.arrays import Indices
from foldwise.core.validation import check_choice, check_number, with_class_weight
from foldwise.errors import FoldwiseWarning, InputError
from foldwise.families.forest.growth.grower import Grower
from foldwise.families.forest.sampling import Sampler
from foldwise.families.tree.cart.settings import read_limits, read_split_settings
from foldwise.families.tree.growth.training_set import TrainingSet

_MOST_DRAWS = 2**31 - 1


def check_forest(params: Mapping[str, Any]) -> None:
    """Check the parameters that a single tree lacks."""
    check_number("n_estimators", params["n_estimators"], 1, integer=True)
    check_choice("bootstrap", params["bootstrap"], [True, False])
    check_choice("warm_start", params["warm_start"], [True, False])
    if not isinstance(params["verbose"], bool | np.bool_):
        check_number("verbose", params["verbose"], 0, integer=True)
    oob_score = params["oob_score"]
    if not (callable(oob_score) or isinstance(oob_score, bool | np.bool_)):
        raise InputError(
            f"oob_score is {oob_score!r}. Give True, False or a function of (y_true, y_pred)."
        )
    for name, off in (("oob_score", False), ("max_samples", None)):
        if not params["bootstrap"] and params[name] != off:
            raise InputError(
                f"{name} is {params[name]!r}, but with bootstrap=False every tree gets every row. "
                f"Set bootstrap=True, or {name}={off}."
            )


def draw_seeds(random_state: Any, n_trees: int) -> Indices:
    """A seed for each tree. Those of a smaller forest come first."""
    return check_random_state(random_state).randint(2**31 - 1, size=n_trees).astype(np.intp)


def make_grower(params: Mapping[str, Any], training: TrainingSet) -> Grower:
    """Check the remaining parameters, and sort the columns."""
    n_rows, n_columns = training.X.shape
    # Each tree has a seed of its own, so the settings must not use up a draw.
    tree_params = {**params, "splitter": "best", "random_state": 0}
    settings = read_split_settings(tree_params, n_rows, n_columns, training.n_classes > 0)
    return Grower(training, _read_sampler(params, training), settings, read_limits(params, n_rows))


def _read_sampler(params: Mapping[str, Any], training: TrainingSet) -> Sampler:
    class_weight, weights, balance = params.get("class_weight"), training.weights, False
    if not (class_weight is None or isinstance(class_weight, dict)):
        if not (
            isinstance(class_weight, str) and class_weight in ("balanced", "balanced_subsample")
        ):
            raise InputError(
                f'class_weight is {class_weight!r}. Give None, "balanced", "balanced_subsample" '
                "or a dict of label to weight."
            )
        balance = class_weight == "balanced_subsample" and bool(params["bootstrap"])
        class_weight = None if balance else "balanced"
    if training.classes is not None:
        weights = with_class_weight(
            weights, class_weight, training.classes, training.y, by_rows=False
        )
    weights = replace(training, weights=weights).weighted(None).weights  # Checks their range.
    n_rows, n_draws = len(training.X), None
    if params["bootstrap"]:
        total = n_rows if weights is None else weights.sum()
        n_draws = _count_draws(params["max_samples"], n_rows, total)
    return Sampler(n_rows, n_draws, weights, balance)


def _count_draws(max_samples: Any, n_rows: int, total_weight: float) -> int:
    if max_samples is None:
        return n_rows
    is_number = isinstance(max_samples, Real) and not isinstance(max_samples, bool)
    if not (is_number and 0 < max_samples < math.inf):
        raise InputError(
            f"max_samples is {max_samples!r}. Give a whole number of rows that is at least 1, "
            "a fraction above 0, or None."
        )
    is_count = isinstance(max_samples, Integral)
    wanted = max_samples if is_count else max_samples * total_weight
    if wanted > _MOST_DRAWS:
        raise InputError(
            f"max_samples is {max_samples!r}, which asks for {wanted:,.0f} draws for each tree. "
            f"Give a whole number that is at most {_MOST_DRAWS:,}."
        )
    n_draws = max(1, int(wanted))
    if not is_count and n_draws < max(10, n_rows ** (1 / 3)):
        warnings.warn(
            f"max_samples is {max_samples!r} of a total weight of {total_weight:g}, so each tree "
            f"draws only {n_draws} of the rows. Give it as a whole number of rows.",
            FoldwiseWarning,
            stacklevel=2,
        )
    return n_draws
