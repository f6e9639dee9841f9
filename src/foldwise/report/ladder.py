"""The ladder and the readable model in words, for the page and the terminal."""

from dataclasses import dataclass

from foldwise.metrics.registry import METRICS
from foldwise.report.words import Words
from foldwise.study.describe.leaderboard import Standing
from foldwise.study.summary import Summary

# What is left to gain once the cut-off has met a demand.
_FREE_RATE = {"min_recall": "precision", "min_precision": "recall", "capacity": "recall"}


@dataclass(frozen=True)
class Rung:
    standing: Standing
    score: str
    gain: str
    size: str


def rungs(summary: Summary, t: Words) -> list[Rung]:
    standings, metric = {row.model: row for row in summary.leaderboard}, summary.metric
    beside, found = standings[summary.model].score, []
    for step in summary.ladder:
        row, gain = standings[step.model], ""
        if step.gain is not None and step.standard_error is not None:
            amount, error = (
                t.amount(metric, abs(x), beside) for x in (step.gain, step.standard_error)
            )
            gain = f"{'−+'[step.gain >= 0]}{amount} ± {error}"
        score = "" if row.score is None else t.amount(metric, row.score, beside)
        found.append(Rung(row, score, gain, size_words(row, t)))
    return found


def size_words(row: Standing, t: Words) -> str:
    """Such as "13 terms, 2 pairs"."""
    if row.size is None:
        return ""
    counts = {unit: getattr(row.size, unit) for unit in ("rules", "terms", "pairs", "trees")}
    parts = [t(f"size-{unit}", count=count) for unit, count in counts.items() if count]
    return t("comma").join(parts) or t("size-terms", count=0)


def readable_sentence(summary: Summary, folder: str, t: Words) -> str:
    """Where the readable model is, and what it gives up on the tested rows."""
    if (readable := summary.readable) is None:
        return ""
    row = next(row for row in summary.leaderboard if row.model == readable.model)
    about = {"model": t.model(row.model), "size": size_words(row, t), "folder": folder}
    metric = _FREE_RATE.get(summary.rule.source if summary.rule else "", summary.metric)
    own, other = readable.test[metric].value, summary.test[metric].value
    if own is None or other is None:
        return t("readable-unmeasured", **about)
    scores = {"own": t.amount(metric, own, other), "other": t.amount(metric, other)}
    if METRICS[metric].range[1] <= 2:  # So that the three numbers add up as they are shown.
        own, other = round(own, 3), round(other, 3)
    is_worse = own < other if METRICS[metric].greater_is_better else own > other
    entry = "readable-worse" if is_worse and len(set(scores.values())) > 1 else "readable-level"
    gap = t.amount(metric, abs(own - other), other)
    return t(entry, **about, **scores, metric=t.metric(metric), gap=gap)
