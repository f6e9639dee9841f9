"""Reads a study's tables, and poses their rows as a problem."""

from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from foldwise.core.findings import Finding, finding
from foldwise.errors import InputError
from foldwise.study.bands import card_request
from foldwise.study.duplicates import copied_rows, excess_duplicates, merge_groups
from foldwise.study.entities import entity_findings
from foldwise.study.monotone import read_directions
from foldwise.study.problem import Goal, Problem
from foldwise.study.settings import Settings, make_goal
from foldwise.study.splitting import Splitter
from foldwise.study.summary import Source
from foldwise.study.validate.columns import SideColumns, Timeline, read_side_columns
from foldwise.table.match.matching import match_table
from foldwise.table.options import ReadOptions, Roles, find_column
from foldwise.table.raw import RawTable
from foldwise.table.read.reading import read_table
from foldwise.table.schema import Column, Schema
from foldwise.table.typing.dataset import Dataset
from foldwise.table.typing.identifiers import has_id_name
from foldwise.table.typing.learning import learn_table

_FEWEST_ROWS = 4


@dataclass(frozen=True)
class Tables:
    """The training table and any test table. The cells as they were read are not kept."""

    schema: Schema
    dataset: Dataset
    source: Source
    problem: Problem
    splitter: Splitter
    test: Problem | None
    test_source: Source | None
    findings: list[Finding]
    side: SideColumns  # Of the table whose rows are tested.
    timeline: Timeline | None  # Of the training table.


def read_tables(
    table: Any,
    test_table: Any,
    options: ReadOptions,
    roles: Roles,
    settings: Settings,
    is_held_out: bool = False,
) -> Tables:
    """With `is_held_out`, the test table is rows of the same source, and needs no guards."""
    raw = read_table(table, options)
    source = _source(raw)
    schema, dataset = learn_table(raw, _without_rival(roles, settings.against, raw), options)
    by, against = (settings.by, settings.against) if test_table is None else ((), None)
    side = read_side_columns(raw, dataset.rows, schema, options, by, against)
    timeline = side.timeline
    problem = pose(dataset, schema, make_goal(settings, schema.target), settings.seed)
    _require_enough_rows(problem, schema, source.name)
    directions = read_directions(settings.monotone, schema, problem.goal.positive)
    card = card_request(settings.bands, settings.scaling, schema, problem)
    problem = replace(problem, directions=directions, card=card)
    findings = list(dataset.findings)
    if duplicates := excess_duplicates(problem.X, settings.seed):
        given = problem.groups
        groups = duplicates.groups if given is None else merge_groups(given, duplicates.groups)
        problem = replace(problem, groups=groups)
        counts = {"count": duplicates.count, "by_chance": duplicates.by_chance}
        findings.append(finding("study.duplicate-rows", "warning", None, **counts))
    others = raw.frame.drop(
        {schema.target.name, *filter(None, (schema.weight, schema.group, schema.time))}
    )
    ids = {*schema.ids, *filter(has_id_name, others.columns)}
    findings += entity_findings(others, dataset.rows, ids, problem)
    del raw, others
    strata = problem.y if problem.n_classes else np.zeros(len(problem.y), np.intp)
    splitter = Splitter(strata, problem.groups, dataset.times, settings.seed)

    test = test_source = None
    if test_table is not None:
        raw = read_table(test_table, options, schema)
        test_source, rows = (
            _source(raw),
            match_table(raw, schema, options, target=True, force=is_held_out),
        )
        test = pose(rows, schema, problem.goal, settings.seed)
        findings += () if is_held_out else rows.findings
        side = read_side_columns(raw, rows.rows, schema, options, settings.by, settings.against)
        if shared := copied_rows(test.X, problem.X, settings.seed):
            findings.append(
                finding("study.test-overlap", "serious", count=shared, rows=len(test.y))
            )
    return Tables(
        schema, dataset, source, problem, splitter, test, test_source, findings, side, timeline
    )


def _without_rival(roles: Roles, against: str | None, raw: RawTable) -> Roles:
    """A model is compared with the present score, and so does not learn from it, unless kept."""
    names = raw.frame.columns
    name = None if against is None else find_column(str(against), names)
    given = (roles.target, *roles.keep, *roles.ids)
    if name is None or any(find_column(str(each), names) == name for each in given):
        return roles
    return replace(roles, drop=(*roles.drop, name))


def pose(dataset: Dataset, schema: Schema, goal: Goal, seed: int) -> Problem:
    assert dataset.y is not None
    # With a mean of 1, a penalty or a number of neighbours means the same with weights as without.
    weights = None if dataset.weights is None else dataset.weights / dataset.weights.mean()
    return Problem(
        dataset.X,
        dataset.y,
        len(schema.target.labels),
        tuple(feature.levels is not None for feature in schema.features),
        tuple(feature.levels is not None and not feature.ordered for feature in schema.features),
        seed,
        len(dataset.y),
        weights,
        dataset.groups,
        goal,
        tuple(_new_level(column) for column in schema.columns for _ in column.features),
        lowest=float(dataset.y.min()),
    )


def _new_level(column: Column) -> float | None:
    if column.kind != "category" or column.ordered:
        return None
    return float(len(column.levels)) if column.pools_new else np.nan


def _source(raw: RawTable) -> Source:
    return Source(raw.name, raw.sha256, raw.reading)


def _require_enough_rows(problem: Problem, schema: Schema, name: str) -> None:
    rows, target = len(problem.y), schema.target
    if rows < _FEWEST_ROWS:
        raise InputError(
            f"{name} has only {rows} rows with a target, too few to fit on some and test on "
            f"others. Give at least {_FEWEST_ROWS}, and preferably hundreds."
        )
    if not problem.n_classes:
        return
    if np.sort(problem.class_sizes)[-2] < 2:
        lone = target.levels[np.argsort(problem.class_sizes)[-2]].name
        raise InputError(
            f'{name}: the target "{target.name}" is "{lone}" in only one row, so no model can both '
            "learn that class and be tested on it. Give more such rows, or check --target."
        )
    totals = np.bincount(problem.y, problem.weights, problem.n_classes)
    if not totals.all():
        raise InputError(
            f'{name}: every row of the class "{target.levels[totals.argmin()].name}" has a weight '
            "of 0. Leave those rows out, or give them weight."
        )
