"""A column's numbers as its table writes them."""

from collections.abc import Sequence

import polars as pl

from foldwise.table.schema import Column


def amount(number: pl.Expr, column: Column) -> pl.Expr:
    """A number with all of its digits, and the column's percent sign, currency or unit."""
    if column.number and column.number.percent:
        number = (number * 100).round_sig_figs(14)
    return number.cast(pl.String).str.strip_suffix(".0") + suffix_of(column)


def suffix_of(column: Column) -> str:
    if (form := column.number) is None or not (form.percent or form.unit or len(form.signs) == 1):
        return ""
    return "%" if form.percent else f" {form.unit or form.signs[0].upper()}"


def amount_texts(numbers: Sequence[float], column: Column) -> list[str]:
    frame = pl.DataFrame({"x": pl.Series(numbers, dtype=pl.Float64)})
    return frame.select(amount(pl.col("x"), column)).to_series().to_list()
