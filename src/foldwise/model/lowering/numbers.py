"""Formulas that read a number, whether its cell holds a number or a text."""

from collections.abc import Sequence
from itertools import count

import polars as pl

from foldwise.expression.nodes import Node, Pattern, apply, case, first_filled, when
from foldwise.model.lowering.cells import full_width, trimmed_text
from foldwise.table.parse.multipliers import POWERS
from foldwise.table.parse.numbers import CURRENCY_CODES, unit_spellings
from foldwise.table.schema import Column, NumberFormat
from foldwise.table.spelling import MISSING_WORDS, YES_NO, keys_of

_COMMON_SIGNS = ("$", "€", "£", "¥")
# Spelt out only for a column that was not plain in training, which keeps most exports short.
_UNUSUAL = {full_width(character): character for character in "0123456789.,+-%()$"} | {
    **dict.fromkeys("\xa0\u2009\u202f\u3000", " "),
    "−": "-",
    "–": "-",
    "’": "'",
    "￥": "¥",
    "￡": "£",
}
# A full-width digit, or a sign of currency, of minus, of grouping or of percent beside a digit.
_UNREAD_FORMS = ("*[０-９]*", "*[₠-₿￥￡−–’，．\xa0\u202f][0-9]*", "*[0-9][₠-₿元％]")
_UNREAD_ZEROS = ("[₠-₿￥￡]*-", "-*[₠-₿元]")
# R$ and the like, rarer signs, a percentage with an exponent, and a full-width letter.
_UNREAD_SIGNS = (
    "*[a-z][$€£¥]*",
    "*[¢¤֏฿៛₠-⃀﷼＄￠￡￥￦]*",
    "*元",
    "*%*[$€£¥]",
    "*[0-9.]e*%*",
    "*[0-9][Ａ-ｚ]*",
)
_GROUPED = "^[+-]?([1-9][0-9]{0,2}(,[0-9]{3})+|[1-9][0-9]?(,[0-9]{2})+,[0-9]{3})([.e][^,]*)?$"


def read_number(cell: Node, column: Column, missing: Sequence[str]) -> list[Node]:
    """The column's features, and then whether only `predict` can read the cell."""
    assert column.number is not None
    name, form, keys = column.name, column.number, keys_of(missing)
    text = when(~apply("holds_number", cell), apply("lower", trimmed_text(cell)))
    text = text.named(f"{name} text")
    if keys:
        text = when(~text.equals(*sorted(keys)), text)
    text = (text if form.plain else text.replace(_UNUSUAL.items())).named(f"{name} text")

    signed = _signed(_bare(name, text, form)).named(f"{name} signed")
    readings = [apply("cell_number", cell).named(f"{name} typed")]
    readings.append(apply("read_number", _digits(name, text, *_unscaled(name, signed, form), form)))
    if column.is_flag:
        words = sorted(YES_NO.keys() - MISSING_WORDS)
        answers = ((value, [word for word in words if YES_NO[word] == value]) for value in (0, 1))
        readings.append(case((text.equals(*said), value) for value, said in answers))
    number = first_filled(*readings).named(f"{name} number")

    is_unread = number.is_blank() & (
        _may_be_number(signed, form) | _has_unread_word(signed, text, form)
    )
    return [*number_features(number, column, missing), is_unread | _has_stray_sign(text, form)]


def missing_numbers(missing: Sequence[str]) -> list[float]:
    """Those of the user's blank values that are numbers."""
    codes = pl.Series(keys_of(missing), dtype=pl.String).cast(pl.Float64, strict=False)
    return codes.filter(codes.is_finite()).to_list()


def number_features(number: Node, column: Column, missing: Sequence[str]) -> list[Node]:
    """The column's features, from the number in its cell."""
    name, is_value = column.name, apply("is_finite", number)
    if codes := missing_numbers(missing):
        is_value &= ~number.equals(*codes)
    features = [when(is_value, number).named(name)]
    if column.special:
        tests = (features[0].equals(each.value) for each in column.special)
        code = case(zip(tests, count(1), strict=False), 0).named(f"{name} code")
        features = [when(code.equals(0), features[0]).named(f"{name} amount"), code]
    return features


def _signs(form: NumberFormat) -> list[str]:
    """The longest first, so that US$ is not taken for $."""
    return sorted({*form.signs, *_COMMON_SIGNS}, key=lambda sign: (-len(sign), sign))


def _bare(name: str, text: Node, form: NumberFormat) -> Node:
    """The text without its unit, currency and percent sign. A currency beside a dash is 0."""
    for unit in filter(None, unit_spellings(form.unit)):
        start = text.substring(1, text.length() - len(unit))
        text = when(text.fits(f"*{unit}"), start, text).named(f"{name} bare")
    bare = text.replace((sign, "") for sign in (*_signs(form), "%")).trim()
    is_zero = bare.equals("-") & ~text.trim().equals("-") & ~text.fits("*%*")
    has_inner_percent = text.fits("*%*[^)]*")
    return case([(is_zero, "0"), (~has_inner_percent, bare)]).named(f"{name} bare")


def _signed(bare: Node) -> Node:
    """(5), 5- and "- 5" as -5."""

    def negative(start: int) -> Node:
        return apply("join", "-", bare.substring(start, bare.length() - start).trim())

    forms = {"(*)": negative(2), "[0-9]*[0-9]-": negative(1), "[0-9]-": negative(1)}
    forms["[+-] *"] = apply("join", bare.substring(1, 1), bare.substring(3))
    return case([(bare.fits(glob), result) for glob, result in forms.items()], bare)


def _unscaled(name: str, signed: Node, form: NumberFormat) -> tuple[Node, Node | str]:
    """The text without its multiplier, and the exponent that stands for it, such as "e4"."""
    words = [word for word in POWERS if word in form.multipliers]
    if not words:
        return signed, ""
    ends = ((signed.fits(f"*[0-9]{w}") | signed.fits(f"*[0-9] {w}"), w) for w in words)
    word = case(ends, "").named(f"{name} multiplier")
    rest = signed.substring(1, signed.length() - word.length()).trim().named(f"{name} unscaled")
    return rest, case(((each, f"e{POWERS[each]}") for each in words), "", of=word)


def _digits(name: str, text: Node, signed: Node, exponent: Node | str, form: NumberFormat) -> Node:
    """The number as a program would write it, or a blank if its thousands are grouped wrongly."""
    changes = {"  ": " ", " ": ",", "'": ","}
    if form.decimal == ",":
        # The two marks change places by way of a character that no number holds.
        changes = {",": "\x01", ".": ",", **changes, "\x01": "."}
    grouped = signed.replace(changes.items()).named(f"{name} grouped")
    # Moving the point in the text gives the nearest float; dividing by 100 may not.
    percent = when(text.fits("*%*"), "e-2", "")
    digits = apply("join", grouped.replace([(",", "")]), exponent, percent)
    return when(~grouped.fits("*,*") | _is_well_grouped(grouped), digits).named(f"{name} digits")


def _is_well_grouped(text: Node) -> Node:
    """Whether the commas stand as in 1,234,567 or 12,34,567."""

    def lacks(glob: str) -> Node:
        return ~apply("join", text, ".").fits(glob.replace("9", "[0-9]"))

    faults = ("*[.e]*,*", "*9999,*", "*,9999*", "*,[^,].*", "*,?[,e]*", "*,[,.e]*")
    is_indian = lacks("*999,*") & lacks("*,99[.e]*")
    starts_well = text.fits("[1-9]*") | text.fits("[+-][1-9]*")
    by_globs = apply("and", starts_well, *map(lacks, faults), lacks("*,99[,.e]*") | is_indian)
    return Pattern([text], _GROUPED, by_globs).output(type="flag")


def _has_unread_word(signed: Node, text: Node, form: NumberFormat) -> Node:
    """A digit or a dash beside a currency or a multiplier that the formulas could not read."""
    globs = [*_UNREAD_SIGNS, *(f"*{code}*" for code in CURRENCY_CODES)]
    ends = [f"*[0-9 ]{word}" for word in POWERS if word in form.multipliers]
    return text.fits("*[-0-9]*") & apply("or", *map(text.fits, globs), *map(signed.fits, ends))


def _has_stray_sign(text: Node, form: NumberFormat) -> Node:
    """Two currencies, or a sign where `predict` does not take it, though the formulas would."""
    globs = ["*[0-9.$€£¥]e*[0-9]-", *(["*元?*"] if "元" in form.signs else [])]
    for code in sorted({*form.signs} & {*CURRENCY_CODES}):
        # A code must start a word, but USD, EUR and RMB may also end the text.
        globs.append(f"*[^ (+-]{code}" + ("?*" if code in ("usd", "eur", "rmb") else "*"))
    marked = text.replace((sign, "$") for sign in _signs(form) if sign != "$")
    return apply("or", marked.fits("*$*$*"), *map(text.fits, globs))


def _may_be_number(signed: Node, form: NumberFormat) -> Node:
    """An odd character, or the other decimal mark, which `predict` judges by the whole column."""
    other = "," if form.decimal == "." else "."
    has_other_mark = (
        signed.fits(f"*[0-9]{other}[0-9]*")
        & ~signed.fits(f"*{other}*[., ]*")
        & signed.trim("0123456789.,' +-").equals("")
    )
    return apply("or", has_other_mark, *map(signed.fits, _UNREAD_FORMS + _UNREAD_ZEROS))
