"""The rule that turns probabilities into decisions. Needs only NumPy, so that it loads quickly."""

import math
from collections.abc import Sequence
from typing import Any, Literal, TypeAlias

import msgspec
import numpy as np

from foldwise.arrays import Array, Floats, Indices

Source: TypeAlias = Literal[
    "default", "costs", "min_recall", "min_precision", "capacity", "threshold"
]

_YES = frozenset(
    {"1", "true", "t", "yes", "y", "positive", "pos"}
    | {"是", "有", "真", "对", "對", "阳性", "陽性"}
    | {"ja", "oui", "si", "sí", "sim", "wahr", "vrai"}
)
_NO = frozenset(
    {"0", "-1", "false", "f", "no", "n", "none", "negative", "neg"}
    | {"否", "不是", "无", "無", "没有", "沒有", "假", "错", "錯", "阴性", "陰性"}
    | {"nein", "nee", "non", "não", "nao", "falsch", "faux"}
)


class DecisionRule(msgspec.Struct, frozen=True):
    """How a row's probabilities become its class. Classes are positions in the model's list.

    With two classes `threshold` and `positive` are set, and a row is positive when
    `p[positive] >= threshold`. With more, a row gets the class j of least
    `p[0] * costs[0][j] + p[1] * costs[1][j] + ...`, added in that order, or without `costs` the
    most probable class. A tie then goes to the earliest class.
    """

    source: Source = "default"
    positive: int | None = None
    threshold: float | None = None
    costs: tuple[tuple[float, ...], ...] | None = None  # costs[actual][predicted]
    target: float | None = None  # The recall, precision or share of rows that was asked for.

    def validate(self, n_classes: int) -> None:
        """Raise ValueError unless the rule can decide among this many classes."""
        if n_classes == 2:
            if self.positive not in (0, 1):
                raise ValueError("the decision rule's positive class is neither of the two")
            if self.threshold is None or not 0 <= self.threshold <= 1:
                raise ValueError("the decision rule's threshold is not between 0 and 1")
        elif self.threshold is not None or self.source not in ("default", "costs"):
            raise ValueError(f"the decision rule is a threshold, but there are {n_classes} classes")
        elif self.positive is not None and not 0 <= self.positive < n_classes:
            raise ValueError("the decision rule's positive class does not exist")
        if self.costs is None:
            if self.source == "costs":
                raise ValueError("the decision rule follows costs, but has none")
        elif len(self.costs) != n_classes or any(len(row) != n_classes for row in self.costs):
            raise ValueError(f"the decision rule's costs are not {n_classes} by {n_classes}")
        elif not all(0 <= cost < math.inf for row in self.costs for cost in row):
            raise ValueError("the decision rule has a cost that is negative or not finite")

    def decide(self, probabilities: Floats) -> Indices:
        """Class positions (...) from probabilities (..., classes)."""
        if self.threshold is not None and self.positive is not None:
            flagged = probabilities[..., self.positive] >= self.threshold
            return (flagged if self.positive else ~flagged).astype(np.intp)
        if self.costs is None:
            return probabilities.argmax(axis=-1)
        # A matrix product may add in any order, and then a near tie could differ from SQL's.
        expected = np.zeros(probabilities.shape)
        for actual, costs in enumerate(self.costs):
            expected += probabilities[..., actual, None] * np.array(costs)
        return expected.argmin(axis=-1)


def default_rule(n_classes: int, positive: int | None = 1) -> DecisionRule:
    """The most probable class. With two classes, exactly one half counts as positive."""
    return DecisionRule(positive=positive, threshold=0.5) if n_classes == 2 else DecisionRule()


def cost_rule(costs: Floats, positive: int | None = 1) -> DecisionRule:
    """The least expected cost, given `costs[actual, predicted]` as `cost_matrix` returns it.

    With two classes that is the threshold A / (A + M), where A and M are what a false alarm and a
    miss cost beyond the right decision.
    """
    stored = tuple(map(tuple, np.asarray(costs, np.float64).tolist()))
    if len(stored) != 2 or positive is None:
        return DecisionRule("costs", costs=stored)
    negative = 1 - positive
    # Halved, so that two huge costs have a finite sum.
    alarm = (stored[negative][positive] - stored[negative][negative]) / 2
    miss = (stored[positive][negative] - stored[positive][positive]) / 2
    return DecisionRule("costs", positive, alarm / (alarm + miss), stored)


def default_positive(labels: Sequence[Any] | Array, counts: Sequence[float] | Array) -> int:
    """The position of the class that says yes, or else of the rarer class.

    "T" or 1 means yes only if the other class means no: beside "M" or 2 it is just a code. Of two
    equally rare classes, choose the one that does not mean no, or else the later one.
    """
    words = [_word(label) for label in labels]
    for position, word in enumerate(words):
        others = words[:position] + words[position + 1 :]
        plain = word in ("true", "yes", "是") and not _YES.intersection(others)
        if plain or (word in _YES and _NO.issuperset(others)):
            return position
    return min(range(len(words)), key=lambda at: (counts[at], words[at] in _NO, -at))


def _word(label: Any) -> str:
    word = str(label).strip().casefold().removesuffix(".")
    try:
        return f"{float(word):.17g}"
    except ValueError:
        return word
