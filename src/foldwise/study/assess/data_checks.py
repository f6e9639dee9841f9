"""Findings about the training table, whichever model is chosen."""

from collections.abc import Iterator, Sequence

import numpy as np

from foldwise.arrays import Floats
from foldwise.core.findings import Finding, finding
from foldwise.study.assess.leaks import leak_findings
from foldwise.study.problem import Problem
from foldwise.study.splitting import Splitter
from foldwise.table.schema import Feature, Schema

_FEW_ROWS = 100
_RARE_CLASS_ROWS = 30
_CHECKED_ROWS = 10_000
# Below this many rows, a column can predict perfectly by chance.
_FEWEST_ROWS_FOR_LEAKS = 30
_TWIN_CORRELATION = 0.98
_MOST_TWINS = 10


def data_findings(problem: Problem, splitter: Splitter, schema: Schema) -> list[Finding]:
    return list(_findings(problem, splitter, schema))


def _findings(problem: Problem, splitter: Splitter, schema: Schema) -> Iterator[Finding]:
    rows = np.flatnonzero(splitter.sample(np.arange(len(problem.y)), _CHECKED_ROWS))
    if len(rows) >= _FEWEST_ROWS_FOR_LEAKS:
        yield from leak_findings(problem, splitter, rows, schema)
        yield from _twins(problem.X[rows], schema.features)
    if len(problem.y) < _FEW_ROWS:
        yield finding("study.few-rows", "warning", rows=len(problem.y))
    elif rare := [level for level in schema.target.levels if level.count < _RARE_CLASS_ROWS]:
        classes = ", ".join(f'"{level.name}" ({level.count})' for level in rare[:8])
        classes += ", …" * (len(rare) > 8)
        yield finding("study.rare-class", "warning", schema.target.name, classes=classes)


def _twins(X: Floats, features: Sequence[Feature]) -> Iterator[Finding]:
    """Pairs of numbers that move together, and of categories that rename each other."""
    pairs = _correlated(X, [at for at, feature in enumerate(features) if feature.levels is None])
    first_with: dict[bytes, int] = {}
    for position, feature in enumerate(features):
        if feature.levels is not None and not feature.is_code:
            _, first_rows, codes = np.unique(X[:, position], return_index=True, return_inverse=True)
            twin = first_with.setdefault(first_rows[codes].tobytes(), position)
            pairs += [(twin, position)] * (twin != position)
    named = [(features[a].column, features[b].column) for a, b in pairs]
    for first, second in [pair for pair in named if pair[0] != pair[1]][:_MOST_TWINS]:
        yield finding("study.near-duplicate-columns", "info", second, other=first)


def _correlated(X: Floats, numbers: list[int]) -> list[tuple[int, int]]:
    values = np.ma.masked_invalid(X[:, numbers])
    values /= np.abs(values).max(axis=0)
    centred = (values - values.mean(axis=0)).filled(0)
    lengths = np.linalg.norm(centred, axis=0)
    unit = centred / np.where(lengths > 0, lengths, 1)
    close = np.triu(np.abs(unit.T @ unit) >= _TWIN_CORRELATION, 1)
    later = np.flatnonzero(close.any(axis=0))
    return [(numbers[close[:, each].argmax()], numbers[each]) for each in later]
