"""The classes' names and colours, the same in every picture, and the mistakes among them."""

from dataclasses import dataclass

from foldwise.report.words import clip
from foldwise.study.summary import Summary

# Okabe and Ito's colours, which readers with the common kinds of colour blindness can tell apart.
PALETTE = ("#0072b2", "#d55e00", "#009e73", "#cc79a7", "#e69f00", "#56b4e9", "#333333", "#d9ca22")
BLUE, ORANGE = PALETTE[:2]
GREY = "#c5ccd4"

_MOST_LISTED = 60


@dataclass(frozen=True)
class Swatch:
    position: int
    name: str
    colour: str


@dataclass(frozen=True)
class ClassResult:
    """How the tested rows of one class fared. A rate is None where it has no rows to count."""

    name: str
    rows: int
    recall: float | None
    precision: float | None
    auc: float | None
    mistaken_for: str | None


def class_name(summary: Summary, position: int) -> str:
    return clip(summary.class_names[position])


def swatches(summary: Summary) -> list[Swatch]:
    """The classes that have a colour: the positive one of two, or the commonest of more."""
    if len(summary.classes) == 2 and (positive := summary.positive_position) is not None:
        return [Swatch(positive, class_name(summary, positive), ORANGE)]
    return [
        Swatch(position, class_name(summary, position), colour)
        for position, colour in zip(_commonest(summary, len(PALETTE)), PALETTE, strict=False)
    ]


def class_results(summary: Summary) -> list[ClassResult]:
    assert summary.confusion is not None
    aucs = {curves.position: curves.auc for curves in summary.charts.curves}
    results = []
    for position in _commonest(summary, _MOST_LISTED):
        row = summary.confusion[position]
        right, chosen = row[position], sum(other[position] for other in summary.confusion)
        wrong = (other for other, rows in enumerate(row) if rows and other != position)
        usual = max(wrong, key=row.__getitem__, default=None)
        results.append(
            ClassResult(
                class_name(summary, position),
                sum(row),
                right / sum(row) if any(row) else None,
                right / chosen if chosen else None,
                aucs.get(position),
                None if usual is None else class_name(summary, usual),
            )
        )
    return results


def _commonest(summary: Summary, most: int) -> list[int]:
    by_size = sorted(range(len(summary.classes)), key=lambda each: -summary.class_rows[each])
    return sorted(by_size[:most])
