"""Metrics and their intervals in words, for the screens of `fit` and `evaluate`."""

from foldwise.cli.screen import show, show_rows
from foldwise.messages import text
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
        row = [METRICS[name].label(), amount(name, figure.value), _interval(name, figure)]
        if isinstance(result, Evaluation):
            row += [_interval(name, result.promised.get(name)), result.verdicts.get(name, "")]
        rows.append([*row, _remark(result, name, positive)])
    header = ["", "now", "95% interval", "promised", "", ""]
    show_rows(rows, right=[1], header=header if isinstance(result, Evaluation) else ())
    caveats = (each.note for each in figures.values() if each.value is not None)
    for caveat in filter(None, dict.fromkeys(caveats)):
        show(caveat, "dim")
    if weight := _weight(result):
        show(f'Every figure is weighted by "{weight}". Counts of rows are not.', "dim")


def _weight(result: Summary | Evaluation) -> str | None:
    return result.weight if isinstance(result, Evaluation) else result.protocol.weight


def amount(name: str, value: float | None) -> str:
    """A metric's value, rounded to suit its kind and size."""
    metric = METRICS[name]
    if value is None:
        return "undefined"
    if metric.percentage:
        return f"{value:.1%}"
    if metric.range[1] <= 2 or (name in ("cost", "log_loss") and 0.001 <= abs(value) < 10):
        return f"{value:.3f}"
    return f"{value:,.0f}" if abs(value) >= 1000 else f"{value:.4g}"


def _interval(name: str, figure: Figure | Promise | None) -> str:
    if figure is None or figure.low is None:
        return ""
    return f"{amount(name, figure.low)} to {amount(name, figure.high)}"


def _remark(result: Summary | Evaluation, name: str, positive: int | None) -> str:
    """What the figure means, as a count of rows or as one word."""
    figure, confusion = result.test[name], result.confusion
    if figure.value is None or figure.low is None or figure.high is None:
        return figure.note or ""
    if name == "roc_auc":
        return text(auc_word(figure.value, figure.low, figure.high))
    if confusion is None or name not in ("recall", "precision"):
        return ""
    if positive is None:
        return "mean over the classes"
    caught, label = confusion[positive][positive], result.class_names[positive]
    lead = "by weight; unweighted, " * (_weight(result) is not None)
    if name == "recall":
        return f'{lead}catches {caught:,} of the {sum(confusion[positive]):,} "{label}" rows'
    alarms = confusion[1 - positive][positive]
    return f'{lead}{alarms:,} of the {caught + alarms:,} rows flagged as "{label}" are false alarms'
