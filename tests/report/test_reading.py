"""What a reader does with the page: keep a cut-off, follow links, and take things out of it."""

import re

import numpy as np
import polars as pl
import pytest

from foldwise.report.page import render_page
from tests.report.studies import Parsed, customers, run, study, summary

RIGHT_EDGES = "(all) => all.map((each) => each.getBoundingClientRect().right)"


@pytest.mark.parametrize("name", ["tree", "own-cut-offs", "costs"])
def test_the_flags_keep_the_cut_off_and_the_model(opened, name):
    with opened(render_page(summary(name))) as page:
        page.press("#position", "ArrowLeft")
        flags = page.inner_text("[data-show=flag]")
    given = dict(re.findall(r"--(model|threshold) (\S+)", flags))
    param = {n: json_value(v) for n, v in re.findall(r"--param (\w+)=(\S+)", flags)}
    options = {"model": given["model"], "threshold": float(given["threshold"])}
    again = run(customers(), positive=summary(name).positive, param=param or None, **options)
    assert again.summary["threshold"] == float(given["threshold"]) < summary(name).threshold
    if name != "costs":  # It was tuned on a short grid of its own.
        chances = (each.predict(customers())["p_yes"] for each in (again, study(name)))
        assert np.allclose(*chances)


def json_value(word):
    return (
        None
        if word == "None"
        else word
        if word.isalpha()
        else float(word)
        if "." in word
        else int(word)
    )


def test_gains_are_round_shares_of_the_whole_table(opened):
    with opened(render_page(summary("costs"))) as page:
        lines = [each.split("\t") for each in page.locator("#gains tbody tr").all_inner_texts()]
    assert [(each[0], each[2]) for each in lines[3:5]] == [("10%", "40"), ("20%", "80")]
    cuts = [float(each[1].rstrip("%")) for each in lines[:-1]]
    assert cuts == sorted(cuts, reverse=True)


@pytest.mark.parametrize("model", ["additive", "logistic", "boosting"])
def test_a_flag_has_two_levels_and_an_overlap_is_named(model):
    flag = (pl.col("plan") == "basic").cast(int)
    table = (
        customers()
        .with_columns(flag=flag, total=pl.col("spend") * 3 + pl.col("age") / 3)
        .drop("plan")
    )
    text = Parsed(render_page(run(table, model=model)._outcome.summary)).text
    assert re.search(r"flag 0 \d+ rows .*? 1 \d+ rows ×", text)
    assert re.search("moves closely with (spend|total)", text)


def test_links_move_the_focus_and_the_history(opened):
    with opened(render_page(summary("tree"))) as page:
        page.press("nav a[href='#why']", "Enter")
        page.keyboard.press("Tab")
        assert page.evaluate("document.activeElement.closest('section').id") == "why"
        page.go_back()
        assert page.url.endswith("report.html")


def test_an_opened_tree_is_in_view(opened):
    deep = run(customers(2000), model="tree", param={"max_leaf_nodes": 50})
    with opened(render_page(deep._outcome.summary), width=800) as page:
        page.click("[data-open=true]")
        assert max(page.locator(".node").evaluate_all(RIGHT_EDGES)) <= 800


@pytest.mark.parametrize(("width", "media"), [(390, "screen"), (690, "print")])
def test_every_class_can_be_seen(opened, width, media):
    table = customers().with_columns(
        left=pl.format("class {}", pl.col("spend").rank("ordinal") * 12 // 401)
    )
    found = run(table, model="logistic", param={"alpha": 1})._outcome.summary
    with opened(render_page(found), width=width) as page:
        page.emulate_media(media=media)
        cells = page.locator(".confusion td, .effects td, #classes td")
        assert max(cells.evaluate_all(RIGHT_EDGES)) <= width


def test_charts_save_and_tables_copy(opened):
    with opened(render_page(summary("hostile"))) as page:
        for name, start in (("PNG", b"\x89PNG"), ("SVG", b"<svg")):
            with page.expect_download() as saved:
                page.get_by_role("button", name=name).first.click()
            assert saved.value.path().read_bytes().startswith(start)
        page.evaluate("document.querySelector('#importance th').textContent = '=1+1'")
        page.click("#importance + .tools button")
        page.evaluate("document.body.append(document.createElement('textarea'))")
        page.press("textarea", "ControlOrMeta+v")
        lines = page.input_value("textarea").split("\n")
        assert [len(line.split("\t")) for line in lines] == [3] * 4
        assert lines[0].startswith("'=1+1\t")
