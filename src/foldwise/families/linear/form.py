"""The stored form of every linear family."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np

from foldwise.arrays import Floats
from foldwise.expression.nodes import Node
from foldwise.expression.scores import probabilities, weighted_sums
from foldwise.families.base.contributions import from_effects
from foldwise.families.base.effects import Effect, Effects, Slope
from foldwise.families.base.encoding import Encoding
from foldwise.families.base.form import Form, require
from foldwise.families.base.scores import Affine, class_probabilities, score_count
from foldwise.families.base.size import Size
from foldwise.families.base.terms import Terms
from foldwise.table.schema import Schema


class LinearForm(Form, frozen=True, tag="linear"):
    """Log odds, or the outcome itself. Any calibration is multiplied into the weights."""

    scores: Affine
    link: Literal["logit", "identity"]

    @classmethod
    def from_estimator(cls, estimator: Any, calibration: Affine | None) -> Self:
        scores = Affine.of(estimator.coef_, estimator.intercept_)
        scores = calibration.after(scores) if calibration else scores
        return cls(scores, "logit" if hasattr(estimator, "classes_") else "identity")

    @property
    def size(self) -> Size:
        is_used = np.array(self.scores.weights) != 0
        return Size(int(is_used.sum()), terms=int(is_used.any(axis=0).sum()))

    def predict(self, inputs: Floats) -> Floats:
        scores = self.scores.apply(inputs)
        return class_probabilities(scores) if self.link == "logit" else scores

    def validate(self, n_inputs: int, n_outputs: int) -> None:
        require((self.link == "identity") == (n_outputs == 1), "the link does not suit the target")
        self.scores.validate(n_inputs, score_count(n_outputs))

    contributions = from_effects

    def effects(self, schema: Schema, encoding: Encoding) -> Effects:
        """One for each feature: the scaling and any principal components are multiplied out."""
        if encoding.passed:
            raise self._lacks("show the effects of columns that were not standardised")
        weights = Terms.of(schema, encoding).weights(np.array(self.scores.weights)).T
        numbers = {t.feature: (t, w) for t, w in zip(encoding.scaled, weights, strict=False)}
        of_flags = list(zip(encoding.indicators, weights[len(encoding.scaled) :], strict=True))
        flags = {(term.feature, term.level): weight for term, weight in of_flags}
        blank_shares = {term.feature: term.share for term, _ in of_flags if term.level is None}

        features, start = schema.features, np.array(self.scores.intercepts)
        zero, means = np.zeros_like(start), np.zeros((len(features), len(start)))
        for term, weight in of_flags:
            means[term.feature] += term.share * weight
        effects: list[Effect] = []
        for at, feature in enumerate(features):
            blank = flags.get((at, None), zero)
            if feature.levels is not None:
                codes = range(len(feature.levels))
                values = np.array([flags.get((at, code), zero) for code in codes])
                references = tuple(code for code in codes if (at, code) not in flags)
                effects.append(Effect(None, values, blank, references))
            elif at in numbers:
                scaled, weight = numbers[at]
                slope = weight / scaled.scale
                # The line is zero at the value that fills a blank, so a blank has only its flag.
                at_center = (scaled.center - scaled.fill) * slope
                start = start - at_center
                means[at] += (1 - blank_shares.get(at, 0.0)) * at_center
                effects.append(
                    Slope(None, slope[None], blank, origin=scaled.fill, spread=scaled.scale)
                )
            else:
                effects.append(Slope(None, zero[None], blank, origin=0.0, spread=0.0))
        return Effects(Encoding.unchanged(len(features)), start, effects, means)

    def expression(self, inputs: Sequence[Node]) -> list[Node]:
        scores = weighted_sums(inputs, self.scores.weights, self.scores.intercepts)
        return probabilities(scores) if self.link == "logit" else scores
