"""The stored form of a scorecard."""

import math
from collections.abc import Sequence
from itertools import pairwise
from typing import Any, Self

from foldwise.arrays import Floats
from foldwise.expression.nodes import Node
from foldwise.expression.scores import Bands, Points, probabilities
from foldwise.families.base.card import Card, Characteristic
from foldwise.families.base.form import Form, require, require_classes
from foldwise.families.base.scores import Affine
from foldwise.families.base.size import Size


class ScorecardForm(Form, frozen=True, tag="scorecard"):
    card: Card

    @classmethod
    def from_estimator(cls, estimator: Any, calibration: Affine | None) -> Self:
        return cls(estimator._card)

    @property
    def size(self) -> Size:
        listed = self.card.characteristics
        return Size(sum(rows > 0 for each in listed for rows in each.rows), terms=len(listed))

    def as_card(self) -> Card:
        return self.card

    def predict(self, inputs: Floats) -> Floats:
        return self.card.probabilities(self.card.scores(inputs))

    def validate(self, n_inputs: int, n_outputs: int) -> None:
        require_classes(n_outputs, n_outputs == 2)
        scaling = self.card.scaling
        require(0 < scaling.odds < math.inf and scaling.pdo >= 1, "the card has no scale")
        for each in self.card.characteristics:
            require((each.cuts is None) != (each.groups is None), "a column needs cuts or groups")
            last = each.column + bool(each.codes)
            require(each.column >= 0 and each.codes >= 0, "a column's place is negative")
            require(last < n_inputs, "the card names a column that the model does not have")
            require(all(a < b for a, b in pairwise(each.cuts or ())), "a column's cuts do not rise")
            sizes = {len(each.rows), len(each.bads), len(each.points)}
            require(sizes == {each.size}, "a column's points do not match its bands")
            require(0 < sum(each.bads) < sum(each.rows) < math.inf, "a column lacks a class")

    def expression(self, inputs: Sequence[Node]) -> list[Node]:
        card, listed = self.card, self.card.characteristics
        bands = [_band(each, inputs) for each in listed]
        score = Points(bands, [each.points for each in listed], card.base).output(type="integer")
        slope = (-1 if card.positive else 1) / card.scaling.factor
        return probabilities([((score - card.scaling.offset) * slope).named("log odds")])


def _band(each: Characteristic, inputs: Sequence[Node]) -> Node:
    own = inputs[each.column : each.column + 1 + bool(each.codes)]
    return Bands(own, each.cuts, each.groups, each.blank).output(type="integer")
