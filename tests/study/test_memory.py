import numpy as np
import polars as pl
import pytest

import foldwise
from foldwise.study import memory
from tests.made_tables import customers


def test_a_file_too_large_is_refused_before_it_is_read(tmp_path, monkeypatch):
    constant = pl.select(pl.zeros(4_000_000, pl.Int8).alias(f"x{n}") for n in range(20))
    constant.write_parquet(tmp_path / "large.parquet")
    monkeypatch.setattr(memory, "available_bytes", lambda: 2**30)
    with pytest.raises(foldwise.InputError, match=r"about 1\.8 GiB .* 1\.0 GiB is free.* sample"):
        foldwise.fit(tmp_path / "large.parquet", "x0")


def test_a_text_file_of_short_cells_is_judged_by_their_number(tmp_path, monkeypatch):
    (tmp_path / "flags.csv").write_text("a,b,c,d\n" + "0,1,1,0\n" * 2**20)
    monkeypatch.setattr(memory, "available_bytes", lambda: 2**26)  # Eight times the file.
    with pytest.raises(foldwise.InputError, match=r"flags\.csv needs about 0\.1 GiB"):
        foldwise.fit(tmp_path / "flags.csv", "a")


def test_a_category_too_wide_to_encode_is_named_and_a_tree_still_fits(monkeypatch):
    shops = [f"shop {number}" for number in np.random.default_rng(0).integers(0, 100, 3_000)]
    table = customers(3_000).with_columns(shop=pl.Series(shops))
    monkeypatch.setattr(memory, "available_bytes", lambda: 1_500_000)
    with pytest.raises(foldwise.InputError, match='--drop "shop"'):
        foldwise.fit(table, "left", model="logistic")
    assert foldwise.fit(table, "left", model="tree").summary["model"] == "tree"
