"""A study from start to finish: table in, evaluated model out."""

import platform
from collections.abc import Iterator
from dataclasses import dataclass
from importlib.metadata import version
from typing import TYPE_CHECKING, Any

import numpy as np
import polars as pl

from foldwise.core.convergence import collect_unconverged
from foldwise.core.findings import Finding, finding
from foldwise.metrics.registry import METRICS
from foldwise.model.card_view import card_view
from foldwise.model.deployed import DeployedModel, Promise
from foldwise.runtime.blas import serial_blas
from foldwise.runtime.jit import start_numba
from foldwise.runtime.processes import offload
from foldwise.runtime.threads import together
from foldwise.study.assess.data_checks import data_findings
from foldwise.study.assess.figures import Figure, confusion, figures
from foldwise.study.assess.importance import importance_metric, permutation_importance
from foldwise.study.assess.interval import interval_check, prediction_interval
from foldwise.study.assess.model_checks import model_findings
from foldwise.study.assess.out_of_fold import training_scores
from foldwise.study.assess.protocol import Assessment, assess
from foldwise.study.choose.recipes import Trained
from foldwise.study.choose.ties import best_of
from foldwise.study.describe.charts import charts
from foldwise.study.describe.explaining import explanations
from foldwise.study.describe.ladder import ReadableChoice, ladder
from foldwise.study.describe.leaderboard import Standing, leaderboard
from foldwise.study.memory import check_fitting, check_reading
from foldwise.study.monotone import direction_words
from foldwise.study.profiles import profiled
from foldwise.study.settings import Settings, make_plan
from foldwise.study.summary import ColumnUse, Protocol, Summary
from foldwise.study.tables import Tables, read_tables
from foldwise.study.validate.pack import Pack, validate
from foldwise.study.validate.rates import Tested
from foldwise.table.options import ReadOptions, Roles
from foldwise.table.read.sampling import large_folder

if TYPE_CHECKING:
    from foldwise.study.large.large_table import LargeTable

_LIBRARIES = ("foldwise", "numpy", "scipy", "numba", "scikit-learn", "polars")
_SEVERITIES = ("serious", "warning", "info")


@dataclass(frozen=True)
class Outcome:
    model: DeployedModel
    summary: Summary
    scores: pl.DataFrame
    readable: DeployedModel | None = None  # The best readable model, if `model` is not one.


def run_study(
    table: Any, test_table: Any, options: ReadOptions, roles: Roles, settings: Settings
) -> Outcome:
    if (folder := large_folder(table)) is None:
        check_reading(table)
    start_numba()  # Before reading, which gives a worker the time to get ready for its part.
    large = None
    if folder is not None:
        from foldwise.study.large.large_table import LargeTable

        large = LargeTable.read(folder, test_table, options, roles, settings)
    tables = large.tables if large else read_tables(table, test_table, options, roles, settings)
    with serial_blas(), collect_unconverged():
        return _study(tables, settings, large)


def _study(tables: Tables, settings: Settings, large: "LargeTable | None") -> Outcome:
    problem, splitter, schema = tables.problem, tables.splitter, tables.schema
    plan, skipped = make_plan(settings, problem)
    check_fitting(tables.source.name, schema, plan)
    assessment, second = assess(problem, splitter, plan, tables.test)
    if large is not None:
        assessment, second = large.refitted(assessment), second and large.refitted(second)
    selection, target = assessment.selection, schema.target
    about_data, importance, (model, test), (readable, readable_test) = together(
        lambda: offload(problem.X.size, data_findings, problem, splitter, schema),
        lambda: permutation_importance(assessment, schema.features),
        lambda: _measured(tables, assessment, settings),
        lambda: _measured(tables, second, settings) if second else (None, None),
    )
    sizes = {each.name: each.form.size for each in (model, readable) if each}
    (tree, effects), standings, pack, (model, readable) = together(
        lambda: explanations(model, readable, problem, splitter, selection),
        lambda: leaderboard(selection, skipped, sizes),
        lambda: _validated(tables, assessment, model, settings.seed),
        lambda: profiled(tables, [(model, assessment), (readable, second)]),
    )
    findings = [
        *(large.findings() if large else ()),
        *about_data,
        *model_findings(problem, assessment, test, target),
        *_fitting_findings(assessment.shipped.trained, model, standings),
        *pack.findings,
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
        validation=pack.validation,
        segments=pack.segments,
        scorecard=card_view(model) or (readable and card_view(readable)),
        leaderboard=standings,
        ladder=ladder(selection),
        readable=readable and ReadableChoice(readable.name, readable_test),
        findings=sorted(findings, key=lambda each: _SEVERITIES.index(each.severity)),
        importance_metric=importance_metric(problem.n_classes).name,
        importance=importance,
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
    swaps = (None, None) if tables.test else (pack.swapped_in, pack.swapped_out)
    scores = training_scores(tables.dataset, model, assessment, *swaps)
    return Outcome(model, large.described(summary) if large else summary, scores, readable)


def _validated(tables: Tables, assessment: Assessment, model: DeployedModel, seed: int) -> Pack:
    tested, timeline = (
        Tested(assessment.scored, assessment.compared, assessment.level),
        tables.timeline,
    )
    fitted = [timeline.span(fold.train) if timeline else None for fold in assessment.folds]
    folds = [fold.test for fold in assessment.folds]
    return validate(model, tested, assessment.test_problem.X, folds, fitted, tables.side, seed)


def _measured(
    tables: Tables, assessment: Assessment, settings: Settings
) -> tuple[DeployedModel, dict[str, Figure]]:
    """The model to save, and its figures."""
    test = figures(assessment.scored, settings.seed, assessment.level, assessment.compared)
    trained, selection = assessment.shipped.trained, assessment.selection
    family, form = trained.family, trained.form(selection.validation.calibration)
    writable = [
        trial
        for trial in selection.climb.contenders
        if trial.family.form.can("expression") and trial not in selection.passed_over
    ]
    exportable = family.name if form.can("expression") else None
    if writable and not exportable:
        exportable = best_of(selection.climb.comparison, writable).family.name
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
        exportable=exportable,
        lang=settings.lang,
        rule=assessment.rule,
        schema=tables.schema,
        encoding=trained.encoding,
        form=form,
        interval=prediction_interval(tables.problem, selection),
    )
    model.validate()
    return model, test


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
    schema, comparison = tables.schema, assessment.selection.climb.comparison
    return Protocol(
        assessment.kind,
        rows=len(assessment.rows),
        outer_folds=len(assessment.folds),
        tuning_folds=len(comparison.splits),
        tuning_rows=len(comparison.rows),
        grouped=tables.problem.groups is not None,
        group=schema.group,
        time=schema.time,
        weight=schema.weight,
        table=tables.test_source,
        within_folds=assessment.compared is not assessment.scored,
    )
