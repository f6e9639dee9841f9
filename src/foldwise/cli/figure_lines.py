"""Metrics and their intervals in words, for the screens of `fit` and `evaluate`."""

from foldwise.cli.language import language, say
from foldwise.cli.screen import show, show_rows
from foldwise.metrics.registry import METRICS, auc_word
from foldwise.model.deployed import Promise
from foldwise.study.assess.figures import Figure
from foldwise.study.summary import Summary
from foldwise.study.validate.evaluation import Evaluation

_RISK_METRICS = ("gini", "ks")
_MAIN_METRICS = ("recall", "precision", "accuracy", "cost", "rmse", "mae", "r2")


def show_figures(result: Summary | Evaluation, positive: int | None) -> None:
    """The main metrics and their caveats. An evaluation also shows what training promised."""
    is_validated = isinstance(result, Evaluation) or result.scorecard or result.segments
    more = _RISK_METRICS if is_validated else ()
    names = dict.fromkeys((result.metric, "roc_auc", *more, *_MAIN_METRICS))
    figures = {name: result.test[name] for name in names if name in result.test}
    rows = []
    for name, figure in figures.items():
        row = [METRICS[name].label(language()), amount(name, figure.value), _interval(name, figure)]
        if isinstance(result, Evaluation):
            verdict = say(f"verdict-{result.verdicts[name]}") if name in result.verdicts else ""
            row += [_interval(name, result.promised.get(name)), verdict]
        rows.append([*row, _remark(result, name, positive)])
    header = ["", *map(say, ("now", "interval", "promised")), "", ""]
    show_rows(rows, right=[1], header=header if isinstance(result, Evaluation) else ())
    caveats = (_note(each) for each in figures.values() if each.value is not None)
    for caveat in filter(None, dict.fromkeys(caveats)):
        show(caveat, "dim")
    if weight := _weight(result):
        show(say("weighted", column=weight), "dim")


def _note(figure: Figure) -> str:
    return say(figure.note_key) if figure.note_key else figure.note or ""


def _weight(result: Summary | Evaluation) -> str | None:
    return result.weight if isinstance(result, Evaluation) else result.protocol.weight


def amount(name: str, value: float | None) -> str:
    """A metric's value, rounded to suit its kind and size."""
    metric = METRICS[name]
    if value is None:
        return say("report.undefined")
    if metric.percentage:
        return f"{value:.1%}"
    if metric.range[1] <= 2 or (name in ("cost", "log_loss") and 0.001 <= abs(value) < 10):
        return f"{value:.3f}"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _interval(name: str, figure: Figure | Promise | None) -> str:
    if figure is None or figure.low is None:
        return ""
    return say("to").join(amount(name, end) for end in (figure.low, figure.high))


def _remark(result: Summary | Evaluation, name: str, positive: int | None) -> str:
    """What the figure means, as a count of rows or as one word."""
    figure, confusion = result.test[name], result.confusion
    if figure.value is None or figure.low is None or figure.high is None:
        return _note(figure)
    if name == "roc_auc":
        return say(auc_word(figure.value, figure.low, figure.high))
    if confusion is None or name not in ("recall", "precision"):
        return ""
    if positive is None:
        return say("class-mean")
    caught, label = confusion[positive][positive], result.class_names[positive]
    lead = say("unweighted") * (_weight(result) is not None)
    if name == "recall":
        return lead + say("catches", caught=caught, rows=sum(confusion[positive]), label=label)
    alarms = confusion[1 - positive][positive]
    return lead + say("alarms", alarms=alarms, rows=caught + alarms, label=label)
