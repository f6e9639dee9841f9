"""The summary as one self-contained page."""

from functools import cache
from html import escape
from pathlib import Path
from typing import Any

import jinja2
import msgspec
from markupsafe import Markup

from foldwise.metrics.registry import METRICS
from foldwise.model.deployed import DeployedModel
from foldwise.report import plots, templating
from foldwise.report.answer import answer, direction, is_significant, main_rule
from foldwise.report.card import card_block
from foldwise.report.classes import commonest, mistaken_for, swatches
from foldwise.report.commands import commands
from foldwise.report.cut_off import slider
from foldwise.report.effects import drawn_effects, effect_size, overlap
from foldwise.report.ladder import readable_sentence, rungs
from foldwise.report.results import READABLE_FOLDER
from foldwise.report.tree import drawn_tree
from foldwise.report.validation import validation_blocks
from foldwise.report.what_if import what_if_form
from foldwise.report.words import Words, clip, number, percent, probability
from foldwise.study.summary import Summary


def render_page(summary: Summary, folder: str = "run", model: DeployedModel | None = None) -> str:
    """`folder` is where the model is saved, for the commands. `model` is for the what-if form."""
    t, charts = Words(summary.lang), summary.charts
    colours = {swatch.position: swatch.colour for swatch in swatches(summary)}
    return _template().render(
        summary=summary,
        t=t,
        answer=answer(summary, t),
        rungs=rungs(summary, t),
        readable=readable_sentence(summary, str(Path(folder, READABLE_FOLDER)), t),
        main_rule=main_rule(summary, t),
        slider=charts.cut_offs and slider(summary, charts.cut_offs, t),
        swatches=swatches(summary),
        tree=summary.tree and drawn_tree(summary, summary.tree, t),
        effects=[drawn_effects(summary, each, t) for each in summary.effects if each.columns],
        card=summary.scorecard and card_block(summary.scorecard, summary.lang),
        validation=validation_blocks(summary, t),
        curves=[(each, colours[each.position]) for each in charts.curves],
        commands=commands(summary, folder, t),
        what_if=model and what_if_form(summary, model, t),
    )


def notebook_html(summary: Summary, model: DeployedModel | None = None) -> str:
    """The page in a frame, which keeps its styles and scripts apart from the notebook's."""
    title = escape(Words(summary.lang)("kicker"))
    return (
        f'<iframe title="{title}" sandbox="allow-scripts allow-downloads" '
        'style="width:100%;height:820px;border:0" '
        f'srcdoc="{escape(render_page(summary, model=model))}"></iframe>'
    )


@cache
def _template() -> jinja2.Template:
    environment = templating.environment()
    environment.filters |= {
        "clip": clip,
        "count": "{:,}".format,
        "effect_size": effect_size,
        "json": _script_json,
        "number": number,
        "parameter_value": plots.parameter_value,
        "percent": percent,
        "probability": probability,
    }
    environment.tests["significant"] = is_significant
    environment.globals |= {
        "commonest": commonest,
        "direction": direction,
        "mistaken_for": mistaken_for,
        "metrics": METRICS,
        "overlap": overlap,
        "plots": plots,
    }
    return environment.get_template("page.html")


def _script_json(value: Any) -> Markup:
    """JSON that cannot end the script element that holds it."""
    return Markup(msgspec.json.encode(value).decode().replace("<", "\\u003c"))
