"""Small tables, and models of every form on them."""

import warnings
from datetime import datetime, timedelta
from functools import cache

import msgspec
import numpy as np
import polars as pl

import foldwise
from foldwise.families.base.encoding import Encoding
from foldwise.families.tree.fitted.nodes import LEAF, LEVELS, THRESHOLD, WEIGHTED_SUM, Tree
from foldwise.families.tree.form import TreeForm
from foldwise.table.match.matching import match_table
from foldwise.table.options import ReadOptions, Roles
from foldwise.table.read.reading import read_table
from foldwise.table.typing.learning import learn_table

HOSTILE = 'a"; -- `b` \\'
CITIES = ["O'Hare", "back\\slash", "北京", "Zoé", "Zoe", "=1+1"]


@cache
def staff(rows=240, seed=0):
    """Every kind of column, with blanks, and three targets."""
    random = np.random.default_rng(seed)
    age, score = random.integers(20, 65, rows), random.normal(size=rows).round(2)
    city, member = random.integers(0, len(CITIES), rows), random.random(rows) < 0.5
    hours = random.integers(0, 30_000, rows)
    risk = (age - 40) / 12 - 1.5 * score + (city % 3 - 1) + member + (hours - 15_000) / 12_000
    risk += random.normal(scale=0.5, size=rows)
    frame = pl.DataFrame(
        {
            "id": np.arange(rows) + 2**53,
            "age": age,
            HOSTILE: score,
            "city": [CITIES[code] for code in city],
            "member": member,
            "joined": [datetime(2021, 1, 1) + timedelta(hours=int(each)) for each in hours],
            "left": np.where(risk > 1, "it's \\gone", "留存"),
            "band": np.digitize(risk, [-0.5, 1.5]) - 1,
            "pay": risk * 100,
        }
    )
    return frame.with_columns(
        pl.when(pl.Series(random.random(rows) > 0.08)).then(pl.col(name))
        for name in (HOSTILE, "city", "joined")
    )


def fitted(frame, target, model, **settings):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore")
        return foldwise.fit(frame, target, model=model, folds=2, **settings).model


QUICK = {
    "tree": {"max_leaf_nodes": 12, "min_samples_leaf": 3},
    "optimal-tree": {"max_depth": 2},
    "logistic": {"alpha": 1.0},
    "linear-svm": {"C": 1.0},
    "additive": {"alpha": 1.0, "smoothing": 1.0},
    "mlp": {"hidden_layer_sizes": [(5, 3)], "alpha": 0.1},
    "boosting": {"max_iter": 20, "warmup_iter": 0},
    "forest": {"n_estimators": 6, "min_samples_leaf": 4, "max_features": 0.6},
    "svm": {"C": 1.0},
    "knn": {"n_neighbors": 15},
}


@cache
def staff_model(name, target="left", **settings):
    others = [each for each in ("left", "band", "pay") if each != target]
    return fitted(staff(), target, name, id="id", drop=others, param=QUICK.get(name), **settings)


def changed(model, **fields):
    deployed = msgspec.structs.replace(model._deployed, profile=None, **fields)
    deployed.validate()
    return type(model)(deployed)


def schema_of(frame, target, missing=(), **roles):
    options = ReadOptions(missing=missing)
    return learn_table(read_table(frame, options), Roles(target, **roles), options)[0]


def features_of(frame, schema):
    return match_table(read_table(frame, ReadOptions(), schema), schema, force=True).X


def with_tree(model, tree, schema=None):
    schema = schema or model._deployed.schema
    encoding = Encoding(passed=tuple(range(len(schema.features))))
    return changed(model, form=TreeForm.of(tree), encoding=encoding, schema=schema)


def tree_of(nodes):
    """A tree from nodes in order: (p, missing share) and then, for a split, its description.

    That is (column, threshold), ({column: weight}, threshold) or (column, {level: branch}).
    """
    tables = {name: [] for name in ("level_code", "level_branch", "term_column", "term_weight")}
    records, next_child = [], 1
    for _, _, *split in nodes:
        kind, count, column, threshold, start, stop = LEAF, 0, 0, 0.0, 0, 0
        if split and isinstance(split[1], dict):
            kind, count, column = LEVELS, max(split[1].values()) + 1, split[0]
            start, stop = _extend(tables["level_code"], tables["level_branch"], split[1])
        elif split and isinstance(split[0], dict):
            kind, count, threshold = WEIGHTED_SUM, 2, split[1]
            start, stop = _extend(tables["term_column"], tables["term_weight"], split[0])
        elif split:
            kind, count, (column, threshold) = THRESHOLD, 2, split
        records.append((kind, next_child if count else 0, count, column, threshold, start, stop))
        next_child += count
    estimate, ones = np.array([(1 - node[0], node[0]) for node in nodes]), np.ones(len(nodes))
    shares = [node[1] for node in nodes]
    fields = zip(*records, strict=True)
    return Tree(*fields, shares, ones, ones, ones, estimate, ones, estimate, **tables)


def _extend(keys, values, table):
    keys += table
    values += table.values()
    return len(keys) - len(table), len(keys)


def mixed_tree(shared):
    """Every kind of split on the staff table. With `shared`, blanks take several branches."""
    three, two = ((0.25, 0.45, 0.3), (0.3, 0.7)) if shared else ((0, 1, 0), (1, 0))
    return tree_of(
        [
            (0.4, 1, 2, {0: 0, 1: 1, 2: 2, 3: 1, 4: 0}),
            (0.2, three[0], 1, 0.15),
            (0.5, three[1], {0: 0.1, 1: -1.7}, 4.1),
            (0.7, three[2]),
            *((0.35, two[0]), (0.05, two[1])),
            *((0.15, two[1]), (0.9, two[0])),
        ]
    )


def chain_tree(depth):
    """Splits at 0.5, 1.5, ... of column 0, with leaves of alternating classes."""
    nodes = [(0.5, 1, 0, 0.5)]
    for level in range(1, depth):
        nodes += [(level % 2, 0), (0.5, 1, 0, level + 0.5)]
    return tree_of([*nodes, (depth % 2, 0), (1 - depth % 2, 1)])


def on_numbers(tree, names=("x",)):
    training = pl.DataFrame({name: [0.5, 1.5, 2.5, 3.25] * 5 for name in names})
    schema = schema_of(training.with_columns(y=pl.Series(["a", "b"] * 10)), "y")
    return with_tree(staff_model("tree"), tree, schema)
