"""Finds columns that give the answer away."""

from collections.abc import Iterator
from typing import Any

import numpy as np

from foldwise.arrays import Indices, Mask
from foldwise.core.findings import Finding, Severity, finding
from foldwise.core.search_protocol import Fold
from foldwise.families.base.screening import strongest_columns
from foldwise.families.tree.family import TREE
from foldwise.runtime.threads import map_threads
from foldwise.study.assess.importance import importance_metric
from foldwise.study.choose.fold_scores import fold_mean
from foldwise.study.choose.recipes import Recipe
from foldwise.study.choose.splits import learnable_folds
from foldwise.study.problem import Problem
from foldwise.study.splitting import Splitter
from foldwise.table.schema import Schema

_LEAK_SCORE = 0.98
# A lower score is suspect too, if it leads every other column's by this much or comes from blanks.
_SUSPECT_SCORE, _LEAK_LEAD = 0.95, 0.05
_LEAK_RATIO = 25  # How many times commoner in one class a filled cell, or a blank, must be.
_FEWEST_ROWS = 30
_MOST_SUSPECTS = 200  # Of a wider table, only the columns most tied to the target get a tree.


def leak_findings(
    problem: Problem, splitter: Splitter, rows: Indices, schema: Schema
) -> Iterator[Finding]:
    """Columns from which alone a small tree predicts unseen rows almost perfectly."""
    folds = [
        Fold(np.searchsorted(rows, fold.train), np.searchsorted(rows, fold.test))
        for fold in learnable_folds(problem, splitter, rows, 2)
    ]
    sample, metric = problem.take(rows), importance_metric(problem.n_classes)
    params = {"max_leaf_nodes": max(16, 2 * problem.n_classes), "min_samples_leaf": 2}

    def alone(position: int) -> float:
        single = sample.only_feature(position)
        recipe = Recipe(TREE, single, pca=False)
        outputs = [recipe.train(params, fold.train).raw(single.X, fold.test) for fold in folds]
        pairs = zip(folds, outputs, strict=True)
        return float(fold_mean(np.array([single.score(f.test, out, metric) for f, out in pairs])))

    features = schema.features
    scores: dict[str, float] = {}
    suspects = list(range(len(features)))
    if len(features) > _MOST_SUSPECTS:
        by_class, ones = bool(problem.n_classes), np.ones(len(rows))
        found = strongest_columns(
            sample.X, sample.nominal, sample.y, by_class, ones, _MOST_SUSPECTS
        )
        suspects = found.tolist()
    for at, score in zip(suspects, map_threads(alone, suspects), strict=True):
        column = features[at].column
        scores[column] = max(scores.get(column, 0.0), np.nan_to_num(score))
    cells = zip(features, sample.X.T, strict=True)
    blanks = {feature.column: np.isnan(x) for feature, x in cells if not feature.is_code}
    for column, score in scores.items():
        telling = _telling_blanks(blanks[column], sample)
        next_best = max((other for name, other in scores.items() if name != column), default=0.0)
        stands_out = telling is not None or score - next_best >= _LEAK_LEAD
        if score >= _LEAK_SCORE or (score >= _SUSPECT_SCORE and stands_out):
            severity: Severity = "serious" if score >= _LEAK_SCORE else "warning"
            yield finding("study.leak", severity, column, metric=metric.label(), score=float(score))
        elif telling is not None:
            is_own, label = sample.y == telling, schema.target.levels[telling].name
            own, others = (float(1 - blanks[column][side].mean()) for side in (is_own, ~is_own))
            shares: dict[str, Any] = {"own": own, "others": others}
            yield finding("study.leak-by-blanks", "warning", column, label=label, **shares)


def _telling_blanks(is_blank: Mask, problem: Problem) -> int | None:
    """The class, if any, that a column's being filled, or being blank, all but gives away."""
    for side in (~is_blank, is_blank) if problem.n_classes else ():
        counts, sizes = (
            np.bincount(problem.y[side], minlength=problem.n_classes),
            problem.class_sizes,
        )
        label = int((counts / np.maximum(sizes, 1)).argmax())
        if min(counts[label], rest := len(side) - sizes[label]) >= _FEWEST_ROWS:
            own, others = counts[label] / sizes[label], (counts.sum() - counts[label]) / rest
            if own >= max(0.5, _LEAK_RATIO * others):
                return label
    return None
