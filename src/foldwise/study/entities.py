"""Finds a column that names who each row is about, where several rows are about the same one.

Such rows share their outcome. Split at random, they let a model recognise the customer, and its
figures then say nothing about new customers.
"""

from collections.abc import Collection

import numpy as np
import polars as pl

from foldwise.arrays import Floats, Indices
from foldwise.core.findings import Finding, finding
from foldwise.study.problem import Problem

_CHECKED_CELLS = 2_000_000
_FEWEST_ROWS, _MOST_ROWS = 5_000, 50_000
_FEWEST_ENTITIES = 20
_FEWEST_REPEATS = 40
_LEAST_REPEATED_SHARE = 0.1
# The share of the outcome's variance that the column must explain. A real predictor can explain
# much of it, so only a column that is known to be an ID is held to the lower figure.
_AGREEMENT, _AGREEMENT_OF_IDS = 0.6, 0.15
_SMOOTH_CORRELATION = 0.3


def entity_findings(
    columns: pl.DataFrame, rows: Indices, ids: Collection[str], problem: Problem
) -> list[Finding]:
    """`columns` are as they were read, and `rows` gives the problem's rows among theirs."""
    most = np.clip(_CHECKED_CELLS // max(columns.width, 1), _FEWEST_ROWS, _MOST_ROWS)
    checked = np.arange(min(len(rows), most))
    if problem.groups is not None:  # Rows that are already kept together count once.
        checked = np.sort(np.unique(problem.groups[checked], return_index=True)[1])
    y = problem.y[checked]
    if problem.n_classes:
        outcome = (y == np.bincount(y).argmax()).astype(float)
    else:
        outcome = pl.Series(y).rank().to_numpy()
    for name in sorted(columns.columns, key=lambda name: name not in ids):
        if not (columns[name].dtype.is_nested() or columns[name].dtype.is_object()):
            cells = columns[name].gather(rows[checked])
            if count := _entities(cells, outcome, is_id=name in ids):
                return [finding("study.repeated-entities", "warning", name, count=count)]
    return []


def _entities(cells: pl.Series, outcome: Floats, is_id: bool) -> int:
    """How many values repeat, if the rows of each mostly agree on the outcome. Else 0."""
    if not is_id and len(cells) - cells.n_unique() < _FEWEST_REPEATS // 2:
        return 0
    is_filled = cells.is_not_null().to_numpy()
    cells, outcome = cells.drop_nulls(), outcome[is_filled]
    numbers = cells.cast(pl.String).cast(pl.Float64, strict=False)
    is_number = numbers.null_count() < 0.1 * len(cells)
    keys = (numbers if is_number else cells.hash()).to_numpy()
    _, codes, sizes = np.unique(keys, return_inverse=True, return_counts=True)
    repeats = sizes[codes] > 1
    _, codes, sizes = np.unique(codes[repeats], return_inverse=True, return_counts=True)
    outcome, freedom = outcome[repeats], len(codes) - len(sizes)
    enough = max(_FEWEST_REPEATS, _LEAST_REPEATED_SHARE * len(is_filled))
    if len(sizes) < _FEWEST_ENTITIES or freedom < enough or sizes.max() > 0.1 * len(codes):
        return 0
    if np.count_nonzero(outcome != np.median(outcome)) < _FEWEST_ENTITIES:
        return 0
    means = np.bincount(codes, outcome) / sizes
    explained = 1 - ((outcome - means[codes]) ** 2).sum() / freedom / outcome.var(ddof=1)
    if explained < max(_AGREEMENT_OF_IDS if is_id else _AGREEMENT, 4 / np.sqrt(freedom)):
        return 0
    # A number that predicts gives its neighbouring values similar outcomes. A customer's does not.
    centred = means - means.mean()
    is_smooth = centred[1:] @ centred[:-1] > _SMOOTH_CORRELATION * (centred @ centred)
    return 0 if is_number and is_smooth and not is_id else len(sizes)
