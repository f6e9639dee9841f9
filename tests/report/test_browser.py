"""The pages in headless Chromium, with the network off."""

import numpy as np
import pytest
from msgspec.structs import replace

from foldwise.report.page import notebook_html, render_page
from tests.report import studies
from tests.report.studies import customers, run, summary

READ_EVERY_POSITION = """() => {
  const slider = document.getElementById("position");
  const read = (selector) => document.querySelector(selector).textContent.replaceAll(",", "");
  return Array.from({ length: Number(slider.max) + 1 }, (_, at) => {
    slider.value = at;
    slider.dispatchEvent(new Event("input"));
    return [
      ...["caught", "missed", "alarms", "cleared"].map((name) => read(`[data-show=${name}]`)),
      ...["model", "nobody", "everybody"].map((name) => read(`#cost-${name} .number`)),
    ].map(Number);
  });
}"""


@pytest.mark.parametrize(
    ("name", "lang"),
    [
        ("classes", "zh"),
        ("number", "en"),
        ("ten-rows", "en"),
        ("many-classes", "en"),
        ("tested-on-one-class", "zh"),
    ],
)
def test_every_chart_is_drawn_and_the_page_fits_a_phone(opened, name, lang):
    with opened(render_page(replace(summary(name), lang=lang)), width=360) as page:
        page.evaluate("document.querySelectorAll('details').forEach((d) => (d.open = true))")
        assert page.locator(".plot svg").count() == page.locator(".plot").count() > 0
        assert page.evaluate("document.documentElement.scrollWidth") == 360


@pytest.mark.parametrize("weighted", [False, True])
def test_the_sliders_figures_equal_a_recount_at_every_position(opened, weighted):
    generator = np.random.default_rng(3)
    train, test = (
        customers(rows, seed).with_columns(size=generator.integers(1, 9, rows) if weighted else 1)
        for rows, seed in ((300, 0), (1_500, 1))
    )
    study = run(train, model="tree", test=test, weight="size", miss_cost=7)
    chances, left = study.predict(test)["p_yes"].to_numpy(), (test["left"] == "yes").to_numpy()
    weights = (test["size"] / test["size"].mean()).to_numpy()
    found = study._outcome.summary
    with opened(render_page(found)) as page:
        (cleared, alarms), (missed, caught) = found.confusion
        shown = page.locator(".matrix strong").all_inner_texts()
        assert shown == [f"{count:,}" for count in (caught, missed, alarms, cleared)]
        sentence = page.inner_text("[data-show=sentence]")
        assert f"catches {found.test['recall'].value:.1%}" in sentence
        assert f"{found.test['precision'].value:.1%} of the flags" in sentence
        read = page.evaluate(READ_EVERY_POSITION)
    for threshold, figures in zip(found.charts.cut_offs.thresholds, read, strict=True):
        flagged = chances >= threshold
        cells = [left & flagged, left & ~flagged, ~left & flagged, ~left & ~flagged]
        assert figures[:4] == [cell.sum() for cell in cells]
        costs = [7 * weights @ cells[1] + weights @ cells[2], 7 * weights @ left, weights @ ~left]
        assert figures[4:] == pytest.approx(costs, abs=0.0051)


def test_a_reader_can_move_the_sliders_fold_the_tree_and_print(opened):
    found = summary("tree")
    leaves = [node for node in found.tree.nodes if node.leaf]
    with opened(render_page(found)) as page:
        assert page.locator("#answer").bounding_box()["height"] < 720
        assert page.locator(".leaf.flagged").count() == sum(n.decision == 0 for n in leaves)
        dot = page.locator("#cost-curve .mark-symbol path")
        before = dot.get_attribute("transform")

        for _ in range(2):
            page.press("#ratio", "ArrowRight")
        assert page.inner_text("[data-show=ratio]") == "2 false alarms"
        assert page.inner_text("#cost-nobody .number") == f"{2 * sum(found.confusion[0]):,}"
        assert page.inner_text("label [data-show=cut]") == "33.3%"
        assert page.locator(".leaf.flagged").count() == sum(n.estimate[0] >= 1 / 3 for n in leaves)
        assert dot.get_attribute("transform") != before

        page.press("#position", "Home")
        assert page.locator(".leaf.flagged").count() == len(leaves)
        assert "costs the same" in page.inner_text("#verdict")
        page.press("#position", "End")
        assert "Flagging everybody would cost less" in page.inner_text("#verdict")
        page.click("#reset")
        assert page.inner_text("label [data-show=cut]") == "50%"
        assert "% less than" in page.inner_text("#verdict")

        page.click("[data-open=true]")
        assert page.locator(".leaf:visible").count() == len(leaves)
        page.locator(".tree summary").first.click()
        assert page.locator(".node:visible").count() == 1

        page.click("[data-open=true]")
        page.emulate_media(media="print")
        page.set_viewport_size({"width": 688, "height": 1000})  # A4 within its margins.
        page.evaluate("dispatchEvent(new Event('beforeprint'))")
        assert page.locator("#figures").is_visible()
        assert page.locator("button:visible").count() == 0
        assert page.evaluate("document.documentElement.scrollWidth") == 688


def test_a_flat_validation_curve_is_labelled_with_its_own_score(opened):
    row = next(row for row in summary("opaque").leaderboard if row.chosen)
    flat = replace(row.curve, values=[1, 2], means=[0.5, 0.5], standard_errors=[0, 0], chosen=0)
    found = replace(summary("opaque"), leaderboard=[replace(row, curve=flat)])
    with opened(render_page(found)) as page:
        assert "0.5" in page.locator("#models .role-axis-label text").all_text_contents()


def test_hostile_names_stay_text(opened):
    with opened(render_page(summary("hostile"), studies.SCRIPT), width=360) as page:
        page.evaluate("document.querySelectorAll('details').forEach((d) => (d.open = true))")
        page.press("#position", "ArrowLeft")
        assert studies.IMAGE in page.inner_text("[data-show=sentence]")
        shown = page.inner_text("main")
        assert all(name in shown for name in studies.HOSTILE_COLUMNS[:3] + studies.HOSTILE_LEVELS)
        assert page.evaluate("window.hacked") is None
        assert page.evaluate("document.documentElement.scrollWidth") == 360


def test_the_page_works_in_a_notebooks_frame(opened):
    with opened("<meta charset=utf-8>" + notebook_html(summary("own-cut-offs"))) as page:
        frame = page.frames[-1]
        frame.click("nav a[href='#next']")
        assert frame.evaluate("scrollY") > 0
        assert frame.locator(".plot svg").count() == frame.locator(".plot").count() > 0
