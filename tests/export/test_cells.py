"""Each reader of cells, run in every target, against the table package's own reading."""

import random
import unicodedata
from datetime import date, datetime

import numpy as np
import polars as pl
import pytest
from msgspec import structs

from foldwise.expression.nodes import when
from foldwise.model.lowering.model import readers
from foldwise.table.schema import DateFormat
from tests.export.models import features_of, schema_of

JUNK = [None, "", " ", "NA", "?", "-", "abc", "n/a"]
DAYS = [(2019 + n % 5, 1 + n % 12, 1 + n * 5 % 28, n * 7 % 24) for n in range(60)]


def learned(cells, **settings):
    cells = cells * (1 + 60 // len(cells))
    return schema_of(pl.DataFrame({"x": cells, "y": np.arange(len(cells)) % 2}), "y", **settings)


def read_by(target, schema, cells):
    """The features as (rows, features), and whether each row is in doubt."""
    (reader,) = readers(schema)
    nodes = [*reader.features(), when(reader.doubt(), 1, 0)]
    expression = {f"output_{at}": node for at, node in enumerate(nodes)}
    found = np.array(target.run(expression, pl.DataFrame({"x": cells}))[1], dtype=float)
    return found[:, :-1], found[:, -1] == 1


def assert_reads_alike(target, schema, cells):
    found, doubts = read_by(target, schema, cells)
    expected = features_of(pl.DataFrame({"x": cells, "z": 1}), schema)
    same = ((found == expected) | (np.isnan(found) & np.isnan(expected))).all(axis=1) & ~doubts
    assert [(cells[at], found[at], expected[at]) for at in np.flatnonzero(~same)] == []
    assert np.isfinite(expected).any()


NUMBERS = {
    "plain": (
        ["1.5", "2.25", "7.5"],
        [
            *("1.5", " 2 ", "\t3\r\n", "\xa04\u3000", "+5", "-.5", "6.", "1E3", "1e-400", "1e999"),
            *("inf", "NaN", "0x10", "1_000", "12abc", "1.2.3", "1e", "--1", "9007199254740993"),
            *("0.00000000000001234", "1,234.5", "1 234", "1'234'567", "12,34,567", "1,23,4"),
            *("1,234,56", ",123", "$5", "-$5.5", "(15.50)", "15.5-", "- 3", "7-"),
            *("12.3%", "(5%)", "7 %", "%7", "10-20", "<5", "1  234", "1,234,", "()", "%", "$"),
            *("$-", " $ -   ", "- €", "-%", "$-%", "$--"),
        ],
    ),
    "currency": (["US$1,200.50", "US$7.25", "３元"], ["US$ 1,000", "１２．５", "−3", "5元", "￥8"]),
    "comma": (
        ["1.234,5", "7,25", "3,5 €"],
        ["1.234,5", "2,5", "1.234", "1\xa0234,5", "-0,5%", ",5"],
    ),
    "unit": ([f"{n}.5 kg" for n in range(12)], ["3 kg", "4.5KG", "6", "7 lb", "kg", "- kg"]),
    "myriads": (
        ["8500", "1.6万", "2亿元"],
        [
            "3千",
            "1.25 万",
            "-2万",
            "1,200万",
            "1.1万亿",
            "５万元",
            "(2万)",
            "3 million",
            "万",
            "5k",
        ],
    ),
    "letters": (["$12.5K", "$1.2M", "$850"], ["2b", "1.5 bn", "($3.3m)", "7K €", "5 kg", "M"]),
    "plural": ([f"{n} years" for n in range(12)], ["1 year", "1year", "year", "1 yea"]),
}


@pytest.mark.parametrize("kind", NUMBERS)
def test_numbers_as_text(target, kind):
    training, later = NUMBERS[kind]
    assert_reads_alike(target, learned(training, numeric=("x",)), [*training, *later, *JUNK])


@pytest.mark.parametrize("kind", ["plain", "comma"])
def test_typed_numbers_keep_every_digit_whatever_the_training_text(target, kind):
    cells = [1.234, 0.1 + 0.2, -1.2345678901234567e-100, -0.00012345678901234567, 1e300, None]
    cells += [] if target.dialect == "mysql" else [float("inf"), float("nan")]
    assert_reads_alike(target, learned(NUMBERS[kind][0], numeric=("x",)), cells)


@pytest.mark.parametrize("cells", [["1", "Yes", "FALSE", "否", "无", "x"], [True, False, None]])
def test_a_flag_takes_yes_and_no(target, cells):
    assert_reads_alike(target, learned([0, 1, 1], numeric=("x",)), cells)


@pytest.mark.parametrize("cells", [["-999", "-999.0", "Refused", "4.5"], [-999, 3]])
def test_declared_missing_numbers(target, cells):
    assert_reads_alike(target, learned([1.5, 2.5, 4.0], missing=("-999", "refused")), cells)


LEVELS = {
    "words": (
        ["New York", "NA", "None", "o'brien\\", "100%", "a_b", "two\nlines"],
        ["new  york", " NEW\tYORK.", "na", "O'BRIEN\\", "1000", "axb", "Two Lines", "New", "..."],
    ),
    "accents": (
        ["Zoé", "Zoe", "Москва", "ΟΔΟΣ", "İzmir", "straße", "kır", "kir", "😀", "😁"],
        ["ZOÉ", "ZOE", "мОСКВА", "οδος", "İZMIR", "STRASSE", "Zoe\u0301", "Zoè", "😂"],
    ),
    "chinese": (
        ["北京（东）", "上海", "Ａ区"],
        ["北京(东)", "\u3000上海。", "a区", "Ａ区", "广州"],
    ),
    "codes": (["007", "7", "70", "1.5", "-1"], ["7.0", "7.00", "07", "70.0", "1.50", "-1.0", "7."]),
    "answers": (["Yes", "No"], ["Y", "n", "TRUE", "0", "1.0", "是", "SÍ", "maybe"]),
}


@pytest.mark.parametrize("kind", LEVELS)
def test_levels_as_text(target, kind):
    training, later = LEVELS[kind]
    assert_reads_alike(target, learned(training, categorical=("x",)), [*training, *later, *JUNK])


@pytest.mark.parametrize(
    ("training", "cells"),
    [
        (["Yes", "No"], [True, False, None]),
        ([1, 2, 30], [1.0, 30.0, 2.5, None]),
        ([1.0, 2.0, 30.0], [1, 30, 4]),
        ([0.1 + 0.2, 1e-7, 2.0], [0.1 + 0.2, 1e-7, 2.0, 0.5]),
    ],
)
def test_levels_in_typed_columns(target, training, cells):
    assert_reads_alike(target, learned(training, categorical=("x",)), cells)


ODD_LEVELS = [
    *("İzmir", "izmir", "straße", "New York", "ΟΔΟΣ", "σας", "Zoé", "Việt", "ǰ", "5 Å", "ﬁn", "m²"),
    *("北京（东）", "㈱", "한국", "ガス", "ｶﾞﾑ", "น้ำ", "ผู้", "क़", "a×", "7", "1-2", "8.0.", "K", "…"),
]
ODD_PIECES = [*"\u2003\u2009\u2000\u2028\x85\x0b\t\n\xa0\u200b\u0301\u0307\u0323 .。．｡0-İΣ"]
ODD_PIECES += [".0", ".０", " " * 20]
LOOKALIKES = {"ß": "ẞ", "k": "\u212a", "Å": "\u212b", "i": "İıⅰ", "s": "ſ𝐬", "ς": "σϲ", "Σ": "σϹ"}
LOOKALIKES |= {"7": "⑦７", "e": "ｅᵉ", "한": "\u1112", " ": ODD_PIECES}


def respelled(text, chance):
    for _ in range(chance.randint(1, 3)):
        at, form = chance.randrange(len(text)), chance.choice(["NFC", "NFD", "NFKC", "NFKD"])
        text = chance.choice(
            [
                chance.choice([text.upper(), text.lower(), text.swapcase(), text.casefold()]),
                unicodedata.normalize(form, text),
                text[:at] + chance.choice(ODD_PIECES) + text[at:],
                text + chance.choice(ODD_PIECES),
                "".join(chance.choice([c, *LOOKALIKES.get(c, "")]) for c in text),
            ]
        )
    return text


@pytest.mark.parametrize("role", ["categorical", "exact"])
@pytest.mark.parametrize("pool", [[], ["rare", "Ödd"]], ids=["unpooled", "pooled"])
@pytest.mark.parametrize("seed", range(3))
def test_an_odd_spelling_gets_the_level_that_predict_gives_or_is_in_doubt(target, role, pool, seed):
    chance, levels = random.Random(seed), ODD_LEVELS[seed::3]
    schema = learned(levels * 60 + pool, missing=("vöid",), **{role: ("x",)})
    assert schema.columns[0].pools_new == bool(pool)
    sources = [*levels * 5, *ODD_LEVELS, *pool, "vöid"]
    cells = [*levels, *(respelled(chance.choice(sources), chance) for _ in range(400))]
    found, doubts = read_by(target, schema, cells)
    expected = features_of(pl.DataFrame({"x": cells, "z": 1}), schema)
    same = np.isclose(found, expected, equal_nan=True)[:, 0]
    assert [cells[at] for at in np.flatnonzero(~same & ~doubts)] == []
    assert not doubts[: len(levels)].any()
    assert doubts.mean() < 0.5


def test_dotted_capitals_thin_spaces_and_new_words_need_no_doubt(target):
    schema = learned(["İzmir", "New York", "Αθήνας", "हिन्दी"], categorical=("x",))
    cells = ["izmir", "İZMİR", "İZMIR", "new\u2003york", "New\u2009York", "ΑΘΉΝΑΣ", "दिल्ली"]
    assert_reads_alike(target, schema, [*cells, "Ávila", "A–B", "甲，乙"])


def test_exact_levels_keep_their_case(target):
    schema = learned(["a", "A", "b"], exact=("x",))
    assert_reads_alike(target, schema, ["a", "A", " A ", "B", "b.", "á"])


def test_pooled_and_declared_missing_levels(target):
    schema = learned(["a", "b", "void"] * 200 + ["rare", "odd"], missing=("void",))
    assert schema.columns[0].pooled
    assert_reads_alike(target, schema, ["a", "RARE", "odd", "void", "VOID.", "new", "nan", *JUNK])


def test_a_new_level_joins_the_pool_in_a_typed_column(target):
    schema = learned([1, 2] * 300 + [7, 8, -9], categorical=("x",), missing=("-9",))
    cells = [1.0, 7.0, 99.0, -9.0, None, *([] if target.dialect == "mysql" else [float("nan")])]
    assert_reads_alike(target, schema, cells)


@pytest.mark.parametrize(
    "pattern",
    [
        *("%Y-%m-%d", "%Y-%m-%dT%H:%M:%SZ", "%d/%m/%Y %H:%M", "%m/%d/%y %I:%M %p", "%d.%m.%Y"),
        *("%Y年%m月%d日", "%d-%b-%y", "%B %d, %Y %H:%M", "%Y/%m", "%b %Y"),
        *("%m/%Y", "%Ym%m", "%d-%b-%y %I.%M.%S.%f %p", "%d%b%Y:%H:%M:%S", "%Y-%m-%d-%H.%M.%S"),
    ],
)
def test_dates_as_text(target, pattern):
    training = [datetime(*fields).strftime(pattern) for fields in DAYS]
    others = ["2024-02-29", "2023-02-29", "1900-02-29", "2024-13-01", "0000-00-00", "20240131"]
    others += ["2024/1/2 3:04", "2024-01-02 23:59:59.5+00:00", "3 Sept 2024", "2024-04-31"]
    others += ["Tue, 4th March 2025", "August 21st, 2024", "04MAR2025", "#DIV/0!"]
    others += ["Tuesday, March 4th 2025", "4 March, 2025", "Mar. 4, 2025", "2025年 3月 4日"]
    others += ["2024Q2", "2024-Q4", "Q3 2024", "2024m5", "5/2024", "2024-01-02 2:00 p.m."]
    others += [] if pattern.endswith("Z") else ["2024-01-02 23:59:59.5+08:00"]
    assert_reads_alike(target, learned(training), [*training[:25], *others, *JUNK])


@pytest.mark.parametrize("cells", [[date(2024, 2, 29), None], [datetime(1999, 12, 31, 23, 59)]])
def test_typed_dates_whatever_the_training_text(target, cells):
    training = [datetime(*fields).strftime("%d/%m/%Y %H:%M") for fields in DAYS]
    assert_reads_alike(target, learned(training), cells)


@pytest.mark.parametrize(
    ("training", "cells"),
    [
        ([1.5, 2.5, 4.0], ["1,5", "1.234,5", "１２", "−3", "1\xa0234", "₹5", "5元"]),
        (["red", "blue"], ["ｒｅｄ"]),
        ([date(*fields[:3]) for fields in DAYS], ["03/04/2025", "45000", "2025-W10-2"]),
    ],
)
def test_a_form_that_only_predict_can_read_is_in_doubt(target, training, cells):
    if (target.dialect, cells) == ("python", ["ｒｅｄ"]):  # Python can normalise a text.
        assert_reads_alike(target, learned(training), cells)
    else:
        assert read_by(target, learned(training), cells)[1].all()


def assert_alike_or_in_doubt(target, schema, cells):
    """Returns the cells that are not in doubt."""
    found, doubts = read_by(target, schema, cells)
    expected = features_of(pl.DataFrame({"x": cells, "z": 1}), schema)
    same = ((found == expected) | (np.isnan(found) & np.isnan(expected))).all(axis=1)
    assert [cells[at] for at in np.flatnonzero(~same & ~doubts)] == []
    return [cells[at] for at in np.flatnonzero(~doubts)]


@pytest.mark.parametrize("kind", ["plain", "currency", "myriads", "letters"])
def test_odd_numbers_never_get_another_value(target, kind):
    cells = ["1e2%", "USD 5", "5 eur", "CHF5", "R$ 5", "HK$5", "5¢", "฿5", "$$5", "$5€", "usd -"]
    cells += ["元5", "5元", "5k%", "1e2k", "1,5万", "5  k", "5Ｋ", "5.k", "5kk", "5k-", "USD 5m"]
    cells += ["5 元", "5%$", "12万元", "12e2-"]
    schema = learned(NUMBERS[kind][0], numeric=("x",))
    assert_alike_or_in_doubt(target, schema, [*NUMBERS[kind][0], "0.25", "1.5", *cells])


@pytest.mark.parametrize("version", [1, 2])
def test_odd_dates_never_get_another_value(target, version):
    schema = learned([datetime(*fields).strftime("%d/%m/%Y %H:%M") for fields in DAYS])
    if version == 1:
        column = structs.replace(schema.columns[0], date=DateFormat("dmy"))
        schema = structs.replace(schema, columns=(column,))
    times = ["2:00 p.m.", "2:00 P. M.", "14:00 Europe/Amsterdam", "14:00:99", "14:00:60", "14:001"]
    times += [
        "14:00 CET",
        "14:00.5",
        "14:00:00:123",
        "14:00:00,123",
        "23:59:59.9999999",
        "14.00.00",
    ]
    times += ["14:00 +8", "14:00 GMT+8", "2:00 pm Z", "2:00 pmx", "下午2:00", "14:00 sample"]
    cells = [f"2024-03-05 {time}" for time in times]
    cells += ["2024Q2", "2024Q5", "2 Q 2024", "2024H2", "2024年第2季度", "05/2024", "13/2024"]
    cells += ["2024m13", "MAR2025", "04MAR25:10:30", "04MAR2025:10:30:00", "2024-03-0514:00"]
    cells += ["15/Jul/2021:15:15:00 +0000", "15-JUL-21 03.15.00 PM", "2024-5", "2024 03 05"]
    stray = ["2024年3", "mar/3/2024", "2024 4th", "mar 3.24", "Tue, March 2024"]
    assert_alike_or_in_doubt(target, schema, [*cells, "5.3.24", "25/12/2024", "1850-05", *stray])


@pytest.mark.parametrize(
    ("training", "scored"),
    [
        ([""], ["", "Z", "+08:00", "+0800", "+08", "+01:00", "+02", "-05:30"]),
        (["Z"], ["", "Z"]),
        (["+08:00"], ["", "+08:00", "+0800", "+08"]),
        (["+01:00", "+02:00"], ["", "+01:00", "+02"]),
        ("Europe/Amsterdam", [""]),
    ],
)
def test_a_time_in_another_zone_is_in_doubt(target, training, scored):
    times = [datetime(*fields) for fields in DAYS]
    if isinstance(training, str):
        frame = pl.DataFrame({"x": times, "y": np.arange(60) % 2})
        schema = schema_of(frame.with_columns(pl.col("x").dt.convert_time_zone(training)), "y")
    else:
        schema = learned([f"{time}{zone}" for time in times for zone in training])
    zones = ["", "Z", "+08:00", "+0800", "+08", "+01:00", "+02", "-05:30"]
    cells = [f"2024-06-30 23:30:00{zone}" for zone in zones]
    assert [cell[19:] for cell in assert_alike_or_in_doubt(target, schema, cells)] == scored
