import polars as pl
import pytest

from foldwise.table.describing import describe_table
from foldwise.table.reading import read_table


def describe(name, cells):
    return describe_table(read_table(pl.DataFrame({name: cells})))


@pytest.mark.parametrize(
    ("cells", "latest"),
    [
        (["2024/3/1 上午 9:30:00", "2024/4/2 下午 1:30:00"], "2024-04-02 13:30:00"),
        (["2024年3月1日 9时30分", "2024年4月2日 13时30分15秒"], "2024-04-02 13:30:15"),
        (["Jan-23", "Mar-24"], "2024-03-01"),
    ],
)
def test_dates_as_spreadsheets_show_them(cells, latest):
    assert describe("day", cells)["columns"][0]["max"] == latest


@pytest.mark.parametrize(
    ("name", "cells", "warnings"),
    [
        ("rate", ["25%", "30", "12%"], ["bare-percent"]),
        ("rate", ["25%", "0", "0.3"], []),
        ("born", ["14/3/55", "2/4/80"], ["short-years"]),
        ("day", ["24-03-05", "24-04-28"], ["short-years"]),
        ("day", ["3/14/24", "4/2/24"], []),
        ("start_date", [45_000, 45_100], ["day-numbers"]),
        ("salary", [45_000, 45_100], []),
    ],
)
def test_a_doubtful_reading_is_a_warning(name, cells, warnings):
    findings = describe(name, cells)["findings"]
    assert [each["code"] for each in findings if each["severity"] == "warning"] == warnings


def test_a_long_column_of_named_ids_counts_its_blanks():
    column = describe("customer_id", [*(f"C{n}" for n in range(11_000)), " ", None])["columns"][0]
    assert (column["kind"], column["missing"]) == ("id", 2)
