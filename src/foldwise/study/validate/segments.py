"""The figures of each segment or period, and the differences that are beyond chance."""

import math
from collections.abc import Iterator, Sequence
from typing import Literal, TypeAlias

import msgspec
import numpy as np
from msgspec import structs
from scipy.special import ndtr

from foldwise.arrays import Indices
from foldwise.core.findings import Finding, finding
from foldwise.errors import listing
from foldwise.metrics.intervals import critical_value
from foldwise.metrics.significance import holm
from foldwise.study.assess.figures import Figure, figures
from foldwise.study.validate.columns import Division
from foldwise.study.validate.rates import Calibration, Rate, Tested

Alert: TypeAlias = Literal["calibration", "performance", "approval"]

SMALL_ROWS, SMALL_CLASS = 100, 10
_METRICS = {
    "binary": ("roc_auc", "gini", "ks", "recall", "precision", "false_positive_rate", "accuracy"),
    "multiclass": ("roc_auc", "accuracy"),
    "regression": ("mae", "rmse", "r2"),
}
_FALSE_ALARMS = 0.01  # For each kind of alert, over all segments together.
# A difference must also be large enough to matter.
_MISCALIBRATION, _AUC_GAP, _ERROR_RATIO, _FOUR_FIFTHS = 0.1, 0.05, 1.25, 0.8


class Segment(msgspec.Struct, frozen=True, kw_only=True):
    """The rows with one `level`, which is None for blanks. Shares are for two classes only."""

    column: str
    level: str | None
    rows: int
    small: bool
    flagged: float | None = None
    flagged_low: float | None = None
    flagged_high: float | None = None
    test: dict[str, Figure]
    calibration: Calibration
    # The share that is not flagged, over that of the `reference`.
    approval_ratio: Rate | None = None
    reference: bool = False  # Of the segments with enough rows, it has the highest such share.
    swapped_in: int | None = None
    swapped_out: int | None = None
    alerts: list[Alert] = []


def measure_segments(
    tested: Tested, divisions: Sequence[Division], swaps: Indices | None, seed: int
) -> list[Segment]:
    """`swaps` is 1 for each row that is swapped in, and -1 for one that is swapped out."""
    segments: list[Segment] = []
    p_values: list[tuple[float, float, float]] = []
    for division in divisions:
        members = [np.flatnonzero(division.codes == at) for at in range(len(division.levels))]
        parts = [tested.take(rows) for rows in members]
        own = [
            _measure(part, division.column, level, None if swaps is None else swaps[rows], seed)
            for part, level, rows in zip(parts, division.levels, members, strict=True)
        ]
        own, approval = _with_ratios(own, parts) if tested.is_binary else (own, [1.0] * len(own))
        calibration = [_miscalibration(each, tested) for each in own]
        p_values += zip(calibration, _underperformance(own, tested), approval, strict=True)
        segments += own
    kinds: tuple[Alert, ...] = ("calibration", "performance", "approval")
    beyond = [holm(own) < _FALSE_ALARMS for own in np.reshape(p_values, (-1, len(kinds))).T]
    return [
        structs.replace(
            each, alerts=[kind for kind, own in zip(kinds, beyond, strict=True) if own[at]]
        )
        for at, each in enumerate(segments)
    ]


def segment_findings(segments: Sequence[Segment]) -> Iterator[Finding]:
    levels: dict[tuple[str, Alert], list[str]] = {}
    for each in segments:
        for alert in each.alerts:
            levels.setdefault((each.column, alert), []).append(each.level or "")
    for (column, alert), own in levels.items():
        yield finding(f"validation.segment-{alert}", "warning", column, levels=listing(own))


def _measure(
    part: Tested, column: str, level: str | None, swaps: Indices | None, seed: int
) -> Segment:
    rows = part.scored
    task = "binary" if part.is_binary else "multiclass" if rows.n_classes else "regression"
    segment = Segment(
        column=column,
        level=level,
        rows=len(part),
        small=len(part) < SMALL_ROWS,
        test=figures(rows, seed, part.level, part.compared, _METRICS[task]),
        calibration=part.calibration(),
        swapped_in=None if swaps is None else int((swaps > 0).sum()),
        swapped_out=None if swaps is None else int((swaps < 0).sum()),
    )
    if not part.is_binary:
        return segment
    share, rarer = part.share(part.flagged), np.bincount(rows.truth, minlength=2).min()
    return structs.replace(
        segment,
        small=bool(segment.small or rarer < SMALL_CLASS),
        flagged=share.value,
        flagged_low=share.low,
        flagged_high=share.high,
    )


def _with_ratios(own: list[Segment], parts: list[Tested]) -> tuple[list[Segment], list[float]]:
    """Katz's interval for each ratio, and the p-value of one that is under four fifths."""
    approved = np.array([1 - (each.flagged or 0.0) for each in own])
    is_large = np.array([each.rows >= min(SMALL_ROWS, max(map(len, parts))) for each in own])
    top = int(np.where(is_large, approved, -1).argmax())
    if approved[top] <= 0 or len(own) < 2:
        return own, [1.0] * len(own)
    # Half a row more keeps a share of 0 or 1 from having no error.
    sizes = np.array([part.size(part.flagged) for part in parts])
    steady = (approved * sizes + 0.5) / (sizes + 1)
    logs, variances = np.log(steady / steady[top]), (1 - steady) / (steady * (sizes + 1))
    errors, z = np.sqrt(variances + variances[top]), critical_value(parts[0].level)
    found, p_values = [], []
    for at, (each, ratio) in enumerate(zip(own, (approved / approved[top]).tolist(), strict=True)):
        low, high = np.exp(logs[at] + z * errors[at] * np.array([-1, 1])).tolist()
        rate = Rate(1.0, 1.0, 1.0) if at == top else Rate(ratio, min(low, ratio), max(high, ratio))
        found.append(structs.replace(each, approval_ratio=rate, reference=at == top))
        # The reference was picked as the highest, so any of the others might have been it.
        p_value = float(ndtr(logs[at] / errors[at]) * is_large.sum())
        p_values.append(p_value if ratio < _FOUR_FIFTHS else 1.0)
    return found, p_values


def _miscalibration(segment: Segment, tested: Tested) -> float:
    own = segment.calibration
    scale = min(own.expected, 1 - own.expected) if tested.scored.n_classes else tested.outcome.std()
    return own.p_value if abs(own.observed.value - own.expected) >= _MISCALIBRATION * scale else 1.0


def _underperformance(own: list[Segment], tested: Tested) -> list[float]:
    """Each against the mean of the others. Pooled, rows rank better than within any segment."""
    is_quantity, z = not tested.scored.n_classes, critical_value(tested.level)
    usable = {}
    for at, each in enumerate(own):
        figure = each.test["mae" if is_quantity else "roc_auc"]
        if not (each.small or figure.value is None or figure.low is None or figure.high is None):
            usable[at] = figure.value, (figure.high - figure.low) / (2 * z), each.rows
    p_values = [1.0] * len(own)
    for at, (value, error, _) in usable.items() if len(usable) > 1 else ():
        values, errors, sizes = np.array([each for key, each in usable.items() if key != at]).T
        shares = sizes / sizes.sum()
        others, spread = shares @ values, math.hypot(error, *(shares * errors))
        matters = value >= _ERROR_RATIO * others if is_quantity else value <= others - _AUC_GAP
        if matters and spread:
            p_values[at] = float(2 * ndtr(-abs(value - others) / spread))
    return p_values
