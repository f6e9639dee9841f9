"""Runs every candidate on every fold, with as few fits as the estimator allows."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, Generic, TypeVar

from foldwise.paths import Candidate, Fold, Predictions
from foldwise.runtime.blas import serial_blas
from foldwise.runtime.threads import map_threads, thread_limit
from foldwise.search.convergence import watch_convergence
from foldwise.search.plan import Job, Plan
from foldwise.search.refits import Refit

T = TypeVar("T")


@dataclass(frozen=True)
class _Judging(Generic[T]):
    judge: Callable[[Fold, Predictions], T]
    forgiving = False

    # Each result is boxed, because a judge may answer None.
    def batch(self, fold: Fold, predictions: Predictions, seconds: float) -> tuple[T]:
        return (self.judge(fold, predictions),)

    def refit(self, fold: Fold, refit: Refit, seconds: float) -> tuple[T]:
        return (self.judge(fold, refit.predictions()),)

    def failure(self, position: int, error: Exception, seconds: float) -> tuple[T]:
        raise error


def run_candidates(
    estimator: Any,
    X: Any,
    y: Any,
    candidates: Sequence[Candidate],
    folds: Sequence[Fold],
    judge: Callable[[Fold, Predictions], T],
    *,
    fit_params: Mapping[str, Any] | None = None,
    n_jobs: int | None = None,
    on_job: Callable[[float], object] | None = None,
) -> list[list[T]]:
    """For each fold, what `judge` makes of each batch of predictions, in a fixed order.

    `judge` runs inside the job, so it must pickle. `on_job` gets each finished job's share of the
    whole. A refit's convergence warning is not shown: it is reported in `Predictions.unconverged`.
    """
    plan = Plan(estimator, candidates, fit_params or {}, _Judging(judge))
    with thread_limit(n_jobs), serial_blas(), watch_convergence():
        jobs = [Job(fold, group) for group in plan.groups(X, y) for fold in range(len(folds))]

        def run(job: Job) -> list[tuple[T]]:
            results = plan.run(X, y, folds[job.fold], job.group)
            if on_job is not None:
                on_job(len(job.group) / len(candidates) / len(folds))
            return results

        done = map_threads(run, jobs)
    judged: list[list[T]] = [[] for _ in folds]
    for job, results in zip(jobs, done, strict=True):
        judged[job.fold] += [result for (result,) in results]
    return judged
