"""How much worse the model does on held-out rows when one original column is shuffled."""

from collections.abc import Sequence

import msgspec
import numpy as np

from foldwise.arrays import Floats
from foldwise.metrics.registry import METRICS, Metric
from foldwise.runtime.threads import map_threads
from foldwise.study.assess.protocol import Assessment, FoldModel
from foldwise.study.choose.fold_scores import fold_mean, merit, standard_error
from foldwise.table.schema import Feature

_MOST_ROWS = 5_000
_SHUFFLES = 4
# Bounds the rows predicted for all columns together, so that a wide table costs no more.
_ROW_BUDGET = 600_000
_FEWEST_ROWS = 200
_MOST_COLUMNS, _BLOCKS, _MEASURED_COLUMNS = 500, 150, 150


class Importance(msgspec.Struct, frozen=True):
    """`loss` is in units of the importance metric, and is positive where the column helps."""

    column: str
    loss: float
    standard_error: float


def importance_metric(n_classes: int) -> Metric:
    return METRICS["roc_auc" if n_classes else "r2"]


def permutation_importance(assessment: Assessment, features: Sequence[Feature]) -> list[Importance]:
    """One entry per column, the most important first. A date's parts are shuffled together.

    Of a very wide table, only the columns in the most important blocks are measured.
    """
    members: dict[str, list[int]] = {}
    for position, feature in enumerate(features):
        members.setdefault(feature.column, []).append(position)
    if len(members) > _MOST_COLUMNS:
        members = _in_important_blocks(assessment, members)
    groups = list(members.values())
    losses = np.hstack(
        [_losses(assessment, fold_model, groups) for fold_model in assessment.fold_models]
    )
    found = [
        Importance(column, float(np.nan_to_num(fold_mean(each))), standard_error(each))
        for column, each in zip(members, losses, strict=True)
    ]
    return sorted(found, key=lambda each: -each.loss)


def _in_important_blocks(
    assessment: Assessment, members: dict[str, list[int]]
) -> dict[str, list[int]]:
    """Whole blocks of columns are shuffled. One that the models do not use comes last."""
    names, size = list(members), -(-len(members) // _BLOCKS)
    blocks = [names[start : start + size] for start in range(0, len(names), size)]
    groups = [[at for name in block for at in members[name]] for block in blocks]
    losses = np.hstack([_losses(assessment, each, groups) for each in assessment.fold_models])
    harm = np.where(np.nan_to_num(losses).any(axis=1), np.nan_to_num(fold_mean(losses)), -np.inf)
    kept = np.sort(np.argsort(-harm, kind="stable")[: max(_MEASURED_COLUMNS // size, 1)])
    return {name: members[name] for at in kept for name in blocks[at]}


def _losses(assessment: Assessment, fold_model: FoldModel, groups: list[list[int]]) -> Floats:
    """(columns, shuffles)"""
    problem, n_models = assessment.test_problem, len(assessment.fold_models)
    metric, shuffles = importance_metric(problem.n_classes), max(1, _SHUFFLES // n_models)
    # The families that compare each row with stored rows predict far more slowly.
    form = fold_model.trained.family.form
    budget = _ROW_BUDGET // 8 if form.holds_training_rows else _ROW_BUDGET
    size = np.clip(budget // (len(groups) * shuffles * n_models), _FEWEST_ROWS, _MOST_ROWS)
    generator = np.random.default_rng(problem.seed)
    rows = _balanced_sample(assessment, generator.permutation(fold_model.fold.test), size)
    X, orders = problem.X[rows], [generator.permutation(len(rows)) for _ in range(shuffles)]

    def score(X: Floats) -> float:
        outputs = fold_model.trained.outputs(
            X, np.arange(len(X)), assessment.selection.validation.calibration
        )
        return problem.score(rows, outputs, metric)

    def shuffled_scores(group: list[int]) -> list[float]:
        shuffled, scores = X.copy(), []
        for order in orders:
            shuffled[:, group] = X[np.ix_(order, group)]
            scores.append(score(shuffled))
        return scores

    return merit(score(X) - np.array(map_threads(shuffled_scores, groups)), metric)


def _balanced_sample(assessment: Assessment, shuffled: np.ndarray, size: int) -> np.ndarray:
    """The first rows, and enough of each rare class beside them for an AUC to mean something."""
    problem = assessment.test_problem
    later = shuffled[size:]
    extra = [later[problem.y[later] == c][:20] for c in range(problem.n_classes)]
    return np.concatenate([shuffled[:size], *extra])
