"""A folder of Parquet files gives what one file of the same rows does."""

import polars as pl
import pyarrow.dataset
import pytest
from polars.testing import assert_frame_equal

import foldwise
from foldwise.errors import InputError
from foldwise.study import memory
from foldwise.table.read.reading import read_table
from tests.cli.running import run_here
from tests.made_tables import customers

ROWS = customers().sort("plan", maintain_order=True).select(pl.exclude("plan"), "plan")


def written(folder, files):
    for name, columns in files.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        pl.DataFrame(columns).write_parquet(folder / name)
    return folder


@pytest.fixture
def folder(tmp_path):
    keys = {"partitioning": ["plan"], "partitioning_flavor": "hive", "use_threads": False}
    pyarrow.dataset.write_dataset(ROWS.to_arrow(), tmp_path / "in", format="parquet", **keys)
    (tmp_path / "in" / "_SUCCESS").touch()
    return written(tmp_path / "in", {"_temporary/0.parquet": {"unfinished": [1]}})


def test_every_command_takes_a_folder(folder, tmp_path, capfd):
    study, whole = (foldwise.fit(each, "left", model="logistic") for each in (folder, ROWS))
    model = study.model
    assert study.summary["test"] == whole.summary["test"]
    assert_frame_equal(study.scores, whole.scores)
    assert_frame_equal(model.predict(folder, top=20), model.predict(ROWS, top=20))
    assert model.evaluate(folder)["test"] == model.evaluate(ROWS)["test"]
    assert model.monitor(folder, by="plan")["periods"] == model.monitor(ROWS, by="plan")["periods"]
    assert "in: 400 rows, 7 columns" in run_here(capfd, "inspect", folder).out

    study.save(run := tmp_path / "run")
    assert run_here(capfd, "predict", run, folder, "--out", tmp_path / "out").status == 0
    scored = pl.concat(map(pl.read_parquet, sorted((tmp_path / "out").rglob("*.parquet"))))
    assert_frame_equal(scored, model.predict(ROWS))
    over_input = "--top", 5, "--out", next(folder.glob("plan*/*.parquet"))
    assert run_here(capfd, "predict", run, folder, *over_input).status == 2
    assert read_table(folder).frame.height == 400


def test_keys_order_and_widths(tmp_path):
    files = {
        "day=a%2Fb/0.parquet": {"x": [1], "y": [None]},
        "day=__HIVE_DEFAULT_PARTITION__/000000_0": {"y": ["u"], "x": [2.5]},
        "day=c/0.pq": {"x": [3], "y": pl.Series(["v"], dtype=pl.Categorical), "day": ["c"]},
        "day=d/0.parquet": pl.DataFrame(schema={"x": pl.Int8, "y": pl.String}),
    }
    (tmp_path / "notes.txt").write_text("hello")
    table = read_table(written(tmp_path, files))
    assert table.frame.rows() == [("u", 2.5, None), (None, 1.0, "a/b"), ("v", 3.0, "c")]
    assert table.place(2) == "row 1 of day=c/0.pq"
    assert ["notes.txt" in each.message for each in table.findings] == [True]


@pytest.mark.parametrize(
    ("files", "words"),
    [
        ({"b.parquet": {"x": [1], "z": [1]}}, 'b.parquet has the column "z", and a.parquet does'),
        ({"b.parquet": {"y": [1]}}, 'a.parquet has the column "x", and b.parquet does not'),
        ({"k=1/b.parquet": {"x": [1]}}, 'k=1/b.parquet has the column "k"'),
        ({"b.parquet": {"x": ["1"]}}, "string in b.parquet, and number in a.parquet"),
        ({"_delta_log/0.parquet": {"x": [1]}}, "deleted rows"),
    ],
)
def test_files_that_disagree_are_named(tmp_path, files, words):
    with pytest.raises(InputError, match=words):
        read_table(written(tmp_path, {"a.parquet": {"x": [1]}} | files))


@pytest.mark.parametrize("kept", [0, 40])
def test_a_damaged_file_is_named(folder, kept):
    path = folder / "plan=none" / "part-0.parquet"
    path.write_bytes(path.read_bytes()[:kept])
    with pytest.raises(InputError, match=r"plan=none/part-0\.parquet is"):
        read_table(folder)


def test_a_folder_beyond_memory_is_refused_unread(folder, monkeypatch):
    monkeypatch.setattr(memory, "available_bytes", lambda: 1000)
    with pytest.raises(InputError, match="in needs about"):
        foldwise.fit(folder, "left")
