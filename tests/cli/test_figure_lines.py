from pathlib import Path

import numpy as np
import polars as pl

from tests.cli.running import run_here
from tests.made_tables import customers
from tests.report.studies import Parsed


def test_a_line_with_a_weighted_rate_says_that_its_counts_are_not(tmp_path, capfd):
    table, out = tmp_path / "table.csv", tmp_path / "run"
    customers().with_columns(w=np.resize([1, 2, 9], 400)).write_csv(table)
    flags = "--target", "left", "--model", "logistic", "--folds", 2, "--out", out
    for command in (("fit", table, *flags, "--weight", "w"), ("evaluate", out, table)):
        lines = run_here(capfd, *command).out.splitlines()
        counted = [line for line in lines if "catches" in line or "false alarms" in line]
        assert ["by weight; unweighted" in line for line in counted[:2]] == [True, True]
    assert "by weight" not in run_here(capfd, "fit", table, *flags).out


def test_large_amounts_have_no_exponent(command):
    customers().with_columns(price=pl.col("months") * 123_457 + 10**6).write_csv("t.csv")
    shown = command("fit", "t.csv", "--target", "price", "--model", "tree").out
    shown += command("export", "run", "--to", "rules").out
    shown += command("predict", "run", "t.csv", "--set", "calls=1").err
    assert "THEN price = " in shown
    assert "e+0" not in shown + Parsed(Path("run/report.html").read_text(encoding="utf-8")).text
