import gzip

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


def test_a_table_needs_about_as_much_in_any_format_under_any_name(tmp_path, monkeypatch):
    table = pl.DataFrame(np.random.default_rng(0).integers(0, 9, (300_000, 10)))
    table.write_csv(tmp_path / "csv")
    table.write_parquet(tmp_path / "pq")
    (tmp_path / "gz").write_bytes(gzip.compress((tmp_path / "csv").read_bytes(), 1))
    needs = []
    monkeypatch.setattr(memory, "require_memory", lambda needed, *_: needs.append(needed))
    for name in ("csv", "gz", "pq"):
        memory.check_reading(tmp_path / name)
    assert needs[1] == pytest.approx(needs[0], rel=0.05)
    assert needs[2] == pytest.approx(needs[0], rel=0.3)


@pytest.mark.parametrize(
    ("entry", "root", "limit", "held"),
    [
        ("0:", "", "memory.max", "anon"),
        ("4:memory", "memory", "memory.limit_in_bytes", "total_rss"),
    ],
)
@pytest.mark.parametrize("limited", ["", "jobs", "jobs/mine"])
def test_the_limit_of_the_own_cgroup_or_one_above_it_counts(
    tmp_path, monkeypatch, entry, root, limit, held, limited
):
    (tmp_path / "own").write_text(f"2:cpu:/other\n{entry}:/jobs/mine\n")
    (tmp_path / root / "jobs/mine").mkdir(parents=True)
    (tmp_path / root / "jobs/mine" / limit).write_text("max\n")
    (tmp_path / root / limited / limit).write_text("5000\n")
    (tmp_path / root / limited / "memory.stat").write_text(f"file 3000\n{held} 1000\n")
    monkeypatch.setattr(memory, "_OWN_GROUPS", tmp_path / "own")
    monkeypatch.setattr(memory, "_GROUPS", tmp_path)
    assert memory.available_bytes() == 4000
