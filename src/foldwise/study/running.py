"""A study from start to finish: table in, evaluated model out."""

import platform
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from typing import Any

import numpy as np
import polars as pl

from foldwise.core.findings import Finding, finding
from foldwise.families.registry import FAMILIES
from foldwise.messages import Language
from foldwise.metrics.registry import METRICS
from foldwise.model.deployed import DeployedModel, Promise
from foldwise.runtime.blas import serial_blas
from foldwise.search.third_party import watch_convergence
from foldwise.study.assess.data_checks import data_findings
from foldwise.study.assess.figures import Figure, confusion, figures
from foldwise.study.assess.importance import importance_metric, permutation_importance
from foldwise.study.assess.interval import interval_check, prediction_interval
from foldwise.study.assess.model_checks import model_findings
from foldwise.study.assess.out_of_fold import training_scores
from foldwise.study.assess.protocol import Assessment, assess
from foldwise.study.choose.recipes import Trained
from foldwise.study.describe.charts import charts
from foldwise.study.describe.explaining import explanations
from foldwise.study.describe.leaderboard import Standing, leaderboard
from foldwise.study.memory import check_fitting, check_reading
from foldwise.study.monotone import direction_words
from foldwise.study.settings import Settings, make_plan
from foldwise.study.summary import ColumnUse, Protocol, Summary
from foldwise.study.tables import Tables, read_tables
from foldwise.table.options import ReadOptions, Roles

_LIBRARIES = ("foldwise", "numpy", "scipy", "numba", "scikit-learn", "polars")
_SEVERITIES = ("serious", "warning", "info")


@dataclass(frozen=True)
class Outcome:
    model: DeployedModel
    summary: Summary
    scores: pl.DataFrame
    seconds: dict[str, float]  # Each family's tuning time, which would spoil a repeatable summary.


def run_study(
    table: Any, test_table: Any, options: ReadOptions, roles: Roles, settings: Settings
) -> Outcome:
    check_reading(table)
    tables = read_tables(table, test_table, options, roles, settings)
    with serial_blas(), watch_convergence():
        return _study(tables, settings)


def _study(tables: Tables, settings: Settings) -> Outcome:
    problem, splitter, schema = tables.problem, tables.splitter, tables.schema
    plan, skipped = make_plan(settings, problem)
    check_fitting(tables.source.name, schema, plan)
    assessment = assess(problem, splitter, plan, tables.test)
    selection, target = assessment.selection, schema.target
    test = figures(assessment.scored, settings.seed, assessment.level, assessment.compared)
    standings = leaderboard(selection, problem, skipped)

    trained = assessment.shipped.trained
    model = _deployed(trained, tables, assessment, test, standings, settings.lang)
    tree, effects = explanations(model, problem, splitter, plan, selection)
    findings = [
        *data_findings(problem, splitter, schema),
        *model_findings(problem, assessment, test, target),
        *_fitting_findings(trained, model, standings),
        *tables.findings,
    ]
    summary = Summary(
        rows=len(problem.y),
        target=target.name,
        task=target.task,
        classes=list(target.labels),
        class_names=[level.name for level in target.levels],
        class_rows=problem.class_sizes.tolist() if problem.n_classes else [],
        positive=None if model.positive is None else target.labels[model.positive],
        model=model.name,
        params=model.params,
        monotone=direction_words(problem, schema),
        threshold=model.rule.threshold if model.rule else None,
        rule=model.rule,
        flagged=assessment.flagged if problem.goal.demand else None,
        metric=model.metric,
        protocol=_protocol(tables, assessment),
        test=test,
        interval=interval_check(model.interval, assessment),
        confusion=confusion(assessment.scored),
        leaderboard=standings,
        findings=sorted(findings, key=lambda each: _SEVERITIES.index(each.severity)),
        importance_metric=importance_metric(problem.n_classes).name,
        importance=permutation_importance(assessment, schema.features),
        tree=tree,
        effects=effects,
        charts=charts(problem, schema.features, assessment, effects),
        columns=[
            ColumnUse(column.name, column.kind, column.missing, len(column.level_names) or None)
            for column in schema.columns
        ],
        ids=list(schema.ids),
        exportable=model.exportable,
        source=tables.source,
        lang=settings.lang,
        seed=settings.seed,
        versions={"python": platform.python_version()} | {n: version(n) for n in _LIBRARIES},
    )
    seconds = {trial.family.name: trial.seconds for trial in selection.trials}
    return Outcome(model, summary, training_scores(tables.dataset, target, assessment), seconds)


def _deployed(
    trained: Trained,
    tables: Tables,
    assessment: Assessment,
    test: dict[str, Figure],
    standings: list[Standing],
    lang: Language,
) -> DeployedModel:
    family, selection = trained.family, assessment.selection
    form = trained.form(selection.validation.calibration)
    ranked = [family, *(FAMILIES[row.model] for row in standings if row.status == "tuned")]
    model = DeployedModel(
        written_by=f"foldwise {version('foldwise')}",
        notice=_rows_notice().message if form.holds_training_rows else None,
        name=family.name,
        params=selection.chosen.tuning.params,
        metric=tables.problem.goal.metric.name,
        promised={
            name: Promise(figure.value, figure.low, figure.high)
            for name, figure in test.items()
            if figure.value is not None and figure.low is not None and figure.high is not None
            if assessment.unlike_share is None or METRICS[name].needs != "decisions"
            if np.isfinite([figure.value, figure.low, figure.high]).all()
        },
        exportable=next((f.name for f in ranked if f.form and f.form.can("expression")), None),
        lang=lang,
        rule=assessment.rule,
        schema=tables.schema,
        encoding=trained.encoding,
        form=form,
        interval=prediction_interval(tables.problem, selection),
    )
    model.validate()
    return model


def _rows_notice() -> Finding:
    return finding("study.holds-training-rows", "warning")


def _fitting_findings(
    trained: Trained, model: DeployedModel, standings: list[Standing]
) -> Iterator[Finding]:
    if model.form.holds_training_rows:
        yield _rows_notice()
    if not trained.converged and not trained.family.stops_early:
        yield finding("study.not-converged", "warning", model=model.name)
    for row in standings:
        if row.status == "failed":
            yield finding("study.family-failed", "warning", model=row.model, error=row.error)


def _protocol(tables: Tables, assessment: Assessment) -> Protocol:
    schema, selection = tables.schema, assessment.selection
    return Protocol(
        assessment.kind,
        rows=len(assessment.rows),
        outer_folds=len(assessment.fold_models),
        tuning_folds=len(selection.guessing),
        tuning_rows=len(selection.tuning_rows),
        grouped=tables.problem.groups is not None,
        group=schema.group,
        time=schema.time,
        weight=schema.weight,
        table=tables.test_source,
        within_folds=assessment.compared is not assessment.scored,
    )
