"""What `fit` prints: the answer first, then why, and then what was done."""

from pathlib import Path

from foldwise.cli.block_screen import show_block
from foldwise.cli.comparison_screen import show_comparison
from foldwise.cli.figure_lines import show_figures
from foldwise.cli.language import language, say
from foldwise.cli.model_screen import show_effects, show_main_effects, show_rules
from foldwise.cli.screen import reading_words, show, show_findings, show_heading
from foldwise.report.card import card_block
from foldwise.report.ladder import readable_sentence, size_words
from foldwise.report.results import CARD_FILE, READABLE_FOLDER
from foldwise.report.validation import validation_blocks
from foldwise.report.words import Words
from foldwise.study.summary import Summary

_STRONGEST_COLUMNS = 5
_SHOWN_NOTES, _BRIEF_NOTES = 8, 2
_BRIEF_RULES, _SHOWN_SEGMENTS = 4, 20


def show_study(summary: Summary, folder: Path) -> None:
    """A comparison fits one screen. A model that was asked for alone is shown in more detail."""
    words = Words(language())
    _show_answer(summary, words)
    if sentence := readable_sentence(summary, str(Path(folder, READABLE_FOLDER)), words):
        show(sentence)
    if warnings := [each for each in summary.findings if each.severity != "info"]:
        show()
        show_findings(warnings)
    if compared := len(summary.leaderboard) > 2:
        show_comparison(summary)
    _show_explanation(summary, brief=compared)
    for block in validation_blocks(summary, words):
        if block.name in ("against", "segments"):
            show_block(block, _SHOWN_SEGMENTS)

    show_heading(say("data"))
    reading = reading_words(summary.source.reading)
    show(f"- {say('read-file', name=summary.source.name, reading=reading)}", "dim")
    notes = [each for each in summary.findings if each.severity == "info"]
    most = _BRIEF_NOTES if compared and len(notes) > _BRIEF_NOTES + 1 else _SHOWN_NOTES
    show_findings(notes[:most])
    if len(notes) > most:
        show(f"- {say('more-notes', count=len(notes) - most)}", "dim")
    files = ["model.json", "summary.json", "scores.csv", *[CARD_FILE] * bool(summary.scorecard)]
    show(say("wrote", files=say("report.comma").join(files), folder=folder))


def _show_answer(summary: Summary, words: Words) -> None:
    positive, protocol, rule = summary.positive_position, summary.protocol, summary.rule
    about = {"target": summary.target, "rows": summary.rows, "model": words.model(summary.model)}
    if positive is None:
        show(say("predicting", **about), "bold")
    else:
        label, rows = summary.class_names[positive], summary.class_rows[positive]
        show(say("predicting-class", label=label, positives=rows, **about), "bold")
    chosen = next(row for row in summary.leaderboard if row.chosen)
    settings = (f"{name}={value}" for name, value in summary.params.items())
    show(", ".join(filter(None, [size_words(chosen, words), *settings])), "dim")
    for word, names in summary.held_columns:
        show(words(f"held-{word}", columns=names))
    show()
    later = say("on-later", column=protocol.time) if protocol.time and not protocol.table else ""
    show(say(f"on-{protocol.kind}", rows=protocol.rows, later=later))
    show_figures(summary, positive)
    if (check := summary.interval) is not None:
        show(words("interval", level=check.level))
        if check.covered is not None:
            show(words("interval-covered", covered=check.covered))
    if protocol.within_folds:
        show(words("within-folds"), "dim")
    if positive is not None and rule is not None:
        why = say(f"cut-{rule.source}", share=rule.target)
        show(say("flagged-from", label=summary.class_names[positive], cut=rule.threshold, why=why))
    if summary.flagged is not None:
        entry = "flags-weight" if protocol.weight else "flags-share"
        show(words(entry, share=f"{summary.flagged:.1%}"))


def _show_explanation(summary: Summary, brief: bool) -> None:
    """The chosen model's rules or effects. If it has neither, its most important columns."""
    if summary.scorecard and summary.scorecard.model == summary.model and not brief:
        show_block(card_block(summary.scorecard, language()), most=200)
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
    show_heading(say("strongest"))
    show("  " + (", ".join(helpful[:_STRONGEST_COLUMNS]) or say("none")))
