"""The page's form, in a browser, against `predict`."""

import json
import math
from datetime import datetime

import pytest
from msgspec.structs import replace

from foldwise.report import what_if
from foldwise.report.page import render_page
from tests.export.test_writers import OPAQUE, READABLE, awkward_rows, model_of
from tests.report.studies import study, summary

FILL = """(rows) => rows.map((row) => {
  const form = document.getElementById("case");
  for (const x of form.querySelectorAll("[data-column]")) x.value = row[x.dataset.column];
  form.dispatchEvent(new Event("input"));
  return form.querySelector("output").dataset.answer;
})"""


def entered(column, cell):
    """What a reader would enter, or None for a level that the form does not offer."""
    if cell is None:
        return ""
    if column.kind == "category":
        names = [level.name for level in column.levels]
        return str(names.index(cell)) if cell in names else None
    if isinstance(cell, datetime):
        return f"{cell:%Y-%m-%dT%H:%M}" if "hour" in column.parts else f"{cell:%Y-%m-%d}"
    return repr(cell)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("case", READABLE + OPAQUE)
@pytest.mark.slow
def test_the_form_equals_predict(opened, case):
    model = model_of(case)
    deployed, rows = model._deployed, awkward_rows(model, lambda x: math.nextafter(x, math.inf))
    columns, target = deployed.schema.columns, deployed.schema.target
    forms = [{c.name: entered(c, row[c.name]) for c in columns} for row in rows.to_dicts()]
    offered = [None not in each.values() for each in forms]
    expected = model.predict(rows, force=True).filter(offered).drop("id").to_dicts()
    about = replace(summary("tree"), classes=list(target.labels), positive=None)
    about = replace(about, class_names=[level.name for level in target.levels])
    form = what_if.what_if_form(about, deployed, what_if.Words("en"))
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr("foldwise.report.page.what_if_form", lambda *_: form)
        html = render_page(summary("ten-rows"), model=deployed)
    with opened(html) as page:
        answers = page.evaluate(FILL, [each for each in forms if None not in each.values()])
    assert len(answers) > 20
    for answer, wanted in zip(answers, expected, strict=True):
        close = {
            n: pytest.approx(v, rel=1e-9) if type(v) is float else v for n, v in wanted.items()
        }
        assert json.loads(answer) == close


@pytest.mark.parametrize("name", ["costs", "hostile"])
def test_a_reader_changes_a_value(opened, name):
    outcome = study(name)._outcome
    with opened(render_page(outcome.summary, model=outcome.model), width=390) as page:
        before = page.inner_text("#case strong")
        page.locator("#case input").first.fill("900")
        assert f"before: {before}" in page.inner_text("#case output")
        assert page.locator(".beyond:visible").count() == 1
        page.click("#case [type=reset]")
        page.wait_for_selector("#case output:not(:has-text('before'))")
        assert page.evaluate("document.documentElement.scrollWidth") == 390
        assert page.evaluate("window.hacked") is None


def test_the_page_says_why_it_has_no_form(monkeypatch):
    monkeypatch.setattr(what_if, "_MOST_BYTES", 10)
    for name, words in (("opaque", "holds training rows"), ("tree", "too large")):
        assert words in render_page(summary(name), model=study(name)._outcome.model)
