"""Reads a column that divides a table into periods."""

import polars as pl

from foldwise.table.parse.cells import Cells

MOST_DAYS = 31  # More days than this are put together as months.
_MOST_PERIODS = 36


def may_be_dates(cells: Cells) -> bool:
    return cells.datetimes is not None or cells.may_be_dates


def period_labels(times: pl.Series) -> pl.Series:
    """Days, months, quarters or years: the shortest that are few enough. They sort as text."""
    days = times.dt.date()
    if days.n_unique() <= MOST_DAYS:
        return days.dt.strftime("%Y-%m-%d")
    years = days.dt.strftime("%Y")
    quarters = years + "-Q" + days.dt.quarter().cast(pl.String)
    choices = (days.dt.strftime("%Y-%m"), quarters)
    return next((each for each in choices if each.n_unique() <= _MOST_PERIODS), years)


def level_texts(cells: Cells) -> pl.Series:
    """Each cell as the commonest spelling of its level, and null for a blank."""
    table = cells.distinct.sort(["count", "text"], descending=[True, False])
    return cells.to_rows(table, table.select(pl.col("text").first().over("key")).to_series())


def in_order(labels: list[str]) -> list[str]:
    """By value if all are numbers, and otherwise as text."""
    try:
        return sorted(sorted(labels), key=float)
    except ValueError:
        return sorted(labels)
