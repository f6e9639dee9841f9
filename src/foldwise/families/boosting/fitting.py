"""One fit of a boosting estimator: its rows, its rounds, and when it stops."""

from collections.abc import Callable, Sequence
from copy import copy
from typing import Any

import numpy as np

from foldwise.arrays import Floats, Indices
from foldwise.errors import InputError
from foldwise.families.boosting.binned_table import bin_table
from foldwise.families.boosting.booster import Booster
from foldwise.families.boosting.early_stopping import Watched, held_out, rounds_before_stop
from foldwise.families.ensemble.prediction import predict_scores
from foldwise.families.ensemble.trees import Ensemble, joined
from foldwise.families.tree.growth.training_set import TrainingSet

_AUTO_STOPPING_ROWS = 10_000
_SCORED_TRAINING_ROWS = 10_000


def stops_early(model: Any, n_rows: int) -> bool:
    is_auto = model.early_stopping == "auto"
    return n_rows > _AUTO_STOPPING_ROWS if is_auto else bool(model.early_stopping)


def fit_rounds(
    model: Any, training: TrainingSet, validation: TrainingSet | None, earlier: Ensemble | None
) -> None:
    """Give `model` its trees, after any `earlier` ones, and the attributes that describe them."""
    training = training.weighted(getattr(model, "class_weight", None))
    loss, n_classes = model._loss_for(training), training.n_classes
    growth = model._growth(model._columns, n_classes, model._seed)
    done = 0 if earlier is None else model.n_iter_
    if model.max_iter < done:
        raise InputError(
            f"max_iter is {model.max_iter}, but warm_start goes on from {done} rounds. "
            "Give at least as many, or warm_start=False."
        )
    if validation is not None and not model.early_stopping:
        raise InputError("X_val is for early stopping. Leave it out, or give early_stopping=True.")

    rows = None if training.weights is None else np.flatnonzero(training.weights)
    stops = validation is not None or stops_early(model, len(training.y))
    held = None
    if validation is not None:
        validation = validation.weighted(getattr(model, "class_weight", None))
    elif stops and model.validation_fraction is not None:
        rows = np.arange(len(training.y)) if rows is None else rows
        labels = training.y if n_classes else None
        rows, held = held_out(rows, model.validation_fraction, labels, model._seed)
        validation = training

    table = bin_table(training, rows, model.max_bins)
    if earlier is None:
        start, scores = loss.best_constant(table.y, table.weights, n_classes), None
        gains = np.zeros(len(model._columns))
    else:
        start, gains = earlier.start, model._gains
        scores = predict_scores(earlier, training.X)[slice(None) if rows is None else rows]
    watched = []
    if stops and validation is None:
        watched = [Watched(training, None, start)]
    elif validation is not None:
        watched = [
            Watched(training, _sample(training, rows), start),
            Watched(validation, held, start),
        ]
    del rows  # It is large, and the engine's memory comes next.
    booster = Booster(table, loss, growth, start, scores, done)
    parts = [booster.grow(0) if earlier is None else earlier]
    model._loss = loss
    if watched:
        _grow_until_stop(model, booster, parts, watched)
    else:
        parts.append(booster.grow(model.max_iter - done))
    model._ensemble, model._gains = joined(parts), gains + booster.gains(len(gains))
    model.n_trees_per_iteration_, model.do_early_stopping_ = len(start), stops
    histories = [*(each.history for each in watched), [], []]
    model.train_score_, model.validation_score_ = map(np.array, histories[:2])
    if model.verbose:
        leaves = np.count_nonzero(model._ensemble.first_child == 0)
        print(f"Fit {model._ensemble.n_trees:,} trees with {leaves:,} leaves in all.")


def _sample(training: TrainingSet, rows: Indices | None) -> Indices:
    """The rows behind `train_score_`, where other rows decide when to stop."""
    rows = np.arange(len(training.y)) if rows is None else rows
    return np.random.default_rng(0).choice(rows, min(len(rows), _SCORED_TRAINING_ROWS), False)


def _grow_until_stop(
    model: Any, booster: Booster, parts: list[Ensemble], watched: Sequence[Watched]
) -> None:
    """Add to `parts` while the last of the `watched` improves."""
    step, judge = len(parts[0].start), _judge(model, parts)
    for each in watched:
        each.history.append(judge(each, 0))
    while True:
        for each in watched:
            each.follow(parts[-1], judge)
        history = watched[-1].history
        rounds = rounds_before_stop(history, model.n_iter_no_change, model.tol)
        if len(parts) == 1:
            rounds = max(rounds, 1)  # A warm start tries again.
        rounds = min(rounds, model.max_iter - sum(part.n_trees for part in parts) // step)
        if model.verbose > 1:
            print(f"Round {len(history) - 1:,} of {model.max_iter:,}: score {history[-1]:.6g}")
        if not rounds:
            return
        parts.append(booster.grow(rounds))


def _judge(model: Any, parts: list[Ensemble]) -> Callable[[Watched, int], float]:
    if isinstance(model.scoring, str) and model.scoring == "loss":
        return lambda rows, round: -model._loss.mean(rows.y, rows.scores, rows.weights)
    from sklearn.metrics import check_scoring

    scorer, partial_model = check_scoring(model, model.scoring), copy(model)
    # The scorer gets the encoded matrix, which has no names.
    vars(partial_model).pop("feature_names_in_", None)

    def judge(rows: Watched, round: int) -> float:
        scores: Floats = rows.scores
        partial_model._ensemble = joined(parts).first(round * scores.shape[1])
        partial_model._known = rows.X, scores.copy()
        y = model.classes_[rows.y] if hasattr(model, "classes_") else rows.y
        weights = {} if rows.weights is None else {"sample_weight": rows.weights}
        return float(scorer(partial_model, rows.X, y, **weights))

    return judge
