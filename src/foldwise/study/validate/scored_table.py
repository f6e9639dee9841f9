"""Reads a labelled table and scores it. Of a large folder, only what the figures need is kept."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import polars as pl

from foldwise.arrays import Floats, Indices
from foldwise.model.deployed import DeployedModel
from foldwise.runtime.threads import raise_if_cancelled
from foldwise.study.memory import check_reading, require_memory
from foldwise.study.validate.columns import SideColumns, read_side_columns, side_names
from foldwise.table.match.matching import Matcher, match_table
from foldwise.table.options import ReadOptions, find_column
from foldwise.table.parse.cells import Cells
from foldwise.table.raw import stack
from foldwise.table.read.folder import Folder
from foldwise.table.read.reading import read_table
from foldwise.table.read.sampling import large_folder, sample_share, uniform
from foldwise.table.typing.dataset import Dataset
from foldwise.table.typing.special_columns import read_groups

# Scores, their ranks, and the terms of the intervals.
_BYTES_PER_ROW, _BYTES_PER_OUTPUT = 100, 32


@dataclass(frozen=True)
class ScoredTable:
    name: str
    data: Dataset
    outputs: Floats
    side: SideColumns
    sampled: Indices | None = None  # The rows that `data.X` holds, if not all.


def score_table(
    model: DeployedModel,
    source: Any,
    options: ReadOptions,
    force: bool,
    by: tuple[str, ...],
    against: str | None,
) -> ScoredTable:
    if folder := large_folder(source):
        return _score_folder(model, folder, options, force, by, against)
    check_reading(source)
    raw = read_table(source, options, model.schema)
    data = match_table(raw, model.schema, options, target=True, force=force)
    side = read_side_columns(raw, data.rows, model.schema, options, by, against)
    return ScoredTable(raw.name, data, model.outputs(data.X), side)


def _score_folder(
    model: DeployedModel,
    folder: Folder,
    options: ReadOptions,
    force: bool,
    by: tuple[str, ...],
    against: str | None,
) -> ScoredTable:
    schema, per_row = model.schema, _BYTES_PER_ROW + _BYTES_PER_OUTPUT * model.n_outputs
    require_memory(folder.rows * per_row, folder.name, "Give a part, such as the last months")
    matcher, share = Matcher(schema, options, target=True), sample_share(folder)
    sides, ys, weights, outputs, samples, drawn = [], [], [], [], [], []
    for raw in folder.read(schema, in_batches=True):
        raise_if_cancelled()
        data, names = matcher.read(raw), side_names(raw, schema, by, against)
        raw = raw.select_rows(data.rows - matcher.rows_read + raw.frame.height)
        sides.append(replace(raw, frame=raw.frame[names]))
        if len(data.rows):
            assert data.y is not None
            ys.append(data.y)
            weights += [] if data.weights is None else [data.weights]
            outputs.append(model.outputs(data.X))
            drawn.append(uniform(raw.lines, 0) < share)
            samples.append(data.X[drawn[-1]])
    findings, raw = matcher.verdict(force), stack(sides)
    rows, group = np.arange(len(raw.lines)), find_column(schema.group or "", raw.frame.columns)
    missing = (*schema.missing, *options.missing)
    data = Dataset(
        X=np.concatenate(samples),
        y=np.concatenate(ys),
        ids=pl.DataFrame(),
        rows=rows,
        weights=np.concatenate(weights) if weights else None,
        groups=read_groups(Cells(raw.frame[group], missing), raw) if group else None,
        findings=findings,
    )
    side = read_side_columns(raw, rows, schema, options, by, against)
    sampled = np.flatnonzero(np.concatenate(drawn))
    return ScoredTable(folder.name, data, np.concatenate(outputs), side, sampled)
