"""Reads a date column as `table.dates` does, from its text. A real date's text is ISO 8601.

The databases' own parsers stop the query at a bad cell or differ in what they take, so the text is
cut into words here.
"""

from collections.abc import Sequence

from foldwise.export.sql.cells import Reading, among_texts, trimmed_text
from foldwise.export.sql.query import Query
from foldwise.export.sql.syntax import (
    Sql,
    add,
    all_of,
    among,
    any_of,
    between,
    call,
    case,
    cast,
    compare,
    is_null,
    negated,
    numeral,
    remainder,
    subtract,
    when,
)
from foldwise.table.schema import Column
from foldwise.table.spelling import MISSING_WORDS, keys_of

_MONTHS = "january february march april may june july august september october november december"


def read_dates(query: Query, column: Column, missing: Sequence[str]) -> Reading:
    dialect, name = query.dialect, column.name
    text = call("LOWER", trimmed_text(dialect, query.cell(name)))
    text = query.define(f"{name} text", text)
    # A text without a digit is blank as it is.
    blanks = [key + time for key in keys_of(missing) for time in ("", " 00:00:00")]
    blanks += [word for word in MISSING_WORDS if any(map(str.isdigit, word))]
    text = query.define(f"{name} text", when(negated(among_texts(dialect, text, blanks)), text))
    date, hour = _date_and_hour(query, name, text)
    year, month, day = _fields(query, column, date)

    is_leap = any_of(
        compare(remainder(year, 400), "=", 0),
        all_of(compare(remainder(year, 4), "=", 0), compare(remainder(year, 100), ">", 0)),
    )
    is_short = among(month, [4, 6, 9, 11])
    last_day = when(compare(month, "=", 2), when(is_leap, 29, 28), when(is_short, 30, 31))
    is_real = all_of(
        compare(year, ">=", 1000),
        between(month, 1, 12),
        between(day, 1, last_day),
        compare(hour, "<", 24),
    )
    real = query.define(f"{name} is real", when(is_real, 1, 0))
    parts = {"year": year, "month": month, "day": day, "hour": hour}
    parts["weekday"] = dialect.weekday(year, month, day)
    features = [
        query.define(f"{name} {part}", when(compare(real, "=", 1), parts[part]))
        for part in column.parts
    ]
    is_unread = any_of(is_null(add(year, month, day, hour)), compare(hour, "=", 24))
    return Reading(features, all_of(is_unread, dialect.fits(text, "*[0-9０-９]*")))


def _date_and_hour(query: Query, name: str, text: Sql) -> tuple[Sql, Sql]:
    """The text before any time of day, and the hour: 0 without a time, NULL for a garbled one."""
    dialect = query.dialect
    colon = dialect.position(text, ":")
    has_clock = dialect.fits(text, "*[0-9][0-9]*[0-9]:[0-9][0-9]*")
    date = when(has_clock, call("SUBSTR", text, 1, call("ABS", subtract(colon, 3))), text)
    clock = when(has_clock, call("SUBSTR", text, subtract(colon, 2)), dialect.string("00:00"))
    clock = query.define(f"{name} clock", clock)
    digits = query.define(f"{name} hour", dialect.trim(call("SUBSTR", clock, 1, 2), " t"))
    stated = query.define(f"{name} hour", _integer(query, digits))
    halves = [
        (dialect.fits(clock, "*pm*"), add(remainder(stated, 12), 12)),
        (dialect.fits(clock, "*am*"), remainder(stated, 12)),
    ]
    hour = when(dialect.fits(clock, "??:[0-5][0-9]*"), case(halves, stated))
    date = query.define(f"{name} date", dialect.trim(date, " t,"))
    return date, query.define(f"{name} hour", hour)


def _words(query: Query, name: str, date: Sql) -> list[Sql]:
    """The first two words and the rest. An absent one is empty."""
    dialect, string = query.dialect, query.dialect.string
    space, comma = string(" "), dialect.position(date, ",")
    is_glued = dialect.fits(date, "[0-9][0-9][a-z][a-z][a-z][0-9]*")  # 04mar2025
    day, month, year = (call("SUBSTR", date, *span) for span in ((1, 2), (3, 3), (6,)))
    has_weekday = all_of(  # tue, 4 march 2025
        dialect.fits(date, "[a-z]*, *"),
        negated(dialect.fits(call("SUBSTR", date, 1, comma), "*[^a-z,]*")),
    )
    rewrites = [
        (is_glued, dialect.join(day, space, month, space, year)),
        (has_weekday, call("SUBSTR", date, add(comma, 1))),
    ]
    date = query.define(f"{name} words", case(rewrites, date))
    spaced = query.replaced(f"{name} words", date, dict.fromkeys("-/.,年月日号", " "))
    for _ in range(2):
        spaced = call("REPLACE", spaced, string("  "), space)
    rest = query.define(f"{name} words", dialect.join(call("TRIM", spaced), string("  ")))
    words = []
    for _ in range(2):
        end = dialect.position(rest, " ")
        word = call("SUBSTR", rest, 1, end)
        # The letters of 1st, 2nd, 3rd and 4th.
        word = when(dialect.fits(rest, "[0-9]*"), dialect.trim(word, " stndrh"), call("TRIM", word))
        words.append(query.define(f"{name} word", word))
        rest = query.define(f"{name} words", call("SUBSTR", rest, add(end, 1)))
    return [*words, query.define(f"{name} word", call("TRIM", rest))]


def _fields(query: Query, column: Column, date: Sql) -> list[Sql]:
    """The year, month and day, which may be out of range. One is NULL if the form is unknown."""
    assert column.date is not None
    dialect, name = query.dialect, column.name
    words = _words(query, name, date)
    first, second, third = (query.define(f"{name} field", _integer(query, w)) for w in words)
    lengths = [dialect.length(word) for word in words]
    named = [query.define(f"{name} month name", _month_named(query, word)) for word in words[:2]]
    # Two-digit years follow POSIX: 69 is 1969, and 68 is 2068.
    last_year = case([(4, third), (2, add(remainder(add(third, 31), 100), 1969))], of=lengths[2])
    two_words = compare(lengths[2], "=", 0)

    def packed(start: int, length: int) -> Sql:
        return cast(call("SUBSTR", words[0], start, length), dialect.integer_type)

    one = numeral("1")
    forms = [
        (dialect.fits(date, "[12][09]" + "[0-9]" * 6), (packed(1, 4), packed(5, 2), packed(7, 2))),
        (
            all_of(compare(named[0], ">", 0), two_words, compare(lengths[1], "=", 4)),
            (second, named[0], one),
        ),
        (compare(named[0], ">", 0), (last_year, named[0], second)),
        (
            all_of(compare(named[1], ">", 0), compare(lengths[0], "<=", 2)),
            (last_year, named[1], first),
        ),
        (compare(lengths[0], "=", 4), (first, second, when(two_words, one, third))),
        (dialect.fits(date, "*[0-9].*[0-9].*"), (last_year, second, first)),
    ]
    if column.date.order:
        day, month = (first, second) if column.date.order == "dmy" else (second, first)
        # A cell that only the other order can read may make `predict` turn the whole column.
        is_in_order = any_of(compare(month, "<=", 12), compare(day, ">", 12))
        forms.append((is_in_order, (last_year, month, day)))
    form = query.define(f"{name} form", case((test, n) for n, (test, _) in enumerate(forms)))
    return [
        query.define(f"{name} {part}", case(enumerate(f[at] for _, f in forms), of=form))
        for at, part in enumerate(("year", "month", "day"))
    ]


def _integer(query: Query, word: Sql) -> Sql:
    dialect = query.dialect
    is_digits = all_of(between(dialect.length(word), 1, 4), negated(dialect.fits(word, "*[^0-9]*")))
    return when(is_digits, cast(word, dialect.integer_type))


def _month_named(query: Query, word: Sql) -> Sql:
    spellings = [{month, month[:3]} for month in _MONTHS.split()]
    spellings[8].add("sept")
    return case(
        (among_texts(query.dialect, word, each), number) for number, each in enumerate(spellings, 1)
    )
