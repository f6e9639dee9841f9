"""Gives each saved model the profile that `monitor` compares later tables with."""

import numpy as np
from msgspec import structs

from foldwise.families.base.family import TUNING_ROWS
from foldwise.model.deployed import DeployedModel
from foldwise.monitor.profiling import make_profile, number_spreads
from foldwise.study.assess.protocol import Assessment
from foldwise.study.problem import sample_of
from foldwise.study.tables import Tables

_SCORED_ROWS, _SLOW_ROWS = 50_000, 5_000


def profiled(
    tables: Tables, saved: list[tuple[DeployedModel | None, Assessment | None]]
) -> list[DeployedModel | None]:
    X, everything = tables.problem.X, np.arange(len(tables.problem.y))
    numbers = number_spreads(tables.schema, X[sample_of(everything, TUNING_ROWS)])
    period = tables.timeline.span(everything) if tables.timeline else None

    def with_profile(model: DeployedModel, assessment: Assessment) -> DeployedModel:
        size = _SLOW_ROWS if model.form.holds_training_rows else _SCORED_ROWS
        outputs = [model.outputs(X[sample_of(everything, size)])]
        if not assessment.selection.chosen.is_readable:
            outputs.append(assessment.selection.validation.outputs)
        return structs.replace(model, profile=make_profile(model, numbers, outputs, period))

    return [with_profile(model, own) if model and own else None for model, own in saved]
