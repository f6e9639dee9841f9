"""The encoding's columns before any rotation. Each of these terms comes from a single feature."""

from dataclasses import dataclass

import msgspec
import numpy as np

from foldwise.arrays import Floats, Indices
from foldwise.families.base.encoding import Encoding
from foldwise.table.schema import SHARES, Column, Feature, Schema

_MID_DATE = {"month": 6.5, "day": 16.0, "weekday": 3.0, "hour": 12.0}


@dataclass(frozen=True)
class Terms:
    """The model's inputs are `terms @ loadings.T`."""

    encoding: Encoding  # Without its rotation: it gives the terms.
    feature: Indices  # (terms,)
    centre: Floats  # (terms,): the training mean; if passed, a typical value, or NaN if unknown.
    loadings: Floats | None  # (inputs, terms); None if the terms are the inputs.

    @classmethod
    def of(cls, schema: Schema, encoding: Encoding) -> "Terms":
        features = [(column, feature) for column in schema.columns for feature in column.features]
        blank = {each.feature: each.share for each in encoding.indicators if each.level is None}
        centre = [_typical(*features[position]) for position in encoding.passed]
        # `center` is the mean of the filled cells alone.
        centre += [
            blank.get(each.feature, 0.0) * (each.fill - each.center) / each.scale
            for each in encoding.scaled
        ]
        centre += [each.share for each in encoding.indicators]
        owners = encoding.owners
        unrotated = msgspec.structs.replace(encoding, rotation=None)
        return cls(unrotated, np.array(owners), np.array(centre), _loadings(encoding, len(owners)))

    def deviations(self, X: Floats) -> Floats:
        """(rows, terms): how far each term is from its centre. NaN for a blank that is passed."""
        terms = self.encoding.transform(X)
        return np.where(np.isnan(self.centre), terms * 0, terms - self.centre)

    def weights(self, of_inputs: Floats) -> Floats:
        """Weights (..., inputs) as the weights (..., terms) that give the same sums."""
        return of_inputs if self.loadings is None else of_inputs @ self.loadings

    def inputs(self, terms: Floats) -> Floats:
        return terms if self.loadings is None else np.einsum("rt,it->ri", terms, self.loadings)

    def sole_features(self) -> Indices:
        """For each input, the feature that it comes from, or -1 if it mixes several."""
        if self.loadings is None:
            return self.feature
        is_used = self.loadings != 0
        return np.where(is_used.sum(axis=1) == 1, self.feature[is_used.argmax(axis=1)], -1)


def median(column: Column) -> float | None:
    return column.profile.quantiles[SHARES.index(0.5)] if column.profile else None


def _typical(column: Column, feature: Feature) -> float:
    if feature.date_part:
        return _MID_DATE.get(feature.date_part, np.nan)
    if feature.is_code:
        return 0.0
    if (middle := median(column)) is not None:
        return middle
    counts = [level.count for level in column.levels]
    return float(np.average(np.arange(len(counts)), weights=counts)) if any(counts) else np.nan


def _loadings(encoding: Encoding, n_terms: int) -> Floats | None:
    if encoding.rotation is None:
        return None
    first, identity = len(encoding.passed), np.eye(n_terms)
    last = first + len(encoding.scaled)
    rotated = np.array(encoding.rotation) @ identity[first:last]
    return np.vstack([identity[:first], rotated, identity[last:]])
