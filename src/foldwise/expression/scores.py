"""The blocks of linear, additive and network models, and of what follows their scores."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import pairwise

from foldwise.expression.nodes import Block, Node, Operand, apply, case, total, when

# The weights of unused neurons decay towards 1e-320. Such a weight cannot change a score, and
# PostgreSQL stops at a product that underflows.
_NEGLIGIBLE = 1e-100
# Beyond this the odds overflow or underflow, which some targets treat as an error.
_LARGEST_EXPONENT = 600.0


@dataclass(eq=False)
class Indicator(Block):
    """1 where its one input is this level (or is blank, for None), and otherwise 0."""

    inputs: Sequence[Node]
    level: int | None

    def holds(self) -> Node:
        (code,) = self.inputs
        return code.is_blank() if self.level is None else code.equals(self.level)

    def expand(self) -> list[Node]:
        return [when(self.holds(), 1, 0).named("flag")]


@dataclass(eq=False)
class Layer(Block):
    """An output for each row of `weights`: its products with the inputs, plus its intercept."""

    inputs: Sequence[Node]
    weights: Sequence[Sequence[float]]
    intercepts: Sequence[float]

    def expand(self) -> list[Node]:
        rows = zip(self.weights, self.intercepts, strict=True)
        return [total("score", [*self._terms(row), intercept]) for row, intercept in rows]

    def _terms(self, weights: Sequence[float]) -> list[Node]:
        """The indicators of one column make a single term, since at most one of them is 1."""
        products: list[Node] = []
        choices: dict[Node, list[tuple[Node, float]]] = {}
        for x, weight in zip(self.inputs, weights, strict=True):
            if abs(weight) <= _NEGLIGIBLE:
                continue
            if x.op == "block" and isinstance(flag := x.data[0], Indicator):
                choices.setdefault(flag.inputs[0], []).append((flag.holds(), weight))
            else:
                products.append(weight * x)
        return products + [case(branches, 0.0) for branches in choices.values()]


def weighted_sums(
    inputs: Sequence[Node], weights: Sequence[Sequence[float]], intercepts: Sequence[float]
) -> list[Node]:
    """A `Layer` on the inputs that have weight, so that an export need not read the others."""
    used = [at for at in range(len(inputs)) if any(abs(row[at]) > _NEGLIGIBLE for row in weights)]
    kept = [[row[at] for at in used] for row in weights]
    layer = Layer([inputs[at] for at in used], kept, intercepts)
    return [layer.output(at) for at in range(len(intercepts))]


@dataclass(eq=False)
class Curve(Block):
    """Of its one input: straight between the knots, and flat beyond them."""

    inputs: Sequence[Node]
    knots: Sequence[float]
    values: Sequence[float]
    blank: float

    def expand(self) -> list[Node]:
        x, points = self.inputs[0], list(zip(self.knots, self.values, strict=True))
        pieces: list[tuple[Node, Operand]] = [(x.is_blank(), self.blank)]
        pieces.append((x <= self.knots[0], self.values[0]))
        for (left, low), (right, high) in pairwise(points):
            pieces.append((x < right, (high - low) / (right - left) * (x - left) + low))
        return [case(pieces, self.values[-1])]


@dataclass(eq=False)
class Lookup(Block):
    """The value at its one input's position, or `otherwise` if there is none."""

    inputs: Sequence[Node]
    values: Sequence[float]
    otherwise: float

    def expand(self) -> list[Node]:
        return [case(enumerate(self.values), self.otherwise, of=self.inputs[0])]


@dataclass(eq=False)
class Bands(Block):
    """The band of its first input, by a number's `cuts` or a category's `groups`, or else `last`.

    A second input above 0 is a special code, whose band comes so many after `last`.
    """

    inputs: Sequence[Node]
    cuts: Sequence[float] | None
    groups: Sequence[int] | None
    last: int

    def expand(self) -> list[Node]:
        x, *codes = self.inputs
        if self.cuts is None:
            known = ((code, band) for code, band in enumerate(self.groups or ()) if band >= 0)
            return [case(known, self.last, of=x).named("band")]
        special: list[tuple[Node, Operand]] = [(code > 0, code + self.last) for code in codes]
        below = ((x <= cut, band) for band, cut in enumerate(self.cuts))
        return [case([*special, (x.is_blank(), self.last), *below], self.last - 1).named("band")]


@dataclass(eq=False)
class Grid(Block):
    """The value in the row of its first input and the column of its second."""

    inputs: Sequence[Node]
    values: Sequence[Sequence[float]]

    def expand(self) -> list[Node]:
        down, across = self.inputs
        rows = (case(enumerate(row[:-1]), row[-1], of=across) for row in self.values)
        return [case(enumerate(rows), 0.0, of=down)]


@dataclass(eq=False)
class Points(Block):
    """A scorecard's score: `base`, plus the points of the band that each input names."""

    inputs: Sequence[Node]
    points: Sequence[Sequence[int]]
    base: int

    def expand(self) -> list[Node]:
        pairs = zip(self.inputs, self.points, strict=True)
        terms = (case(enumerate(own[:-1]), own[-1], of=band) for band, own in pairs)
        return [total("score", [self.base, *terms])]


@dataclass(eq=False)
class Softmax(Block):
    """A probability per class from a score per class, or from the log odds of the second of two."""

    inputs: Sequence[Node]

    def expand(self) -> list[Node]:
        scores = self.inputs
        if len(scores) == 1:
            signed = scores[0], 0 - scores[0]
            return [(1.0 / (_odds(score) + 1.0)).named("p") for score in signed]
        top = apply("greatest", *scores).named("top score")
        odds = [_odds(score - top).named("odds") for score in scores]
        all_odds = total("all odds", odds)
        return [(part / all_odds).named("p") for part in odds]


def probabilities(scores: Sequence[Node]) -> list[Node]:
    link = Softmax(scores)
    return [link.output(at) for at in range(max(len(scores), 2))]


def _odds(score: Node) -> Node:
    capped = apply("least", score, _LARGEST_EXPONENT)
    return apply("exp", apply("greatest", capped, -_LARGEST_EXPONENT))
