"""Reads `--monotone`: the columns with which the prediction may only rise, or only fall."""

from collections.abc import Mapping

from foldwise.errors import InputError, suggestion
from foldwise.study.problem import Problem
from foldwise.table.options import find_column
from foldwise.table.schema import Schema

_DIRECTIONS = {"up": 1, "down": -1}


def read_directions(
    wanted: Mapping[str, str], schema: Schema, positive: int | None
) -> tuple[int, ...] | None:
    """1, -1 or 0 for each feature. The user speaks of the positive class, a model of the second."""
    if not wanted:
        return None
    target, columns = schema.target, {column.name: column for column in schema.columns}
    if len(target.labels) > 2:
        raise InputError(
            f'--monotone is for two classes or a quantity, but "{target.name}" has '
            f"{len(target.labels)} classes. Recode it to two, or pass --task regression."
        )
    found: dict[str, int] = {}
    for given, word in wanted.items():
        direction = _DIRECTIONS.get(str(word).strip().lower())
        if direction is None:
            raise InputError(f'--monotone has "{word}" for "{given}". Write {given}=up or =down.')
        if (name := find_column(given, list(columns))) is None:
            raise InputError(
                f'--monotone names "{given}", which is not among the columns that the model uses. '
                + suggestion(given, columns)
            )
        column = columns[name]
        if column.kind == "date":
            raise InputError(
                f'--monotone names "{name}", a date, of which the model sees parts such as the '
                "month. Add a column with its number of days, and name that one."
            )
        if column.features[0].levels is not None and not column.features[0].ordered:
            raise InputError(
                f'--monotone names "{name}", whose levels have no order. '
                f'Give them one with --ordinal "{name}=LOW,...,HIGH".'
            )
        if found.setdefault(name, direction) != direction:
            raise InputError(f'--monotone has both up and down for "{name}". Give one of them.')
    sign = -1 if positive == 0 else 1
    return tuple(0 if f.is_code else sign * found.get(f.column, 0) for f in schema.features)


def direction_words(problem: Problem, schema: Schema) -> dict[str, str]:
    """Each constrained column's "up" or "down", as the user said it."""
    sign = -1 if problem.goal.positive == 0 else 1
    pairs = zip(schema.features, problem.directions or (), strict=False)
    return {feature.column: "up" if sign * to > 0 else "down" for feature, to in pairs if to}
