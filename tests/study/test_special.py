"""`--special`: each code has its own effect, in every family."""

import json
import warnings

import numpy as np
import polars as pl
import pytest

import foldwise
from foldwise.families.registry import FAMILIES
from tests.export.models import QUICK
from tests.export.rules.test_text import points_of
from tests.made_tables import codes
from tests.study.test_additive import fit, shown

CODES = {"late": [-999, -998]}
CELLS = pl.DataFrame({"late": [-999, -998, None, 1, 58]})


def loans(rows=600):
    """The risk rises with `late`. It is high at -999, low at -998, and even when blank."""
    random = np.random.default_rng(0)
    state, late = random.choice(4, rows, p=[0.55, 0.15, 0.15, 0.15]), random.integers(0, 60, rows)
    score = np.choose(state, [(late - 30) / 8, 4, -4, 0])
    late = pl.Series(np.choose(state, [late, -999, -998, np.nan])).fill_nan(None)
    return pl.DataFrame({"late": late, "bad": score + random.logistic(size=rows) > 0})


def study_of(name):
    return fit(loans(), "bad", model=name, special=CODES)


def predicted(study, table=CELLS, **options):
    with warnings.catch_warnings(action="ignore"):
        return study.predict(table, **options)


@pytest.mark.parametrize("name", [n for n, each in FAMILIES.items() if "multiclass" in each.tasks])
def test_each_code_is_apart_from_the_curve_from_blanks_and_from_the_other(name):
    late = pl.col("late")
    kind = pl.when(late < 0).then(late).when(late >= 0).then(0).otherwise(1).cast(int).cast(str)
    table = loans(200).select(late, kind="k" + kind)
    param = {"optimal-tree": {"max_depth": 3}, "mlp": None}.get(name, QUICK.get(name))
    study = fit(table, "kind", model=name, special=CODES, param=param)
    blank = "k0" if name == "c45" else "k1"  # C4.5 shares a blank among the branches of numbers.
    assert predicted(study)["prediction"].to_list() == ["k-999", "k-998", blank, "k0", "k0"]
    assert "placeholder" not in codes(study)


@pytest.mark.parametrize("name", ["logistic", "additive", "boosting"])
def test_a_code_is_shown_with_its_column(name, capsys):
    study = study_of(name)
    (column,) = study.summary["effects"][0]["columns"]
    assert column["codes"]["-999"][0] > column["blank"][0] > column["codes"]["-998"][0]
    assert [each["column"] for each in study.summary["importance"]] == ["late"]
    assert all("ode -998" in each for each in shown(study, capsys))
    reasons = predicted(study, reasons=1)["reason_1"]
    assert reasons[:2].to_list() == ["late has the code -999", "late has the code -998"]
    assert reasons[4].startswith("late = 58")


@pytest.mark.parametrize("name", ["logistic", "additive"])
def test_the_rules_give_each_code_its_points(name):
    study = study_of(name)
    card = json.loads(study.model.export("rules", json=True))["scorecard"]
    (item,) = card["items"]
    points = [*item["code_points"], *(points_of(item, cell) for cell in CELLS["late"][2:])]
    chances = 1 / (1 + np.exp(-np.ravel(points) - card["start"]))
    np.testing.assert_allclose(chances, predicted(study)[:, -1])
    assert "code -999" in study.model.export("rules")


def test_a_trees_rules_say_what_a_code_counts_as():
    rules = study_of("tree").model.export("rules")
    assert "Where late holds a code (-999, -998), it counts as blank" in rules


def test_codes_are_no_drift_but_a_table_of_nothing_else_is_refused():
    study = study_of("logistic")
    with warnings.catch_warnings(action="error"):
        study.predict(loans(300))
    with pytest.raises(foldwise.InputError, match="special code in 300 of 300 rows"):
        study.predict(loans(300).with_columns(late=-999))


def test_undeclared_codes_are_offered_the_flag_and_an_absent_one_is_named():
    def words(**settings):
        findings = fit(loans(), "bad", model="logistic", **settings).summary["findings"]
        return " ".join(f"{each['message']} {each['remedy']}" for each in findings)

    assert '--special "late=-999,-998"' in words()
    assert "has the special code -997," in words(special={"late": [-999, -998, -997]})


@pytest.mark.parametrize(
    ("settings", "message"),
    [
        ({"special": {"lates": -999}}, 'Did you mean "late"'),
        ({"special": {"late": "refused"}}, 'pass --missing "refused"'),
        ({"special": {"town": 0}}, "each level has its own effect"),
        ({"special": {"state": [1, 2]}}, "nothing but the codes"),
        ({"special": {"bad": 0}}, "both --target and --special"),
        ({"special": CODES, "categorical": "late"}, "both --categorical and --special"),
    ],
)
def test_a_wrong_use_is_refused_with_the_remedy(settings, message):
    table = loans().with_columns(town=pl.Series(["a", "b"] * 300), state=pl.Series([1, 2] * 300))
    with pytest.raises(foldwise.InputError, match=message):
        fit(table, "bad", model="logistic", **settings)
