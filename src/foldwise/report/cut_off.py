"""Every position of the cut-off slider, computed here so that the page only looks it up."""

import msgspec

from foldwise.report.classes import class_name
from foldwise.report.words import Words, number, percent, probability
from foldwise.study.describe.class_charts import MISS_COSTS, CutOffs
from foldwise.study.summary import Summary


class Position(msgspec.Struct, frozen=True):
    """A cut-off. `words` fills the page's elements of the same names."""

    threshold: float
    misses: float  # Sums of row weights, since costs are weighted.
    alarms: float
    words: dict[str, str]


class Ratio(msgspec.Struct, frozen=True):
    """What a miss costs in false alarms. `best` is the position of the cut-off 1 / (1 + cost)."""

    cost: float
    best: int
    words: dict[str, str]


class Slider(msgspec.Struct, frozen=True):
    positions: list[Position]
    ratios: list[Ratio]
    own_position: int
    own_ratio: int
    positives: float  # The total weight of the positive rows.
    matches_headline: bool  # False where each outer fold set a cut-off of its own.


def slider(summary: Summary, table: CutOffs, t: Words) -> Slider:
    rule, positive, confusion = summary.rule, summary.positive_position, summary.confusion
    assert rule is not None
    assert rule.threshold is not None
    assert positive is not None
    assert confusion is not None
    thresholds, name = table.thresholds, class_name(summary, positive)
    own = thresholds.index(rule.threshold)
    is_from_costs = rule.source == "costs" and 0 < rule.threshold < 1
    own_cost = float(f"{1 / rule.threshold - 1:.12g}") if is_from_costs else 1.0
    costs = sorted({own_cost, *MISS_COSTS})
    headline = confusion[positive][positive], confusion[1 - positive][positive]
    return Slider(
        [_position(table, at, name, _same_model(summary), t) for at in range(len(thresholds))],
        [_ratio(cost, thresholds, t) for cost in costs],
        own,
        costs.index(own_cost),
        (table.caught_weight or table.caught)[0],
        headline == (table.caught[own], table.alarms[own]),
    )


def _same_model(summary: Summary) -> str:
    """The flags that fit this model again. A tree would otherwise be pruned for the new cut-off."""
    is_tree = summary.tree is not None and summary.tree.model == summary.model
    settings = (f"--param {name}={value}" for name, value in summary.params.items() if is_tree)
    return " ".join([f"--model {summary.model}", *settings])


def _position(table: CutOffs, at: int, positive: str, flags: str, t: Words) -> Position:
    caught, alarms = table.caught[at], table.alarms[at]
    positives, negatives = table.caught[0], table.alarms[0]
    caught_weights = table.caught_weight or table.caught
    hits, false_hits = caught_weights[at], (table.alarm_weight or table.alarms)[at]
    cut = probability(table.thresholds[at])
    if caught + alarms:
        recall, precision = _share(hits, caught_weights[0], t), _share(hits, hits + false_hits, t)
        entry = "slider-rates-weighted" if table.caught_weight else "slider-rates"
        flagged = t("slider-flags", cut=cut, flagged=caught + alarms, rows=positives + negatives)
        rates = t(entry, recall=recall, precision=precision, positive=positive)
        sentence = t.paragraph([flagged, rates])
    else:
        sentence = t("slider-flags-none", cut=cut)
    counts = {
        "caught": caught,
        "missed": positives - caught,
        "alarms": alarms,
        "cleared": negatives - alarms,
    }
    words = {"cut": cut, "sentence": sentence} | {key: f"{n:,}" for key, n in counts.items()}
    words["flag"] = f"{flags} --threshold {table.thresholds[at]:.12g}"
    return Position(table.thresholds[at], caught_weights[0] - hits, false_hits, words)


def _share(part: float, whole: float, t: Words) -> str:
    return percent(part / whole) if whole else t("undefined")


def _ratio(cost: float, thresholds: list[float], t: Words) -> Ratio:
    best = min(range(len(thresholds)), key=lambda at: abs(thresholds[at] - 1 / (1 + cost)))
    words = {
        "ratio": t("ratio-value", count=cost, ratio=number(cost)),
        "best": t("move-to-best", cut=probability(thresholds[best])),
    }
    return Ratio(cost, best, words)
