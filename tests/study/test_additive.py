"""The additive model and its pairs, through a whole study."""

import json
import re
import warnings
from functools import cache

import numpy as np
import polars as pl
import pytest
from numpy.testing import assert_allclose

import foldwise
from foldwise.cli.study_screen import show_study
from foldwise.model.file import decode_model, encode_model
from foldwise.model.reasons import contributions
from foldwise.report.page import render_page
from tests.export.models import features_of
from tests.export.rules.test_text import points_of
from tests.made_tables import bills, crossed, customers
from tests.report.studies import Parsed

pytestmark = pytest.mark.filterwarnings("ignore::foldwise.FoldwiseWarning")

CODES = {"calls": [-9, -8]}
CASES = {
    "left": {"drop": "spent", "special": CODES, "positive": "no"},
    "spent": {"drop": "left", "special": CODES},
    "band": {"drop": ["left", "spent"], "ordinal": {"plan": ["none", "yearly", "monthly"]}},
}


def fit(table, target, **settings):
    with warnings.catch_warnings(action="ignore", category=foldwise.FoldwiseWarning):
        return foldwise.fit(table, target, **{"folds": 2} | settings)


@cache
def paired(target):
    table = crossed(2600)
    if target == "band":
        table = table.with_columns(
            band=np.array(list("abc"))[np.digitize(table["spent"], [15, 27])]
        )
    return fit(table, target, model="pairs", **CASES[target])


def later():
    odd = {"months": [None, 10**6], "plan": ["new", None], "calls": [-9.0, None]}
    return pl.concat([crossed(80, seed=5), pl.DataFrame(odd)], how="diagonal_relaxed")


def shown(study, capsys):
    """The terminal's text and the page's."""
    show_study(study._outcome.summary, "run")
    return capsys.readouterr().out, Parsed(render_page(study._outcome.summary, "run")).text


def test_pairs_are_chosen_only_where_they_pay():
    settings = {"model": "additive,pairs"}
    assert fit(crossed(2600), "left", drop="spent", **settings).model.name == "pairs"
    assert fit(customers(2600), "left", **settings).model.name == "additive"


@pytest.mark.parametrize("target", CASES)
def test_a_pair_is_stored_explained_and_shown(target, capsys):
    study = paired(target)
    model, (effects,) = study.model._deployed, study.summary["effects"]
    assert effects["pairs"][0]["features"] == ["months", "plan"]
    assert "city" in effects["unused"]
    X = features_of(later(), model.schema)
    outputs = model.outputs(X)
    assert (decode_model(encode_model(model), "model.json").outputs(X) == outputs).all()

    found, logs = contributions(model, X, outputs), np.log(outputs)
    if target != "spent":
        own = logs[np.arange(len(X)), model.rule.decide(outputs)]
        logs = own - (logs.sum(axis=1) - own) / (logs.shape[1] - 1)
    assert_allclose(found.base + found.values.sum(axis=1), logs.ravel(), atol=1e-9)

    terminal, page = shown(study, capsys)
    assert re.search(r"a further x[\d.]+ where months is .* and plan is ", terminal)
    assert "months × plan" in page
    assert all("Dropped, because they did not help" in each for each in (terminal, page))
    effect_lines = terminal[terminal.index("Effects on") : terminal.index("\nData")].splitlines()
    assert max(map(len, effect_lines)) <= 100


def band_of(bands, value):
    if "levels" in bands:
        return next((at for at, own in enumerate(bands["levels"]) if value in own), -1)
    return -1 if value is None else np.searchsorted(bands["cuts"], value)


@pytest.mark.parametrize("target", CASES)
def test_the_json_rules_followed_by_hand_give_the_predictions(target):
    model, table = paired(target).model, later()
    card, totals = json.loads(model.export("rules", json=True))["scorecard"], []
    for row in table.with_columns(pl.col("plan").replace("new", None)).iter_rows(named=True):
        total = np.array(card["start"])
        for item in card["items"]:
            value, codes = row[item["column"]], item.get("codes", [])
            total += (
                item["code_points"][codes.index(value)]
                if value in codes
                else points_of(item, value)
            )
        if target != "band":
            is_code = row["calls"] in CODES["calls"]
            row["calls (code)"] = f"{row['calls']:g}" if is_code else "none"
            row["calls"] = None if is_code else row["calls"]
        for pair in card["pairs"]:
            down, across = map(band_of, pair["bands"], map(row.get, pair["columns"]))
            total += pair["points"][down][across]
        totals.append(total)
    odds, scored = np.exp(totals), model.predict(table, force=True)
    if target == "spent":
        assert card["link"] == "log"
        assert_allclose(odds[:, 0].clip(*card["limits"]), scored["prediction"])
    elif target == "left":
        assert_allclose(odds[:, 0] / (1 + odds[:, 0]), scored["p_no"])
    else:
        assert_allclose(odds / odds.sum(axis=1, keepdims=True), scored.select("^p_.*$"))


def test_the_rules_are_a_short_table_that_says_how_far_it_may_be_off():
    random = np.random.default_rng(0)
    x, shop = random.uniform(0, 30, 3000), random.integers(0, 40, 3000)
    table = pl.DataFrame({"x": x, "shop": [f"shop {each}" for each in shop]})
    y = 10 * np.sin(x) + shop + random.normal(size=3000)
    model = fit(table.with_columns(y=y), "y", model="additive").model
    lines = model.export("rules").splitlines()
    assert len(lines) < 25
    assert max(map(len, lines)) <= 130
    assert any(line.startswith("  31 other levels") for line in lines)
    at = next(at for at, line in enumerate(lines) if line.startswith("x (to within"))
    points, values = (np.array(line.split(), float) for line in lines[at + 1 : at + 3])
    curve = json.loads(model.export("rules", json=True))["scorecard"]["items"][0]
    gap = np.abs(np.interp(curve["at"], points, values) - np.ravel(curve["points"])).max()
    assert gap == pytest.approx(float(re.search(r"within ([\d.]+)", lines[at])[1]), abs=0.11)


@pytest.mark.parametrize("lang", ["en", "zh"])
def test_a_range_that_one_class_fills_is_said_in_words(lang, capsys):
    table = customers(2600).with_columns(
        left=pl.when((pl.col("months") > 62) | (pl.col("city") == "Oslo"))
        .then(pl.lit("yes"))
        .otherwise("left")
    )
    study = fit(table, "left", model="additive", lang=lang)
    columns = {each["feature"]: each for each in study.summary["effects"][0]["columns"]}
    rows = (table["months"] > 62).sum()
    assert columns["months"]["unanimous"] == [{"low": 63, "high": 72, "rows": rows, "label": 1}]
    terminal, page = shown(study, capsys)
    assert re.search(r'63 to 72 +every row is "yes"', terminal)
    assert re.search(r'Oslo +every row is "yes"', terminal)
    assert page.count({"en": "every row here is “yes”", "zh": "每一行都是“yes”"}[lang]) == 2


def test_a_quantitys_interval_holds_new_rows_and_is_reported(capsys):
    study, new = paired("spent"), crossed(4000, seed=7)
    scored = study.predict(new)
    assert scored.columns == ["customer_id", "prediction", "prediction_low", "prediction_high"]
    inside = new["spent"].is_between(scored["prediction_low"], scored["prediction_high"])
    assert inside.mean() == pytest.approx(0.95, abs=0.02)
    assert study.summary["interval"]["covered"] == pytest.approx(0.95, abs=0.03)
    assert all("comes with a 95% interval" in each for each in shown(study, capsys))


def test_a_negative_outcome_anywhere_rules_out_the_losses_of_amounts():
    table = bills(200).with_columns((pl.col("bill") / 40).exp())
    losses = [
        fit(each, "bill", model="additive").summary["leaderboard"][0]["grid"]["loss"]
        for each in (table, table.with_columns(table["bill"].clone().scatter(0, -1)))
    ]
    assert losses == [["squared_error", "gamma"], ["squared_error"]]


def test_a_given_penalty_brings_the_search_of_the_other():
    summary = fit(customers(120), "left", model="additive", param={"smoothing": 5}).summary
    assert summary["leaderboard"][0]["grid"] == {"smoothing": [5], "alpha": [50, 10, 2, 0.3]}


@pytest.mark.parametrize("positive", ["yes", "no"])
def test_monotone_holds_with_pairs_and_the_leaderboard_says_who_cannot_obey(positive, capsys):
    settings = CASES["left"] | {"positive": positive, "monotone": {"months": "up", "calls": "up"}}
    study = fit(crossed(2600), "left", model="tree,pairs", **settings)
    rows = crossed(50, seed=3)
    for name, values in (("months", range(0, 80, 4)), ("calls", range(9))):
        tables = (rows.with_columns(pl.lit(value).alias(name)) for value in values)
        chances = [study.predict(each, force=True)[f"p_{positive}"] for each in tables]
        assert np.diff(chances, axis=0).min() >= 0
    assert {e["model"] for e in study.summary["leaderboard"] if e["not_monotone"]} == {"tree"}
    assert all("cannot obey --monotone" in each for each in shown(study, capsys))


@pytest.mark.parametrize(
    "damage",
    [
        lambda form: form["pairs"][0]["values"].pop(),
        lambda form: form["pairs"][0]["values"][0].pop(),
        lambda form: form["pairs"][0]["sides"][0]["cuts"].reverse(),
        lambda form: form["pairs"][0]["sides"][0].update(column=99),
        lambda form: form["pairs"][0]["sides"][1].pop("groups"),
        lambda form: form["curves"][0]["errors"].pop(),
        lambda form: form["limits"].reverse(),
        lambda form: form.update(link="log-odds"),
    ],
)
def test_a_damaged_form_is_refused(damage):
    stored = json.loads(encode_model(paired("spent").model._deployed))
    damage(stored["form"])
    with pytest.raises(foldwise.InputError, match="damaged"):
        decode_model(json.dumps(stored).encode(), "model.json")
