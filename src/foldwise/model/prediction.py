"""Scores a new table, batch by batch, and checks it against the training schema."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl

from foldwise.arrays import Floats, Indices
from foldwise.core.findings import Finding
from foldwise.errors import InputError, suggestion
from foldwise.model.deployed import INTERVAL_NAMES, DeployedModel, id_name, prediction_columns
from foldwise.model.ranking import RISK, ROW, check_top, riskiest
from foldwise.model.sheet import sheet_layout
from foldwise.model.what_if import Changes, Tally, movement
from foldwise.runtime.cluster import map_shared
from foldwise.table.match.matching import Matcher
from foldwise.table.options import ReadOptions, find_column
from foldwise.table.raw import RawTable
from foldwise.table.read.folder import Folder, Part, is_folder, parquet_files
from foldwise.table.read.reading import read_batches
from foldwise.table.typing.dataset import Dataset
from foldwise.table.write import write_table

# The findings that one cell can justify. The others judge a whole column.
UNKNOWN_CELLS = "new-levels", "new-unreadable", "recoded", "not-numbers", "not-dates"


@dataclass
class Totals:
    """The rows so far. `findings` is filled in once the whole table has been read."""

    rows: int = 0
    written: int = 0
    findings: list[Finding] = field(default_factory=list)
    picked: list[int] | None = None  # Given a list, it gets the positions of the `top` rows.


@dataclass(frozen=True)
class _Batch:
    X: Floats
    outputs: Floats
    carried: pl.DataFrame
    rows: Indices  # Among the table's data rows, from 1.
    places: pl.Series | None = None  # See `_places`.
    start: int = 1  # The row of the first of the `places`.


@dataclass(frozen=True)
class Scorer:
    """A model with the options of `predict`."""

    model: DeployedModel
    options: ReadOptions
    reasons: int
    force: bool
    ids: tuple[str, ...] = ()
    top: float | None = None
    changes: Mapping[str, Any] = field(default_factory=dict)
    in_words: bool = False  # Whether a workbook has headings for people.
    numbered: bool = False  # Whether rows without an ID get a number.

    def __post_init__(self) -> None:
        if (count := self.reasons) < 0:
            raise InputError(f"--reasons is {count}. Give the number of reasons for each row.")
        if self.top is not None:
            check_top(self.top)
            name, count = self.model.schema.target.name, self.model.n_outputs
            if count > 2:
                raise InputError(
                    f'--top is for two classes or a quantity, but "{name}" has {count} classes. '
                    "Sort the scored file by one class instead."
                )

    def batches(self, source: Any, totals: Totals) -> Iterator[pl.DataFrame]:
        """The scored batches. `totals` is updated as they are made."""
        batches = self._scored(source, totals)
        for batch in batches if self.top is None else self._riskiest(batches, self.top):
            totals.written += len(batch.X)
            if self.top is not None and totals.picked is not None:
                totals.picked += (batch.rows - 1).tolist()
            yield self._columns(batch)

    def write(self, source: str, out: Path | None, protected: Sequence[Path] = ()) -> Totals:
        """Score a file into a file or standard output, or a folder of Parquet into a folder."""
        if not is_folder(source):
            return self.write_file(source, out, [Path(source), *protected])
        if self.top is None and not self.changes:
            return _score_folder(self, Path(source), out)
        parts = Folder.open(Path(source)).parts
        return self.write_file(source, out, [*(part.path for part in parts), *protected])

    def write_file(self, source: str | Part, out: Path | None, protected: Sequence[Path]) -> Totals:
        totals, is_workbook = Totals(), out is not None and out.suffix.lower() == ".xlsx"
        batches = replace(self, numbered=is_workbook).batches(source, totals)
        write_table(batches, out, protected, sheet_layout(self.model, self.in_words))
        return totals

    def _scored(self, source: Any, totals: Totals) -> Iterator[_Batch]:
        model, matcher = self.model, Matcher(self.model.schema, self.options)
        changes = Changes.read(self.changes, model.schema, self.options)
        before, after, start = Tally(), Tally(), 1
        # The last batch waits for the checks, so a small file that fails them prints no row.
        waiting: tuple[Dataset, RawTable] | None = None

        def score(data: Dataset, raw: RawTable) -> _Batch:
            nonlocal start
            X, outputs = data.X, model.outputs(data.X, totals.rows)
            before.add(model, outputs)
            if changes.features:
                outputs = model.outputs(X := changes.applied(X), totals.rows)
                after.add(model, outputs)
            places, first = _places(raw), start
            rows = np.arange(len(X)) if places is None else np.flatnonzero(places.is_not_null())
            totals.rows, start = totals.rows + len(X), start + len(X) + len(raw.gaps)
            return _Batch(X, outputs, self._carried(data, raw), rows + first, places, first)

        for raw in read_batches(source, self.options, model.schema):
            if waiting is not None:
                yield score(*waiting)
            waiting = match_batch(matcher, raw), raw
        totals.findings += matcher.verdict(self.force)
        if waiting is not None:
            yield score(*waiting)
        if model.profile is not None and model.positive is not None:
            flagged = int(before.decided[model.positive])
            totals.findings += model.profile.flagged_findings(flagged, totals.rows)
        if changes.features:
            totals.findings += [*changes.findings, *movement(model, totals.rows, before, after)]

    def _carried(self, data: Dataset, raw: RawTable) -> pl.DataFrame:
        names = []
        for wanted in self.ids:
            if (name := find_column(wanted, raw.frame.columns)) is None:
                hint = suggestion(wanted, raw.frame.columns)
                raise InputError(f'{raw.name} has no column "{wanted}" for --id. {hint}')
            names.append(name)
        added = [name for name in dict.fromkeys(names) if name not in data.ids.columns]
        return pl.DataFrame([*data.ids, *raw.for_output(added)])

    def _riskiest(self, batches: Iterator[_Batch], top: float) -> Iterator[_Batch]:
        """The features go along, so that only the rows that are picked need reasons."""
        names: list[str] = []

        def packed(batch: _Batch) -> pl.DataFrame:
            names[:] = batch.carried.columns
            own = {RISK: batch.outputs[:, self.model.positive or 0], ROW: batch.rows}
            own |= {f"x{at}": x for at, x in enumerate(batch.X.T)}
            own |= {f"p{at}": p for at, p in enumerate(batch.outputs.T)}
            return pl.DataFrame(own | {f"id{at}": each for at, each in enumerate(batch.carried)})

        for block in riskiest(map(packed, batches), top):
            X, outputs = (
                block.select(f"^{n}[0-9]+$").to_numpy(order="c", writable=True) for n in "xp"
            )
            carried = pl.DataFrame([block[f"id{at}"].alias(name) for at, name in enumerate(names)])
            yield _Batch(X, outputs, carried, block[ROW].to_numpy())

    def _columns(self, batch: _Batch) -> pl.DataFrame:
        model, X, outputs = self.model, batch.X, batch.outputs
        decided = model.rule.decide(outputs) if model.rule else None
        columns = prediction_columns(model.schema.target, outputs, decided)
        if model.interval is not None:
            columns += map(pl.Series, INTERVAL_NAMES, model.interval.ends(outputs[:, 0]))
        if model.form.can("as_card"):
            columns.append(pl.Series("score", model.form.as_card().scores(X)))
        if self.reasons:
            from foldwise.model.reasons import reason_columns

            columns += reason_columns(model, X, outputs, self.reasons)
        scored, rows = beside_ids(batch.carried, columns), batch.rows
        if batch.places is not None:
            scored = scored.select(pl.all().gather(batch.places))
            rows = batch.start + np.arange(len(batch.places))
        is_numbered = not batch.carried.width and (self.numbered or self.top is not None)
        return scored.insert_column(0, pl.Series(ROW, rows)) if is_numbered else scored


def match_batch(matcher: Matcher, raw: RawTable) -> Dataset:
    """A column that seems absent may only be garbled, so a refusal names a guessed encoding."""
    try:
        return matcher.read(raw)
    except InputError as error:
        notes = [
            f"{each.message} {each.remedy}" for each in raw.findings if each.code == "encoding"
        ]
        if not notes or "has no column" not in str(error):
            raise
        raise InputError(f"{error}\n{notes[0]}") from None


def _places(raw: RawTable) -> pl.Series | None:
    """For each row of the file, its row in the batch, or null where it holds no data."""
    if not raw.gaps:
        return None
    order = pl.Series(np.argsort(np.append(raw.lines, raw.gaps)))
    return order.set(order >= len(raw.lines), None)


def beside_ids(ids: pl.DataFrame, columns: list[pl.Series]) -> pl.DataFrame:
    """The ID columns and then `columns`."""
    taken = {column.name for column in columns}
    kept = [each.alias(id_name(each.name, taken)) for each in ids]
    return pl.DataFrame([*kept, *columns])


def _score_folder(scorer: Scorer, folder: Path, out: Path | None) -> Totals:
    """One job per file. The paths are absolute, so that a cluster's workers can find them."""
    if out is None or out.is_file() or out.resolve().is_relative_to(folder.resolve()):
        raise InputError(f"{folder} is a folder. Give --out another folder, outside it.")
    names = parquet_files(folder)[0]
    jobs = [(Part(folder.absolute(), name), out.absolute() / name) for name in names]
    done = map_shared(_score_file, jobs, scorer)
    findings = [
        msgspec.structs.replace(each, message=f"{name}: {each.message}")
        for name, result in zip(names, done, strict=True)
        for each in result.findings
    ]
    rows = sum(result.rows for result in done)
    return Totals(rows, rows, findings)


def _score_file(job: tuple[Part, Path], scorer: Scorer) -> Totals:
    source, out = job
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{out.parent}: {error.strerror}. Give --out another folder.") from None
    return scorer.write_file(source, out, [source.path])
