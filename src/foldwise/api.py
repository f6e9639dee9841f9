"""`fit` and `load`, and the objects that they return."""

import os
import warnings
from collections.abc import Iterable, Mapping, Sequence
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING, Any, Literal, TypeAlias, TypedDict, Unpack

import msgspec
import polars as pl

from foldwise.core.findings import Finding
from foldwise.errors import FoldwiseWarning
from foldwise.messages import Language
from foldwise.model.deployed import DeployedModel
from foldwise.model.file import encode_model, read_model
from foldwise.model.prediction import UNKNOWN_CELLS, Scorer, Totals
from foldwise.report.results import (
    CARD_FILE,
    CARD_MARK,
    READABLE_MODEL,
    RESULT_FILES,
    check_card_file,
    check_not_a_result,
    check_readable_folder,
    check_results_folder,
    has_card,
    has_readable,
)
from foldwise.runtime.files import expand_home
from foldwise.runtime.folder import write_folder
from foldwise.runtime.shared import kept_warning_filters
from foldwise.runtime.threads import thread_limit
from foldwise.table.options import ReadOptions, Roles
from foldwise.table.read.arrays import as_frame, from_records, is_values, with_target
from foldwise.table.write import write_table

if TYPE_CHECKING:
    from foldwise.export.record import RecordScorer
    from foldwise.study.running import Outcome

_Names: TypeAlias = str | Sequence[str]
_Place: TypeAlias = str | os.PathLike[str]


class _Reading(TypedDict, total=False):
    encoding: str | None
    separator: str | None
    decimal: Literal[".", ","] | None
    sheet: str | int | None
    header_row: int | None
    missing: _Names
    date_order: Literal["dmy", "mdy"] | None
    keep_footer: bool


class Model:
    """A fitted model with its schema and decision rule. Get one from `load` or `Study.model`.

    A table is a path, a pandas or Polars frame, a list of dicts, or a NumPy array if the model was
    fitted on one.
    The reading options are those of `fit`.

    >>> import foldwise
    >>> model = foldwise.fit("examples/german-credit.csv", "risk", model="logistic").model
    >>> model.predict("examples/german-credit.csv", reasons=1).columns
    ['prediction', 'p_bad', 'p_good', 'reason_1']
    """

    def __init__(self, deployed: DeployedModel) -> None:
        self._deployed = deployed

    def __repr__(self) -> str:
        return f"<foldwise.Model {self.name} of {self.target!r}>"

    @property
    def name(self) -> str:
        """The family, as in `--model`."""
        return self._deployed.name

    @property
    def target(self) -> str:
        return self._deployed.schema.target.name

    @property
    def classes(self) -> list[Any]:
        """The target's labels; none for a numeric outcome."""
        return list(self._deployed.schema.target.labels)

    @property
    def _features(self) -> list[str]:
        return [name for name in self._deployed.schema.names if name != self.target]

    def _in(self, lang: Language | None) -> DeployedModel:
        return self._deployed.in_language(lang)

    def predict(
        self,
        table: Any,
        *,
        reasons: int = 0,
        force: bool = False,
        id: _Names = (),
        top: float | None = None,
        set: Mapping[str, Any] | None = None,
        lang: Language | None = None,
        **reading: Unpack[_Reading],
    ) -> Any:
        """The ID columns, `prediction`, `p_<label>` for each class, and `reasons` reasons per row.

        An additive model of a quantity adds `prediction_low` and `prediction_high`, a 95% interval.
        A scorecard adds `score`. `id` names more columns to carry. `top` keeps the riskiest rows,
        by number or by share. `set` maps columns to the values to score every row with.

        The result is a pandas frame for a pandas frame, with its index, and otherwise a Polars
        frame. A column that has changed wholesale raises InputError unless `force` is set.
        """
        options, is_pandas = _read_options(reading), hasattr(table, "iloc")
        scorer = Scorer(self._in(lang), options, reasons, force, _names(id), top, set or {})
        table, totals = as_frame(table, self._features), Totals()
        totals.picked = [] if is_pandas else None
        scored = pl.concat(scorer.batches(table, totals), how="vertical_relaxed")
        _warn(totals.findings)
        if not is_pandas:
            return scored
        columns = {column.name: column.to_list() for column in scored}
        return type(table)(columns, index=table.index[totals.picked] if top else table.index)

    def predict_one(self, record: Mapping[str, Any], *, reasons: int = 0) -> dict[str, Any]:
        """`predict` for one dict of columns, as a dict. None is a blank. Threads may share it.

        It takes microseconds, but milliseconds with `reasons`, or for `knn` and `svm`. One record
        cannot show that a column has changed wholesale, so run `monitor` on what you have scored.
        """
        if not reasons and (score := self._record_scorer) is not None:
            try:
                return score(record)
            except (KeyError, TypeError, ValueError, OverflowError):
                pass  # The reader of tables reads more forms, and explains what it cannot.
        scorer, totals = Scorer(self._deployed, ReadOptions(), reasons, False), Totals()
        (scored,) = scorer.batches(from_records([record]), totals)
        _warn(each for each in totals.findings if each.code in UNKNOWN_CELLS)
        return scored.row(0, named=True)

    @cached_property
    def _record_scorer(self) -> "RecordScorer | None":
        from foldwise.export.record import record_scorer

        return record_scorer(self._deployed)

    def __getstate__(self) -> dict[str, Any]:
        return {"_deployed": self._deployed}

    def as_estimator(self) -> Any:
        """The model as a fitted scikit-learn estimator, which takes the table's own columns.

        Its `predict` follows the model's decision rule, and its `fit` changes nothing.
        """
        from foldwise.export.estimator import ModelClassifier, ModelRegressor

        return (ModelClassifier if self.classes else ModelRegressor)(self._deployed)

    def evaluate(
        self,
        table: Any,
        *,
        force: bool = False,
        by: _Names = (),
        against: str | None = None,
        out: _Place | None = None,
        lang: Language | None = None,
        **reading: Unpack[_Reading],
    ) -> dict[str, Any]:
        """The figures on a labelled table or a pair `(X, y)`: what `evaluate --json` prints.

        `by` names columns whose segments are measured, and `against` one with the present score.
        With `out`, a page is written too.
        """
        from foldwise.report.checks import check_page_name, write_page
        from foldwise.study.validate.evaluation import evaluate

        if out is not None:
            check_page_name(out, [table])
        table, options = _labelled(table, self._features, self.target), _read_options(reading)
        evaluation = evaluate(self._in(lang), table, options, force, _names(by), against)
        if out is not None:
            write_page(evaluation, out)
        _warn(evaluation.findings)
        return _plain(evaluation)

    def monitor(
        self,
        table: Any,
        *,
        by: str | None = None,
        out: _Place | None = None,
        lang: Language | None = None,
        **reading: Unpack[_Reading],
    ) -> dict[str, Any]:
        """How a table without outcomes differs from training: what `monitor --json` prints.

        `by` names a column of dates or periods. With `out`, a page is written too.
        """
        from foldwise.monitor.monitoring import monitor
        from foldwise.report.checks import check_page_name, write_page

        if out is not None:
            check_page_name(out, [table])
        table = as_frame(table, self._features)
        monitoring = monitor(self._in(lang), table, _read_options(reading), by)
        if out is not None:
            write_page(monitoring, out)
        return _plain(monitoring)

    def export(
        self,
        to: str,
        *,
        dialect: str | None = None,
        source_table: str | None = None,
        reasons: int = 0,
        json: bool = False,
        out: _Place | None = None,
        lang: Language | None = None,
    ) -> Any:
        """The model as text ("sql", "python", "pmml", "rules", "dot") or bytes ("onnx", "excel").

        With `out`, it is also written to that file. Text is written in UTF-8.
        """
        from foldwise.export.formats import export_model, write_export

        options = {
            "dialect": dialect,
            "source_table": source_table,
            "reasons": reasons,
            "json": json,
        }
        content = export_model(self._deployed, to, lang, **options)
        if out is not None:
            check_not_a_result(Path(out))
            write_export(content, out)
        return content


class Study:
    """What `fit` found. In a notebook it shows as the report.

    >>> import foldwise
    >>> study = foldwise.fit("examples/german-credit.csv", "risk", model="logistic")
    >>> study.summary["test"]["roc_auc"]["low"] > 0.7
    True
    """

    def __init__(self, outcome: "Outcome", inputs: Sequence[Path] = ()) -> None:
        self._outcome = outcome
        self._inputs = inputs

    def __repr__(self) -> str:
        summary = self._outcome.summary
        return f"<foldwise.Study {summary.model} of {summary.target!r}, {summary.rows:,} rows>"

    def _repr_html_(self) -> str:
        from foldwise.report.page import notebook_html

        return notebook_html(self._outcome.summary, self._outcome.model)

    @cached_property
    def summary(self) -> dict[str, Any]:
        """The contents of `summary.json`."""
        return _plain(self._outcome.summary)

    @property
    def model(self) -> Model:
        """The chosen model, refitted on all rows."""
        return Model(self._outcome.model)

    @property
    def readable(self) -> Model | None:
        """The best readable model, if the chosen one is not readable. Otherwise None."""
        return None if self._outcome.readable is None else Model(self._outcome.readable)

    @property
    def scores(self) -> pl.DataFrame:
        """The contents of `scores.csv`."""
        return self._outcome.scores

    def predict(
        self,
        table: Any,
        *,
        reasons: int = 0,
        force: bool = False,
        id: _Names = (),
        top: float | None = None,
        set: Mapping[str, Any] | None = None,
        lang: Language | None = None,
        **reading: Unpack[_Reading],
    ) -> Any:
        """Short for `model.predict`."""
        return self.model.predict(
            table, reasons=reasons, force=force, id=id, top=top, set=set, lang=lang, **reading
        )

    def save(self, folder: _Place) -> None:
        """Write `model.json`, `summary.json`, `report.html` and `scores.csv`: all, or none.

        A `readable` model goes to `readable/model.json`, and a scorecard to `scorecard.xlsx`. They
        replace an earlier study's files. Any other file of these names raises InputError.
        """
        from foldwise.model.card_workbook import card_workbook
        from foldwise.report.page import render_page

        outcome, folder = self._outcome, expand_home(folder)
        check_results_folder(folder, self._inputs)
        summary = msgspec.json.format(msgspec.json.encode(outcome.summary)) + b"\n"
        page = render_page(outcome.summary, str(folder), outcome.model).encode()
        writers = (
            lambda path: path.write_bytes(encode_model(outcome.model)),
            lambda path: path.write_bytes(summary),
            lambda path: path.write_bytes(page),
            lambda path: write_table(outcome.scores, path),
        )
        files = dict(zip(RESULT_FILES, writers, strict=True))
        if (readable := outcome.readable) is not None:
            check_readable_folder(folder, self._inputs)
            files[READABLE_MODEL] = lambda path: path.write_bytes(encode_model(readable))
        if (card := outcome.summary.scorecard) is not None:
            check_card_file(folder, self._inputs)
            workbook = card_workbook(card, outcome.summary.lang, CARD_MARK)
            files[CARD_FILE] = lambda path: path.write_bytes(workbook)
        outdated = [READABLE_MODEL] * has_readable(folder) + [CARD_FILE] * has_card(folder)
        write_folder(folder, files, outdated)


def load(model: _Place) -> Model:
    """Open a saved model, given its folder or its `model.json`.

    >>> import foldwise
    >>> foldwise.fit("examples/german-credit.csv", "risk", model="logistic").save("run")
    >>> load("run").classes
    ['bad', 'good']
    """
    return Model(read_model(expand_home(model)))


def fit(
    table: Any,
    target: Any,
    *,
    model: _Names = (),
    readable: bool = False,
    positive: Any = None,
    miss_cost: float | None = None,
    costs: Any = None,
    metric: str | None = None,
    min_recall: float | None = None,
    min_precision: float | None = None,
    capacity: float | None = None,
    threshold: float | None = None,
    task: Literal["classification", "regression"] | None = None,
    pca: bool = False,
    lang: Literal["en", "zh"] = "en",
    id: _Names = (),
    drop: _Names = (),
    keep: _Names = (),
    categorical: _Names = (),
    numeric: _Names = (),
    exact: _Names = (),
    ordinal: Mapping[str, Sequence[Any]] | None = None,
    special: Mapping[str, Any] | None = None,
    weight: str | None = None,
    group: str | None = None,
    time: str | None = None,
    test: Any = None,
    param: Mapping[str, Any] | None = None,
    monotone: Mapping[str, Literal["up", "down"]] | None = None,
    bands: Mapping[str, Any] | None = None,
    points: float | None = None,
    odds: float | None = None,
    pdo: float | None = None,
    by: _Names = (),
    against: str | None = None,
    folds: int = 5,
    seed: int = 0,
    jobs: int | None = None,
    **reading: Unpack[_Reading],
) -> Study:
    """Tune and compare the model families on a table, and measure the choice on unseen rows.

    `table`, `test` and `costs` are each a path, or a pandas or Polars frame. `target` names a
    column, or holds the outcomes as a series, an array or a list, as in `fit(X, y)`. Then `table`
    may also be a NumPy array, and `test` a pair `(X, y)`.

    Every other argument means what the flag of the same name means in `foldwise fit`. `ordinal`
    maps a column to its levels, lowest first, `special` a column to its codes, `monotone` a column
    to "up" or "down", `bands` a column to its cuts, and `param` a parameter to a value or a list of
    them. The reading options are `encoding`, `separator`, `decimal`, `sheet`, `header_row`,
    `missing`, `date_order` and `keep_footer`. A serious finding is also raised as a
    FoldwiseWarning.

    >>> fit("examples/german-credit.csv", "risk", model="tree", miss_cost=5)
    <foldwise.Study tree of 'risk', 1,000 rows>
    """
    from foldwise.study.running import run_study
    from foldwise.study.settings import Settings

    with kept_warning_filters:
        table = as_frame(table)
        if is_values(target, table):
            table, target = with_target(table, target)
        if isinstance(test, tuple):
            columns = table.columns if isinstance(table, pl.DataFrame) else ()
            test = _labelled(test, [name for name in columns if name != target], str(target))
    roles = Roles(
        target,
        task,
        ids=_names(id),
        drop=_names(drop),
        keep=_names(keep),
        categorical=_names(categorical),
        numeric=_names(numeric),
        exact=_names(exact),
        ordinal={name: _names(levels) for name, levels in (ordinal or {}).items()},
        special={name: _names(codes) for name, codes in (special or {}).items()},
        weight=weight,
        group=group,
        time=time,
    )
    settings = Settings(
        models=tuple(name.strip() for names in _names(model) for name in names.split(",")),
        positive=positive,
        miss_cost=miss_cost,
        costs=costs,
        metric=metric,
        min_recall=min_recall,
        min_precision=min_precision,
        capacity=capacity,
        threshold=threshold,
        pca=pca,
        readable=readable,
        lang=lang,
        params={name: _listed(values) for name, values in (param or {}).items()},
        monotone=monotone or {},
        bands=bands or {},
        points=points,
        odds=odds,
        pdo=pdo,
        by=_names(by),
        against=against,
        folds=folds,
        seed=seed,
    )
    with thread_limit(jobs), kept_warning_filters:
        outcome = run_study(table, test, _read_options(reading), roles, settings)
    _warn(each for each in outcome.summary.findings if each.severity == "serious")
    paths = [
        expand_home(each) for each in (table, test, costs) if isinstance(each, str | os.PathLike)
    ]
    return Study(outcome, [path if str(path) == "-" else path.absolute() for path in paths])


def _labelled(table: Any, features: Sequence[str], target: str) -> Any:
    if isinstance(table, tuple) and len(table) == 2:
        return with_target(as_frame(table[0], features), table[1], target)[0]
    return as_frame(table, features)


def _listed(values: Any) -> list[Any]:
    is_single = isinstance(values, str | Mapping) or not isinstance(values, Iterable)
    return [values] if is_single else list(values)


def _names(names: Any) -> tuple[str, ...]:
    return () if names is None else tuple(map(str, _listed(names)))


def _read_options(reading: _Reading) -> ReadOptions:
    for name in reading.keys() - _Reading.__optional_keys__:
        raise TypeError(f"foldwise got an unexpected keyword argument {name!r}")
    given: dict[str, Any] = {**reading, "missing": _names(reading.get("missing"))}
    return ReadOptions(**given)


def _plain(record: msgspec.Struct) -> dict[str, Any]:
    return msgspec.json.decode(msgspec.json.encode(record))


def _warn(findings: Iterable[Finding]) -> None:
    for each in findings:
        if each.severity != "info":
            warnings.warn(f"{each.message} {each.remedy}".strip(), FoldwiseWarning, stacklevel=3)
