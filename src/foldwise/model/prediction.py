"""Scores a new table, batch by batch, and checks it against the training schema."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import msgspec
import numpy as np
import polars as pl

from foldwise.core.findings import Finding
from foldwise.errors import InputError
from foldwise.model.deployed import INTERVAL_NAMES, DeployedModel, id_name, prediction_columns
from foldwise.runtime.cluster import map_shared
from foldwise.table.match.matching import Matcher
from foldwise.table.options import ReadOptions
from foldwise.table.raw import RawTable
from foldwise.table.read.reading import read_batches
from foldwise.table.typing.dataset import Dataset
from foldwise.table.write import write_table

# The findings that one cell can justify. The others judge a whole column.
UNKNOWN_CELLS = "new-levels", "new-unreadable", "recoded", "not-numbers", "not-dates"


@dataclass
class Totals:
    """The rows scored so far. `findings` is filled in once the whole table has been read."""

    rows: int = 0
    flagged: int = 0
    findings: list[Finding] = field(default_factory=list)


@dataclass(frozen=True)
class Scorer:
    """A model with the options of `predict`."""

    model: DeployedModel
    options: ReadOptions
    reasons: int
    force: bool

    def __post_init__(self) -> None:
        if (count := self.reasons) < 0:
            raise InputError(f"--reasons is {count}. Give the number of reasons for each row.")

    def batches(self, source: Any, totals: Totals) -> Iterator[pl.DataFrame]:
        """The scored batches. `totals` is updated as they are made."""
        matcher = Matcher(self.model.schema, self.options)
        # The last batch waits for the checks, so a small file that fails them prints no row.
        waiting: tuple[Dataset, pl.Series | None] | None = None
        for raw in read_batches(source, self.options, self.model.schema):
            if waiting is not None:
                yield self._score(*waiting, totals)
            waiting = match_batch(matcher, raw), _places(raw)
        totals.findings += matcher.verdict(self.force)
        if waiting is not None:
            yield self._score(*waiting, totals)
        if self.model.profile is not None and self.model.positive is not None:
            totals.findings += self.model.profile.flagged_findings(totals.flagged, totals.rows)

    def write(self, source: str, out: Path | None, protected: Sequence[Path] = ()) -> Totals:
        """Score a file into a file or standard output, or a folder of Parquet into a folder."""
        if Path(source).is_dir():
            return _score_folder(self, Path(source), out)
        totals = Totals()
        write_table(self.batches(source, totals), out, [Path(source), *protected])
        return totals

    def _score(self, batch: Dataset, places: pl.Series | None, totals: Totals) -> pl.DataFrame:
        model = self.model
        outputs = model.outputs(batch.X, totals.rows)
        decided = model.rule.decide(outputs) if model.rule else None
        columns = prediction_columns(model.schema.target, outputs, decided)
        if model.interval is not None:
            columns += map(pl.Series, INTERVAL_NAMES, model.interval.ends(outputs[:, 0]))
        if model.form.can("as_card"):
            columns.append(pl.Series("score", model.form.as_card().scores(batch.X)))
        if decided is not None and model.positive is not None:
            totals.flagged += int(np.count_nonzero(decided == model.positive))
        if self.reasons:
            from foldwise.model.reasons import reason_columns

            columns += reason_columns(model, batch.X, outputs, self.reasons)
        totals.rows += len(outputs)
        scored = beside_ids(batch.ids, columns)
        return scored if places is None else scored.select(pl.all().gather(places))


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
    names = sorted(path.relative_to(folder) for path in folder.rglob("*.parquet") if path.is_file())
    if not names:
        raise InputError(f"{folder} holds no .parquet files. Give a file, or a folder of those.")
    jobs = [(folder.absolute() / name, out.absolute() / name) for name in names]
    done = map_shared(_score_file, jobs, scorer)
    findings = [
        msgspec.structs.replace(each, message=f"{name}: {each.message}")
        for name, result in zip(names, done, strict=True)
        for each in result.findings
    ]
    return Totals(sum(result.rows for result in done), findings=findings)


def _score_file(job: tuple[Path, Path], scorer: Scorer) -> Totals:
    source, out = job
    try:
        out.parent.mkdir(parents=True, exist_ok=True)
    except OSError as error:
        raise InputError(f"{out.parent}: {error.strerror}. Give --out another folder.") from None
    return scorer.write(str(source), out)
