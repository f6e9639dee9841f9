"""Reads `--bands` and the rest of what the user asks of a scorecard."""

from collections.abc import Mapping, Sequence
from typing import Any

from foldwise.errors import InputError, suggestion
from foldwise.families.base.card import CardRequest, Scaling
from foldwise.families.base.constraints import read_cuts
from foldwise.study.problem import Problem
from foldwise.table.options import find_column
from foldwise.table.schema import Schema


def card_request(
    bands: Mapping[str, Sequence[Any]], scaling: Scaling, schema: Schema, problem: Problem
) -> CardRequest:
    features, cuts = schema.features, {}
    columns = {column.name: column for column in schema.columns}
    for given, values in bands.items():
        if (name := find_column(str(given), list(columns))) is None:
            raise InputError(
                f'--bands names "{given}", which is not among the columns that the model uses. '
                + suggestion(str(given), columns)
            )
        if columns[name].kind != "number":
            raise InputError(
                f'--bands names "{name}", a {columns[name].kind}, and only numbers can be cut. '
                f'If it holds numbers, pass --numeric "{name}".'
            )
        at = features.index(columns[name].features[0])
        if at in cuts:
            raise InputError(f'--bands names "{name}" twice. Give all its cuts at once.')
        x = problem.X[:, at] if problem.weights is None else problem.X[problem.weights > 0, at]
        cuts[at] = read_cuts("--bands", name, values, x)
    codes = {at: len(feature.codes) for at, feature in enumerate(features) if feature.codes}
    scaling = Scaling(float(scaling.points), float(scaling.odds), float(scaling.pdo))
    return CardRequest(scaling, 0 if problem.goal.positive == 0 else 1, cuts, codes)
