"""Decides which rows of a folder are held out, in a way that every pass and worker can repeat.

Each row has a key: its time, or else a random number for its group or for itself. Those from a cut
on are held out.
"""

from dataclasses import dataclass, replace

import numpy as np
import polars as pl

from foldwise.arrays import Array, Indices, Mask
from foldwise.errors import InputError
from foldwise.runtime.cluster import map_shared
from foldwise.table.options import ReadOptions, Roles
from foldwise.table.parse.ambiguity import TableParser
from foldwise.table.parse.cells import Cells
from foldwise.table.raw import RawTable
from foldwise.table.read.folder import Folder, Part
from foldwise.table.read.sampling import uniform
from foldwise.table.typing.special_columns import read_groups, read_times

# The held-out rows are kept in memory. More would hardly narrow an interval.
HELD_ROWS, HELD_CELLS = 500_000, 10_000_000
_HELD_SHARE, _FEWEST_GROUPS = 0.2, 200


@dataclass(frozen=True)
class HoldOut:
    """`lines` below are the rows' numbers in the whole folder."""

    roles: Roles
    options: ReadOptions
    seed: int
    cut: float | None = None  # None if nothing is held out.
    tested_share: float = 1.0  # Of the held-out rows, if one time or group has far too many.
    purged: Array | None = None  # Under time: the groups that have held-out rows.

    def is_training(self, raw: RawTable, lines: Indices) -> Mask:
        if self.cut is None or not len(lines):
            return np.ones(len(lines), bool)
        is_early = self.keys(raw, lines) < self.cut
        return (
            is_early if self.purged is None else is_early & ~np.isin(self.groups(raw), self.purged)
        )

    def is_tested(self, raw: RawTable, part: Part) -> Mask:
        lines = raw.lines + part.start
        if self.cut is None or not len(lines):
            return np.zeros(len(lines), bool)
        is_held = self.keys(raw, lines) >= self.cut
        return is_held & (uniform(lines, self.seed + 2) < self.tested_share)

    def keys(self, raw: RawTable, lines: Indices) -> Array:
        if self.roles.time is None:
            return uniform(lines if self.roles.group is None else self.groups(raw), self.seed + 1)
        cells = Cells(raw.frame[self.roles.time], self.options.missing)
        return read_times(cells, raw, TableParser([cells], self.options, None))

    def groups(self, raw: RawTable) -> Array:
        """A hash of each row's group, which is the same in every file."""
        assert self.roles.group is not None
        cells = Cells(
            raw.frame[self.roles.group], self.options.missing, self.roles.group in self.roles.exact
        )
        read_groups(cells, raw)  # It refuses a blank.
        keys = cells.distinct["key"].cast(pl.String).str.strip_suffix(".0")
        return cells.to_rows(cells.distinct, keys.hash()).to_numpy()


def place_cut(rule: HoldOut, folder: Folder, sample: RawTable) -> HoldOut:
    """From a random sample of the folder's rows."""
    keys, roles = rule.keys(sample, sample.lines), rule.roles
    distinct = np.unique(keys)
    if len(distinct) < 2:
        flag = "--time" if roles.time else "--group"
        raise InputError(
            f"The {flag} column has one value throughout, so no rows can be set aside for testing. "
            f"Give a finer column, or drop {flag}."
        )
    share = min(_HELD_SHARE, HELD_ROWS / folder.rows, HELD_CELLS / folder.cells)
    cut = np.quantile(keys, 1 - share, method="higher")
    if roles.group and not roles.time:
        cut = min(cut, distinct[-max(min(_FEWEST_GROUPS, round(_HELD_SHARE * len(distinct))), 1)])
    cut = max(cut, distinct[1])
    held = float(np.mean(keys >= cut))
    rule = replace(rule, cut=cut, tested_share=share / held if held > 2 * share else 1.0)
    if roles.group and roles.time:
        found = map_shared(_held_groups, folder.parts, rule)
        rule = replace(rule, purged=np.unique(np.concatenate(found)))
    return rule


def _held_groups(part: Part, rule: HoldOut) -> Array:
    batches = (each for each in part.read(None, in_batches=True) if each.frame.height)
    found = [rule.groups(each)[rule.is_tested(each, part)] for each in batches]
    return np.unique(np.concatenate([np.empty(0, np.uint64), *found]))
