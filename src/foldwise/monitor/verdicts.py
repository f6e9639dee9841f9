"""Judges counts against the profile. A change must be both beyond chance and large enough."""

import math
from dataclasses import dataclass
from typing import Literal, TypeAlias

import msgspec
import numpy as np
from scipy.special import ndtri

from foldwise.arrays import Floats
from foldwise.metrics.significance import chance_psi, psi, same_shares_p_value
from foldwise.model.deployed import DeployedModel
from foldwise.model.profile import Reference
from foldwise.monitor.columns import Watched
from foldwise.monitor.tally import Counts

Verdict: TypeAlias = Literal["stable", "watch", "shifted"]

VERDICTS: tuple[Verdict, ...] = ("stable", "watch", "shifted")
PSI_LIMITS = 0.1, 0.25  # The customary ones.
_RATE_LIMITS = 0.1, 0.25  # Of the share flagged in training, or of the share not flagged.
# For the score, for the share flagged, and for all columns together.
FALSE_ALARMS = 0.005
_POWER = 0.8


class BandShare(msgspec.Struct, frozen=True):
    band: str | None  # None for the blanks.
    before: float
    now: float


class Drift(msgspec.Struct, frozen=True, kw_only=True):
    """All of it is None for the score of a model that has no profile."""

    psi: float | None = None
    chance: float | None = None  # The PSI that a table of this size has, on average, by chance.
    p_value: float | None = None
    verdict: Verdict | None = None
    bands: list[BandShare] = []


class Change(msgspec.Struct, frozen=True):
    """In the share flagged, or in the mean prediction. `low` and `high` bound `change`."""

    now: float
    before: float | None = None
    change: float | None = None
    low: float | None = None
    high: float | None = None
    p_value: float | None = None
    verdict: Verdict | None = None
    detectable: float | None = None  # A change of this size is noticed four times in five.


@dataclass(frozen=True)
class Judged:
    verdict: Verdict
    score: Drift
    change: Change | None
    columns: list[Drift]


def worst(verdicts: list[Verdict | None]) -> Verdict:
    return max((each or "stable" for each in verdicts), key=VERDICTS.index, default="stable")


def judge(
    model: DeployedModel,
    watched: list[Watched],
    counts: Counts,
    score_labels: list[str | None],
    false_alarms: float,
) -> Judged:
    """Columns that move without moving the score call for watching, and for no more."""
    pairs = zip(watched, counts.bands[1:], strict=True)
    columns = [_drift(c.counts(), now, c.labels(), false_alarms / len(watched)) for c, now in pairs]
    of_columns = worst([each.verdict for each in columns])
    if model.profile is None:
        change = Change(counts.mean) if model.n_outputs <= 2 else None
        return Judged(of_columns, Drift(), change, columns)
    references, now = model.profile.references, counts.bands[0]
    scores = (
        _drift(np.array(r.counts, float), now, score_labels, false_alarms) for r in references
    )
    score, change = min(scores, key=lambda each: each.psi or 0), None
    if model.n_outputs <= 2:
        nearest = min(references, key=lambda each: abs(each.mean - counts.mean))
        change = _change(nearest, counts, model.n_outputs == 2, false_alarms)
    of_scores = worst([score.verdict, change.verdict if change else None])
    if of_scores == "stable" and of_columns == "shifted":
        of_columns = "watch"
    return Judged(worst([of_scores, of_columns]), score, change, columns)


def _grade(size: float, limits: tuple[float, float], is_beyond_chance: bool) -> Verdict:
    return VERDICTS[sum(size >= limit for limit in limits) if is_beyond_chance else 0]


def _drift(before: Floats, now: Floats, labels: list[str | None], false_alarms: float) -> Drift:
    index, chance, p_value = (
        psi(before, now),
        chance_psi(before, now),
        same_shares_p_value(before, now),
    )
    shares = zip(labels, (before / before.sum()).tolist(), (now / now.sum()).tolist(), strict=True)
    return Drift(
        psi=index,
        chance=chance,
        p_value=p_value,
        verdict=_grade(index - chance, PSI_LIMITS, p_value < false_alarms),
        bands=[BandShare(*each) for each in shares if each[1] or each[2]],
    )


def _change(before: Reference, counts: Counts, are_flags: bool, false_alarms: float) -> Change:
    """A mean prediction has no verdict of its own, since the PSI of the score covers it."""
    change, error = (
        counts.mean - before.mean,
        before.error(counts.mean, counts.deviation, counts.rows),
    )
    p_value = before.p_value(counts.mean, counts.deviation, counts.rows, are_flags)
    verdict, margin = None, float(ndtri(0.975)) * error
    detectable = float(ndtri(1 - false_alarms / 2) + ndtri(_POWER)) * error
    if are_flags:
        rate = min(before.mean, 1 - before.mean)
        size = abs(change) / rate if rate else math.inf
        verdict = _grade(size, _RATE_LIMITS, p_value < false_alarms)
        detectable = min(max(detectable, _RATE_LIMITS[0] * rate, 5 / counts.rows), 1.0)
    ends = change - margin, change + margin
    return Change(counts.mean, before.mean, change, *ends, p_value, verdict, detectable)
