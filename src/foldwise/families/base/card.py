"""A points scorecard as plain data. The sum of a row's points is its score, and higher is safer."""

import math
from collections.abc import Mapping
from dataclasses import dataclass, field
from typing import Annotated, TypeAlias

import msgspec
import numpy as np
from msgspec import structs

from foldwise.arrays import Floats, Indices
from foldwise.families.base.scores import class_probabilities

_Position: TypeAlias = Annotated[int, msgspec.Meta(ge=-1, lt=2**31)]
_Points: TypeAlias = Annotated[int, msgspec.Meta(gt=-(10**9), lt=10**9)]
_Amount: TypeAlias = Annotated[float, msgspec.Meta(ge=0)]


class Scaling(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    """At `points`, the odds against the positive class are `odds`. They double every `pdo`."""

    points: float = 600.0
    odds: float = 50.0
    pdo: float = 20.0

    def check(self, prefix: str = "") -> None:
        from foldwise.core.validation import check_number  # It loads SciPy, which `predict` spares.

        check_number(f"{prefix}points", self.points, -1e6, 1e6)
        check_number(f"{prefix}odds", self.odds, 1e-9, 1e9)
        check_number(f"{prefix}pdo", self.pdo, 1, 1e4)

    @property
    def factor(self) -> float:
        """The points for one unit of log odds."""
        return self.pdo / math.log(2)

    @property
    def offset(self) -> float:
        """The score at even odds."""
        return self.points - self.factor * math.log(self.odds)

    def scores_at(self, bad: Floats, good: Floats) -> Indices:
        """The nearest whole scores, given the two classes' probabilities."""
        log_odds = np.log(good.clip(1e-300)) - np.log(bad.clip(1e-300))
        return np.rint(self.offset + self.factor * log_odds).astype(np.int64)


@dataclass(frozen=True)
class CardRequest:
    """What the user asks of a study's scorecard."""

    scaling: Scaling = field(default_factory=Scaling)
    positive: int = 1
    cuts: Mapping[int, tuple[float, ...]] = field(default_factory=dict)  # By feature.
    codes: Mapping[int, int] = field(default_factory=dict)  # How many special codes a feature has.


class Characteristic(msgspec.Struct, frozen=True, forbid_unknown_fields=True, omit_defaults=True):
    """A column on the card. Its bands are its ranges or groups, then blanks, then each code.

    A cut is the top of its band. `groups` has each level's band, or -1 to count it as a blank.
    With `codes`, the next input holds the row's code, counted from 1, or else 0.
    """

    column: _Position
    cuts: list[float] | None = None
    groups: list[_Position] | None = None
    codes: _Position = 0
    rows: list[_Amount] = []  # Each band's training rows, by weight.
    bads: list[_Amount] = []  # Those of the positive class.
    points: list[_Points] = []

    @property
    def blank(self) -> int:
        """The position of the blanks' band."""
        return len(self.cuts) + 1 if self.cuts is not None else max([0, *(self.groups or ())]) + 1

    @property
    def size(self) -> int:
        return self.blank + 1 + self.codes

    def bands(self, inputs: Floats) -> Indices:
        x = inputs[:, self.column]
        if self.cuts is not None:
            bands = np.zeros(len(x), np.intp)
            for cut in self.cuts:
                bands += x > cut
            bands[np.isnan(x)] = self.blank
        else:
            table = np.array([*(self.groups or ()), -1], np.intp)
            table[table < 0] = self.blank
            bands = table[np.where((x >= 0) & (x < len(table)), x, -1).astype(np.intp)]
        if self.codes:
            code = np.nan_to_num(inputs[:, self.column + 1]).clip(0, self.codes).astype(np.intp)
            bands = np.where(code > 0, self.blank + code, bands)
        return bands

    def members(self, n_levels: int) -> list[list[int]]:
        """Of a category, the levels in each band before that of the blanks."""
        bands = structs.replace(self, column=0).bands(np.arange(float(n_levels))[:, None])
        return [np.flatnonzero(bands == band).tolist() for band in range(self.blank)]

    def evidence(self) -> tuple[Floats, Floats]:
        """Each band's weight of evidence, ln(share of goods / share of bads), and information.

        A band without goods or without bads gets half a row more of each. An empty one has 0.
        """
        rows, bads = np.array(self.rows), np.array(self.bads)
        goods = (rows - bads).clip(0)
        extra = 0.5 * ((goods == 0) | (bads == 0))
        good_shares, bad_shares = (goods + extra) / goods.sum(), (bads + extra) / bads.sum()
        woe = np.where(rows > 0, np.log(good_shares / bad_shares), 0.0)
        return woe, (good_shares - bad_shares) * woe

    def shortfalls(self) -> Indices:
        """The points that each band loses beside the best, or 0 if it is no reason for a refusal.

        That is a band at or above the column's average, or one that two rows in three are in.
        """
        points, shares = np.array(self.points), np.array(self.rows) / sum(self.rows)
        is_reason = (points < points @ shares) & (shares < 2 / 3)
        return np.where(is_reason, points.max() - points, 0)


class Card(msgspec.Struct, frozen=True, forbid_unknown_fields=True):
    scaling: Scaling
    positive: Annotated[int, msgspec.Meta(ge=0, le=1)]  # The "bad" class.
    base: _Points
    characteristics: list[Characteristic]

    def points(self, inputs: Floats) -> Indices:
        """(rows, characteristics)"""
        points = np.empty((len(inputs), len(self.characteristics)), np.int64)
        for at, each in enumerate(self.characteristics):
            points[:, at] = np.take(each.points, each.bands(inputs))
        return points

    def scores(self, inputs: Floats) -> Indices:
        return self.base + self.points(inputs).sum(axis=1)

    def log_odds(self, scores: Indices) -> Floats:
        """Those of the second class."""
        scaling = self.scaling
        return (scores - scaling.offset) * ((-1 if self.positive else 1) / scaling.factor)

    def probabilities(self, scores: Indices) -> Floats:
        return class_probabilities(self.log_odds(scores)[:, None])

    def scores_at(self, probabilities: Floats) -> Indices:
        """The scores that give these probabilities (rows, 2)."""
        bad, good = (probabilities[:, at] for at in (self.positive, 1 - self.positive))
        return self.scaling.scores_at(bad, good)

    @property
    def span(self) -> tuple[int, int]:
        """The lowest and the highest score."""
        tables = [each.points for each in self.characteristics]
        return self.base + sum(map(min, tables)), self.base + sum(map(max, tables))

    def cut_off(self, threshold: float) -> int:
        """The highest score that is flagged. It is below every score if none is."""
        flagged, cleared = self.span[0] - 1, self.span[1] + 1
        while cleared - flagged > 1:
            middle = (flagged + cleared) // 2
            if self.probabilities(np.array([middle]))[0, self.positive] >= threshold:
                flagged = middle
            else:
                cleared = middle
        return flagged
