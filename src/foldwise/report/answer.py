"""The first screen: what is predicted, how well, and by which columns."""

from dataclasses import dataclass

import numpy as np

from foldwise.metrics.registry import auc_word
from foldwise.model.card_view import CardView
from foldwise.report.classes import class_name
from foldwise.report.effects import curve_points, with_flag_levels
from foldwise.report.words import Words, clip, number, percent
from foldwise.study.assess.importance import Importance
from foldwise.study.summary import Summary

# A curve that falls by less than this share of its rise is described as mostly rising.
_SMALL_REVERSAL = 0.15
_ROUNDING = 1e-9


@dataclass(frozen=True)
class Tile:
    """A headline figure."""

    label: str
    value: str
    interval: str
    meaning: str


@dataclass(frozen=True)
class Answer:
    title: str
    result: str
    context: str
    tiles: list[Tile]
    caveats: str


def answer(summary: Summary, t: Words) -> Answer:
    target, protocol = clip(summary.target), summary.protocol
    metrics: tuple[str, ...]
    if not summary.classes:
        title, metrics = t("title-number", target=target), ("mae", "rmse", "r2")
        result, table = _number_result(summary, t), t("table-rows", rows=summary.rows)
    elif summary.threshold is None:
        title, result = t("title-classes", target=target), _classes_result(summary, t)
        metrics = ("accuracy", "balanced_accuracy", "roc_auc", "cost")
        table = t("table-classes", rows=summary.rows, classes=len(summary.classes))
    else:
        positive = summary.positive_position
        assert positive is not None
        name, count = class_name(summary, positive), summary.class_rows[positive]
        title = t("title-positive", target=target, positive=name)
        metrics, result = ("recall", "precision", "roc_auc"), _flagging_result(summary, positive, t)
        share = percent(count / summary.rows)
        table = t("table-positive", rows=summary.rows, count=count, share=share, positive=name)
    is_latest = protocol.time is not None and protocol.kind != "test-table"
    flags = "flags-weight" if protocol.weight else "flags-share"
    context = [
        table,
        t("model-is", model=t.model(summary.model)),
        *(t(f"held-{word}", columns=clip(names)) for word, names in summary.held_columns),
        "" if summary.flagged is None else t(flags, share=percent(summary.flagged)),
        t(f"tested-{protocol.kind}{'-latest' * is_latest}", rows=protocol.rows),
    ]
    shown = [name for name in metrics if name in summary.test]
    defined = (summary.test[name] for name in shown if summary.test[name].value is not None)
    caveats = [
        t("intervals"),
        *dict.fromkeys(t.note(figure) for figure in defined),
        t("within-folds") if protocol.within_folds else "",
        t("weighted", column=clip(protocol.weight)) if protocol.weight else "",
    ]
    tiles = [_tile(summary, name, t) for name in shown]
    return Answer(title, result, t.paragraph(context), tiles, t.paragraph(caveats))


def _flagging_result(summary: Summary, positive: int, t: Words) -> str:
    assert summary.confusion is not None
    actual, others = summary.confusion[positive], summary.confusion[1 - positive]
    name = class_name(summary, positive)
    counts = {"caught": actual[positive], "positives": sum(actual), "count": others[positive]}
    return t("result-positive", **counts, positive=name)


def _classes_result(summary: Summary, t: Words) -> str:
    assert summary.confusion is not None
    sizes = [sum(row) for row in summary.confusion]
    right = sum(row[position] for position, row in enumerate(summary.confusion))
    commonest = class_name(summary, sizes.index(max(sizes)))
    return t("result-classes", right=right, rows=sum(sizes), commonest=commonest, guess=max(sizes))


def _number_result(summary: Summary, t: Words) -> str:
    error, explained = summary.test["mae"].value, summary.test["r2"].value
    sentences = [] if error is None else [t("result-number", error=t.amount("mae", error))]
    if explained is not None:
        sentences.append(t("explains" if explained > 0 else "explains-none", share=explained))
    if (check := summary.interval) is not None:
        sentences.append(t("interval", level=check.level))
        sentences += [] if check.covered is None else [t("interval-covered", covered=check.covered)]
    return t.paragraph(sentences)


def _tile(summary: Summary, name: str, t: Words) -> Tile:
    figure = summary.test[name]
    value, meaning = t.amount(name, figure.value), t.of(f"metrics.{name}-meaning")
    label = t.metric(name)
    if name in ("recall", "precision"):
        assert summary.positive_position is not None
        positive = class_name(summary, summary.positive_position)
        label, meaning = t(f"tile-{name}"), t(f"tile-{name}-meaning", positive=positive)
    elif name in ("mae", "roc_auc"):
        label = t(f"tile-{name}")
    if figure.value is None:
        return Tile(label, value, "", t.note(figure))
    if name == "roc_auc" and figure.low is not None and figure.high is not None:
        word = t.of(auc_word(figure.value, figure.low, figure.high))
        meaning = t("tile-roc_auc-meaning", word=word)
    return Tile(label, value, t.interval(name, figure), meaning)


def is_significant(importance: Importance) -> bool:
    """Whether shuffling the column hurt by more than the noise of the shuffles."""
    return importance.loss > max(2 * importance.standard_error, 0.0005)


def main_rule(summary: Summary, t: Words) -> str:
    """Where the chosen model is a tree, the rule by which it flags the most rows."""
    tree, positive = summary.tree, summary.positive_position
    if tree is None or tree.model != summary.model or positive is None:
        return ""
    rule = next((rule for rule in tree.rules if rule.decision == positive), None)
    if rule is None or not rule.conditions:
        return ""
    return t(
        "main-rule",
        conditions=clip(f" {t('and')} ".join(rule.conditions)),
        rows=rule.rows,
        share=percent(rule.rates[positive]),
        positive=class_name(summary, positive),
    )


def _card_direction(card: CardView, column: str, t: Words) -> str:
    own = next((each for each in card.columns if each.column == column), None)
    bands = sorted((b for b in own.bands if b.rows), key=lambda b: b.points) if own else []
    if not bands or bands[0].points == bands[-1].points:
        return ""
    return t("chance-levels", high=clip(bands[0].band, 60), low=clip(bands[-1].band, 60))


def direction(summary: Summary, column: str, t: Words) -> str:
    """How the prediction moves with a column, if the chosen model's effects show it."""
    if summary.scorecard and summary.scorecard.model == summary.model:
        return _card_direction(summary.scorecard, column, t)
    # Parts of a date and principal components are not named as a column, so they never match.
    views = (view for view in summary.effects if view.model == summary.model)
    effect = next((each for view in views for each in view.columns if each.feature == column), None)
    if effect is None or len(summary.classes) > 2:
        return ""
    effect = with_flag_levels(summary, effect)
    values = np.array([row[0] for row in effect.values])
    kind = "chance" if summary.classes else "number"
    if effect.kind == "levels":
        if len(values) < 2 or not np.ptp(values):
            return ""
        high, low = (clip(effect.levels[at]) for at in (values.argmax(), values.argmin()))
        return t(f"{kind}-levels", high=high, low=low)
    if effect.kind == "slope":
        return t(f"{kind}-{'rises' if values[0] > 0 else 'falls'}") if values[0] else ""
    if column in summary.monotone and np.ptp(values):
        return t(f"{kind}-{'rises' if summary.monotone[column] == 'up' else 'falls'}")
    steps = np.diff(values)
    rise, fall = steps.clip(min=0).sum(), -steps.clip(max=0).sum()
    if not rise + fall:
        return ""
    trend, reversal = "rises" if rise > fall else "falls", min(rise, fall) / max(rise, fall)
    if reversal < _ROUNDING:
        return t(f"{kind}-{trend}")
    if reversal <= _SMALL_REVERSAL:
        return t(f"{kind}-mostly-{trend}")
    x, scores = curve_points(summary, effect)
    high, low = (number(x[at], 3) for at in (scores.argmax(), scores.argmin()))
    return t(f"{kind}-curved", high=high, low=low)
