"""The whole validation of some tested rows, for `fit` and for `evaluate`."""

from dataclasses import dataclass

import msgspec
import numpy as np

from foldwise.arrays import Floats, Indices
from foldwise.core.findings import Finding, finding
from foldwise.model.deployed import DeployedModel
from foldwise.study.validate.columns import Rival, SideColumns
from foldwise.study.validate.rates import Tested
from foldwise.study.validate.rival import Challenge, challenge
from foldwise.study.validate.score_bands import ScoreBand, score_bands
from foldwise.study.validate.segments import Segment, measure_segments, segment_findings
from foldwise.study.validate.weak_segments import WeakSegment, weak_segments


class TimeSplit(msgspec.Struct, frozen=True):
    """The first and the last time of a model's training rows, and of those that tested it."""

    fitted: tuple[str, str] | None
    tested: tuple[str, str]
    rows: int


class Validation(msgspec.Struct, frozen=True):
    score_bands: list[ScoreBand]
    weak_segments: list[WeakSegment]
    periods: list[Segment]
    out_of_time: list[TimeSplit]
    against: Challenge | None


@dataclass(frozen=True)
class Pack:
    validation: Validation
    segments: list[Segment]
    findings: list[Finding]
    swapped_in: Indices | None  # Rows of the table, where there is a present score.
    swapped_out: Indices | None


def validate(
    model: DeployedModel,
    tested: Tested,
    X: Floats,
    folds: list[Indices],
    fitted: list[tuple[str, str] | None],
    side: SideColumns,
    seed: int,
    sampled: Indices | None = None,
) -> Pack:
    """`folds` are the tested rows of a table, and `fitted` the times that each one's model learned.

    `X` has the table's `sampled` rows, or else all.
    """
    rows = np.concatenate(folds)
    numbers = np.repeat(np.arange(len(folds)), list(map(len, folds)))
    if (weights := tested.scored.weights) is not None and not (kept := weights > 0).all():
        tested, rows, numbers = tested.take(kept), rows[kept], numbers[kept]
    if not len(rows):
        return Pack(Validation([], [], [], [], None), [], [], None, None)
    against, swaps, periods, splits = None, None, [], []
    if side.against is not None:
        rival = Rival(side.against.column, side.against.values[rows])
        against, swaps = challenge(tested, rival, numbers, seed)
    if (timeline := side.timeline) is not None:
        periods = measure_segments(tested, [timeline.divider.divide(rows)], None, seed)
        pairs = zip(fitted, folds, strict=True)
        splits = [TimeSplit(span, timeline.span(fold), len(fold)) for span, fold in pairs]
    segments = measure_segments(tested, [each.divide(rows) for each in side.by], swaps, seed)
    known, places = tested, rows
    if sampled is not None:
        inside = np.isin(rows, sampled)
        known, places = tested.take(inside), np.searchsorted(sampled, rows[inside])
    weak = weak_segments(known, X, places, model.schema.features, model.lang) if len(known) else []
    findings = list(segment_findings(segments))
    if against is not None and is_behind(against):
        findings.append(finding("validation.behind-present", "warning", against.column))
    validation = Validation(score_bands(tested), weak, periods, splits, against)
    if swaps is None:
        return Pack(validation, segments, findings, None, None)
    return Pack(validation, segments, findings, rows[swaps > 0], rows[swaps < 0])


def is_behind(against: Challenge) -> bool:
    if (gap := against.difference) is None:
        return False
    return gap.low > 0 if against.metric == "mae" else gap.high < 0
