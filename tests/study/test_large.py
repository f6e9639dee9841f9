"""A folder too large for memory, with the limits lowered so that a small one counts as such."""

import json

import numpy as np
import polars as pl
import pytest
from sklearn.linear_model import LogisticRegression, Ridge

import foldwise
from foldwise.errors import InputError
from foldwise.model.file import encode_model
from foldwise.study.large import holding_out
from foldwise.study.large.large_table import LargeTable
from foldwise.study.settings import Settings
from foldwise.table.match.matching import match_table
from foldwise.table.options import ReadOptions, Roles
from foldwise.table.read import parquet, sampling
from foldwise.table.read.reading import read_table
from tests.cli.running import run_here
from tests.made_tables import codes

pytestmark = pytest.mark.filterwarnings("ignore::foldwise.FoldwiseWarning")
ROWS = 24_000
SIDE = ["left", "grade", "bill", "size", "person", "day"]


def shoppers(rows=ROWS, seed=0):
    random = np.random.default_rng(seed)
    a, b, c = random.normal(size=(3, rows))
    shop, day = random.integers(0, 12, rows), random.integers(0, 300, rows)
    score = a + np.sin(2 * b) + a * c / 2 + np.cos(shop)
    noisy = score + random.logistic(size=rows)
    return pl.DataFrame({
        "a": a, "b": pl.Series(np.where(random.random(rows) < 0.05, np.nan, b)).fill_nan(None),
        "c": c, "shop": [f"s{each}" for each in shop], "left": np.where(noisy > 1, "yes", "no"),
        "grade": np.digitize(noisy, [-1, 1]), "bill": np.exp(noisy / 3) * 100,
        "size": random.integers(0, 4, rows), "person": day * 10 + random.integers(0, 40, rows),
        "day": day,
    })  # fmt: skip


TABLE, NEW = shoppers(), shoppers(seed=1)


@pytest.fixture(autouse=True)
def low_limits(monkeypatch):
    monkeypatch.setattr(sampling, "MOST_CELLS", 1000)
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 1500)
    monkeypatch.setattr(holding_out, "HELD_ROWS", 3000)
    monkeypatch.setattr(parquet, "BATCH_CELLS", 50_000)


def write(folder, table):
    for at, rows in enumerate(table.iter_slices(8000)):
        rows.write_parquet(folder / f"{at}.parquet")
    table.clear().write_parquet(folder / "empty.parquet")
    return folder


@pytest.fixture(scope="module")
def folder(tmp_path_factory):
    return write(tmp_path_factory.mktemp("large"), TABLE)


def fit(table, target, model, **options):
    drop = [name for name in SIDE if name not in (target, *map(options.get, ("weight", "group")))]
    return foldwise.fit(table, target, model=model, drop=drop, folds=2, **options)


def split(folder, **roles):
    opened = sampling.large_folder(folder)
    large = LargeTable.read(opened, None, ReadOptions(), Roles("left", **roles), Settings())
    rule, raw = large.training.hold_out, read_table(folder)
    return large, rule.is_training(raw, raw.lines), rule.is_tested(raw, opened.parts[0])


@pytest.mark.parametrize(
    ("target", "weight"), [("left", None), ("grade", "size"), ("bill", "size")]
)
def test_a_regression_has_the_coefficients_of_one_in_memory(folder, target, weight):
    name = "linear" if target == "bill" else "logistic"
    study = fit(folder, target, name, weight=weight, param={"alpha": 30})
    model, is_training = study.model._deployed, split(folder)[1]
    data = match_table(read_table(TABLE.filter(is_training)), model.schema, target=True)
    weights = weight and data.weights / TABLE[weight][study.scores["row"] - 1].mean()
    peer = (
        Ridge(30)
        if name == "linear"
        else LogisticRegression(C=1 / 30, solver="newton-cholesky", tol=1e-12)
    )
    peer.fit(model.encoding.transform(data.X), data.y, weights)
    unit = data.y.std() if name == "linear" else 1
    assert np.abs(np.array(model.form.scores.weights) - peer.coef_).max() < 1e-6 * unit


@pytest.mark.parametrize(
    ("target", "model", "options"),
    [
        ("left", "additive", {"monotone": {"a": "up", "c": "up"}}),
        ("left", "pairs", {"capacity": 0.1}),
        ("grade", "additive", {"weight": "size"}),
        ("bill", "additive", {}),
        ("bill", "additive", {"param": {"loss": "squared_error"}}),
        ("left", "scorecard", {"positive": "no"}),
        ("left", "boosting", {"weight": "size"}),
        ("grade", "boosting", {}),
        ("bill", "boosting", {}),
    ],
)
@pytest.mark.slow
def test_passes_recover_most_of_what_the_sample_loses(folder, target, model, options, tmp_path):
    study = fit(folder, target, model, **options)
    sampled = TABLE[study.scores["row"] - 1]
    assert sampled[target].to_list() == study.scores["actual"].to_list()
    others = fit(sampled, target, model, **options), fit(TABLE, target, model, **options)
    metric = "rmse" if target == "bill" else "log_loss"
    own, small, whole = (e.model.evaluate(NEW)["test"][metric]["value"] for e in (study, *others))
    assert own < small - (small - whole) / 4
    assert "fitted-on-all" in codes(study)
    study.save(tmp_path)
    if "monotone" in options:
        grid = NEW[[0] * 400].with_columns(c=np.linspace(-5, 5, 400))
        assert study.predict(grid, force=True)["p_yes"].is_sorted()
    if model == "scorecard":
        for each in study.model._deployed.form.as_card().characteristics:
            assert sum(each.rows) == split(folder)[1].sum()
            seen = np.flatnonzero(each.rows)
            assert (
                np.diff(np.take(each.points, seen[each.evidence()[0][seen].argsort()])) >= 0
            ).all()


@pytest.mark.parametrize("model", ["logistic", "tree"])
def test_the_figures_are_those_of_every_held_out_row(folder, model):
    study, (_, is_training, is_tested) = fit(folder, "left", model), split(folder)
    summary, again = study.summary, study.model.evaluate(TABLE.filter(is_tested))
    assert (is_training == ~is_tested).all()
    assert (summary["test"], summary["confusion"]) == (again["test"], again["confusion"])
    assert (summary["rows"], summary["protocol"]["kind"]) == (ROWS, "holdout")
    assert summary["class_rows"][1] == (TABLE["left"] == "yes").sum()
    assert ("fitted-on-sample" in codes(study)) == (model == "tree")


@pytest.mark.parametrize(
    "roles",
    [{"group": "person"}, {"time": "day"}, {"group": "person", "time": "day"}, {"group": "shop"}],
)
def test_the_split_respects_groups_and_time(folder, roles):
    large, is_training, is_tested = split(folder, **roles)
    training, tested = TABLE.filter(is_training), TABLE.filter(is_tested)
    assert (large.census.training, len(large.tables.test.y)) == (len(training), len(tested))
    assert is_training[large.tables.dataset.rows].all()
    assert 2000 < len(tested) < 6000
    if "group" in roles:
        assert not set(training[roles["group"]]) & set(tested[roles["group"]])
    if "time" in roles:
        assert training["day"].max() < tested["day"].min()


def test_blank_outcomes_and_values_beyond_the_sample(folder, tmp_path):
    row = int(np.setdiff1d(np.arange(9000, 9100), split(folder)[0].tables.dataset.rows)[0])
    changed = TABLE.with_columns(
        TABLE["shop"].clone().scatter(row, "new"),
        left=pl.when(pl.int_range(ROWS) >= 8500).then("left"),
    )
    study = fit(write(tmp_path, changed), "left", "logistic", test=NEW)
    assert (study.summary["rows"], study.summary["protocol"]["kind"]) == (ROWS - 8500, "test-table")
    assert "beyond-sample" in codes(study)


def test_a_damaged_file_leaves_the_earlier_results(folder, tmp_path, capfd):
    (table := tmp_path / "table").mkdir()
    call = (
        "fit",
        write(table, TABLE),
        "--target",
        "left",
        "--model",
        "logistic",
        "--out",
        tmp_path / "run",
    )
    assert f"of {ROWS:,} rows" in run_here(capfd, *call).out
    assert json.loads(run_here(capfd, "inspect", table, "--json").out)["rows"] == ROWS
    before = {path: path.read_bytes() for path in (tmp_path / "run").iterdir()}
    content = (table / "1.parquet").read_bytes()
    (table / "1.parquet").write_bytes(content[:4] + bytes(5000) + content[5004:])
    ending = run_here(capfd, *call)
    assert (ending.status, "1.parquet is a Parquet file that is cut" in ending.err) == (2, True)
    assert {path: path.read_bytes() for path in (tmp_path / "run").iterdir()} == before


def test_bins_beyond_memory_are_refused(folder, monkeypatch):
    monkeypatch.setattr("foldwise.study.memory.available_bytes", lambda: 800_000)
    with pytest.raises(InputError, match="needs only sums"):
        fit(folder, "left", "boosting")


@pytest.mark.slow
def test_a_cluster_gives_the_same_model_though_a_worker_dies(folder, monkeypatch):
    distributed = pytest.importorskip("distributed")
    from foldwise.study.large import file_passes

    monkeypatch.setattr(parquet, "BATCH_CELLS", 1 << 22)  # As the workers have it.
    local, passes, run = fit(folder, "left", "additive", group="person"), [], file_passes.map_shared
    options = {
        "n_workers": 2,
        "threads_per_worker": 1,
        "dashboard_address": None,
        "host": "127.0.0.1",
    }
    with distributed.LocalCluster(**options) as cluster, distributed.Client(cluster):

        def killing(job, parts, rows, on_done):
            def done(*_):
                passes.append(job)
                if len(passes) == 5:
                    cluster.workers[0].process.process.kill()

            return run(job, parts, rows, on_done=done)

        monkeypatch.setattr(file_passes, "map_shared", killing)
        monkeypatch.setattr(parquet, "_scan", None)  # This process must read no file.
        shared = fit(folder, "left", "additive", group="person")
    assert len(passes) > 5
    assert encode_model(shared.model._deployed) == encode_model(local.model._deployed)


def test_a_class_that_the_sample_lacks_is_refused_by_name(folder, tmp_path):
    row = int(np.setdiff1d(np.arange(9000, 9100), split(folder)[0].tables.dataset.rows)[0])
    changed = TABLE.with_columns(TABLE["left"].clone().scatter(row, "maybe"))
    with pytest.raises(InputError, match=r'from a sample.* 1\.parquet, row .*"maybe"'):
        fit(write(tmp_path, changed), "left", "logistic")


@pytest.mark.parametrize(
    ("target", "roles", "asked"),
    [
        ("left", {}, {}),
        ("grade", {"weight": "size"}, {"by": ["Shop", "day"]}),
        ("bill", {"group": "person", "time": "day"}, {"against": "grade"}),
    ],
)
def test_evaluating_in_batches_gives_the_figures_of_one_table(tmp_path, target, roles, asked):
    drop = set(SIDE) - {target, *roles.values()}
    model = foldwise.fit(TABLE[:3000], target, model="tree", drop=list(drop), **roles).model
    is_known = (pl.int_range(ROWS) < 300) | (pl.int_range(ROWS) >= 16_500)
    table = NEW.with_columns(pl.when(is_known).then(target))
    streamed, whole = (model.evaluate(each, **asked) for each in (write(tmp_path, table), table))
    for each in (streamed, whole):
        del each["table"], each["validation"]["weak_segments"]
    assert streamed == whole
    assert "16,200" in str(streamed["findings"])


def test_a_weak_segment_is_found_in_the_sample_of_a_large_folder(tmp_path, monkeypatch):
    monkeypatch.setattr(sampling, "SAMPLE_ROWS", 6000)
    model = fit(TABLE[:3000], "bill", "linear").model
    table = NEW.with_columns(bill=pl.col("bill") + 900 * (pl.col("shop") == "s3"))
    weakest = model.evaluate(write(tmp_path, table))["validation"]["weak_segments"][0]
    assert "s3" in weakest["conditions"][0]
