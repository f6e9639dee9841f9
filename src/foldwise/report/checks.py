"""The pages of `evaluate` and `monitor`: text and tables, with no script."""

from collections.abc import Sequence
from os import PathLike
from pathlib import Path

from foldwise.errors import InputError
from foldwise.messages import text
from foldwise.monitor.monitoring import Monitoring
from foldwise.report.blocks import Block, Line
from foldwise.report.card import card_block
from foldwise.report.monitoring import MonitoringView
from foldwise.report.results import check_not_a_result
from foldwise.report.templating import template
from foldwise.report.validation import validation_blocks
from foldwise.report.words import Words, clip
from foldwise.runtime.files import atomic_file, check_destination
from foldwise.study.assess.figures import Figure
from foldwise.study.validate.evaluation import Evaluation

_MOST_COLUMNS, _MOST_FINDINGS = 100, 100


def check_page_name(out: str | PathLike[str], inputs: Sequence[object]) -> None:
    """Call it before the work, which may take long."""
    if Path(out).suffix.lower() not in (".html", ".htm"):
        raise InputError(f"{out}: --out is for a page, so the name must end in .html.")
    check_destination(Path(out), inputs)
    check_not_a_result(Path(out))


def write_page(result: Evaluation | Monitoring, out: str | PathLike[str]) -> None:
    page = monitoring_page(result) if isinstance(result, Monitoring) else evaluation_page(result)
    with atomic_file(Path(out)) as file:
        file.write(page.encode())


def evaluation_page(result: Evaluation) -> str:
    t, lang = Words(result.lang), result.lang
    about = {"model": t.model(result.model), "target": clip(result.target)}
    blocks = [_figures(result, t)]
    blocks += [each for each in validation_blocks(result, t) if each.name != "ranking"]
    sentences = [text("validation.tested-on", lang, rows=result.rows, table=clip(result.table))]
    sentences += [t("weighted", column=clip(result.weight))] if result.weight else []
    verdict = f"validation.verdict-{result.verdict or 'none'}"
    return template("check.html").render(
        t=t,
        title=text("validation.title", lang, **about),
        verdict=text(verdict, lang, metric=t.metric(result.metric)),
        sentences=sentences,
        findings=[(f.severity, *f.sentences(lang)) for f in result.findings[:_MOST_FINDINGS]],
        caveat="",
        blocks=blocks + ([card_block(result.scorecard, lang)] if result.scorecard else []),
    )


def monitoring_page(result: Monitoring) -> str:
    t, view = Words(result.lang), MonitoringView(result, result.lang)
    blocks = (view.periods(), view.columns(_MOST_COLUMNS), view.score())
    return template("check.html").render(
        t=t,
        title=view.say("title", model=t.model(result.model), target=clip(result.target)),
        verdict=view.say(f"verdict-{result.verdict}"),
        sentences=view.sentences(),
        findings=view.findings()[:_MOST_FINDINGS],
        caveat=view.say("unknown"),
        blocks=[block for block in blocks if block.lines],
    )


def _figures(result: Evaluation, t: Words) -> Block:
    lines = []
    for name, figure in result.test.items():
        promise = result.promised.get(name)
        promised = promise and t.interval(name, Figure(promise.value, promise.low, promise.high))
        meaning = t.paragraph([t.of(f"metrics.{name}-meaning"), t.note(figure)])
        cells = [t.metric(name), t.amount(name, figure.value), t.interval(name, figure)]
        is_worse = result.verdicts.get(name) == "worse"
        marks = [t.of("validation.alert-performance")] * is_worse
        lines.append(Line([*cells, promised or "–", meaning], marks, is_worse))
    header = ["", *(t.of(f"validation.{name}") for name in ("now", "interval", "promised")), ""]
    return Block("figures", t.of("validation.figures"), (), header, lines, words=(0, 4))
