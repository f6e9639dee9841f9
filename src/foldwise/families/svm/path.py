"""SVC in a search: one job follows every C of one kernel on one fold."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace
from typing import Any

import numpy as np

from foldwise.arrays import Floats, Indices
from foldwise.core.search_protocol import Fold, Predictions, group_candidates
from foldwise.core.validation import own_parameters
from foldwise.families.base.inputs import Labels
from foldwise.families.svm.gram import Gram
from foldwise.families.svm.kernels import Kernel
from foldwise.families.svm.machine import pair_decisions, winners
from foldwise.families.svm.shared import MOST_ROWS, SharedMatrices
from foldwise.families.svm.training import train

_VALUES_PER_BATCH = 2**23
_SMALL_GRAM = 2000  # Up to these rows, the whole matrix at once is quicker than rows on demand.


class SVCPath:
    """`estimators` are the candidates, as unfitted SVCs with checked parameters."""

    def __init__(self, estimators: Sequence[Any], X: Floats, labels: Labels) -> None:
        self._estimators = estimators
        self._X = X
        self._labels = labels
        self.groups = group_candidates([own_parameters(each) for each in estimators], ["C"])
        self._shared = SharedMatrices(X)

    def __reduce__(self) -> tuple[Any, ...]:
        return SVCPath, (self._estimators, self._X, self._labels)

    def predict(self, group: Sequence[int], fold: Fold) -> Iterator[Predictions]:
        first = self._estimators[group[0]]
        X, labels = self._X[fold.train], self._labels.take(fold.train)
        k, weights = len(labels.classes), first._weights(labels)
        kernel, settings = first._kernel(X), first._settings()
        # Otherwise the result depends on the start and on rounding, and must match a refit's.
        can_share = kernel.positive_definite and settings.max_iter is None
        size = max(1, _VALUES_PER_BATCH // (k * (len(X) + k * len(fold.test)))) if can_share else 1
        ascending = sorted(group, key=lambda position: self._estimators[position].C)
        for start in range(0, len(ascending), size):
            batch = ascending[start : start + size]
            penalties = [self._estimators[position]._penalty() for position in batch]
            with self._gram(kernel, X, fold.train, can_share) as gram:
                trained = train(gram, X, labels.codes, k, weights, penalties, settings)
            pairs = pair_decisions(trained.machines, self._X[fold.test])
            yield Predictions(
                batch,
                labels.classes,
                winners(pairs, k, first.break_ties),
                decisions=first._decisions(pairs, k),
                unconverged=[batch[at] for at in np.flatnonzero(~trained.converged)],
            )

    @contextmanager
    def _gram(self, kernel: Kernel, X: Floats, rows: Indices, can_share: bool) -> Iterator[Gram]:
        # Rows that are stacked for one fold, the training rows first, have nothing to share.
        is_stacked = np.array_equal(rows, np.arange(len(rows)))
        if can_share and len(self._X) <= MOST_ROWS and not is_stacked:
            with self._shared.gram(kernel) as whole:
                yield whole.take(rows)
        elif can_share and len(X) <= _SMALL_GRAM:
            gram = Gram.of(kernel, X)
            yield replace(gram, precomputed=gram.block(slice(None), slice(None)))
        else:
            yield Gram.of(kernel, X)
