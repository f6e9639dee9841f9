"""Validation folds, laid out so that the choices of a nested study share their fits.

With five outer folds, each choice is validated on the four that it may see. The model that leaves
out folds A and B then serves twice: it scores B for the choice that A tests, and A for the other.
"""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property
from hashlib import sha1

import numpy as np

from foldwise.arrays import Indices, Mask
from foldwise.core.search_protocol import Fold
from foldwise.study.problem import Problem
from foldwise.study.splitting import Splitter


@dataclass(frozen=True)
class Split:
    """A fold whose model also scores the test rows of other choices. It may see only its `own`."""

    train: Indices
    parts: tuple[Indices, ...]
    own: int = 0

    @property
    def test(self) -> Indices:
        return self.parts[self.own]

    @cached_property
    def held(self) -> Indices:
        return np.concatenate(self.parts)

    @cached_property
    def spans(self) -> list[slice]:
        """Where each part lies in `held`."""
        ends = np.cumsum([len(part) for part in self.parts]).tolist()
        return [slice(end - len(part), end) for end, part in zip(ends, self.parts, strict=True)]

    @cached_property
    def key(self) -> tuple[bytes, bytes]:
        return rows_key(self.train), rows_key(self.held)

    def within(self, train: Mask, test: Mask | None = None) -> "Split":
        """Cut down to samples. A side that its sample misses altogether stays whole."""

        def cut(rows: Indices, sample: Mask | None) -> Indices:
            return rows[sample[rows]] if sample is not None and sample[rows].any() else rows

        parts = tuple(cut(part, test) for part in self.parts)
        return replace(self, train=cut(self.train, train), parts=parts)


def rows_key(rows: Indices) -> bytes:
    return sha1(np.ascontiguousarray(rows, np.intp).data, usedforsecurity=False).digest()


def learnable_folds(problem: Problem, splitter: Splitter, rows: Indices, count: int) -> list[Fold]:
    """Up to `count` folds, as many as leave two classes on each side where that can be done."""
    if problem.n_classes and splitter.times is None:
        sizes = np.bincount(problem.y[rows], minlength=2)
        count = min(count, max(2, np.sort(sizes)[-2]))
    return [fold for fold in splitter.folds(rows, count) if problem.can_learn_from(fold.train)]


def splits_of(problem: Problem, splitter: Splitter, rows: Indices, count: int) -> list[Split]:
    # With a single row of the second class, nothing can be validated, only fitted.
    folds = learnable_folds(problem, splitter, rows, count) or [Fold(rows, rows)]
    return [Split(fold.train, (fold.test,)) for fold in folds]


def inner_splits(
    problem: Problem, splitter: Splitter, outer: Sequence[Fold], count: int
) -> list[list[Split]]:
    """For each outer fold, the splits of its training rows."""

    def without_both(tested: int, other: int) -> Split:
        train = np.setdiff1d(outer[tested].train, outer[other].test, assume_unique=True)
        parts = tuple(outer[at].test for at in sorted((tested, other)))
        return Split(train, parts, own=int(other > tested))

    if splitter.times is None and len(outer) == count:
        folds = range(len(outer))
        shared = [[without_both(at, other) for other in folds if other != at] for at in folds]
        if all(problem.can_learn_from(each.train) for own in shared for each in own):
            return shared
    return [splits_of(problem, splitter, fold.train, count) for fold in outer]
