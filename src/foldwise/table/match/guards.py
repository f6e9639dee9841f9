"""Counts how a later table's columns differ from training, and judges each difference.

A change to a whole column is a serious finding, which stops the run. A table with few rows, or with
only one segment of the customers, may differ for good reasons, so it gets warnings at most.
"""

import math
from collections import Counter
from collections.abc import Collection, Sequence
from itertools import combinations
from typing import Any

import numpy as np
import polars as pl

from foldwise.arrays import Floats
from foldwise.core.findings import Finding, Severity, finding
from foldwise.table.match import fillers
from foldwise.table.match.unit_changes import FEWEST_ROWS, distance, is_displaced, rescaling
from foldwise.table.parse.cells import Cells, Parsed, filled_values
from foldwise.table.schema import SHARES, Column, NumberProfile
from foldwise.table.spelling import keys_of
from foldwise.table.typing.column_kinds import examples
from foldwise.table.typing.special_codes import split_codes

_SAMPLE = 20_000
_DIGITS = ("0", "1")
_MOST_TEXTS = 100
_DRIFT_ROWS = 30
_NEARLY_ALL = 0.98
_MOST_SWAPPED = 40  # Pairs are tried among so many columns.


class ColumnStats:
    """One column of a later table, over any number of batches, in bounded memory."""

    def __init__(self, column: Column):
        self.column = column
        self.rows = self.blank = self.unread = 0
        self.coded = 0  # Cells that hold a special code.
        self.digits = 0  # Cells of a yes/no column that are 0 or 1.
        self.texts: Counter[str] = Counter()  # The commonest unreadable cells or unseen levels.
        self.levels = np.zeros(len(column.level_names), np.int64)
        self.filler_words: Counter[str] = Counter()
        self.sample = np.empty(0)  # Of numbers, or of dates as days since 1970.
        self._draws = np.empty(0)
        self._random = np.random.default_rng(0)

    def add(self, cells: Cells, parsed: Parsed) -> None:
        """Count a batch."""
        if self.column.yes_no:
            self.digits += int(cells.distinct.filter(pl.col("key").is_in(_DIGITS))["count"].sum())
        unread = sum(parsed.unreadable.values())
        self.rows += len(parsed.values)
        self.unread += unread
        self.blank += parsed.values.null_count() - unread
        self.texts.update(parsed.unreadable)
        self.texts = Counter(dict(self.texts.most_common(_MOST_TEXTS)))
        if self.column.kind == "category":
            positions = parsed.values.drop_nulls().to_numpy()
            self.levels += np.bincount(positions, minlength=len(self.levels))
            words = cells.distinct.filter(pl.col("key").is_in(fillers.FILLER_WORDS))
            for key, count in words.select("key", "count").iter_rows():
                self.filler_words[key] += count
        else:
            # Keeping the values with the lowest random draws samples all batches alike.
            is_date = self.column.kind == "date"
            amounts = parsed.values.dt.epoch("d") if is_date else parsed.values
            if self.column.special:
                amounts = split_codes(amounts, self.column.special)[0]
                self.coded += amounts.null_count() - parsed.values.null_count()
            values = filled_values(amounts)
            draws = self._random.random(len(values))
            self.sample = np.concatenate([self.sample, values])
            self._draws = np.concatenate([self._draws, draws])
            if len(self.sample) > _SAMPLE:
                kept = np.argpartition(self._draws, _SAMPLE)[:_SAMPLE]
                self.sample, self._draws = self.sample[kept], self._draws[kept]

    def note(self, code: str, severity: Severity, **values: Any) -> Finding:
        return finding(f"table.{code}", severity, self.column.name, **values)


def find_changes(columns: Sequence[ColumnStats], training_rows: int) -> list[Finding]:
    """The findings on every column, the serious ones first."""
    findings = [each for stats in columns for each in _check_values(stats)]
    findings = _swaps(columns, {each.column for each in findings}) + findings
    drifting = {each.column for each in findings if each.code in ("drift", "level-drift")}
    for stats in columns:
        name = stats.column.name
        is_refused = any(each.column == name and each.severity == "serious" for each in findings)
        filler = _check_filler(stats, training_rows, others_drift=bool(drifting - {name}))
        if filler and not is_refused:
            findings = [*(each for each in findings if each.column != name), filler]
        findings += _check_blanks(stats, training_rows, is_segment=bool(drifting))
        findings += _check_codes(stats, training_rows)
    return sorted(findings, key=lambda each: each.severity != "serious")


def _swaps(columns: Sequence[ColumnStats], suspects: Collection[str | None]) -> list[Finding]:
    """Pairs of number columns that each fit the other's profile, and not their own."""
    moved = [
        (stats, profile, own)
        for stats in columns
        if stats.column.name in suspects
        and (profile := stats.column.profile)
        and len(stats.sample) >= _DRIFT_ROWS
        and (own := distance(profile, stats.sample)) > 0.2
    ]
    findings = []
    for (a, a_profile, a_own), (b, b_profile, b_own) in combinations(moved[:_MOST_SWAPPED], 2):
        near = min(0.1 + 1.5 / math.sqrt(min(len(a.sample), len(b.sample))), a_own / 2, b_own / 2)
        if distance(b_profile, a.sample) < near and distance(a_profile, b.sample) < near:
            findings.append(a.note("swapped", "serious", other=b.column.name))
    return findings


def _check_values(stats: ColumnStats) -> list[Finding]:
    column, filled = stats.column, stats.rows - stats.blank
    counts = {"count": stats.unread, "rows": stats.rows, "examples": examples(list(stats.texts))}
    if column.kind == "category":
        if _is_recoded(stats):
            known = examples([level.name for level in column.levels], 6)
            return [stats.note("recoded", "serious", known=known, **counts)]
        if _became_digits(stats):
            no, yes = (level.name for level in column.levels + column.pooled)
            if _is_reversed(stats):
                return [stats.note("digits-reversed", "serious", no=no, yes=yes)]
            return [stats.note("digits-for-words", "warning", no=no, yes=yes)]
        if stats.unread:
            counts |= {"variant": "rare"} if column.pools_new else {}
            return [stats.note("new-levels", "warning", **counts)]
        return _level_drift(stats)
    if stats.unread >= FEWEST_ROWS and 2 * stats.unread >= filled:
        return [stats.note(f"not-{column.kind}s", "serious", **counts)]
    findings = [stats.note("new-unreadable", "warning", **counts)] if stats.unread else []
    # Every new table has later dates, so only numbers are checked for drift.
    if column.profile is not None and len(stats.sample):
        findings += _check_numbers(stats, column.profile)
    return findings


def _training_shares(column: Column) -> Floats:
    counts = [level.count for level in column.levels]
    counts += [sum(level.count for level in column.pooled)] if column.pooled else []
    return np.array(counts) / sum(counts)


def _is_recoded(stats: ColumnStats) -> bool:
    filled, old = stats.rows - stats.blank, _training_shares(stats.column)
    if stats.unread < FEWEST_ROWS:
        return False
    unseen = stats.unread / filled
    if unseen >= 0.9:
        # A handful of rows may all come from one new branch, or from several of many.
        return filled >= 20 or (len(stats.texts) > 1 and (filled >= 10 or len(old) <= 5))
    # Some levels were renamed: as many rows are new as those of the levels that have vanished.
    vanished = old[(stats.levels == 0) & (old * filled >= 5)].sum()
    return bool(min(unseen, vanished) >= 0.2 and abs(unseen - vanished) <= 0.1 + filled**-0.5)


def _became_digits(stats: ColumnStats) -> bool:
    """Whether yes and no are now 1 and 0, or perhaps 0 and 1. True always means 1."""
    if stats.digits < max(FEWEST_ROWS, 0.9 * (stats.rows - stats.blank)):
        return False
    known = keys_of([spelling for level in stats.column.levels for spelling in level.spellings])
    return not {*_DIGITS, "true"} & set(known)


def _is_reversed(stats: ColumnStats) -> bool:
    """Whether the 1s have the share that no had in training, and clearly not that of yes."""
    (no, yes), ones = _training_shares(stats.column), stats.levels[1] / stats.levels.sum()
    noise = 1.5 / math.sqrt(stats.levels.sum())
    return bool(abs(ones - no) < noise < abs(ones - yes) / 2)


def _level_drift(stats: ColumnStats) -> list[Finding]:
    filled = int(stats.levels.sum())
    if filled < _DRIFT_ROWS:
        return []
    old, new = _training_shares(stats.column), stats.levels / filled
    trained = stats.column.levels + stats.column.pooled
    noise = math.sqrt(len(old) * (1 / filled + 1 / sum(level.count for level in trained))) / 2
    if np.abs(new - old).sum() / 2 <= 0.15 + noise:
        return []
    most = int(np.argmax(new - old))
    shares = {"now": float(new[most]), "before": float(old[most])}
    return [stats.note("level-drift", "warning", level=stats.column.level_names[most], **shares)]


def _check_numbers(stats: ColumnStats, profile: NumberProfile) -> list[Finding]:
    values = stats.sample
    low, high = profile.quantiles[0], profile.quantiles[-1]
    ranges = {"now": _span(values.min(), values.max()), "before": _span(low, high)}
    if factor := rescaling(profile, values):
        times = f"{float(f'{factor:.2g}'):,.10g}"
        return [stats.note("rescaled", "serious", factor=times, **ranges)]
    if is_displaced(profile, values):
        return [stats.note("displaced", "serious", **ranges)]
    noise = 1.5 * math.sqrt(1 / len(values) + 1 / max(profile.nonzero, _DRIFT_ROWS))
    if len(values) >= _DRIFT_ROWS and distance(profile, values) > 0.12 + noise:
        quartiles = (profile.quantiles[SHARES.index(share)] for share in (0.25, 0.75))
        now = _span(*np.quantile(values, [0.25, 0.75], method="nearest"))
        return [stats.note("drift", "warning", now=now, before=_span(*quartiles))]
    width, smallest = 3 * (high - low), profile.sizes[0] if profile.sizes and low > 0 else 0
    is_far = (values < low - width) | (values > high + width) | (np.abs(values) < smallest / 10)
    if profile.two_valued and (low, high) == (0, 1):
        is_far = (values != 0) & (values != 1)
    if is_far.any():
        count = round(is_far.mean() * (stats.rows - stats.blank - stats.unread - stats.coded))
        return [stats.note("far-values", "warning", count=count, **ranges)]
    return []


def _check_filler(stats: ColumnStats, training_rows: int, others_drift: bool) -> Finding | None:
    """A serious finding if nearly every filled cell holds one stand-in value."""
    column, filled = stats.column, stats.rows - stats.blank - stats.coded
    if column.kind == "category":
        value, count = max(stats.filler_words.items(), key=lambda pair: pair[1], default=("", 0))
    else:
        distinct, counts = np.unique(stats.sample, return_counts=True)
        number = float(distinct[counts.argmax()]) if len(counts) else 0.0
        count = round(counts.max(initial=0) / max(len(stats.sample), 1) * (filled - stats.unread))
    if count < max(FEWEST_ROWS, _NEARLY_ALL * filled):
        return None
    if column.kind == "category":
        is_filler = fillers.is_level_filler(value, count, column, others_drift)
    elif column.profile is not None:
        value, known = f"{number:.15g}", training_rows - column.missing
        known -= sum(code.count for code in column.special)
        is_filler = fillers.is_number_filler(number, count, column.profile, known, others_drift)
    else:
        day = fillers.day_of(number)
        value, is_filler = day.isoformat(), fillers.is_date_filler(day, column)
    counted = {"text": value, "count": count, "rows": stats.rows}
    return stats.note("filler", "serious", **counted) if is_filler else None


def _check_blanks(stats: ColumnStats, training_rows: int, is_segment: bool) -> list[Finding]:
    blanks, rows = stats.column.missing, stats.rows
    before, now = blanks / training_rows, stats.blank / rows
    values = {"count": stats.blank, "rows": rows, "before": before}
    if now >= _NEARLY_ALL and rows >= FEWEST_ROWS and before**rows < 1e-3 and before < 0.9:
        # New customers may all lack a total, as those few did in training.
        could_be_those = blanks > 0 and (rows < _DRIFT_ROWS or (is_segment and rows <= 10 * blanks))
        if not could_be_those:
            return [stats.note("all-blank", "serious", **values)]
    noise = 3 * math.sqrt(before * (1 - before) / rows)
    if stats.blank and (not blanks or now > before + 0.1 + noise):
        return [stats.note("more-blanks", "warning", **values)]
    return []


def _check_codes(stats: ColumnStats, training_rows: int) -> list[Finding]:
    """A source that fails often answers every row with a code."""
    before = min(sum(code.count for code in stats.column.special) / training_rows, 1)
    rows, now = stats.rows, stats.coded / stats.rows
    if rows < FEWEST_ROWS or now <= before + 0.1 + 3 * math.sqrt(before * (1 - before) / rows):
        return []
    severity: Severity = "serious" if now >= _NEARLY_ALL and rows >= _DRIFT_ROWS else "warning"
    return [stats.note("more-codes", severity, count=stats.coded, rows=rows, before=before)]


def _span(low: float, high: float) -> str:
    low_text, high_text = (f"{v:,.0f}" if 1e4 <= abs(v) < 1e15 else f"{v:.4g}" for v in (low, high))
    return low_text if low == high else f"{low_text} … {high_text}"
