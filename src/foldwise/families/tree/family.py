"""The four kinds of tree in a study."""

import math
from typing import Any

from foldwise.families.base.family import (
    ANY_TASK,
    Family,
    Grid,
    SizeLimit,
    TrainingData,
    fixed_grid,
)
from foldwise.families.base.size import READABLE_RULES
from foldwise.families.tree.form import TreeForm

_LEAVES = SizeLimit("max_leaf_nodes", readable=READABLE_RULES, rank_beyond=92)


def _cart(data: TrainingData) -> Any:
    from foldwise.families.tree.cart.learner import CartClassLearner, CartQuantityLearner

    kind = CartClassLearner if data.n_classes else CartQuantityLearner
    return kind(categorical_features=data.nominal_positions)


def _optimal(data: TrainingData) -> Any:
    from foldwise.families.tree.optimal.estimator import OptimalTreeClassifier

    nominal = data.nominal_positions
    return OptimalTreeClassifier(time_limit=20, shrinkage=4, categorical_features=nominal)


def _oblique(data: TrainingData) -> Any:
    from foldwise.families.tree.oblique.estimator import ObliqueTreeClassifier

    return ObliqueTreeClassifier(categorical_features=data.nominal_positions)


def _c45(data: TrainingData) -> Any:
    from foldwise.families.tree.c45.estimator import C45Classifier

    return C45Classifier(categorical_features=data.nominal_positions)


def _cart_grid(data: TrainingData, rows: int) -> Grid:
    leaves = (2, 3, 4, 6, 8, 12, 16, 24, 32, 64, 128, 256, 512)
    sizes = {max(1, round(share * math.sqrt(rows))) for share in (1.0, 0.4, 0.12, 0.0)}
    return {
        "max_leaf_nodes": [count for count in leaves if count <= max(rows // 2, 4)],
        "min_samples_leaf": sorted(sizes, reverse=True),
        "shrinkage": [strength for strength in (1, 4, 15, 50, 150) if strength <= max(rows / 4, 1)],
    }


def _oblique_grid(data: TrainingData, rows: int) -> Grid:
    grid = _cart_grid(data, rows)
    leaves = [count for count in grid["max_leaf_nodes"] if count <= 2 * _LEAVES.readable]
    sizes = grid["min_samples_leaf"][1::2] or [1]
    return grid | {"max_leaf_nodes": leaves, "min_samples_leaf": sizes}


OPTIMAL_TREE = Family(
    name="optimal-tree",
    titles={"en": "optimal tree", "zh": "最优决策树"},
    rank=10,
    estimator=_optimal,
    grid=fixed_grid(max_depth=[1, 2, 3]),
    style="native",
    form=TreeForm,
    readable=True,
    default=False,
    tuning_rows=2_000,
)
TREE = Family(
    name="tree",
    titles={"en": "decision tree", "zh": "决策树"},
    rank=20,
    estimator=_cart,
    grid=_cart_grid,
    style="native",
    form=TreeForm,
    readable=True,
    tasks=ANY_TASK,
    on_ladder=True,
    explains=True,
    size_limit=_LEAVES,
)
C45 = Family(
    name="c45",
    titles={"en": "C4.5 tree", "zh": "C4.5 决策树"},
    rank=30,
    estimator=_c45,
    grid=fixed_grid(confidence=[0.01, 0.05, 0.15, 0.25, 0.5], min_samples_leaf=[25, 8, 2]),
    style="native",
    form=TreeForm,
    readable=True,
    default=False,
    tuning_rows=50_000,
)
OBLIQUE_TREE = Family(
    name="oblique-tree",
    titles={"en": "oblique tree", "zh": "斜决策树"},
    rank=40,
    estimator=_oblique,
    grid=_oblique_grid,
    style="native",
    form=TreeForm,
    readable=True,
    default=False,
    size_limit=_LEAVES,
    tuning_rows=50_000,
)
