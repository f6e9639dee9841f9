"""The outcome column: its task, its labels, and its values in a later table."""

import re
from collections.abc import Sequence

import numpy as np
import polars as pl

from foldwise.arrays import Array, Indices
from foldwise.core.findings import Finding, finding
from foldwise.errors import InputError, listing
from foldwise.table import limits
from foldwise.table.options import Roles, Task
from foldwise.table.parse.ambiguity import TableParser
from foldwise.table.parse.cells import Cells, Parsed, filled_values, is_whole
from foldwise.table.parse.levels import find_levels, in_order, level_positions
from foldwise.table.parse.profiles import number_profile
from foldwise.table.raw import RawTable
from foldwise.table.schema import Label, Level, Target
from foldwise.table.spelling import MISSING_WORDS, keys_of
from foldwise.table.typing.column_kinds import Typed, examples, holds_codes, note_spellings
from foldwise.table.typing.placeholders import odd_numbers

_MOST_NUMERIC_CLASSES = 20


def learn_target(
    cells: Cells, raw: RawTable, roles: Roles, parser: TableParser
) -> tuple[Target, pl.Series, list[Finding]]:
    """The target, each row's class position or number (null if it has none), and findings."""
    name, typed = cells.name, Typed(cells.name)
    parsed, notes = parser.numbers(cells)
    numbers = parsed.values
    is_numeric = numbers.count() > 0 and not parsed.unreadable
    task = roles.task
    if task is None:
        as_classes = name in roles.categorical or name in roles.ordinal or cells.declared_category
        task = "classification" if as_classes else _likely_task(cells, parsed, roles)
        if is_numeric and (distinct := numbers.drop_nulls().n_unique()) > 2:
            typed.note(f"task-{task}", count=distinct)
    if numbers.dtype.is_float() and numbers.is_infinite().any():
        place = raw.place(int(numbers.is_infinite().arg_max() or 0))
        raise InputError(
            f'{raw.name}, {place}: the target "{name}" '
            "is infinite. Correct the cell, or pass --missing inf to leave such rows out."
        )
    if task == "regression":
        _refuse_unreadable(cells, parsed, raw)
        if numbers.min() == numbers.max():
            raise _too_few(raw, name, [f"{value:g}" for value in numbers.drop_nulls().head(1)])
        values = filled_values(numbers)
        notes += odd_numbers(name, numbers, values, number_profile(values, is_whole(numbers)), raw)
        target = Target(name, task, number=parsed.number)
        return target, numbers.cast(pl.Float64), notes + typed.findings

    distinct_cells = cells.distinct
    if is_numeric:
        distinct_cells = distinct_cells.filter(pl.col("raw").is_in(cells.present["raw"].implode()))
    if (count := distinct_cells["key"].n_unique()) > limits.CLASSES:
        raise InputError(
            f'{raw.name}: the target "{name}" has {count:,} classes, and the limit is '
            f"{limits.CLASSES:,}. Check --target, or pass --task regression for a quantity."
        )
    levels, yes_no = find_levels(cells, distinct_cells)
    if name in roles.ordinal:
        ordered = in_order(levels, roles.ordinal[name], cells, yes_no, raw.name)
        levels, yes_no = tuple(level for level in ordered if level.count), False
    names = [level.name for level in levels]
    if len(levels) == 1 and len(texts := sorted(set(distinct_cells["text"]))) > 1:
        raise InputError(
            f'{raw.name}: the target "{name}" has only {examples(texts)}, which are read as one '
            f'class. To keep them apart, pass --exact "{name}".'
        )
    if len(levels) < 2:
        raise _too_few(raw, name, names, len(cells.series) - sum(each.count for each in levels))
    note_spellings(typed, levels)
    blank_like = [n for n, key in zip(names, keys_of(names), strict=True) if key in MISSING_WORDS]
    if blank_like and len(levels) > 2:
        typed.note("blank-like-class", "warning", examples=examples(blank_like))
    form = parsed.number if is_numeric else None
    target = Target(name, task, _labels(levels, cells), levels, yes_no, cells.exact, form)
    return target, level_positions(cells, levels, (), yes_no).values, typed.findings


class UnknownClassError(InputError):
    """A row's outcome is none of the classes that were learned."""


def match_target(
    cells: Cells, raw: RawTable, target: Target, parser: TableParser
) -> tuple[pl.Series, list[Finding]]:
    """Each row's class position or number in a later table. Unknown labels are refused."""
    if target.task == "regression":
        parsed, notes = parser.numbers(cells, target.number)
        _refuse_unreadable(cells, parsed, raw)
        numbers = parsed.values.cast(pl.Float64)
        return numbers.set(numbers.is_infinite().fill_null(False), None), notes
    parsed = level_positions(cells, target.levels, (), target.yes_no)
    keys = zip(parsed.unreadable, keys_of(parsed.unreadable), strict=True)
    unknown = [text for text, key in keys if not (target.number and key in MISSING_WORDS)]
    if unknown:
        raise UnknownClassError(
            f'{raw.name}, {raw.place(cells.first_row(unknown[0]))}: the target "{cells.name}" has '
            f"{examples(unknown, 8)}, but the model knows "
            f"{listing(level.name for level in target.levels)}. "
            "Recode the column, or give those labels to --missing to leave their rows out."
        )
    return parsed.values, []


def labelled_rows(
    raw: RawTable, target: Target, outcome: pl.Series
) -> tuple[Indices, Array, list[Finding]]:
    """The rows that have an outcome, those outcomes, and a finding if any row has none."""
    dtype = np.intp if target.task == "classification" else np.float64
    y = outcome.drop_nulls().to_numpy().astype(dtype)
    if not outcome.has_nulls():
        return np.arange(len(y)), y, []
    is_blank = outcome.is_null().to_numpy()
    count, line = int(is_blank.sum()), raw.line(int(is_blank.argmax()))
    note = finding("table.no-target", "warning", target.name, count=count, line=line)
    return np.flatnonzero(~is_blank), y, [note]


def _refuse_unreadable(cells: Cells, parsed: Parsed, raw: RawTable) -> None:
    """An outcome that should be a number must be one."""
    if parsed.unreadable:
        raise InputError(
            f"{raw.name}, {raw.place(cells.first_row(next(iter(parsed.unreadable))))}: the target "
            f'"{cells.name}" has {examples(parsed.unreadable)}, but regression needs numbers. '
            "Correct such cells, give them to --missing, or pass --task classification."
        )


def _likely_task(cells: Cells, parsed: Parsed, roles: Roles) -> Task:
    numbers = parsed.values.drop_nulls()
    if cells.name in roles.numeric:
        return "regression"
    if len(numbers) <= sum(parsed.unreadable.values()) or holds_codes(cells, numbers):
        return "classification"
    distinct = numbers.n_unique()
    if distinct > _MOST_NUMERIC_CLASSES:
        return "regression"
    seldom_repeats = distinct > len(numbers) / 2
    if is_whole(numbers):
        return "regression" if distinct > 5 and seldom_repeats else "classification"
    return "regression" if distinct > 10 or (distinct > 2 and seldom_repeats) else "classification"


def _labels(levels: Sequence[Level], cells: Cells) -> tuple[Label, ...]:
    """The classes as values of the column's own type. Text that only looks numeric stays text."""
    names = [level.name for level in levels]
    if cells.series.dtype == pl.Boolean:
        return tuple(name == "true" for name in names)
    is_integer = all(re.fullmatch(r"0|-?[1-9][0-9]{0,17}", name) for name in names)
    if is_integer and not cells.series.dtype.is_float():
        return tuple(map(int, names))
    if cells.series.dtype.is_float() or all(
        re.fullmatch(r"-?(?:0|[1-9][0-9]{0,8})(?:\.0|\.[0-9]{0,5}[1-9])?", name) for name in names
    ):
        floats = tuple(map(float, names))
        if len(set(floats)) == len(floats):
            return floats
    return tuple(names)


def _too_few(raw: RawTable, name: str, values: Sequence[str], blanks: int = 0) -> InputError:
    found = f"is {listing(values)} in every row that has it" if values else "is blank in every row"
    remedy = "Check --target, or use a table with at least two different outcomes."
    if values and blanks:
        remedy = f"It is blank in the other {blanks:,}: if that is an outcome too, fill it in."
    return InputError(
        f'{raw.name}: the target "{name}" {found}, so there is nothing to learn. {remedy}'
    )
