import polars as pl
import pytest

import foldwise
from foldwise import metrics
from tests.made_tables import bills, customers


@pytest.fixture(scope="module")
def model():
    return foldwise.fit(customers(1_000), "left", model="logistic").model


def test_like_rows_keep_the_promise(model):
    table = customers(3_000, seed=1)
    result, scored = model.evaluate(table), model.predict(table)
    assert (result["verdict"], result["positive"], result["rows"]) == ("within", "yes", 3_000)
    assert result["test"]["roc_auc"]["value"] == pytest.approx(
        metrics.roc_auc_score(table["left"], scored["p_yes"])
    )
    assert (
        result["confusion"]
        == metrics.confusion_matrix(table["left"], scored["prediction"]).tolist()
    )


def test_a_changed_world_breaks_it(model):
    table = customers(2_000, seed=1).with_columns(pl.col("months").shuffle(0))
    assert model.evaluate(table)["verdict"] == "worse"


def test_one_class_gives_no_verdict_and_says_why(model):
    result = model.evaluate(customers(100, seed=1).filter(pl.col("left") == "no"))
    assert result["verdict"] is None
    assert "one class" in result["test"]["roc_auc"]["note"]


def test_a_lower_error_is_better():
    model = foldwise.fit(bills(), "bill", model="linear").model
    exact = bills(seed=1).with_columns(
        bill=10.0 + 2 * pl.col("months") + 30 * (pl.col("plan") == "yearly")
    )
    assert model.evaluate(exact)["verdict"] == "better"
