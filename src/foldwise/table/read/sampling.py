"""Draws rows from a folder too large for memory. Each file is a job, which a cluster can take."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from typing import Any, TypeAlias

import numpy as np

from foldwise.arrays import Array, Floats, Mask
from foldwise.runtime.cluster import map_shared
from foldwise.runtime.files import expand_home
from foldwise.runtime.threads import raise_if_cancelled
from foldwise.table.raw import RawTable, stack
from foldwise.table.read.folder import Folder, Part, is_folder

# It does not depend on the free memory, so that every machine gives the same model.
MOST_CELLS = 50_000_000
SAMPLE_ROWS, SAMPLE_CELLS = 200_000, 5_000_000

Choice: TypeAlias = Callable[[RawTable, Part], Mask]


def large_folder(source: Any) -> Folder | None:
    """The folder that `source` names, if it is not to be held in memory."""
    folder = Folder.open(expand_home(source)) if is_folder(source) else None
    return folder if folder and folder.cells > MOST_CELLS else None


def uniform(numbers: Array, seed: int) -> Floats:
    """For each whole number, a random one from 0 to 1 that depends on it and the seed alone."""
    state = numbers.astype(np.uint64) + np.uint64(seed * 0xD1B54A32D192ED03 % 2**64)
    state *= np.uint64(0x9E3779B97F4A7C15)  # This is SplitMix64.
    for shift, factor in ((30, 0xBF58476D1CE4E5B9), (27, 0x94D049BB133111EB)):
        state = (state ^ state >> np.uint64(shift)) * np.uint64(factor)
    return ((state ^ state >> np.uint64(31)) >> np.uint64(11)) * 2.0**-53


@dataclass(frozen=True)
class RandomShare:
    share: float
    seed: int

    def __call__(self, batch: RawTable, part: Part) -> Mask:
        return uniform(batch.lines + part.start, self.seed) < self.share


def sample_share(folder: Folder) -> float:
    return min(SAMPLE_ROWS, SAMPLE_CELLS * folder.rows // folder.cells) / folder.rows


def sample(folder: Folder, seed: int = 0) -> RawTable:
    return chosen_rows(folder, RandomShare(sample_share(folder), seed))


def chosen_rows(folder: Folder, choice: Choice) -> RawTable:
    found = map_shared(_chosen_of, folder.parts, choice)
    return stack(list(folder.joined(zip(folder.parts, found, strict=True))))


def _chosen_of(part: Part, choice: Choice) -> RawTable:
    kept: list[RawTable] = []
    for batch in part.read(None, in_batches=True):
        raise_if_cancelled()
        rows = batch.select_rows(np.flatnonzero(choice(batch, part)))
        kept.append(replace(rows, findings=() if kept else batch.findings))
    return stack(kept)
