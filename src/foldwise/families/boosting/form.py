"""The stored form of gradient boosting."""

from collections.abc import Sequence
from typing import Any, Literal, Self

import numpy as np

from foldwise.arrays import Floats
from foldwise.expression.nodes import Node, apply
from foldwise.expression.scores import probabilities
from foldwise.families.base.form import Scale, require
from foldwise.families.base.scores import Affine, class_probabilities
from foldwise.families.ensemble.form import EnsembleForm


class BoostingForm(EnsembleForm, frozen=True, tag="boosting"):
    """The trees add up to log odds, to the quantity, or to its logarithm."""

    link: Literal["log-odds", "identity", "log"]

    @classmethod
    def from_estimator(cls, estimator: Any, calibration: Affine | None) -> Self:
        return cls.of(estimator._ensemble_in_input_codes(), link=estimator._loss.link)

    def scale(self, n_outputs: int) -> Scale:
        return "log-outcome" if self.link == "log" else super().scale(n_outputs)

    def predict(self, inputs: Floats) -> Floats:
        scores = self.scores(inputs)
        if self.link == "log-odds":
            return class_probabilities(scores)
        return np.exp(scores) if self.link == "log" else scores

    def validate(self, n_inputs: int, n_outputs: int) -> None:
        require((self.link == "log-odds") == (n_outputs > 1), "the link does not suit the target")
        super().validate(n_inputs, n_outputs)

    def expression(self, inputs: Sequence[Node]) -> list[Node]:
        scores = self.score_nodes(inputs)
        if self.link == "log-odds":
            return probabilities(scores)
        return [apply("exp", scores[0]).named("estimate")] if self.link == "log" else scores
