"""`monitor` from start to finish: a table in, one record out."""

from functools import reduce
from operator import add
from typing import Any

import msgspec
import numpy as np
from msgspec import structs

from foldwise.arrays import Floats
from foldwise.core.findings import Finding, finding
from foldwise.families.base.outline import range_labels
from foldwise.messages import Language, text
from foldwise.model.deployed import DeployedModel
from foldwise.monitor.columns import Watched, watched_columns
from foldwise.monitor.profiling import score_bands
from foldwise.monitor.tally import Counts, Tally, tally
from foldwise.monitor.verdicts import FALSE_ALARMS, Change, Drift, Judged, Verdict, judge, worst
from foldwise.table.options import ReadOptions

_MOST_RESTORED, _SLOW_ROWS = 20, 3_000
_LEAST_PART = 0.1  # A cause accounts for at least this share of the change.
_COVERED = ("drift", "level-drift")  # The guards' findings that the PSI says better.


class ColumnDrift(Drift, frozen=True, kw_only=True):
    column: str
    # What its drift alone adds to the share flagged, or to the mean prediction, if that was tried.
    effect: float | None = None


class Period(msgspec.Struct, frozen=True):
    period: str | None  # None for the rows without one.
    rows: int
    verdict: Verdict
    psi: float | None  # Of the score.
    flagged: float | None
    mean: float | None
    column: str  # The one that has moved most beyond chance.
    column_psi: float | None


class Monitoring(msgspec.Struct, frozen=True, kw_only=True):
    verdict: Verdict
    table: str
    rows: int
    training_rows: int
    model: str
    target: str
    positive: str | None
    score: Drift
    flagged: Change | None  # For two classes.
    mean: Change | None  # For a quantity.
    causes: list[str]  # The columns that account for that change, the largest first.
    columns: list[ColumnDrift]  # The greatest PSI first.
    by: str | None
    periods: list[Period]
    findings: list[Finding]
    unknown: str  # What cannot be known without outcomes.
    lang: Language


def monitor(model: DeployedModel, source: Any, options: ReadOptions, by: str | None) -> Monitoring:
    watched, labels = watched_columns(model), _score_labels(model)
    counted = tally(model, watched, source, options, by)
    counts = reduce(add, counted.periods.values())
    whole = judge(model, watched, counts, labels, FALSE_ALARMS)
    periods = [] if by is None else _periods(model, watched, counted, labels)
    effects = _effects(model, watched, whole, counted.sample)
    columns = [
        ColumnDrift(**structs.asdict(drift), column=each.column.name, effect=effects.get(at))
        for at, (each, drift) in enumerate(zip(watched, whole.columns, strict=True))
    ]
    findings = _findings(model, counted)
    verdicts: list[Verdict | None] = [whole.verdict, *(each.verdict for each in periods)]
    verdicts += ["shifted" for each in findings if each.severity == "serious"]
    return Monitoring(
        verdict=worst(verdicts),
        table=counted.name,
        rows=counts.rows,
        training_rows=model.schema.rows,
        model=model.name,
        target=model.schema.target.name,
        positive=None
        if model.positive is None
        else model.schema.target.levels[model.positive].name,
        score=whole.score,
        flagged=whole.change if model.rule else None,
        mean=None if model.rule else whole.change,
        causes=_causes(whole.change, columns),
        columns=sorted(columns, key=lambda each: -(each.psi or 0)),
        by=by,
        periods=periods,
        findings=findings,
        unknown=text("monitor.unknown"),
        lang=model.lang,
    )


def _score_labels(model: DeployedModel) -> list[str | None]:
    if model.n_outputs > 2:
        return [level.name for level in model.schema.target.levels]
    return list(range_labels(np.array(model.profile.score_cuts if model.profile else [])))


def _periods(
    model: DeployedModel, watched: list[Watched], counted: Tally, labels: list[str | None]
) -> list[Period]:
    def period(name: str | None, counts: Counts) -> Period:
        own = judge(model, watched, counts, labels, FALSE_ALARMS / len(counted.periods))
        top = int(np.argmax([(each.psi or 0) - (each.chance or 0) for each in own.columns]))
        flagged, mean = (counts.mean if model.n_outputs == n else None for n in (2, 1))
        moved = watched[top].column.name, own.columns[top].psi
        return Period(name, counts.rows, own.verdict, own.score.psi, flagged, mean, *moved)

    return [period(*each) for each in counted.periods.items()]


def _effects(
    model: DeployedModel, watched: list[Watched], whole: Judged, X: Floats
) -> dict[int, float]:
    """Scores the rows again with one column at a time put back as it was in training."""

    def mean(rows: Floats) -> float:
        return float(score_bands(model, [], model.outputs(rows))[1].mean())

    moved = sorted(
        (drift.p_value or 0, -(drift.psi or 0), at)
        for at, drift in enumerate(whole.columns)
        if (drift.p_value or 0) < 0.05 and watched[at].column.kind != "date"
    )
    if whole.change is None or not moved:
        return {}
    X = X[:_SLOW_ROWS] if model.form.holds_training_rows else X
    now = mean(X)
    return {at: now - mean(watched[at].restored(X)) for _, _, at in moved[:_MOST_RESTORED]}


def _causes(change: Change | None, columns: list[ColumnDrift]) -> list[str]:
    if change is None or not change.change or (change.p_value or 0) >= FALSE_ALARMS:
        return []
    parts = {each.column: (each.effect or 0) / change.change for each in columns}
    return sorted((name for name in parts if parts[name] >= _LEAST_PART), key=lambda n: -parts[n])


def _findings(model: DeployedModel, counted: Tally) -> list[Finding]:
    """`predict` refuses a column that has changed wholesale. Here that is reported."""
    found = [] if model.profile else [finding("monitor.no-profile", "warning")]
    for each in counted.findings:
        if each.severity == "serious":
            found.append(structs.replace(each, remedy=text("monitor.broken-column")))
        elif each.code not in _COVERED:
            found.append(each)
    return found
