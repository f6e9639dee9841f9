"""Grows the CART tree of a fit or of a fold."""

from collections.abc import Mapping
from typing import Any

import numpy as np

from foldwise.arrays import Indices
from foldwise.families.base.constraints import read_directions
from foldwise.families.tree.cart.settings import read_split_settings
from foldwise.families.tree.fitted.nodes import Tree
from foldwise.families.tree.growth.assembly import assemble
from foldwise.families.tree.growth.grower import Grower
from foldwise.families.tree.growth.monotone import MonotoneGrower
from foldwise.families.tree.growth.presort import SortedColumns
from foldwise.families.tree.growth.training_set import TrainingSet
from foldwise.families.tree.pruning.pruner import Limits


def grow_cart(
    training: TrainingSet,
    params: Mapping[str, Any],
    limits: Limits,
    columns: SortedColumns | None = None,
    fold: Indices | None = None,
) -> Tree:
    """Grow on a `fold` of distinct rows, or else on all, which reorders any given `columns`."""
    n_rows, n_columns = training.X.shape
    n_fitted = n_rows if fold is None else len(fold)
    directions = None
    if params["monotonic_cst"] is not None:
        directions = read_directions(
            params["monotonic_cst"], params["_columns"], training.n_classes
        )
    settings = read_split_settings(
        {**params, "monotonic_cst": None}, n_fitted, n_columns, training.n_classes > 0
    )
    training = training.weighted(params.get("class_weight"), slice(None) if fold is None else fold)
    columns, weights = columns or training.sorted_columns(), training.weights
    if fold is not None:
        keep = np.zeros(n_rows, np.bool_)
        keep[fold] = True
        columns = columns.select(keep if weights is None else weights > 0)
    elif weights is not None and not weights.all():
        columns = columns.select(weights > 0, in_place=True)
    if directions is not None and directions.any():
        grower = MonotoneGrower(training, columns, settings, limits, directions)
        return grower.bounded(assemble(training.X, training.n_classes > 0, grower.run()))
    layers = Grower(training, columns, settings, limits).run()
    del columns  # Frees their memory before the tree is built.
    return assemble(training.X, training.n_classes > 0, layers)
