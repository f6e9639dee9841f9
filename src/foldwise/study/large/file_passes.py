"""Passes over a folder's training rows. Each file is a job, so workers read their own."""

from collections.abc import Callable, Iterator
from dataclasses import dataclass
from functools import reduce
from itertools import chain
from typing import Any

import numpy as np

from foldwise.arrays import Floats, Indices
from foldwise.families.base.encoding import Encoding
from foldwise.families.base.passes import Batch
from foldwise.model.prediction import UNKNOWN_CELLS
from foldwise.runtime.blas import serial_blas
from foldwise.runtime.cluster import map_shared
from foldwise.runtime.heap import trim_heap
from foldwise.runtime.progress import progress
from foldwise.runtime.threads import raise_if_cancelled, resolve_jobs
from foldwise.study.large.holding_out import HoldOut
from foldwise.study.memory import require_memory
from foldwise.table.match.matching import Matcher
from foldwise.table.read.folder import Folder, Part
from foldwise.table.schema import Schema


@dataclass(frozen=True, eq=False)
class TrainingRows:
    schema: Schema
    hold_out: HoldOut
    mean_weight: float

    def matcher(self, guards: bool = True) -> Matcher:
        return Matcher(self.schema, self.hold_out.options, target=True, guards=guards)

    def read(self, part: Part, matcher: Matcher) -> Iterator[tuple[Batch, Indices]]:
        """Each batch's rows that have an outcome, and the positions of the training rows in it."""
        for raw in part.read(self.schema, in_batches=True):
            raise_if_cancelled()
            if raw.frame[self.schema.target.name].null_count() == raw.frame.height:
                continue
            data = matcher.read(raw)
            assert data.y is not None
            is_training = self.hold_out.is_training(raw, raw.lines + part.start)
            weights = None if data.weights is None else data.weights / self.mean_weight
            labelled = is_training[data.rows - matcher.rows_read + raw.frame.height]
            yield Batch(data.X, data.y, weights), np.flatnonzero(labelled)


@dataclass(frozen=True)
class Census:
    """Of the rows that have an outcome."""

    classes: Indices  # One count for a quantity.
    training: int
    unknown: list[str]  # Columns with cells that the schema cannot place.


def take_census(folder: Folder, rows: TrainingRows) -> Census:
    found = _over_files(_census_of, folder, rows)
    unknown = sorted({name for each in found for name in each.unknown})
    return Census(
        np.sum([e.classes for e in found], axis=0), sum(e.training for e in found), unknown
    )


def _census_of(part: Part, rows: TrainingRows) -> Census:
    n_classes, matcher, training = len(rows.schema.target.labels), rows.matcher(), 0
    classes = np.zeros(n_classes or 1, np.intp)
    for batch, kept in rows.read(part, matcher):
        classes += np.bincount(batch.y, minlength=n_classes) if n_classes else len(batch.y)
        training += len(kept)
    findings = matcher.verdict(force=True) if classes.any() else ()
    return Census(
        classes, training, [f.column for f in findings if f.column and f.code in UNKNOWN_CELLS]
    )


@dataclass(frozen=True)
class FilePasses:
    """See `Passes`."""

    folder: Folder
    training: TrainingRows
    encoding: Encoding
    sample: Batch
    rows: int

    def total(self, function: Callable[[Batch], Floats]) -> Floats:
        job = _Job(self.encoding, function, is_summed=True)
        return reduce(np.add, chain(*_over_files(job, self.folder, self.training)))

    def each(self, function: Callable[[Batch], Any], bytes_per_row: int) -> Iterator[Any]:
        remedy = "Name --model additive, which needs only sums, or give fewer files"
        require_memory(self.rows * bytes_per_row, self.folder.name, remedy)
        return self._in_turns(_Job(self.encoding, function, is_summed=False))

    def _in_turns(self, job: "_Job") -> Iterator[Any]:
        # Many small arrays, once freed, are not given back to the system. So few are held at once.
        parts, step = self.folder.parts, 2 * resolve_jobs(None)
        with progress("Reading the files", len(parts)) as bar:
            for some in (parts[start : start + step] for start in range(0, len(parts), step)):
                yield from chain(*map_shared(job, some, self.training))
                bar.advance(len(some))
        trim_heap()  # Tuning and reading leave hundreds of megabytes there.


@dataclass(frozen=True)
class _Job:
    encoding: Encoding
    function: Callable[[Batch], Any]
    is_summed: bool

    def __call__(self, part: Part, rows: TrainingRows) -> list[Any]:
        results: list[Any] = []
        with serial_blas():
            for (X, y, weights), kept in rows.read(part, rows.matcher(guards=False)):
                if len(kept):
                    own = None if weights is None else weights[kept]
                    results.append(
                        self.function(Batch(self.encoding.transform(X[kept]), y[kept], own))
                    )
                    results = [sum(results)] if self.is_summed else results
        return results


def _over_files(job: Callable[..., Any], folder: Folder, rows: TrainingRows) -> list[Any]:
    with progress("Reading the files", len(folder.parts)) as bar:
        return map_shared(job, folder.parts, rows, on_done=lambda *_: bar.advance(1))
