"""Each row's strongest factors for the prediction that it got, in the table's own words."""

import numpy as np
import polars as pl

from foldwise.arrays import Floats, Indices
from foldwise.errors import InputError
from foldwise.families.base.contributions import Contributions
from foldwise.messages import text
from foldwise.model.card_words import card_reasons
from foldwise.model.deployed import DeployedModel
from foldwise.model.ordinary import ordinary_cells
from foldwise.model.phrases import ROUNDING, phrase
from foldwise.runtime.threads import map_threads

_MOST_REASONS = 100
_BLOCK_CELLS = 1 << 18


def reason_columns(model: DeployedModel, X: Floats, outputs: Floats, count: int) -> list[pl.Series]:
    """`reason_1` to `reason_<count>`, null where fewer columns support a row's prediction."""
    columns = model.schema.columns
    if count > max(_MOST_REASONS, len(columns)):
        raise InputError(
            f"--reasons is {count:,}, but a row has at most one reason for each of the model's "
            f"columns. Ask for {len(columns):,} or fewer."
        )
    if model.form.can("as_card"):
        return card_reasons(model, X, count)
    step = max(_BLOCK_CELLS // max(len(model.encoding.owners), X.shape[1]), 256)
    blocks = [slice(start, start + step) for start in range(0, max(len(X), 1), step)]
    found = map_threads(lambda at: _strongest(model, X[at], outputs[at], count), blocks)
    features, lows, highs = (np.concatenate(parts, axis=1) for parts in zip(*found, strict=True))

    phrases = [pl.Series([None, text("export.no-reason", model.lang)], dtype=pl.String)]
    places, n_phrases = np.zeros(features.shape, np.intp), len(phrases[0])
    places[0] = 1
    described = [(column, feature) for column in columns for feature in column.features]
    for position in np.flatnonzero(np.bincount(features[features >= 0])).tolist():
        cells = np.nonzero(features == position)
        cases = pl.DataFrame(
            {"x": X[cells[1], position], "low": lows[cells], "high": highs[cells]}, nan_to_null=True
        )
        phrases.append(cases.select(phrase(model, position, *described[position])).to_series())
        places[cells] = np.arange(n_phrases, n_phrases + len(cases))
        n_phrases += len(cases)
    everything = pl.concat(phrases, rechunk=True)
    return [everything.gather(at).alias(f"reason_{rank}") for rank, at in enumerate(places, 1)]


def contributions(model: DeployedModel, X: Floats, outputs: Floats) -> Contributions:
    """What each feature adds toward the class that its row got, or to the quantity."""
    chosen = np.ones((len(X), 1))
    if model.rule is not None:
        chosen = np.eye(model.n_outputs)[model.rule.decide(outputs)]
    return model.form.contributions(model.schema, model.encoding, X, chosen)


def _strongest(
    model: DeployedModel, X: Floats, outputs: Floats, count: int
) -> tuple[Indices, Floats, Floats]:
    """For each rank and row, a feature or -1, and the bounds that a tree found it within.

    Whole columns are ranked. A date is represented by its strongest part, such as the month,
    and a number with special codes by whichever of the two the row holds.
    """
    found = contributions(model, X, outputs)
    values = found.values
    if model.rule is None:
        values = values * np.where(values.sum(axis=1, keepdims=True) < 0, -1, 1)
    sizes = np.array([len(column.features) for column in model.schema.columns])
    starts, rows = sizes.cumsum() - sizes, np.arange(len(X))
    has_codes = np.array([bool(column.special) for column in model.schema.columns])
    strengths = np.add.reduceat(values, starts, axis=1) if sizes.max() > 1 else values.copy()
    strengths[ordinary_cells(model.schema, X, found.bounds)] = -np.inf
    noise = ROUNDING * (np.abs(found.base) + np.abs(values).sum(axis=1))
    features, bounds = np.full((count, len(X)), -1), np.full((2, count, len(X)), np.inf)
    for rank in range(min(count, len(sizes))):
        column = strengths.argmax(axis=1)
        feature = starts[column]
        for part in range(1, sizes.max()):
            other = starts[column] + np.minimum(part, sizes[column] - 1)
            feature = np.where(values[rows, other] > values[rows, feature], other, feature)
        coded = starts[column] + has_codes[column]
        feature = np.where(has_codes[column], coded - (X[rows, coded] == 0), feature)
        features[rank] = np.where(strengths[rows, column] > noise, feature, -1)
        strengths[rows, column] = -np.inf
        if found.bounds is not None:
            bounds[:, rank] = found.bounds[:, rows, feature]
    return features, bounds[0], bounds[1]
