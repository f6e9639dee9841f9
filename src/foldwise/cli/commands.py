"""The commands. Each imports what it needs when it runs, so that --help is instant."""

import os
import sys
import threading
import warnings
from contextlib import AbstractContextManager, nullcontext
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, Any

import typer
from typer import Argument

from foldwise.cli.flags import (
    column_flags,
    flag,
    language_flag,
    list_flags,
    reading_flags,
    study_flags,
    validation_flags,
    with_flags,
)
from foldwise.cli.language import known, language
from foldwise.errors import FoldwiseWarning, InputError
from foldwise.messages import Language, system_language, text
from foldwise.runtime.extras import require_extra
from foldwise.runtime.files import expand_home, file_identities

if TYPE_CHECKING:
    from foldwise.model.deployed import DeployedModel

app = typer.Typer(no_args_is_help=True, pretty_exceptions_enable=False)

_Table = Annotated[
    str,
    Argument(
        metavar="TABLE", help="CSV, Excel, Parquet, ARFF, SPSS, Stata or SAS; - for standard input."
    ),
]
_Model = Annotated[Path, Argument(metavar="MODEL", help="A folder from fit, or its model.json.")]
_Json = Annotated[bool, flag(None, None, "Print JSON.", "--json")]
_Force = Annotated[bool, flag(None, None, "Go on if a column has changed wholesale.", "--force")]
_Page = Annotated[Path | None, flag(None, "PAGE", "Also write a page, such as check.html.")]
_Scheduler = Annotated[str | None, flag(None, "ADDRESS", "Run on this Dask scheduler.")]
_Port = Annotated[int, flag(None, "N", "8000 by default; 0 for any that is free.")]


def _show_version(wanted: bool) -> None:
    if wanted:
        from importlib.metadata import version

        print(f"foldwise {version('foldwise')}")
        raise typer.Exit


@app.callback()
@with_flags(lang=language_flag)
def _program(
    *,
    lang: Language | None,
    version: Annotated[
        bool, typer.Option("--version", callback=_show_version, help="Show the version.")
    ] = False,
) -> None:
    """From a table to a classifier that a person can read, trust and deploy."""


@app.command()
@with_flags(columns=column_flags, reading=reading_flags, lang=language_flag)
def inspect(
    *,
    table: _Table,
    target: Annotated[str | None, flag(None, "COLUMN", "The column to predict.")] = None,
    json: _Json = False,
    columns: dict[str, Any],
    reading: dict[str, Any],
    lang: Language | None,
) -> None:
    """Show how a table is read, before anything is fitted."""
    import msgspec

    from foldwise.cli.inspect_screen import show_table
    from foldwise.cli.screen import show_json
    from foldwise.core.findings import finding
    from foldwise.table.options import ReadOptions, Roles
    from foldwise.table.read.reading import read_table
    from foldwise.table.read.sampling import large_folder, sample
    from foldwise.table.typing.inspection import describe_table

    options = ReadOptions(**reading)
    given = {"ids" if name == "id" else name: value for name, value in columns.items() if value}
    raw = sample(folder) if (folder := large_folder(table)) else read_table(table, options)
    description = describe_table(raw, Roles(target, **given), options)
    if folder is not None:
        note = finding("table.sampled", "info", sample=raw.frame.height, rows=folder.rows)
        description["findings"].insert(0, msgspec.to_builtins(note))
        description["rows"] = folder.rows
    (show_json if json else show_table)(description)


@app.command()
@with_flags(
    study=study_flags,
    validation=validation_flags,
    columns=column_flags,
    reading=reading_flags,
)
def fit(
    *,
    table: _Table,
    target: Annotated[str, flag(None, "COLUMN", "The column to predict.")],
    out: Annotated[Path, flag(None, "DIR", "For the results; run by default.")] = Path("run"),
    json: _Json = False,
    scheduler: _Scheduler = None,
    study: dict[str, Any],
    validation: dict[str, Any],
    columns: dict[str, Any],
    reading: dict[str, Any],
    lang: Annotated[Language, flag(None, "en|zh", "The language to show and write.")] = "en",
) -> None:
    """Tune and compare models, measure the best on unseen rows, and save it with a report."""
    from foldwise.report.results import check_results_folder

    out = expand_home(out)
    check_results_folder(out, [table, study["test"], study["costs"]])
    with _workers(scheduler, study["jobs"]), warnings.catch_warnings():
        from foldwise import api
        from foldwise.cli.screen import show_json

        if not json:  # The screen shows the findings.
            warnings.simplefilter("ignore", FoldwiseWarning)
        result = api.fit(
            table, target, lang=known.flag or lang, **study, **validation, **columns, **reading
        )
    result.save(out)
    if json:
        show_json(result.summary)
    else:
        from foldwise.cli.study_screen import show_study

        show_study(result._outcome.summary, out)


@app.command()
@with_flags(listing=list_flags, reading=reading_flags, lang=language_flag)
def predict(
    *,
    model: _Model,
    table: _Table,
    out: Annotated[
        Path | None, flag(None, "FILE", "CSV, xlsx or Parquet; standard output by default.")
    ] = None,
    listing: dict[str, Any],
    force: _Force = False,
    scheduler: _Scheduler = None,
    reading: dict[str, Any],
    lang: Language | None,
) -> None:
    """Score a table. Given a folder of Parquet files, score each into the folder --out."""
    from foldwise.cli.screen import report_findings, report_line
    from foldwise.model.file import model_path
    from foldwise.model.prediction import Scorer
    from foldwise.table.options import ReadOptions

    model, source, out = expand_home(model), expand_home(table), out and expand_home(out)
    deployed = _open(model, lang)
    # Programs read the workbooks of an English model, and count on their headings.
    in_words = lang is not None or deployed.lang != "en"
    scorer = Scorer(deployed, ReadOptions(**reading), force=force, in_words=in_words, **listing)
    if out is not None:
        _check_scored_files(source, out)
    with _cluster(scheduler):
        done = scorer.write(str(source) if source.is_dir() else table, out, [model_path(model)])
    report_findings(done.findings)
    if out is not None:
        report_line(text("screen.scored", language(sys.stderr), count=done.written, out=out))


@app.command()
@with_flags(validation=validation_flags, reading=reading_flags, lang=language_flag)
def evaluate(
    *,
    model: _Model,
    table: _Table,
    json: _Json = False,
    force: _Force = False,
    out: _Page = None,
    validation: dict[str, Any],
    reading: dict[str, Any],
    lang: Language | None,
) -> None:
    """Measure a model on a labelled table, against the range promised at training."""
    from foldwise.cli.evaluation_screen import show_evaluation
    from foldwise.cli.screen import report_findings, report_line, show_json
    from foldwise.report.checks import check_page_name, write_page
    from foldwise.study.validate import evaluation
    from foldwise.table.options import ReadOptions

    deployed = _open(model, lang)
    if out is not None:
        check_page_name(out, [table])
    result = evaluation.evaluate(deployed, table, ReadOptions(**reading), force, **validation)
    report_findings(result.findings)
    if out is not None:
        write_page(result, out)
        report_line(f"Wrote {out}.")
    (show_json if json else show_evaluation)(result)


@app.command()
@with_flags(reading=reading_flags, lang=language_flag)
def monitor(
    *,
    model: _Model,
    table: _Table,
    by: Annotated[str | None, flag(None, "COLUMN", "A line for each of its periods.")] = None,
    json: _Json = False,
    out: _Page = None,
    reading: dict[str, Any],
    lang: Language | None,
) -> None:
    """Check whether a table without outcomes is still like the one that the model learned from."""
    from foldwise.cli.monitor_screen import show_monitoring
    from foldwise.cli.screen import report_line, show_json
    from foldwise.monitor import monitoring
    from foldwise.report.checks import check_page_name, write_page
    from foldwise.table.options import ReadOptions

    deployed = _open(model, lang)
    if out is not None:
        check_page_name(out, [table])
    result = monitoring.monitor(deployed, table, ReadOptions(**reading), by)
    if out is not None:
        write_page(result, out)
        report_line(f"Wrote {out}.")
    (show_json if json else show_monitoring)(result)


@app.command()
@with_flags(lang=language_flag)
def export(
    *,
    model: _Model,
    to: Annotated[str, flag(None, "FORMAT", "sql, python, onnx, pmml, excel, rules or dot.")],
    dialect: Annotated[
        str | None,
        flag(None, "NAME", "sqlite (the default), duckdb, postgres, mysql, spark or clickhouse."),
    ] = None,
    source_table: Annotated[str | None, flag(None, "NAME", "The table that SQL reads.")] = None,
    reasons: Annotated[int, flag(None, "N", "Add each row's N strongest factors to SQL.")] = 0,
    json: Annotated[bool, flag(None, None, "Print the rules as JSON.", "--json")] = False,
    out: Annotated[Path | None, flag(None, "FILE", "Standard output by default.")] = None,
    lang: Language | None,
) -> None:
    """Write a model for a database, a service, a decision engine or Excel, or as rules to read."""
    from foldwise.cli.screen import report_line, show_file
    from foldwise.export.formats import export_model, write_export
    from foldwise.model.file import model_path
    from foldwise.report.results import check_not_a_result

    model = expand_home(model)
    deployed = _open(model, lang)
    options = {"dialect": dialect, "source_table": source_table, "reasons": reasons, "json": json}
    content = export_model(deployed, to, lang, **options)
    if out is None:
        show_file(content)
    else:
        check_not_a_result(out)
        write_export(content, out, [model_path(model)])
        report_line(f"Wrote {out}.")


@app.command()
@with_flags(lang=language_flag)
def serve(
    *,
    model: _Model,
    host: Annotated[str, flag(None, "ADDRESS", "127.0.0.1 by default.")] = "127.0.0.1",
    port: _Port = 8000,
    lang: Language | None,
) -> None:
    """Score records over HTTP, at POST /predict."""
    require_extra("web", "foldwise serve", "fastapi", "uvicorn")
    from foldwise.cli.screen import report_line
    from foldwise.web.listening import is_loopback, listen
    from foldwise.web.service import make_service

    service = make_service(_open(model, lang), is_loopback(host), lang or "en")
    if not is_loopback(host):
        warning = f"The service has no login, so anyone who can reach {host} can use the model."
        warnings.warn(warning, FoldwiseWarning, stacklevel=1)
    listen(service, host, port, lambda url: report_line(f"Scoring at {url}/predict. Ctrl-C stops."))


@app.command("app")
@with_flags(lang=language_flag)
def open_app(
    *,
    port: _Port = 8000,
    folder: Annotated[
        Path, flag(None, "DIR", "For tables and runs; foldwise-runs by default.")
    ] = Path("foldwise-runs"),
    lang: Language | None,
) -> None:
    """Open a page on this computer, on which the whole job can be done."""
    require_extra("web", "foldwise app", "fastapi", "uvicorn")
    import webbrowser

    from foldwise.cli.screen import report_line
    from foldwise.web.application import make_app
    from foldwise.web.listening import listen

    def announce(url: str) -> None:
        report_line(f"The page is at {url}/. Ctrl-C stops.")
        if sys.stdout.isatty():
            threading.Thread(target=webbrowser.open, args=(url,), daemon=True).start()

    listen(make_app(expand_home(folder), lang or system_language()), "127.0.0.1", port, announce)


def _open(model: Path, lang: Language | None) -> "DeployedModel":
    from foldwise.model.file import read_model

    deployed = read_model(expand_home(model))
    known.model = deployed.lang
    return deployed.in_language(lang)


def _check_scored_files(source: Path, out: Path) -> None:
    """Refuse, before any file is scored, an --out that would cost an input or a saved model."""
    from foldwise.report.results import check_not_a_result
    from foldwise.table.read.folder import parquet_files

    check_not_a_result(out)
    parts = [source / name for name in parquet_files(source)[0]] if source.is_dir() else []
    inputs = file_identities(parts)
    for scored in (out / part.relative_to(source) for part in parts):
        check_not_a_result(scored)
        if file_identities([scored]) & inputs:
            raise InputError(f"{scored} is an input, and would be lost. Give --out another folder.")


def _workers(address: str | None, jobs: int | None) -> AbstractContextManager[None]:
    from foldwise.runtime.processes import worker_processes
    from foldwise.runtime.threads import resolve_jobs

    if address is not None:
        return _cluster(address)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    if cores and cores > 2:  # The exact count knows a container's quota, but is slow to get.
        cores = resolve_jobs(None)
    count = min(jobs if jobs and jobs > 0 else sys.maxsize, cores or 1) - 1
    return worker_processes(count, "foldwise.cli.worker")


def _cluster(address: str | None) -> AbstractContextManager[None]:
    if address is None:
        return nullcontext()
    from foldwise.runtime.cluster import connect

    return connect(address)
