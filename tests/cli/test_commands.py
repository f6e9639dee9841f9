import io
import json
import subprocess
import sys
from pathlib import Path

import polars as pl
import pytest

from tests.cli.running import finish, start
from tests.made_tables import bills, crossed, customers, grades


def test_fit_prints_the_answer_and_rules_and_writes_four_files(command, table):
    ending = command("fit", table, "--target", "left", "--model", "tree", "--out", "out")
    summary = json.loads(Path("out/summary.json").read_bytes())
    assert ending.status == 0
    assert ending.out.startswith('Predicting left = "yes"')
    assert f"{summary['test']['roc_auc']['low']:.3f} to" in ending.out
    assert ending.out.count("  IF ") == summary["tree"]["leaves"]
    assert "plan = monthly" in ending.out
    assert "utf-8, separated by commas" in ending.out
    assert {path.name for path in Path("out").iterdir()} == {
        "model.json",
        "summary.json",
        "report.html",
        "scores.csv",
    }


def test_monotone_and_special_columns_are_given_by_flags(command):
    crossed(300).drop("spent").write_csv("calls.csv")
    flags = "--target left --special calls=-9 --special calls=-8"
    columns = json.loads(command("inspect", "calls.csv", *flags.split(), "--json").out)["columns"]
    assert (list(columns[3]["special"]), columns[3]["min"]) == (["-9", "-8"], 0)
    flags += " --model additive --monotone calls=up --monotone months=down --folds 2"
    ending = command("fit", "calls.csv", *flags.split())
    assert "The prediction never falls as these rise: calls." in ending.out
    assert "The prediction never rises as these rise: months." in ending.out
    assert "code -8" in ending.out


def test_fit_takes_its_flags_and_prints_only_json(command, table):
    Path("costs.csv").write_text("actual,predicted,cost\nyes,no,3\nno,yes,1\n")
    flags = (
        "--model tree,logistic --param max_depth=2 --param alpha=1,10 --costs costs.csv --folds 3"
    )
    flags += " --ordinal plan=none,monthly,yearly --drop city --seed 7 --jobs 1 --json"
    summary = json.loads(command("fit", table, "--target", "left", *flags.split()).out)
    grids = {row["model"]: row["grid"] for row in summary["leaderboard"]}
    assert (grids["tree"]["max_depth"], grids["logistic"]["alpha"]) == ([2], [1, 10])
    assert (summary["threshold"], summary["seed"], summary["protocol"]["tuning_folds"]) == (
        0.25,
        7,
        3,
    )
    assert "city" not in [column["name"] for column in summary["columns"]]
    assert summary == json.loads(Path("run/summary.json").read_bytes())


@pytest.mark.parametrize(
    ("make", "target", "name", "words"),
    [
        (customers, "left", "logistic", "for each +10"),
        (customers, "left", "additive", "  monthly  "),
        (customers, "left", "linear-svm", "  reference"),
        (customers, "left", "mlp", "Strongest columns"),
        (grades, "grade", "logistic", "mean over the classes"),
        (bills, "bill", "linear", "Effects on bill"),
        (bills, "bill", "tree", "THEN bill = "),
    ],
)
def test_each_kind_of_model_is_told_in_the_tables_words(command, make, target, name, words):
    make().write_csv("table.csv")
    assert words in command("fit", "table.csv", "--target", target, "--model", name).out


def test_workers_change_no_file_and_a_pipe_gets_no_progress(table, tmp_path):
    endings = [
        finish(start("fit", table, "--target", "left", "--out", tmp_path / jobs, "--jobs", jobs))
        for jobs in "12"
    ]
    assert all(line.startswith("foldwise: compiling") for line in endings[1].err.splitlines())
    for name in ("model.json", "summary.json", "scores.csv"):
        assert (tmp_path / "1" / name).read_bytes() == (tmp_path / "2" / name).read_bytes()


def test_predict_keeps_ids_and_order_whatever_the_columns_order(command, table, model):
    scored = pl.read_csv(io.StringIO(command("predict", model, table).out))
    assert scored.columns == ["customer_id", "prediction", "p_no", "p_yes"]
    assert scored["customer_id"].equals(customers()["customer_id"])
    customers().drop("left").select(
        pl.lit(1).alias("extra"), *reversed(customers().columns[:-1])
    ).write_csv("next.csv")
    assert (
        command("predict", model / "model.json", "next.csv", "--out", "scored.parquet").status == 0
    )
    assert pl.read_parquet("scored.parquet").equals(scored)


def test_a_recoded_column_stops_predict_unless_forced(command, model):
    customers().with_columns(pl.col("plan").str.head(1)).write_csv("next.csv")
    refused = command("predict", model, "next.csv")
    assert (refused.status, refused.out) == (2, "")
    assert '"plan"' in refused.err
    forced = command("predict", model, "next.csv", "--force")
    assert (forced.status, forced.out.count("\n")) == (0, 401)
    assert '"plan"' in forced.err


def test_predict_scores_a_folder_file_by_file(command, table, model):
    Path("parts/b").mkdir(parents=True)
    customers().head(250).write_parquet("parts/a.parquet")
    customers().tail(150).write_parquet("parts/b/c.parquet")
    assert "400 scored rows" in command("predict", model, "parts", "--out", "scored").err
    command("predict", model, table, "--out", "whole.parquet")
    assert pl.read_parquet(["scored/a.parquet", "scored/b/c.parquet"]).equals(
        pl.read_parquet("whole.parquet")
    )


def test_evaluate_says_whether_the_promise_held(command, model):
    customers(2_000, seed=1).with_columns(pl.col("left").shuffle(0)).write_csv("next.csv")
    assert command("evaluate", model, "next.csv").out.startswith(
        "AUC is worse than the range promised"
    )
    assert json.loads(command("evaluate", model, "next.csv", "--json").out)["verdict"] == "worse"


def test_evaluate_doubts_a_score_above_the_promise(command, table):
    unpruned = ("max_leaf_nodes=None", "min_samples_leaf=1", "shrinkage=0")
    flags = [word for each in unpruned for word in ("--param", each)]
    command("fit", table, "--target", "left", "--model", "tree", *flags, "--out", "deep")
    assert "used in training" in " ".join(command("evaluate", "deep", table).out.split())


def test_inspect_shows_kinds_and_decisions(command, table):
    columns = {c["name"]: c for c in json.loads(command("inspect", table, "--json").out)["columns"]}
    assert [columns[name]["kind"] for name in ("customer_id", "months", "plan")] == [
        "id",
        "number",
        "category",
    ]
    shown = command("inspect", table, "--ordinal", "plan=none,monthly,yearly", "--id", "city").out
    assert "none < monthly < yearly" in shown
    assert '--keep "customer_id"' in shown


def test_users_text_cannot_act_on_the_terminal(command):
    plans = {"monthly": "[red]m[/red] :smile:", "yearly": "\x1b[2Jy"}
    customers().with_columns(pl.col("plan").replace(plans)).rename({"left": "[b]\x07"}).write_csv(
        "odd.csv"
    )
    for arguments in (
        ["inspect", "odd.csv"],
        ["fit", "odd.csv", "--target", "[b]\x07", "--model", "additive"],
    ):
        out = command(*arguments).out
        assert "[red]m[/red] :smile:" in out
        assert r"\x1b[2Jy" in out
        assert not {"\x1b", "\x07"} & set(out)


@pytest.mark.parametrize(
    ("content", "arguments", "cause"),
    [
        (None, "fit absent.csv --target y", "absent.csv"),
        ("", "fit t.csv --target y", "empty"),
        ("x,y\n", "fit t.csv --target y", "no rows"),
        ("x,y\n1.5,a\n2,a\n4,a\n", "fit t.csv --target y", "nothing to learn"),
        ("x,y\n1.5,a\ninf,b\n4,a\n7,b\n", "fit t.csv --target y", "infinite"),
        ("x,year\n1.5,a\n2,b\n", "fit t.csv --target yaer", 'Did you mean "year"'),
        ("x,y\n1.5,a\n", "fit t.csv --target y --out t.csv", "is a file"),
        ("x,y\n1.5,a\n", "fit t.csv --target y --param depth", "Write it as"),
        ("x,y\n1.5,a\n", "predict t.csv t.csv", "is no model file"),
        ("x,y\n1.5,a\n", "predict . t.csv", "model.json"),
        ("x,y\n1.5,a\n", "fit t.csv", "--target"),
    ],
)
def test_bad_input_exits_with_2_and_a_cause(command, content, arguments, cause):
    if content is not None:
        Path("t.csv").write_text(content)
    ending = command(*arguments.split())
    assert (ending.status, ending.out) == (2, "")
    assert cause in ending.err
    assert not Path("run").exists()


def test_predict_never_writes_over_its_input(command, table, model):
    before = table.read_bytes()
    assert command("predict", model, table, "--out", table).status == 2
    assert table.read_bytes() == before


def test_arguments_are_taken_as_typed(command):
    """On Windows each could be expanded: to data1.csv, to the file x, and to the home folder."""
    Path("data[1].csv").write_text("mark\n" + "?\n~\n%OS%\na\nb\n" * 4)
    Path("data1.csv").write_text("other\n1\n2\n")
    Path("x").touch()
    flags = ["--missing", "?", "--missing", "~", "--missing", "%OS%", "--json"]
    (column,) = json.loads(command("inspect", "data[1].csv", *flags).out)["columns"]
    assert (column["name"], column["missing"]) == ("mark", 12)


def test_a_path_may_start_at_the_home_folder(command, table, monkeypatch):
    Path("home/parts").mkdir(parents=True)
    customers().write_parquet("home/parts/a.parquet")
    for name in ("HOME", "USERPROFILE"):
        monkeypatch.setenv(name, str(Path("home").absolute()))
    for arguments in (
        ["fit", table, "--target", "left", "--model", "tree", "--out", "~/run"],
        ["predict", "~/run", "~/parts", "--out", "~/scored"],
        ["evaluate", "~/run", table],
        ["export", "~/run", "--to", "rules", "--out", "~rules"],
    ):
        assert command(*arguments).status == 0
    assert {path.name for path in Path().iterdir()} == {"home", "~rules"}
    assert Path("home/scored/a.parquet").exists()


def test_commands_work_without_a_console(command, table, monkeypatch):
    with monkeypatch.context() as pythonw:
        for arguments, status in [
            (["fit", table, "--target", "left", "--model", "tree"], 0),
            (["predict", "run", table], 0),
            (["export", "run", "--to", "rules"], 0),
            (["inspect", "-"], 2),
        ]:
            for name in ("stdin", "stdout", "stderr"):
                pythonw.setattr(sys, name, None)
            assert command(*arguments).status == status
    assert Path("run/report.html").exists()


def loaded_packages(*arguments, **options):
    report = "import atexit, sys; atexit.register(lambda: print(*sys.modules, file=sys.stderr))"
    process = start(*arguments, prelude=report, stdin=subprocess.PIPE)
    ending = finish(process, **options)
    assert ending.status == 0, ending.err
    return ending.out, set(ending.err.split())


def test_help_loads_nothing_heavy():
    out, loaded = loaded_packages("--help")
    assert "predict" in out
    assert "typer" in loaded
    assert not loaded & {"numba", "sklearn", "numpy", "polars"}


def test_predict_reads_standard_input_without_scikit_learn(table, model):
    out, loaded = loaded_packages("predict", model, "-", stdin=table.read_bytes())
    assert out.count("\n") == 401
    assert "sklearn" not in loaded
