"""Scores rows as if some columns held other values."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from typing import Any, Self

import msgspec
import numpy as np
import polars as pl

from foldwise.arrays import Floats
from foldwise.core.findings import Finding, finding
from foldwise.core.terminal import amount_text
from foldwise.errors import InputError, suggestion
from foldwise.model.deployed import DeployedModel
from foldwise.table.match.matching import Matcher
from foldwise.table.options import ReadOptions, find_column
from foldwise.table.read.arrays import from_cells
from foldwise.table.read.frames import read_frame
from foldwise.table.schema import Column, Schema


@dataclass(frozen=True)
class Changes:
    """New values for some features."""

    features: dict[int, float]
    findings: list[Finding]

    @classmethod
    def read(cls, given: Mapping[str, Any], schema: Schema, options: ReadOptions) -> Self:
        """Each value is read as a cell of its column is."""
        columns, findings = {each.name: each for each in schema.columns}, []
        features: dict[int, float] = {}
        for wanted, value in given.items():
            if (name := find_column(str(wanted), list(columns))) is None:
                raise InputError(
                    f'--set names "{wanted}", which is not among the columns that the model uses. '
                    + suggestion(str(wanted), columns)
                )
            column = columns[name]
            values = _features(column, value, schema, options)
            features |= dict(enumerate(values, schema.features.index(column.features[0])))
            if column.profile is not None:
                low, *_, high = column.profile.quantiles
                if values[0] < low or values[0] > high:
                    ends = {"low": f"{low:.15g}", "high": f"{high:.15g}"}
                    findings.append(finding("monitor.set-beyond", "warning", name, **ends))
        return cls(features, findings)

    def applied(self, X: Floats) -> Floats:
        changed = X.copy()
        changed[:, list(self.features)] = list(self.features.values())
        return changed


def _features(column: Column, value: Any, schema: Schema, options: ReadOptions) -> list[float]:
    alone = msgspec.structs.replace(schema, columns=(column,), ids=())
    matcher = Matcher(alone, replace(options, header_row=None))
    frame = pl.DataFrame([from_cells([value]).alias(column.name)])
    features = matcher.read(read_frame(frame, alone)).X[0].tolist()
    if any(each.code in ("new-levels", "new-unreadable") for each in matcher.verdict(force=True)):
        levels = [level.name for level in column.levels]
        remedy = "Give a number or a date, as the column has them."
        raise InputError(
            f'--set has "{value}" for "{column.name}", which the model does not know. '
            + (suggestion(str(value), levels) if levels else remedy)
        )
    return features


@dataclass
class Tally:
    """Sums over the rows: of the outputs, and of the rows that get each class."""

    outputs: Any = 0.0
    decided: Any = 0

    def add(self, model: DeployedModel, outputs: Floats) -> None:
        self.outputs = self.outputs + outputs.sum(axis=0)
        if model.rule is not None:
            decided = np.bincount(model.rule.decide(outputs), minlength=model.n_outputs)
            self.decided = self.decided + decided


def movement(model: DeployedModel, rows: int, before: Tally, after: Tally) -> list[Finding]:
    """How the mean and the decisions move, and what that does not show."""
    means = np.array([before.outputs, after.outputs]).T / max(rows, 1)
    if model.rule is None:
        shown = {
            name: amount_text(mean) for name, mean in zip(("before", "now"), means[0], strict=True)
        }
        found = [finding("monitor.set-mean", "info", model.schema.target.name, **shown)]
    else:
        moved = np.argsort(-np.abs(means[:, 1] - means[:, 0]), kind="stable")[:5].tolist()
        found = [
            finding(
                "monitor.set-flagged" if model.positive is not None else "monitor.set-class",
                "info",
                label=model.schema.target.levels[at].name,
                before=float(means[at, 0]),
                now=float(means[at, 1]),
                rows=rows,
                flagged_before=int(before.decided[at]),
                flagged=int(after.decided[at]),
            )
            for at in (moved if model.positive is None else [model.positive])
        ]
    return [*found, finding("monitor.set-association", "info")]
