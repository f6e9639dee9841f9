"""How the models compared, on the terminal."""

from foldwise.cli.figure_lines import amount
from foldwise.cli.language import language, say
from foldwise.cli.screen import show, show_heading, show_rows
from foldwise.report.ladder import rungs, size_words
from foldwise.report.words import Words
from foldwise.study.describe.leaderboard import BASELINE, Standing, model_title
from foldwise.study.summary import Summary

_GROUPS = "tuned", "reference", "stopped", "skipped", "failed"


def show_comparison(summary: Summary) -> None:
    """The ladder, with a line for each other kind of result. Without one, the leaderboard."""
    words = Words(language())
    about = {"metric": words.metric(summary.metric), "folds": summary.protocol.tuning_folds}
    if not summary.ladder:
        show_heading(say("models", **about))
        rows = (
            [row.model, *_scores(summary.metric, row), size_words(row, words), _notes(row)]
            for row in summary.leaderboard
        )
        show_rows(rows, right=[1, 2])
        return
    show_heading(say("ladder", **about))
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
    for status in _GROUPS:
        others = [row for row in summary.leaderboard if row.status == status]
        if names := [_briefly(summary.metric, row) for row in others if row.model not in shown]:
            show(f"  {say(f'group-{status}', names=', '.join(names))}")


def _briefly(metric: str, row: Standing) -> str:
    score = "" if row.score is None else f" {amount(metric, row.score)}"
    return (
        row.model
        + score
        + (f" ({say('chosen' if row.chosen else 'best')})" * (row.chosen or row.best))
    )


def _scores(metric: str, row: Standing) -> tuple[str, str]:
    if row.score is None:
        return "", ""
    if row.best or row.difference is None:
        return amount(metric, row.score), ""
    gap = "-+"[row.difference >= 0] + amount(metric, abs(row.difference))
    return amount(metric, row.score), f"{gap} ± {amount(metric, row.standard_error)}"


def _notes(row: Standing) -> str:
    easier = "easier-to-read" if row.readable else "easier-to-deploy"
    notes = {
        "best": row.best,
        "chosen" if row.best else easier: row.chosen,
        "tie": row.tie and not row.chosen,
        "only-compared": row.status == "reference" and not row.not_monotone,
        "not-monotone": row.not_monotone,
        "unnamed": row.unnamed,
        "tuned-on": row.sample is not None,
        **{status: row.status == status for status in ("untried", "skipped", "failed")},
    }
    about = {"model": model_title(row.model, language()), "rows": row.sample}
    return "; ".join(say(note, **about) for note, applies in notes.items() if applies)
