"""Groups of flags that several commands share, and the parsing of NAME=A,B,C values."""

import ast
import csv
import functools
import inspect
from collections.abc import Callable
from typing import Annotated, Any

from typer import Option

from foldwise.cli.language import known
from foldwise.errors import InputError
from foldwise.messages import Language


def flag(panel: str | None, metavar: str | None, help: str, *names: str) -> Any:
    return Option(*names, metavar=metavar, help=help, rich_help_panel=panel, show_default=False)


def with_flags(
    **groups: Callable[..., Any],
) -> Callable[[Callable[..., None]], Callable[..., None]]:
    """Add each group's flags to a command, which gets the group's result as one argument."""
    members = {name: inspect.signature(group).parameters for name, group in groups.items()}

    def decorate(command: Callable[..., None]) -> Callable[..., None]:
        @functools.wraps(command)
        def run(**given: Any) -> None:
            for name, group in groups.items():
                given[name] = group(**{member: given.pop(member) for member in members[name]})
            command(**given)

        flags = [
            each.replace(kind=inspect.Parameter.KEYWORD_ONLY)
            for name, own in inspect.signature(command).parameters.items()
            for each in (members[name].values() if name in members else [own])
        ]
        run.__signature__ = inspect.Signature(flags)  # type: ignore[attr-defined]
        run.__annotations__ = {each.name: each.annotation for each in flags}
        return run

    return decorate


_reading = functools.partial(flag, "Reading (an ordinary file needs none of these)")
_column = functools.partial(flag, "Columns", "COLUMN")
_deciding = functools.partial(flag, "Decisions")
_card = functools.partial(flag, "Scorecard (with --model scorecard)")
_validating = functools.partial(flag, "Validation", "COLUMN")
_tuning = functools.partial(flag, "Models")


def reading_flags(
    encoding: Annotated[str | None, _reading("NAME", "Such as utf-8, gb18030 or cp1252.")] = None,
    separator: Annotated[str | None, _reading("CHAR", "Or comma, semicolon, tab, space.")] = None,
    decimal: Annotated[str | None, _reading(". or ,", "The decimal mark.")] = None,
    sheet: Annotated[str | None, _reading("NAME", "A sheet's name or number.")] = None,
    header_row: Annotated[int | None, _reading("N", "The row of names; 0 if none.")] = None,
    missing: Annotated[list[str] | None, _reading("VALUE", "Also means missing.")] = None,
    date_order: Annotated[str | None, _reading("dmy|mdy", "How to read 03/04/2025.")] = None,
    keep_footer: Annotated[bool, _reading(None, "Read totals as data.", "--keep-footer")] = False,
) -> dict[str, Any]:
    return locals() | {"missing": tuple(missing or ())}


def column_flags(
    task: Annotated[str | None, flag("Columns", "TASK", "classification or regression.")] = None,
    id: Annotated[list[str] | None, _column("Carry it into the output, and not the model.")] = None,
    drop: Annotated[list[str] | None, _column("Leave it out.")] = None,
    keep: Annotated[
        list[str] | None, _column("Use it even if it looks like an ID or text.")
    ] = None,
    categorical: Annotated[list[str] | None, _column("Read it as levels.")] = None,
    numeric: Annotated[list[str] | None, _column("Read it as numbers.")] = None,
    exact: Annotated[list[str] | None, _column("Letter case tells its levels apart.")] = None,
    ordinal: Annotated[
        list[str] | None, flag("Columns", "COLUMN=A,B,C", "Its levels, lowest first.")
    ] = None,
    special: Annotated[
        list[str] | None,
        flag("Columns", "COLUMN=V,V", "Codes such as -999, which each get their own effect."),
    ] = None,
    weight: Annotated[str | None, _column("How much each row counts.")] = None,
    group: Annotated[str | None, _column("Keep each group on one side of every split.")] = None,
    time: Annotated[str | None, _column("Validate only on later rows.")] = None,
) -> dict[str, Any]:
    return locals() | {
        "ordinal": _assignments("--ordinal", "COLUMN=low,mid,high", ordinal),
        "special": _assignments("--special", "COLUMN=-999,-998", special, adds=True),
    }


def study_flags(
    model: Annotated[
        list[str] | None,
        _tuning(
            "NAME,...",
            "Tune these in full, or all: tree, logistic or linear, additive, pairs, boosting, "
            "linear-svm, svm, knn, perceptron and mlp, which are compared by default; also "
            "scorecard, forest, optimal-tree, oblique-tree and c45.",
        ),
    ] = None,
    readable: Annotated[
        bool, _tuning(None, "Choose only among models that a person can read.", "--readable")
    ] = False,
    metric: Annotated[str | None, _tuning("NAME", "Rank by this, and not AUC or cost.")] = None,
    param: Annotated[list[str] | None, _tuning("NAME=V,...", "Try just these values.")] = None,
    monotone: Annotated[
        list[str] | None,
        _tuning("COLUMN=up|down", "The prediction may only rise, or fall, with it."),
    ] = None,
    pca: Annotated[bool, _tuning(None, "Rotate the numeric columns first.", "--pca")] = False,
    test: Annotated[str | None, _tuning("TABLE", "Measure on this table.")] = None,
    folds: Annotated[int, _tuning("K", "Folds for tuning; 5 by default.")] = 5,
    seed: Annotated[int, _tuning("N", "For every random choice; 0 by default.")] = 0,
    jobs: Annotated[int | None, _tuning("N", "Cores to use; all by default.")] = None,
    positive: Annotated[str | None, _deciding("LABEL", "The class to catch.")] = None,
    miss_cost: Annotated[float | None, _deciding("X", "A miss costs X false alarms.")] = None,
    costs: Annotated[str | None, _deciding("FILE", "A table of actual, predicted, cost.")] = None,
    min_recall: Annotated[float | None, _deciding("R", "Catch at least this share.")] = None,
    min_precision: Annotated[float | None, _deciding("P", "Be right this often.")] = None,
    capacity: Annotated[float | None, _deciding("SHARE", "Flag at most this share.")] = None,
    threshold: Annotated[float | None, _deciding("P", "Flag from this probability on.")] = None,
    bands: Annotated[
        list[str] | None, _card("COLUMN=A,B,C", "Its cuts. Each is the top of its band.")
    ] = None,
    points: Annotated[float | None, _card("N", "The score at --odds; 600 by default.")] = None,
    odds: Annotated[float | None, _card("N", "Good rows for each bad one; 50 by default.")] = None,
    pdo: Annotated[float | None, _card("N", "Points that double the odds; 20 by default.")] = None,
) -> dict[str, Any]:
    given = dict(locals())
    texts = _assignments("--param", "max_depth=3,5", param)
    given["bands"] = _assignments("--bands", "COLUMN=25,40,60", bands, adds=True)
    given["param"] = {name: list(map(_value, each)) for name, each in texts.items()}
    words = _assignments("--monotone", "COLUMN=up", monotone)
    return given | {"monotone": {name: ",".join(each) for name, each in words.items()}}


def language_flag(
    lang: Annotated[Language | None, flag(None, "en|zh", "The language to show and write.")] = None,
) -> Language | None:
    known.flag = lang or known.flag
    return known.flag


def list_flags(
    reasons: Annotated[int, flag(None, "N", "Add each row's N strongest factors.")] = 0,
    id: Annotated[list[str] | None, flag(None, "COLUMN", "Carry it into the output.")] = None,
    top: Annotated[float | None, flag(None, "N|SHARE", "Only the riskiest rows, in order.")] = None,
    set: Annotated[
        list[str] | None, flag(None, "COLUMN=VALUE", "Score every row as if it held this.")
    ] = None,
) -> dict[str, Any]:
    changes = {}
    for assignment in set or ():
        column, sign, value = assignment.partition("=")
        if not (sign and column.strip()):
            raise InputError(f'--set is "{assignment}". Write it as --set COLUMN=VALUE.')
        changes[column.strip()] = value.strip()
    return {"reasons": reasons, "ids": tuple(id or ()), "top": top, "changes": changes}


def validation_flags(
    by: Annotated[list[str] | None, _validating("Measure each of its segments.")] = None,
    against: Annotated[str | None, _validating("Compare with this present score.")] = None,
) -> dict[str, Any]:
    return {"by": tuple(by or ()), "against": against}


def _assignments(
    name: str, example: str, given: list[str] | None, adds: bool = False
) -> dict[str, tuple[str, ...]]:
    """NAME=A,B,C as a list for each name. A value with a comma goes in double quotes.

    A name that comes again replaces its list, unless the flag `adds` to it.
    """
    found: dict[str, tuple[str, ...]] = {}
    for assignment in given or ():
        subject, _, values = assignment.partition("=")
        if not (subject.strip() and values.strip()):
            raise InputError(f'{name} is "{assignment}". Write it as {name} {example}.')
        cells = next(csv.reader([values], skipinitialspace=True))
        earlier = found.get(subject.strip(), ()) if adds else ()
        found[subject.strip()] = (*earlier, *(cell.strip() for cell in cells))
    return found


def _value(text: str) -> Any:
    """A number, None, True or False where the text spells one, else the text."""
    try:
        return ast.literal_eval(text.capitalize() if text.isalpha() else text)
    except (ValueError, SyntaxError):
        return text
