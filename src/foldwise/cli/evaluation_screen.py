"""What `evaluate` prints."""

from foldwise.cli.block_screen import show_block
from foldwise.cli.figure_lines import show_figures
from foldwise.cli.language import language, say
from foldwise.cli.screen import show
from foldwise.metrics.registry import METRICS
from foldwise.report.validation import validation_blocks
from foldwise.report.words import Words
from foldwise.study.validate.evaluation import Evaluation


def show_evaluation(result: Evaluation) -> None:
    positive = None if result.positive is None else result.classes.index(result.positive)
    about = "" if positive is None else f' = "{result.class_names[positive]}"'
    style = "bold red" if result.verdict == "worse" else "bold"
    verdict = f"validation.verdict-{result.verdict or 'none'}"
    show(say(verdict, metric=METRICS[result.metric].label(language())), style)
    show(say("evaluating", target=result.target + about, rows=result.rows, table=result.table))
    show_figures(result, positive)
    for block in validation_blocks(result, Words(language())):
        if block.name != "ranking":
            show_block(block)
