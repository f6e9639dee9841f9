"""How the models compared, on the terminal."""

from foldwise.cli.figure_lines import amount
from foldwise.cli.screen import show, show_heading, show_rows
from foldwise.metrics.registry import METRICS
from foldwise.report.ladder import rungs, size_words
from foldwise.report.words import Words
from foldwise.study.describe.leaderboard import BASELINE, Standing, model_title
from foldwise.study.summary import Summary

_GROUPS = {
    "tuned": "Also tuned",
    "reference": "Also compared, but not open to choice",
    "stopped": "Stopped after a first look, as clearly behind",
    "skipped": "Skipped as too slow on this table, unless named in --model",
    "failed": "Failed",
}


def show_comparison(summary: Summary) -> None:
    """The ladder, with a line for each other kind of result. Without one, the leaderboard."""
    metric, words = METRICS[summary.metric].label(), Words("en")
    scored = f"{metric} in {summary.protocol.tuning_folds}-fold validation"
    if not summary.ladder:
        show_heading(f"Models: {scored}")
        rows = (
            [row.model, *_scores(summary.metric, row), size_words(row, words), _notes(row)]
            for row in summary.leaderboard
        )
        show_rows(rows, right=[1, 2])
        return
    show_heading(f"The ladder: {scored}, and what each step buys")
    steps = rungs(summary, words)
    rows = (
        [
            each.standing.model,
            each.score,
            each.gain.replace("−", "-"),
            each.size,
            _notes(each.standing),
        ]
        for each in steps
    )
    show_rows(rows, right=[1, 2])
    shown = [BASELINE, *(each.standing.model for each in steps)]
    for status, title in _GROUPS.items():
        others = [row for row in summary.leaderboard if row.status == status]
        if names := [_briefly(summary.metric, row) for row in others if row.model not in shown]:
            show(f"  {title}: {', '.join(names)}")


def _briefly(metric: str, row: Standing) -> str:
    score = "" if row.score is None else f" {amount(metric, row.score)}"
    return row.model + score + (" (chosen)" if row.chosen else " (best)" * row.best)


def _scores(metric: str, row: Standing) -> tuple[str, str]:
    if row.score is None:
        return "", ""
    if row.best or row.difference is None:
        return amount(metric, row.score), ""
    gap = "-+"[row.difference >= 0] + amount(metric, abs(row.difference))
    return amount(metric, row.score), f"{gap} ± {amount(metric, row.standard_error)}"


def _notes(row: Standing) -> str:
    easier = f": as good, and easier to {'read' if row.readable else 'deploy'}"
    notes = {
        "best": row.best,
        "chosen" + ("" if row.best else easier): row.chosen,
        "tie": row.tie and not row.chosen,
        f"for comparison only: {model_title(row.model)}": (
            row.status == "reference" and not row.not_monotone
        ),
        "not chosen: it cannot obey --monotone": row.not_monotone,
        "name it in --model to use it": row.unnamed,
        f"tuned on {row.sample or 0:,} rows": row.sample is not None,
        "not tuned: little to gain": row.status == "untried",
        "skipped as too slow on this table; name it in --model": row.status == "skipped",
        "failed": row.status == "failed",
    }
    return "; ".join(note for note, applies in notes.items() if applies)
