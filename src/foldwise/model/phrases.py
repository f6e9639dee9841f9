"""The words of a reason."""

import math

import polars as pl

from foldwise.families.base.terms import median
from foldwise.messages import text
from foldwise.model.amounts import amount
from foldwise.model.deployed import DeployedModel
from foldwise.table.schema import Column, Feature

ROUNDING = 1e-12  # A contribution this small beside the base and the others is only noise.


def phrase(model: DeployedModel, position: int, column: Column, feature: Feature) -> pl.Expr:
    """One feature's reason, from the columns `x`, `low` and `high`."""
    x = pl.col("x")
    if feature.levels is not None:
        words = pl.lit(pl.Series(level_phrases(model, column, feature))).gather(x.cast(pl.Int64))
    else:
        note = number_note(model, position, column)
        words = pl.lit(f"{feature.name} = ") + amount(x, column) + note
    return words.fill_null(blank_phrase(model, column))


def level_phrases(model: DeployedModel, column: Column, feature: Feature) -> list[str]:
    levels, lang = feature.levels or (), model.lang
    if feature.is_code:
        return [text("export.is-code", lang, column=column.name, code=code) for code in levels]
    words = [f"{feature.name} = {level}" for level in levels]
    return [*words[:-1], text("export.rare", lang, column=feature.name)] if column.pooled else words


def blank_phrase(model: DeployedModel, column: Column) -> str:
    may_be_new = column.kind == "category" and not column.pools_new
    entry = "export.blank-or-unseen" if may_be_new else "export.blank"
    return text(entry, model.lang, column=column.name)


def number_note(model: DeployedModel, position: int, column: Column) -> pl.Expr:
    """What follows a number in brackets: the bounds `low` and `high`, or else a typical value."""
    sides = [
        pl.when(bound.is_finite()).then(pl.lit(sign) + amount(bound, column))
        for sign, bound in (("> ", pl.col("low")), ("≤ ", pl.col("high")))
    ]
    note = pl.coalesce(sides[0] + ", " + sides[1], *sides, _typical_value(model, position, column))
    return (" (" + note + ")").fill_null("")


def _typical_value(model: DeployedModel, position: int, column: Column) -> pl.Expr:
    """The median or mean to compare a number with, for a reason that has no threshold."""
    word, value = "export.median", median(column)
    spread = column.profile.quantiles[-2] - column.profile.quantiles[1] if column.profile else 0.0
    if model.form.typical_value == "mean":
        for term in model.encoding.scaled:
            if term.feature == position:
                word, value, spread = "export.average", term.center, term.scale
    if value is None or (column.profile and column.profile.two_valued):
        return pl.lit(None, pl.String)
    if 0 < spread < math.inf:
        value = round(value, 2 - math.floor(math.log10(spread))) + 0.0
    return pl.lit(f"{text(word, model.lang)} ") + amount(pl.lit(value, pl.Float64), column)
