"""Scores a grid search's batches and refits inside their jobs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from numbers import Number
from time import perf_counter
from typing import Any

import numpy as np

from foldwise.arrays import Floats, Indices
from foldwise.core.search_protocol import Fold, Predictions
from foldwise.errors import InputError
from foldwise.metrics.batch import FoldScorer
from foldwise.search.folds import Target, take, take_params
from foldwise.search.proxies import CachingModel, NeedsModel, OpaqueRows, PredictionsModel
from foldwise.search.refits import Refit
from foldwise.search.scorers import DEFAULT_NAME, BatchMetric, NamedScorer


@dataclass
class FitScores:
    """The scores of one fit: one or more candidates on one fold. A score that failed is absent."""

    candidates: Sequence[int]
    fit_seconds: float
    score_seconds: float = 0.0
    scores: dict[tuple[str, str], Any] = field(default_factory=dict)  # By part and name.
    multimetric: bool = False  # A scorer returned a dict.
    unconverged: Sequence[int] = ()
    fit_error: str | None = None
    score_errors: list[str] = field(default_factory=list)
    undefined: dict[str, str] = field(default_factory=dict)  # From a metric to its reason's key.
    aligned: bool = False  # A class was absent from the fit, or from the scored rows.

    def store(self, part: str, name: str, values: Sequence[Any]) -> None:
        """Keep what a scorer returned for each candidate: numbers, or dicts of them."""
        if name == DEFAULT_NAME and isinstance(values[0], dict):
            self.multimetric = True
            for key in values[0]:
                self.scores[part, key] = [_number(value[key], key) for value in values]
        else:
            self.scores[part, name] = [_number(value, name) for value in values]


def _number(value: Any, name: str) -> Any:
    number = value.item() if hasattr(value, "item") and np.size(value) == 1 else value
    if not isinstance(number, Number):
        raise InputError(f'scoring must return a number, but "{name}" returned {value!r}.')
    return number


def _describe(error: Exception) -> str:
    return f"{type(error).__name__}: {error}"


@dataclass(frozen=True)
class GridEvaluator:
    """Scores a grid search's fits. `with_train` adds the training rows after the test rows."""

    scorers: Sequence[NamedScorer]
    estimator: Any
    input_type: type
    n_rows: int | None
    y: Any
    target: Target | None
    with_train: bool
    catch_errors: bool

    def prepare(self, fold: Fold) -> Fold:
        """The fold that the jobs are to run."""
        if not self.with_train:
            return fold
        return Fold(fold.train, np.concatenate([fold.test, fold.train]))

    def for_batches(self, fold: Fold) -> Callable[[Predictions, float], FitScores]:
        parts = self._parts(fold)

        def score(predictions: Predictions, seconds: float) -> FitScores:
            fit = FitScores(predictions.candidates, seconds, unconverged=predictions.unconverged)
            start = perf_counter()
            try:
                for part in parts:
                    part.score_batch(predictions, fit)
            except Exception as error:
                # A real model will either satisfy the scorer or show the real error.
                raise NeedsModel from error
            fit.score_seconds = perf_counter() - start
            return fit

        return score

    def refit(self, fold: Fold, refit: Refit, seconds: float) -> FitScores:
        fit = FitScores([refit.position], seconds, unconverged=refit.unconverged)
        start = perf_counter()
        for part in self._parts(fold):
            part.score_refit(refit, fit)
        fit.score_seconds = perf_counter() - start
        return fit

    def failure(self, position: int, error: Exception, seconds: float) -> FitScores:
        if not self.catch_errors:
            raise error
        return FitScores([position], seconds, fit_error=_describe(error))

    def _parts(self, fold: Fold) -> list["_Part"]:
        if not self.with_train:
            return [_Part(self, "test", fold.test, None)]
        end = len(fold.test) - len(fold.train)
        spans = {"test": slice(end), "train": slice(end, None)}
        return [_Part(self, name, fold.test[span], span) for name, span in spans.items()]


class _Part:
    """A fold's test rows or its training rows: `span` of the rows that were predicted."""

    def __init__(
        self, evaluator: GridEvaluator, name: str, rows: Indices, span: slice | None
    ) -> None:
        self.evaluator, self.name, self.rows, self.span = evaluator, name, rows, span
        self.params = {
            named.name: take_params(named.params, evaluator.n_rows, rows)
            for named in evaluator.scorers
        }
        self.fold_scorers: dict[str, FoldScorer] = {}

    @cached_property
    def y(self) -> tuple[Any, ...]:
        """The scorer's argument after X, if there is one."""
        return () if self.evaluator.y is None else (take(self.evaluator.y, self.rows),)

    def score_batch(self, predictions: Predictions, fit: FitScores) -> None:
        predictions = self._select_rows(predictions)
        evaluator = self.evaluator
        for named in evaluator.scorers:
            if named.batch_metric is not None:
                self._score_at_once(named.name, named.batch_metric, predictions, fit)
                continue
            X, params = OpaqueRows(evaluator.input_type), self.params[named.name]
            models = (
                PredictionsModel(evaluator.estimator, predictions, which, X)
                for which in range(len(predictions.candidates))
            )
            values = [named.scorer(model, X, *self.y, **params) for model in models]
            fit.store(self.name, named.name, values)

    def score_refit(self, refit: Refit, fit: FitScores) -> None:
        X, model = refit.data.rows(self.rows), refit.model
        caching = CachingModel(model)
        for named in self.evaluator.scorers:
            try:
                if named.batch_metric is not None and self._lacks_class(named.batch_metric, refit):
                    predictions = self._select_rows(refit.predictions())
                    self._score_at_once(named.name, named.batch_metric, predictions, fit)
                    fit.aligned = True
                    continue
                subject = caching if named.from_make_scorer else model
                value = named.scorer(subject, X, *self.y, **self.params[named.name])
            except Exception as error:
                if not self.evaluator.catch_errors:
                    raise
                fit.score_errors.append(_describe(error))
            else:
                fit.store(self.name, named.name, [value])

    def _lacks_class(self, batch_metric: BatchMetric, refit: Refit) -> bool:
        """Whether the fitted or the scored rows lack a class, which misaligns probabilities."""
        target = self.evaluator.target
        if target is None or target.classes is None or batch_metric.metric.needs == "decisions":
            return False
        parts = (self.rows, refit.data.fold.train)
        n_classes = len(target.classes)
        return not all(np.bincount(target.truth[rows], minlength=n_classes).all() for rows in parts)

    def _select_rows(self, predictions: Predictions) -> Predictions:
        return predictions if self.span is None else predictions.of_rows(self.span)

    def _score_at_once(
        self, name: str, batch_metric: BatchMetric, predictions: Predictions, fit: FitScores
    ) -> None:
        if name not in self.fold_scorers:
            target, weights = self.evaluator.target, self.params[name].get("sample_weight")
            assert target is not None
            weights = None if weights is None else np.asarray(weights, np.float64)
            self.fold_scorers[name] = FoldScorer(target.truth[self.rows], target.classes, weights)
        scorer = self.fold_scorers[name]
        values: Floats = scorer.score(batch_metric.metric, predictions) ** batch_metric.power
        fit.scores[self.name, name] = values if batch_metric.metric.greater_is_better else -values
        fit.undefined |= scorer.undefined
        fit.aligned |= scorer.lacked_classes and batch_metric.metric.needs != "decisions"
