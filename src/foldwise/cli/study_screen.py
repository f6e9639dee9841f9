"""What `fit` prints: the answer first, then why, and then what was done."""

from pathlib import Path

from foldwise.cli.figure_lines import amount, show_figures
from foldwise.cli.model_screen import show_effects, show_rules
from foldwise.cli.screen import reading_words, show, show_findings, show_heading, show_rows
from foldwise.messages import text
from foldwise.metrics.registry import METRICS
from foldwise.study.describe.leaderboard import Standing, model_title
from foldwise.study.summary import Summary

_STRONGEST_COLUMNS = 5
_SHOWN_NOTES = 8
_CUT_OFF_REASONS = {
    "default": "",
    "costs": ", which gives the least expected cost",
    "min_recall": ", set for a recall of {:.0%}",
    "min_precision": ", set for a precision of {:.0%}",
    "capacity": ", set to flag at most {:.1%} of the table",
}


def show_study(summary: Summary, folder: Path) -> None:
    _show_answer(summary)
    if warnings := [each for each in summary.findings if each.severity != "info"]:
        show()
        show_findings(warnings)
    compared = sum(row.status != "reference" or row.not_monotone for row in summary.leaderboard) > 1
    if compared:
        _show_leaderboard(summary)
    _show_explanation(summary, brief=compared)

    show_heading("Data")
    show(f"- Read {summary.source.name} as {reading_words(summary.source.reading)}.", "dim")
    notes = [each for each in summary.findings if each.severity == "info"]
    show_findings(notes[:_SHOWN_NOTES])
    if len(notes) > _SHOWN_NOTES:
        show(f"- {len(notes) - _SHOWN_NOTES:,} more notes are in the report.", "dim")
    show()
    show(f"Wrote model.json, summary.json, scores.csv and report.html to {folder}.")


def _show_answer(summary: Summary) -> None:
    positive, protocol, rule = summary.positive_position, summary.protocol, summary.rule
    subject = f"{summary.target} ({summary.rows:,} rows)"
    if positive is not None:
        name, rows = summary.class_names[positive], summary.class_rows[positive]
        subject = f'{summary.target} = "{name}" ({rows:,} of {summary.rows:,} rows)'
    show(f"Predicting {subject} with: {model_title(summary.model)}", "bold")
    show(", ".join(f"{name}={value}" for name, value in summary.params.items()), "dim")
    for word, names in summary.held_columns:
        show(text(f"report.held-{word}", columns=names))
    show()
    where = {
        "holdout": "On {:,} held-out rows that took part in no choice",
        "cross-validation": "On {:,} rows, each scored by a model that was chosen without it",
        "test-table": "On the test table's {:,} rows",
    }[protocol.kind].format(protocol.rows)
    if protocol.time and not protocol.table:
        where += f", always later by {protocol.time} than those fitted on"
    widened = ", widened for cross-validation" * (protocol.kind == "cross-validation")
    show(f"{where} (95% intervals{widened}):")
    show_figures(summary, positive)
    if (check := summary.interval) is not None:
        show(text("report.interval", level=check.level))
        if check.covered is not None:
            show(text("report.interval-covered", covered=check.covered))
    if protocol.within_folds:
        show(text("report.within-folds"), "dim")
    if positive is not None and rule is not None:
        why = _CUT_OFF_REASONS[rule.source].format(rule.target)
        label = summary.class_names[positive]
        show(f'A row is flagged as "{label}" from a probability of {rule.threshold:.3g}{why}.')
    if summary.flagged is not None:
        entry = "flags-weight" if protocol.weight else "flags-share"
        show(text(f"report.{entry}", share=f"{summary.flagged:.1%}"))


def _show_leaderboard(summary: Summary) -> None:
    label = METRICS[summary.metric].label()
    show_heading(f"Models: {label} in {summary.protocol.tuning_folds}-fold validation")
    show_rows(
        (
            [row.model, *_scores(summary.metric, row), "; ".join(_standing_notes(row))]
            for row in summary.leaderboard
        ),
        right=[1, 2],
    )


def _scores(metric: str, row: Standing) -> tuple[str, str]:
    if row.score is None:
        return "", ""
    if row.best or row.difference is None:
        return amount(metric, row.score), "best" if row.best else ""
    gap = "-+"[row.difference >= 0] + amount(metric, abs(row.difference))
    return amount(metric, row.score), f"{gap} ± {amount(metric, row.standard_error)}"


def _standing_notes(row: Standing) -> list[str]:
    notes = {
        "chosen" + ("" if row.best else ": as good, and easier to read"): row.chosen,
        "tie": row.tie and not row.chosen,
        f"for comparison only: {model_title(row.model)}": (
            row.status == "reference" and not row.not_monotone
        ),
        "not chosen: it cannot obey --monotone": row.not_monotone,
        "name it in --model to use it": row.unnamed,
        f"tuned on {row.sample or 0:,} rows": row.sample is not None,
        f"skipped past {row.limit or 0:,} rows; name it in --model": row.status == "skipped",
        "failed": row.status == "failed",
    }
    return [note for note, applies in notes.items() if applies]


def _show_explanation(summary: Summary, brief: bool) -> None:
    """The chosen model's rules or effects. If it has neither, its most important columns."""
    if summary.effects and summary.effects[0].model == summary.model:
        effects = summary.effects[0]
        most = 6 if brief else 8 if effects.centred else 40
        show_effects(summary, effects, most)
        return
    tree = summary.tree
    is_chosen = tree is not None and tree.model == summary.model
    if not is_chosen:
        helpful = [each.column for each in summary.importance if each.loss > 0]
        show_heading("Strongest columns")
        show("  " + (", ".join(helpful[:_STRONGEST_COLUMNS]) or "none"))
    if tree is not None:
        show_rules(summary, tree, most=32 if not brief else 8 if is_chosen else 4)
