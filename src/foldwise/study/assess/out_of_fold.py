"""A score for each training row, from a model that was not fitted on it."""

import numpy as np
import polars as pl

from foldwise.arrays import Indices
from foldwise.model.deployed import DeployedModel, label_series, prediction_columns
from foldwise.model.prediction import beside_ids
from foldwise.study.assess.protocol import Assessment
from foldwise.table.typing.dataset import Dataset


def training_scores(
    dataset: Dataset,
    model: DeployedModel,
    assessment: Assessment,
    swapped_in: Indices | None,
    swapped_out: Indices | None,
) -> pl.DataFrame:
    """The contents of `scores.csv`. A row that no fold tested has blanks for its scores."""
    assert dataset.y is not None
    selection, n_rows, target = assessment.selection, len(dataset.y), model.schema.target
    validation, positions = selection.validation, np.zeros(n_rows, np.intp)
    outputs = np.full((n_rows, validation.outputs.shape[1]), np.nan)
    sources = [(validation.rows, validation.outputs, validation.decided)]
    if assessment.kind != "test-table":
        sources.append((assessment.rows, assessment.outputs, assessment.decided))
    for rows, their_outputs, their_positions in sources:
        outputs[rows] = their_outputs
        positions[rows] = 0 if their_positions is None else their_positions
    tuned = np.zeros(n_rows, bool)
    tuned[selection.climb.comparison.rows] = True

    decided = positions if assessment.rule else None
    scored = pl.DataFrame(prediction_columns(target, outputs, decided))
    if model.form.can("as_card"):
        points = model.form.as_card().scores_at(np.nan_to_num(outputs, nan=0.5))
        scored = scored.with_columns(score=points)
    if swapped_in is not None and swapped_out is not None:
        swaps = pl.repeat(None, n_rows, dtype=pl.String, eager=True)
        scored = scored.with_columns(
            swap=swaps.scatter(swapped_in, "in").scatter(swapped_out, "out")
        )
    if (unscored := np.isnan(outputs[:, 0])).any():
        scored = scored.select(
            pl.when(pl.Series(~unscored)).then(each).alias(each.name) for each in scored
        )
    actual = (
        label_series("actual", target, dataset.y)
        if target.labels
        else pl.Series("actual", dataset.y)
    )
    columns = [
        pl.Series("row", dataset.rows + 1),
        actual,
        *scored,
        pl.Series("used_in_tuning", tuned),
    ]
    return beside_ids(dataset.ids, columns)
