"""Formulas that read a date from its text, which for a real date is ISO 8601.

The databases' own parsers fail on a bad cell, or accept different forms, so the text is split
into words here.
"""

from collections.abc import Sequence
from dataclasses import dataclass

from foldwise.expression.nodes import Block, Node, Operand, apply, case, when
from foldwise.model.lowering.cells import trimmed_text
from foldwise.table.parse.zones import offset_name
from foldwise.table.schema import Column, DateFormat
from foldwise.table.spelling import MISSING_WORDS, keys_of

_MONTHS = "january february march april may june july august september october november december"
# In these shapes, # is a digit and @ is a letter. Timestamps of Oracle, Db2 and SAS:
_TIMESTAMPS = {
    "##-@@@-## ##.##.##": "##-@@@-## ##:##:##",
    "##-@@@-#### ##.##.##": "##-@@@-#### ##:##:##",
    "####-##-##-##.##.##": "####-##-## ##:##:##",
    "##@@@####:##:": "##@@@#### ##:",
    "##@@@##:##:": "##@@@## ##:",
}
_SMALL = ("#", "##")
# The shapes of a date without letters that `predict` reads.
_SHAPES = (
    *(f"####{x}{m}{x}{d}" for x in "-/." for m in _SMALL for d in _SMALL),
    *(f"{a}{x}{b}{x}{y}" for x in "-/" for a in _SMALL for b in _SMALL for y in ("##", "####")),
    *(f"{d}.{m}.####" for d in _SMALL for m in _SMALL),
    *("##.##.##", "########", "#/####", "##/####", "#-####", "##-####"),
    *(f"####年{m}月{d}" for m in _SMALL for d in ("", "#", "##", "#日", "##日", "#号", "##号")),
)
# Beside a month's name, the marks that `predict` does not read.
_STRAY_MARKS = (
    *("*[年月日号]*", "[^0-9]*#[./]*", "@*@/*", "@*@.#*", "*[ ,./-][,./]*", "*#,#*"),
    *("#*#,*", "#*,*@*", "#*@.@*", "@*,-*", "@*, ####[ ,-]*", "[,./-]*", "*[./-]"),
)


@dataclass(eq=False)
class Weekday(Block):
    """From 0 for Monday, of a year, a month and a day."""

    inputs: Sequence[Node]

    def expand(self) -> list[Node]:
        """By Gauss's rule, in which a year starts in March."""
        year, month, day = self.inputs
        year = when(month < 3, year - 1, year).named("year from March")
        shift = case(enumerate((6, 2, 1, 4, 6, 2, 4, 0, 3, 5, 1, 3), start=1), of=month)
        return [(day + shift + 5 * (year % 4) + 4 * (year % 100) + 6 * (year % 400)) % 7]


def _fits(text: Node, *shapes: str) -> Node:
    tests = [text.fits(shape.replace("#", "[0-9]").replace("@", "[a-z]")) for shape in shapes]
    return apply("or", *tests) if tests[1:] else tests[0]


def read_date(cell: Node, column: Column, missing: Sequence[str]) -> list[Node]:
    """Each of the column's parts, and whether only `predict` can read the cell."""
    name, form = column.name, column.date
    assert form is not None
    text = apply("lower", trimmed_text(cell)).named(f"{name} text")
    # A text without a digit is blank as it is.
    blanks = [key + time for key in keys_of(missing) for time in ("", " 00:00:00")]
    blanks += [word for word in MISSING_WORDS if any(map(str.isdigit, word))]
    text = when(~text.equals(*sorted(blanks)), text).named(f"{name} text")
    if form.more_forms:
        text = _with_usual_clock(text).named(f"{name} text")
    date, hour = _date_and_hour(name, text, form)
    year, month, day = _fields(column, date)

    is_unread = (year + month + day + hour).is_blank() | hour.equals(24) | _is_misspelt(date)
    features = date_features(column, year, month, day, hour)
    return [*features, is_unread & text.fits("*[0-9０-９]*")]


def date_features(column: Column, year: Node, month: Node, day: Node, hour: Node) -> list[Node]:
    """The column's parts, which are blank if there is no such day."""
    name = column.name
    is_leap = (year % 400).equals(0) | ((year % 4).equals(0) & (year % 100 > 0))
    last_day = case([(month.equals(2), when(is_leap, 29, 28)), (month.equals(4, 6, 9, 11), 30)], 31)
    limits = year >= 1000, month >= 1, month <= 12, day >= 1, day <= last_day, hour < 24
    is_real = when(apply("and", *limits), 1, 0).named(f"{name} is real").equals(1)
    parts = {"year": year, "month": month, "day": day, "hour": hour}
    parts["weekday"] = Weekday([year, month, day]).output(type="integer")
    return [when(is_real, parts[part]).named(f"{name} {part}") for part in column.parts]


def _is_misspelt(date: Node) -> Node:
    """Whether the words stand between marks, or in an order, that `predict` does not read."""
    shape = date.replace([*((digit, "#") for digit in "0123456789"), ("年 ", "年"), ("月 ", "月")])
    is_period = _fits(date, "19##[/-]##", "20##[/-]##", "####*[qm]#", "####m##", "q#?####")
    is_named = _fits(date, "*@@@*") & ~_fits(date, *_STRAY_MARKS)
    is_named &= ~_fits(date, "@*, @*") | _fits(date, "*#*[ -]##*")  # A weekday needs a day.
    return ~(shape.equals(*_SHAPES) | is_period | is_named)


def _with_usual_clock(text: Node) -> Node:
    """The text with its time written as in "10:30:00 pm"."""

    def rewritten(old: str, new: str) -> Node:
        pieces: list[Operand] = []
        start = 0
        for at in (at for at in range(len(old)) if old[at] != new[at]):
            pieces += [text.substring(start + 1, at - start), new[at]]
            start = at + 1
        return apply("join", *pieces, text.substring(start + 1))

    forms = ((_fits(text, f"{old}*"), rewritten(old, new)) for old, new in _TIMESTAMPS.items())
    return case(forms, text).replace([("a.m.", "am"), ("p.m.", "pm")])


def _date_and_hour(name: str, text: Node, form: DateFormat) -> tuple[Node, Node]:
    """The text before any time of day, and the hour: 0 without a time, blank for a garbled one."""
    colon, has_clock = text.position(":"), text.fits("*[0-9][0-9]*[0-9]:[0-9][0-9]*")
    date = when(has_clock, text.substring(1, apply("abs", colon - 3)), text)
    clock = when(has_clock, text.substring(colon - 2), "00:00").named(f"{name} clock")
    digits = clock.substring(1, 2).trim(" t").named(f"{name} hour")
    stated = apply("read_integer", digits).named(f"{name} hour")
    halves = [(clock.fits("*pm*"), stated % 12 + 12), (clock.fits("*am*"), stated % 12)]
    is_apart = _fits(text.substring(apply("abs", colon - 3), 3), "[ t]##", "#[ t]#", ", #")
    is_sound = is_apart & clock.fits("??:[0-5][0-9]*") & _ends_well(name, clock, form)
    hour = when(~has_clock | is_sound, case(halves, stated))
    return date.trim(" t,").named(f"{name} date"), hour.named(f"{name} hour")


def _ends_well(name: str, clock: Node, form: DateFormat) -> Node:
    """Whether only seconds, am or pm, and a zone that needs no converting follow the minutes."""
    # The bar keeps `trim` away from the digits of an offset.
    rest = apply("join", clock.substring(6), "|").named(f"{name} zone")
    seconds: list[tuple[Node, Operand]] = [
        (rest.fits(":59.999999[5-9]*"), "?"),  # `predict` rounds it up, perhaps to the next day.
        (_fits(rest, ":[0-5]#.#*"), rest.substring(5).trim("0123456789")),
        (_fits(rest, ":[0-5]#*"), rest.substring(4)),
    ]
    rest = case(seconds, rest).trim().named(f"{name} zone")
    zone = when(rest.fits("[ap]m*"), rest.substring(3).trim(), rest).named(f"{name} zone")
    stated = [minutes for minutes in form.offsets if minutes is not None]
    if not stated:
        return zone.equals("|", "z|", "utc|", "gmt|") | _fits(
            zone, "[+-]##|", "[+-]####|", "[+-]##:##|"
        )
    # Only `predict` knows on which days each offset of a named zone applies.
    names = [] if form.zone else [offset_name(minutes) for minutes in stated]
    spellings = {each for n in names for each in (n, n.replace(":", ""), n.removesuffix(":00"))}
    spellings |= {"z", "utc", "gmt"} if "+00:00" in names else set()
    return zone.equals("|", *(f"{each}|" for each in sorted(spellings)))


def _periods(date: Node) -> list[tuple[Node, Sequence[Operand]]]:
    """The usual forms of a month or a quarter, each with its year, month and day."""

    def number(start: Operand, length: int | None = None) -> Node:
        return apply("read_integer", date.substring(start, length))

    def fits(*shapes: str) -> Node:
        return _fits(date, *(s.replace("Y", f"{c}##") for s in shapes for c in ("19", "20")))

    first, last, end = number(1, 4), number(apply("abs", date.length() - 3)), date.length()
    return [
        (fits("Yq[1-4]", "Y[ /-]q[1-4]"), (first, number(end) * 3 - 2, 1)),
        (fits("q[1-4][ /-]Y"), (last, number(2, 1) * 3 - 2, 1)),
        (fits("Ym#", "Ym##"), (first, number(6), 1)),
        (fits("#[/-]Y"), (last, number(1, 1), 1)),
        (fits("##[/-]Y"), (last, number(1, 2), 1)),
    ]


def _words(name: str, date: Node) -> list[Node]:
    """The first two words and the rest. An absent one is empty."""
    comma = date.position(",")
    is_glued = date.fits("[0-9][0-9][a-z][a-z][a-z][0-9]*")  # 04mar2025
    apart = apply("join", date.substring(1, 2), " ", date.substring(3, 3), " ", date.substring(6))
    has_weekday = date.fits("[a-z]*, *") & ~date.substring(1, comma).fits("*[^a-z,]*")  # tue, 4 may
    date = case([(is_glued, apart), (has_weekday, date.substring(comma + 1))], date)
    spaced = date.named(f"{name} words").replace((mark, " ") for mark in "-/.,年月日号")
    rest = apply("join", spaced.replace([("  ", " ")] * 2).trim(), "  ").named(f"{name} words")
    words = []
    for _ in range(2):
        end = rest.position(" ")
        word = rest.substring(1, end)
        without_ordinal = word.trim(" stndrh")  # The letters of 1st, 2nd, 3rd and 4th.
        words.append(when(rest.fits("[0-9]*"), without_ordinal, word.trim()).named(f"{name} word"))
        rest = rest.substring(end + 1).named(f"{name} words")
    return [*words, rest.trim().named(f"{name} word")]


def _fields(column: Column, date: Node) -> list[Node]:
    """The year, month and day, which may be out of range. One is blank if the form is unknown."""
    assert column.date is not None
    name, words = column.name, _words(column.name, date)
    first, second, third = (apply("read_integer", word).named(f"{name} field") for word in words)
    lengths = [word.length() for word in words]
    named = [_month_named(word).named(f"{name} month name") for word in words[:2]]
    # Two-digit years follow POSIX: 69 is 1969, and 68 is 2068.
    last_year = case([(4, third), (2, (third + 31) % 100 + 1969)], of=lengths[2])
    two_words = lengths[2].equals(0)
    packed = [apply("read_integer", words[0].substring(*at)) for at in ((1, 4), (5, 2), (7, 2))]
    forms: list[tuple[Node, Sequence[Operand]]] = [
        *(_periods(date) if column.date.more_forms else ()),
        (_fits(date, "19######", "20######"), packed),
        ((named[0] > 0) & two_words & lengths[1].equals(4), (second, named[0], 1)),
        (named[0] > 0, (last_year, named[0], second)),
        ((named[1] > 0) & (lengths[0] <= 2), (last_year, named[1], first)),
        (lengths[0].equals(4), (first, second, when(two_words, 1, third))),
        (date.fits("*[0-9].*[0-9].*"), (last_year, second, first)),
    ]
    if column.date.order:
        day, month = (first, second) if column.date.order == "dmy" else (second, first)
        # If a cell fits only the other order, `predict` may read the whole column that way.
        forms.append(((month <= 12) | (day > 12), (last_year, month, day)))
    form = case((test, n) for n, (test, _) in enumerate(forms)).named(f"{name} form")
    return [
        case(enumerate(fields[at] for _, fields in forms), of=form).named(f"{name} {part}")
        for at, part in enumerate(("year", "month", "day"))
    ]


def _month_named(word: Node) -> Node:
    spellings = [{month, month[:3]} for month in _MONTHS.split()]
    spellings[8].add("sept")
    return case((word.equals(*sorted(each)), number) for number, each in enumerate(spellings, 1))
