"""Reads a later table by a model's schema: each column by name, as the kind that it had."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np
import polars as pl
from msgspec import structs

from foldwise.arrays import Indices
from foldwise.core.findings import Finding, finding
from foldwise.errors import InputError, listing, suggestion
from foldwise.table.match.guards import ColumnStats, find_changes
from foldwise.table.options import ReadOptions, find_column
from foldwise.table.parse.ambiguity import TableParser, refuse_serious
from foldwise.table.parse.cells import Cells, Parsed
from foldwise.table.parse.levels import level_positions, with_new_pooled
from foldwise.table.parse.zones import on_training_clock
from foldwise.table.raw import RawTable
from foldwise.table.read.non_data import inner_totals
from foldwise.table.schema import Column, Schema
from foldwise.table.typing.column_kinds import examples, missing_percent_signs
from foldwise.table.typing.dataset import Dataset, feature_matrix
from foldwise.table.typing.special_columns import read_groups, read_weights
from foldwise.table.typing.target import labelled_rows, match_target


class Matcher:
    """Turns one table's batches into arrays, and keeps count of how they differ from training.

    With `target`, rows without one are dropped, and weights and each batch's own groups are read.
    Without `guards`, which take half the time, there is no `verdict`.
    """

    def __init__(
        self,
        schema: Schema,
        options: ReadOptions | None = None,
        target: bool = False,
        guards: bool = True,
    ):
        self._guards = guards
        self._schema, self._options, self._target = schema, options or ReadOptions(), target
        self._missing = (*schema.missing, *self._options.missing)
        self._stats = [ColumnStats(column) for column in schema.columns]
        # Each column's latest format. A decimal mark that one batch shows applies to the next.
        self._formats = {column.name: column for column in schema.columns}
        self._findings: dict[tuple[str, str | None], Finding] = {}
        self._table, self.rows_read = "", 0
        self._unlabelled: tuple[int, int] | None = None  # How many, and the line of the first.

    def read(self, raw: RawTable) -> Dataset:
        """The batch as arrays. Its findings are kept for `verdict`."""
        self._table, schema = raw.name, self._schema
        names = self._find_columns(raw)
        self._keep([*raw.findings, *inner_totals(raw)])
        rows, y = np.arange(raw.frame.height), None
        first_row, self.rows_read = self.rows_read, self.rows_read + len(rows)
        cells, parser = self._open(raw, names)
        if self._target:
            outcome, notes = match_target(cells[schema.target.name], raw, schema.target, parser)
            rows, y, unlabelled = labelled_rows(raw, schema.target, outcome)
            self._keep(notes)
            if unlabelled:
                self._count_unlabelled(raw, rows)
                raw = raw.select_rows(rows)
                cells, parser = self._open(raw, names)
        values = []
        for stats in self._stats:
            column, own = stats.column, cells[stats.column.name]
            parsed = self._parse(self._formats[column.name], cells, parser)
            if self._guards:
                stats.add(own, parsed)
            pool = len(column.levels)
            values.append(with_new_pooled(own, parsed, pool) if column.pools_new else parsed.values)
        ids = [name for name in schema.ids if name in names]
        id_cells = raw.for_output([names[name] for name in ids])
        id_cells.columns = ids
        weight = cells.get(schema.weight or "") if self._target else None
        group = cells.get(schema.group or "") if self._target else None
        return Dataset(
            X=feature_matrix(schema.columns, values),
            y=y,
            ids=id_cells,
            rows=rows + first_row,
            weights=read_weights(weight, raw, parser) if weight else None,
            groups=read_groups(group, raw) if group else None,
        )

    def verdict(self, force: bool = False) -> tuple[Finding, ...]:
        """The findings on all rows so far. A serious one raises InputError unless `force`."""
        if not self._stats[0].rows:
            wanted = f'with a value of "{self._schema.target.name}"' if self._target else "to score"
            raise InputError(f"{self._table} has no rows {wanted}. Check the export.")
        findings = find_changes(self._stats, self._schema.rows)
        if not force:
            refuse_serious(findings, self._table)
        return (*self._findings.values(), *findings)

    def _count_unlabelled(self, raw: RawTable, labelled: Indices) -> None:
        lines, name = np.delete(raw.lines, labelled), self._schema.target.name
        count, line = self._unlabelled or (0, int(lines[0]))
        self._unlabelled = count, line = count + len(lines), line
        note = finding("table.no-target", "warning", name, count=count, line=line)
        self._findings[note.code, name] = note

    def _find_columns(self, raw: RawTable) -> dict[str, str]:
        """The table's own name for each column of the schema that it has."""
        schema, present = self._schema, raw.frame.columns
        needed = [column.name for column in schema.columns] + [schema.target.name] * self._target
        optional = [*schema.ids, *filter(None, (schema.weight, schema.group))]
        # Only a column that training did not have may match a name loosely.
        exact, known = set(present), set(schema.names)
        spare = [name for name in present if name not in known]
        found = {n: n if n in exact else find_column(n, spare) for n in (*needed, *optional)}
        if absent := [name for name in needed if found[name] is None]:
            if absent == [schema.target.name]:
                like = suggestion(absent[0], spare) if spare else ""
                raise InputError(
                    f"{raw.name} has no column {listing(absent)}. The true outcomes are needed to "
                    "measure a model. "
                    + (f"{like} Then rename it. " if like.startswith("Did") else "Add them. ")
                    + "To score rows whose outcomes are not known, use predict."
                )
            if raw.reading.header_row == 0 and schema.header:
                hint = "No header was found: add one, or pass --header-row."
            elif spare and (nearest := suggestion(absent[0], spare)).startswith("Did"):
                hint = f"{nearest} Then rename it."
            else:
                hint = f"It has {listing(present, 12)}. Add what is missing, or fit without it."
            raise InputError(
                f"{raw.name} has no column {listing(absent)}, which the model needs. {hint}"
            )
        self._keep([finding("table.absent-id", "info", n) for n in schema.ids if not found[n]])
        return {name: own for name, own in found.items() if own is not None}

    def _open(self, raw: RawTable, names: dict[str, str]) -> tuple[dict[str, Cells], TableParser]:
        schema = self._schema
        exact = {column.name: column.exact for column in schema.columns}
        exact[schema.target.name] = schema.target.exact
        more = all(column.date.more_forms for column in schema.columns if column.date)
        cells = {
            name: Cells(raw.frame[own].alias(name), self._missing, exact.get(name, False), more)
            for name, own in names.items()
        }
        valued = [cells[column.name] for column in schema.columns if column.kind != "category"]
        return cells, TableParser(valued, self._options, raw.reading.separator)

    def _parse(self, column: Column, table: dict[str, Cells], parser: TableParser) -> Parsed:
        cells = table[column.name]
        if column.kind == "category":
            return level_positions(cells, column.levels, column.pooled, column.yes_no)
        if column.kind == "date":
            parsed, notes = self._dates(column, cells, parser)
        else:
            parsed, notes = self._numbers(column, cells, parser)
        refuse_serious(notes, self._table)
        self._keep(notes)
        return parsed

    def _dates(
        self, column: Column, cells: Cells, parser: TableParser
    ) -> tuple[Parsed, list[Finding]]:
        known = column.date
        assert known is not None
        parsed, notes = parser.dates(cells, known)
        if parsed.date and parsed.date.order:
            changed = structs.replace(known, order=parsed.date.order)
            self._formats[column.name] = structs.replace(column, date=changed)
        clocks, zone_notes = on_training_clock(column.name, parsed.values, parsed.offsets, known)
        return replace(parsed, values=clocks), notes + zone_notes

    def _numbers(
        self, column: Column, cells: Cells, parser: TableParser
    ) -> tuple[Parsed, list[Finding]]:
        known = column.number
        assert known is not None
        parsed, notes = parser.numbers(cells, known, answers=column.is_flag)
        form = parsed.number or known
        if form.decimal != known.decimal and cells.implied_mark:
            changed = structs.replace(known, decimal=form.decimal, plain=form.plain)
            self._formats[column.name] = structs.replace(column, number=changed)
        if form.percent and not known.percent:
            notes.append(finding("table.percent", "warning", column.name))
        if form.percent:
            notes += missing_percent_signs(cells, form)
        if known.signs and set(form.signs) - set(known.signs):
            signs = examples(sorted({*form.signs, *known.signs}))
            notes.append(finding("table.currencies", "warning", column.name, examples=signs))
        numbers = parsed.values.cast(pl.Float64)
        is_infinite = numbers.is_infinite().fill_null(False)
        if is_infinite.any():
            unreadable = parsed.unreadable | {"inf": int(is_infinite.sum())}
            return Parsed(numbers.set(is_infinite, None), unreadable), notes
        return parsed, notes

    def _keep(self, findings: Sequence[Finding]) -> None:
        """Keep the first finding of a kind per column, however many batches give it."""
        for each in findings:
            self._findings.setdefault((each.code, each.column), each)


def match_table(
    raw: RawTable,
    schema: Schema,
    options: ReadOptions | None = None,
    target: bool = False,
    force: bool = False,
) -> Dataset:
    """A whole table as arrays, with the findings of the guards."""
    matcher = Matcher(schema, options, target)
    return replace(matcher.read(raw), findings=matcher.verdict(force))
