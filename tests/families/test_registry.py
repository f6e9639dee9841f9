"""A family needs only its own file and its line in the registry."""

import dataclasses
import json
import sqlite3
import subprocess
import sys

import numpy as np
import polars as pl
import pytest
import typer.main

import foldwise
from foldwise.cli.commands import app
from foldwise.families.base.form import Form
from foldwise.families.registry import FAMILIES
from tests.cli.running import run_here
from tests.families.toy import RAMP, RampForm
from tests.made_tables import customers

pytestmark = pytest.mark.filterwarnings("ignore::foldwise.FoldwiseWarning")


def test_a_new_family_goes_from_fit_to_reasons_report_and_sql(monkeypatch, tmp_path, capfd):
    monkeypatch.setitem(FAMILIES, RAMP.name, RAMP)
    monkeypatch.chdir(tmp_path)
    customers().write_csv("old.csv")
    new = customers(40, seed=1)
    new.write_csv("new.csv")

    fitted = run_here(capfd, "fit", "old.csv", "--target", "left", "--model", "ramp")
    assert "with: sum of ramps" in fitted.out
    summary = json.loads((tmp_path / "run" / "summary.json").read_bytes())
    assert summary["test"]["roc_auc"]["low"] > 0.75
    assert summary["effects"][0]["columns"][0]["feature"] == "months"
    page = (tmp_path / "run" / "report.html").read_text(encoding="utf-8")
    assert "sum of ramps" in page
    assert "The higher it is, the less likely" in page

    run_here(capfd, "predict", "run", "new.csv", "--reasons", 2, "--out", "scored.csv")
    scored = pl.read_csv("scored.csv")
    assert scored["reason_1"].str.starts_with("months = ").sum() > 20
    assert "months" in run_here(capfd, "export", "run", "--to", "rules").out

    database = sqlite3.connect(":memory:")
    database.execute(f"CREATE TABLE input_table ({', '.join(map(json.dumps, new.columns))})")
    database.executemany(f"INSERT INTO input_table VALUES ({', '.join('?' * 7)})", new.rows())
    rows = database.execute(run_here(capfd, "export", "run", "--to", "sql").out).fetchall()
    database.close()
    assert [row[1] for row in rows] == scored["prediction"].to_list()
    np.testing.assert_allclose([row[3] for row in rows], scored["p_yes"], atol=1e-9)


def test_an_ability_that_a_form_lacks_is_a_clear_error(monkeypatch):
    for ability in ("contributions", "effects", "expression"):
        monkeypatch.delattr(RampForm, ability)
    monkeypatch.setitem(FAMILIES, RAMP.name, dataclasses.replace(RAMP, explains=False))
    study = foldwise.fit(customers(), "left", model="ramp", folds=2)
    assert (study.summary["effects"], study.summary["exportable"]) == ([], None)
    with pytest.raises(foldwise.InputError, match='"ramp" model cannot give reasons'):
        study.predict(customers(5), reasons=1)
    for to, message in {"sql": "cannot be exported", "rules": "no rules", "dot": "tree"}.items():
        with pytest.raises(foldwise.InputError, match=message):
            study.model.export(to)


@pytest.mark.parametrize("family", FAMILIES.values(), ids=list(FAMILIES))
def test_every_family_is_complete(family):
    assert family.titles.keys() == {"en", "zh"}
    assert issubclass(family.form, Form)
    assert family.form.can("contributions") or family.form.can("as_card")
    assert family.form.can("expression") != family.form.holds_training_rows
    flag = next(p for p in typer.main.get_command(app).commands["fit"].params if p.name == "model")
    assert family.name in flag.help.replace(",", " ").replace(";", " ").replace(".", " ").split()


def test_the_ranks_are_distinct():
    assert len({family.rank for family in FAMILIES.values()}) == len(FAMILIES)


def test_the_registry_loads_no_engine():
    code = "import sys, foldwise.families.registry; print(*sys.modules)"
    loaded = subprocess.check_output([sys.executable, "-c", code], text=True).split()
    assert not {"sklearn", "numba", "scipy"} & set(loaded)
