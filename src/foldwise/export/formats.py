"""The formats that `export --to` offers. Each imports its writer when it runs."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from os import PathLike
from pathlib import Path
from typing import Any

import numpy as np

from foldwise.errors import InputError, suggestion
from foldwise.expression.nodes import Expression
from foldwise.messages import Language
from foldwise.model.deployed import DeployedModel, probability_names
from foldwise.model.lowering.model import lower
from foldwise.model.lowering.typed import read_by_keys, read_by_patterns
from foldwise.runtime.extras import require_extra
from foldwise.runtime.files import atomic_file


@dataclass(frozen=True)
class Format:
    """`write` takes the model, and by name those of its `options` that the user gave."""

    write: Callable[..., str | bytes]
    options: tuple[str, ...] = ()
    suffix: str = ".txt"


def export_model(
    model: DeployedModel, to: str, lang: Language | None = None, **options: Any
) -> str | bytes:
    """An option that is None or False was not given."""
    if to not in FORMATS:
        raise InputError(f'There is no export to "{to}". {suggestion(str(to), FORMATS)}')
    given = {name: value for name, value in options.items() if value not in (None, False)}
    for name in given:
        if name not in FORMATS[to].options:
            suited = " or ".join(other for other, each in FORMATS.items() if name in each.options)
            flag = f"--{name.replace('_', '-')}"
            raise InputError(f"{flag} is for --to {suited}, not --to {to}. Leave it out.")
    if to == "rules" and lang:
        given["keywords"] = lang
    try:
        with np.errstate(over="raise"):
            return FORMATS[to].write(model.in_language(lang), **given)
    except (OverflowError, FloatingPointError):
        raise InputError(
            f"The model cannot be exported as {to}: its numbers are so large that arithmetic on "
            "them overflows. If model.json was edited, restore it from a copy. Otherwise rescale "
            "the columns, and fit again."
        ) from None


def write_export(
    content: str | bytes, out: str | PathLike[str], inputs: Sequence[Path] = ()
) -> None:
    """Write the whole file or nothing, and never replace one of the `inputs`."""
    with atomic_file(Path(out), inputs) as file:
        file.write(content.encode() if isinstance(content, str) else content)


def expression_of(model: DeployedModel, target: str, **options: Any) -> Expression:
    """The model's expression, or an error that says what can be exported as `target` instead."""
    if model.form.can("expression"):
        return lower(model, **options)
    best = model.exportable
    cause = ", because it predicts from stored training rows" * model.form.holds_training_rows
    remedy = "Its study had no model that can be exported"
    if best:
        remedy = f'The best model of its study that can be exported is "{best}"'
    raise InputError(
        f'The "{model.name}" model cannot be exported as {target}{cause}. {remedy}. '
        f"Fit again with --model {best or 'tree,logistic,additive'}."
    )


def _sql(model: DeployedModel, reasons: int = 0, **options: str) -> str:
    from foldwise.export.sql.writer import write_sql

    return write_sql(expression_of(model, "SQL", reasons=reasons), **options)


def _python(model: DeployedModel) -> str:
    from foldwise.export.python.writer import write_python

    return write_python(expression_of(model, "Python"))


def _onnx(model: DeployedModel) -> bytes:
    expression = expression_of(model, "ONNX", read=read_by_patterns)
    require_extra("onnx", "--to onnx", "onnx")
    from foldwise.export.onnx.writer import write_onnx

    inputs = {column.name: column.kind == "number" for column in model.schema.columns}
    target = model.schema.target
    return write_onnx(expression, inputs, probability_names(target), target.labels)


def _pmml(model: DeployedModel) -> str:
    from foldwise.export.pmml.writer import write_pmml

    return write_pmml(model, expression_of(model, "PMML", read=read_by_keys))


def _excel(model: DeployedModel) -> bytes:
    from foldwise.export.excel.writer import write_excel

    expression, form = expression_of(model, "a workbook"), model.form
    if not (form.can("as_tree") or form.can("effects") or form.can("as_card")):
        raise InputError(
            f'The "{model.name}" model cannot be exported to Excel, which is for trees, linear and '
            "additive models and scorecards. Export the folder readable that fit wrote beside it, "
            "or score with foldwise predict --out scored.xlsx."
        )
    return write_excel(model, expression)


def _rules(model: DeployedModel, **options: Any) -> str:
    from foldwise.export.rules.text import model_rules

    return model_rules(model, **options)


def _dot(model: DeployedModel) -> str:
    from foldwise.export.rules.text import model_dot

    return model_dot(model)


FORMATS = {
    "sql": Format(_sql, ("dialect", "source_table", "reasons"), ".sql"),
    "python": Format(_python, suffix=".py"),
    "onnx": Format(_onnx, suffix=".onnx"),
    "pmml": Format(_pmml, suffix=".pmml"),
    "excel": Format(_excel, suffix=".xlsx"),
    "rules": Format(_rules, ("json",)),
    "dot": Format(_dot, suffix=".dot"),
}
