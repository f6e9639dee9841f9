import re

import fastexcel
import polars as pl
import pytest
from numpy.testing import assert_allclose

import foldwise
from foldwise import InputError
from tests.made_tables import crossed, customers, grades


@pytest.fixture(scope="module")
def study():
    table = crossed().drop("spent")
    bands, special = {"months": [12, 36.5]}, {"calls": [-9, -8]}
    options = {"positive": "yes", "miss_cost": 2, "points": 500, "odds": 10, "pdo": 25}
    return foldwise.fit(table, "left", model="scorecard", bands=bands, special=special, **options)


def test_the_score_decides_and_gives_the_probability(study):
    scored, card = study.predict(crossed(300, seed=3)), study.summary["scorecard"]
    assert scored["score"].dtype == pl.Int64
    assert_allclose(scored["p_no"] / scored["p_yes"], 10 * 2 ** ((scored["score"] - 500) / 25))
    assert ((scored["score"] <= card["cut_off"]) == (scored["prediction"] == "yes")).all()
    assert scored["prediction"].n_unique() == 2


def test_the_card_adds_up_to_the_score(study):
    card = study.summary["scorecard"]
    points = {c["column"]: {b["band"]: b["points"] for b in c["bands"]} for c in card["columns"]}
    assert list(points["months"])[:3] == ["up to 12", "over 12, up to 36.5", "over 36.5"]
    row = customers(1).with_columns(months=12, calls=-9, plan=None, spend=None, city=None)
    bands = {"months": "up to 12", "calls": "code -9"}
    blanks = [
        own for name, each in points.items() for own in [*each.items()][-1:] if name not in bands
    ]
    total = card["base"] + sum(points[name][band] for name, band in bands.items())
    assert study.predict(row)["score"].item() == total + sum(own for _, own in blanks)


def test_reasons_are_the_bands_that_lost_most(study):
    scored = study.predict(crossed(300, seed=3), reasons=2)
    flagged = scored.filter(pl.col("prediction") == "yes", pl.col("reason_2").is_not_null())
    first, second = (flagged[f"reason_{n}"].str.extract(r"\((\d+) point").cast(int) for n in (1, 2))
    assert len(flagged) > 10
    assert (first >= second).all()
    assert any(
        re.fullmatch(r"calls has the code -9 \(\d+ points lost\)", r) for r in scored["reason_1"]
    )


def test_the_workbook_holds_the_card_and_is_replaced_only_while_unedited(study, tmp_path):
    study.save(tmp_path)
    study.save(tmp_path)
    cells = fastexcel.read_excel(tmp_path / "scorecard.xlsx").load_sheet(0, header_row=None)
    cells = {cell for column in cells.to_polars().cast(pl.String) for cell in column}
    assert {"over 12, up to 36.5", "WoE"} <= cells
    (tmp_path / "scorecard.xlsx").write_bytes(b"mine")
    with pytest.raises(InputError, match=r"scorecard\.xlsx"):
        study.save(tmp_path)


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"model": "scorecard", "bands": {"months": [12, 900]}}, "900"),
        ({"model": "scorecard", "bands": {"plan": [1]}}, "only numbers can be cut"),
        ({"model": "scorecard", "bands": {"month": [1]}}, 'Did you mean "months"'),
        ({"model": "scorecard", "pca": True}, "--pca"),
        ({"model": "tree", "pdo": 30}, "--model scorecard"),
    ],
)
def test_what_cannot_be_obeyed_is_refused(options, words):
    with pytest.raises(InputError, match=words):
        foldwise.fit(customers(), "left", **options)


def test_more_than_two_classes_are_refused():
    with pytest.raises(InputError, match="scorecard"):
        foldwise.fit(grades(), "grade", model="scorecard")
