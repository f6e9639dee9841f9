"""What `fit` prints: the answer first, then why, and then what was done."""

from pathlib import Path

from foldwise.cli.block_screen import show_block
from foldwise.cli.comparison_screen import show_comparison
from foldwise.cli.figure_lines import show_figures
from foldwise.cli.model_screen import show_effects, show_main_effects, show_rules
from foldwise.cli.screen import reading_words, show, show_findings, show_heading
from foldwise.messages import text
from foldwise.report.card import card_block
from foldwise.report.ladder import readable_sentence, size_words
from foldwise.report.results import CARD_FILE, READABLE_FOLDER
from foldwise.report.validation import validation_blocks
from foldwise.report.words import Words
from foldwise.study.describe.leaderboard import model_title
from foldwise.study.summary import Summary

_STRONGEST_COLUMNS = 5
_SHOWN_NOTES, _BRIEF_NOTES = 8, 2
_BRIEF_RULES, _SHOWN_SEGMENTS = 4, 20
_CUT_OFF_REASONS = {
    "default": "",
    "costs": ", which gives the least expected cost",
    "min_recall": ", set for a recall of {:.0%}",
    "min_precision": ", set for a precision of {:.0%}",
    "capacity": ", set to flag at most {:.1%} of the table",
}


def show_study(summary: Summary, folder: Path) -> None:
    """A comparison fits one screen. A model that was asked for alone is shown in more detail."""
    _show_answer(summary)
    if sentence := readable_sentence(summary, str(Path(folder, READABLE_FOLDER)), Words("en")):
        show(sentence)
    if warnings := [each for each in summary.findings if each.severity != "info"]:
        show()
        show_findings(warnings)
    if compared := len(summary.leaderboard) > 2:
        show_comparison(summary)
    _show_explanation(summary, brief=compared)
    for block in validation_blocks(summary, Words("en")):
        if block.name in ("against", "segments"):
            show_block(block, _SHOWN_SEGMENTS)

    show_heading("Data")
    show(f"- Read {summary.source.name} as {reading_words(summary.source.reading)}.", "dim")
    notes = [each for each in summary.findings if each.severity == "info"]
    most = _BRIEF_NOTES if compared and len(notes) > _BRIEF_NOTES + 1 else _SHOWN_NOTES
    show_findings(notes[:most])
    if len(notes) > most:
        show(f"- {len(notes) - most:,} more notes are in the report.", "dim")
    card = f", {CARD_FILE}" * (summary.scorecard is not None)
    show(f"Wrote model.json, summary.json, scores.csv{card} and report.html to {folder}.")


def _show_answer(summary: Summary) -> None:
    positive, protocol, rule = summary.positive_position, summary.protocol, summary.rule
    subject = f"{summary.target} ({summary.rows:,} rows)"
    if positive is not None:
        name, rows = summary.class_names[positive], summary.class_rows[positive]
        subject = f'{summary.target} = "{name}" ({rows:,} of {summary.rows:,} rows)'
    chosen = next(row for row in summary.leaderboard if row.chosen)
    show(f"Predicting {subject} with: {model_title(summary.model)}", "bold")
    settings = (f"{name}={value}" for name, value in summary.params.items())
    show(", ".join(filter(None, [size_words(chosen, Words("en")), *settings])), "dim")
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


def _show_explanation(summary: Summary, brief: bool) -> None:
    """The chosen model's rules or effects. If it has neither, its most important columns."""
    if summary.scorecard and summary.scorecard.model == summary.model and not brief:
        show_block(card_block(summary.scorecard, "en"), most=200)
        return
    if summary.effects and summary.effects[0].model == summary.model:
        effects = summary.effects[0]
        if brief:
            show_main_effects(summary, effects)
        else:
            show_effects(summary, effects, 8 if effects.centred else 40)
        return
    tree = summary.tree
    if tree is not None and tree.model == summary.model:
        show_rules(summary, tree, most=_BRIEF_RULES if brief else 32)
        return
    helpful = [each.column for each in summary.importance if each.loss > 0]
    show_heading("Strongest columns")
    show("  " + (", ".join(helpful[:_STRONGEST_COLUMNS]) or "none"))
