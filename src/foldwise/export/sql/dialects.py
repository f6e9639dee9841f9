"""What differs between the databases: literals, types, patterns and limits."""

import math
import re
import sys
from abc import ABC, abstractmethod
from fractions import Fraction
from functools import reduce
from typing import ClassVar

import sqlglot
from sqlglot import exp

from foldwise.export.sql.syntax import (
    Sql,
    add,
    all_of,
    among,
    bracketed,
    call,
    case,
    cast,
    compare,
    multiply,
    negated,
    numeral,
    subtract,
    when,
)
from foldwise.expression.operations import PLAIN_NUMBER

_MOST_ARGUMENTS = 100
_LARGEST = sys.float_info.max


class Dialect(ABC):
    """The defaults suit a database that has regular expressions."""

    name: ClassVar[str]  # The same for --dialect and for SQLGlot.
    title: ClassVar[str]
    most_columns: ClassVar[int]
    integer_type: ClassVar[str] = "INTEGER"
    text_type: ClassVar[str] = "TEXT"
    float_type: ClassVar[str] = "DOUBLE"
    collation: ClassVar[str] = '"C"'  # One that tells "e" from "é" and "E".
    has_regex: ClassVar[bool] = True
    has_translate: ClassVar[bool] = False
    prefers_ascii: ClassVar[bool] = False  # Whether clients often misread other characters.
    # Whether a sum of long cases is planned sooner if each of them has a column of its own.
    prefers_flat_sums: ClassVar[bool] = False
    least: ClassVar[str] = "LEAST"
    greatest: ClassVar[str] = "GREATEST"
    substring: ClassVar[str] = "SUBSTR"
    ending: ClassVar[str] = ""  # It follows the query.

    def constant(self, value: bool | float | str | None) -> Sql:
        if value is None:
            return exp.Null()
        if isinstance(value, int):
            return exp.Boolean(this=value) if isinstance(value, bool) else numeral(str(value))
        return self.string(value) if isinstance(value, str) else self.number(value)

    def number(self, value: float) -> Sql:
        """Exactly this float. Without an exponent it would be read as a decimal."""
        digits = repr(float(value))
        return numeral(digits if "e" in digits else f"{digits.removesuffix('.0')}e0")

    def string(self, text: str) -> Sql:
        """Whether a backslash escapes depends on a server's settings, so none is written."""
        is_plain = text.isprintable() and "\\" not in text
        is_plain &= text.isascii() or not self.prefers_ascii
        return exp.Literal.string(text) if is_plain else self._escaped_string(text)

    def divide(self, left: Sql, right: Sql) -> Sql:
        """The database's own division, for floats."""
        native = sqlglot.Dialect.get_or_raise(self.name)
        flags = {"typed": native.TYPED_DIVISION, "safe": native.SAFE_DIVISION}
        return exp.Div(this=bracketed(left), expression=bracketed(right), **flags)

    def exponential(self, power: Sql) -> Sql:
        return call("EXP", power)

    def text(self, cell: Sql) -> Sql:
        """A cell of any type as text that compares character by character."""
        return exp.Collate(this=cast(cell, self.text_type), expression=exp.Var(this=self.collation))

    def join(self, *texts: Sql) -> Sql:
        return reduce(lambda left, right: exp.DPipe(this=left, expression=right), texts)

    def length(self, text: Sql) -> Sql:
        return call("LENGTH", text)

    def position(self, text: Sql, part: str) -> Sql:
        return call("INSTR", text, self.string(part))

    def trim(self, text: Sql, characters: str) -> Sql:
        return call("TRIM", text, self.string(characters))

    def trim_end(self, text: Sql, character: str) -> Sql:
        return call("RTRIM", text, self.string(character))

    def fits(self, text: Sql, glob: str) -> Sql:
        """Whether the whole text fits a pattern of `*`, `?`, `[a-z]` and `[^a-z]`."""
        wild = {"*": ".*", "?": "."}
        parts = re.findall(r"\[.+?\]|.", glob, re.DOTALL)
        body = "".join(wild.get(p, f"[{p}]" if p in ".+()$|{}" else p) for p in parts)
        return self.matches(text, f"^{body}$".removeprefix("^.*").removesuffix(".*$"))

    def read_integer(self, text: Sql) -> Sql:
        """Up to four digits as an integer, and any other text as NULL."""
        is_short = exp.Between(this=self.length(text), low=numeral("1"), high=numeral("4"))
        return when(
            all_of(is_short, negated(self.fits(text, "*[^0-9]*"))), cast(text, self.integer_type)
        )

    def read_number(self, text: Sql) -> Sql:
        """A text such as -1.5e3 as the nearest float, and any other as NULL."""
        return when(self.matches(text, PLAIN_NUMBER), self.double(text))

    def double(self, value: Sql) -> Sql:
        """A cell that holds a number, or a text that is one, as a float.

        By way of its text, a 32-bit 0.1 stays 0.1, and a decimal gives the nearest float.
        """
        return cast(cast(value, self.text_type), self.float_type)

    def is_finite(self, number: Sql) -> Sql:
        return compare(call("ABS", number), "<=", self.number(_LARGEST))

    def number_text(self, number: Sql) -> Sql:
        """The shortest digits of a float, without a final ".0"."""
        pattern, nothing = self.string("[.]0$"), self.string("")
        return call("REGEXP_REPLACE", cast(number, self.text_type), pattern, nothing)

    def prevent_inlining(self, select: exp.Select) -> None:
        """Keep the planner from pasting a step's formulas into each place that uses them."""
        select.set("offset", exp.Offset(expression=numeral("0")))

    def name_problem(self, name: str) -> str | None:
        """Why the database cannot have a column of this name, if it cannot."""
        return "names cannot hold a NUL character" if "\0" in name else None

    def shortened(self, name: str) -> str:
        """As much of a name as a column of a view or table can have."""
        return name

    def name_key(self, name: str) -> bytes:
        """Names with the same key are one column to the database."""
        return name.encode().lower()

    def matches(self, text: Sql, pattern: str) -> Sql:
        return exp.RegexpLike(this=text, expression=self.string(pattern))

    @abstractmethod
    def holds_number(self, cell: Sql) -> Sql:
        """Whether the cell's type is numeric."""

    @abstractmethod
    def _escaped_string(self, text: str) -> Sql:
        """A text written by its characters' codes."""


def extreme(function: str, *values: Sql) -> Sql:
    """A call of LEAST, GREATEST or the like, nested if there are too many values for one."""
    if len(values) > _MOST_ARGUMENTS:
        values = extreme(function, *values[1::2]), extreme(function, *values[::2])
    return call(function, *values)


class SQLite(Dialect):
    name, title, most_columns = "sqlite", "SQLite", 2000
    collation = "BINARY"
    has_regex = False
    least, greatest = "MIN", "MAX"

    def number(self, value: float) -> Sql:
        # SQLite rounds twice as it reads, and so can miss a float that the text is not close to.
        if value and not 1e-200 < abs(value) < 1e200:
            power = 2.0 ** (600 if abs(value) > 1 else -600)
            return bracketed(multiply(self.number(value / power), self.number(power)))
        digits = repr(float(value))
        is_close = abs(Fraction(digits) - Fraction(value)) <= 0.45 * math.ulp(value)
        return numeral(digits if is_close else f"{value:#.18g}")

    def holds_number(self, cell: Sql) -> Sql:
        return among(call("TYPEOF", cell), self.string("integer"), self.string("real"))

    def fits(self, text: Sql, glob: str) -> Sql:
        return exp.Glob(this=bracketed(text), expression=self.string(glob))

    def read_number(self, text: Sql) -> Sql:
        # The comparison converts the text only if all of it is a number.
        is_number = compare(cast(text, "NUMERIC"), "=", text)
        # Up to 15 digits and a power of ten are both exact, so their ratio is the nearest float.
        is_short = all_of(compare(self.length(text), "<=", 16), self.fits(text, "*.*"))
        is_short = all_of(is_short, negated(self.fits(text, "*e*")))
        digits = self.double(call("REPLACE", text, self.string("."), self.string("")))
        places = bracketed(subtract(self.length(text), self.position(text, ".")))
        ratio = self.divide(digits, self.double(self.join(self.string("1e"), places)))
        return case([(all_of(is_number, is_short), ratio), (is_number, self.double(text))])

    def double(self, value: Sql) -> Sql:
        return cast(value, "REAL")

    def is_finite(self, number: Sql) -> Sql:
        return compare(call("ABS", number), "<", numeral("9e999"))

    def number_text(self, number: Sql) -> Sql:
        return call("PRINTF", self.string("%.15g"), number)

    def prevent_inlining(self, select: exp.Select) -> None:
        select.set("limit", exp.Limit(expression=numeral("-1")))
        super().prevent_inlining(select)

    def _escaped_string(self, text: str) -> Sql:
        starts = range(0, len(text), _MOST_ARGUMENTS)
        return self.join(*(call("CHAR", *map(ord, text[s : s + _MOST_ARGUMENTS])) for s in starts))


class DuckDB(Dialect):
    name, title, most_columns = "duckdb", "DuckDB", 20_000
    prefers_flat_sums = True  # Ten times sooner, for 300 boosted trees.
    has_translate = True

    def holds_number(self, cell: Sql) -> Sql:
        return self.matches(call("TYPEOF", cell), "^([A-Z]*INT(EGER)?$|DOUBLE|FLOAT|DECIMAL)")

    def prevent_inlining(self, select: exp.Select) -> None:
        """Not needed: DuckDB computes each step's values only once."""

    def _escaped_string(self, text: str) -> Sql:
        return call("DECODE", call("UNHEX", self.string(text.encode().hex())))


class PostgreSQL(Dialect):
    name, title, most_columns = "postgres", "PostgreSQL", 1600
    has_translate = True
    float_type = "FLOAT8"
    _NAME_BYTES = 63

    def number(self, value: float) -> Sql:
        return cast(numeral(repr(float(value))), self.float_type)

    def holds_number(self, cell: Sql) -> Sql:
        types = ("smallint", "integer", "bigint", "real", "double precision", "numeric")
        return among(call("PG_TYPEOF", cell), *(cast(self.string(t), "REGTYPE") for t in types))

    def position(self, text: Sql, part: str) -> Sql:
        return call("STRPOS", text, self.string(part))

    def trim(self, text: Sql, characters: str) -> Sql:
        return call("BTRIM", text, self.string(characters))

    def read_number(self, text: Sql) -> Sql:
        # A cast beyond the range of a float would stop the query.
        size = call("ABS", cast(text, "NUMERIC"))
        return case(
            [
                (negated(self.matches(text, PLAIN_NUMBER)), exp.Null()),
                (compare(size, "<", numeral("3e-324")), 0),
                (compare(size, "<=", numeral(repr(_LARGEST))), self.double(text)),
            ]
        )

    def shortened(self, name: str) -> str:
        return name.encode()[: self._NAME_BYTES].decode(errors="ignore")

    def name_key(self, name: str) -> bytes:
        return self.shortened(name).encode()

    def _escaped_string(self, text: str) -> Sql:
        # No text in PostgreSQL can hold NUL, so U+FFFF replaces it and matches nothing.
        codes = (ord(character) or 0xFFFF for character in text)
        written = (f"\\u{code:04x}" if code <= 0xFFFF else f"\\U{code:08x}" for code in codes)
        return exp.Var(this=f"E'{''.join(written)}'")


class MySQL(Dialect):
    name, title, most_columns = "mysql", "MySQL", 1000
    integer_type = "SIGNED"
    text_type = "CHAR CHARACTER SET utf8mb4"
    collation = "utf8mb4_bin"
    prefers_ascii = True
    _NAME_LENGTH = 64

    def text(self, cell: Sql) -> Sql:
        # BIT is cast as raw bytes, and after COALESCE as digits. Numbers, whose coercibility is 5,
        # go without it, to keep the zeros of ZEROFILL.
        is_number = compare(call("COERCIBILITY", cell), "=", 5)
        as_it_is, as_digits = (cast(c, self.text_type) for c in (cell, call("COALESCE", cell)))
        return super().text(when(is_number, as_it_is, as_digits))

    def double(self, value: Sql) -> Sql:
        return super().double(call("COALESCE", value))

    def read_number(self, text: Sql) -> Sql:
        # A cast beyond the range of a float would stop an INSERT, so the size is found first.
        e = self.string("e")
        both = call("SUBSTRING_INDEX", self.join(text, self.string("e0")), e, 2)
        digits, power = (cast(call("SUBSTRING_INDEX", both, e, end), "DOUBLE") for end in (1, -1))
        size = add(call("LOG10", call("ABS", digits)), power)
        return case(
            [
                (negated(self.matches(text, PLAIN_NUMBER)), exp.Null()),
                (self.matches(text, "^[+-]?0*[1-9][0-9]{308}"), exp.Null()),
                (compare(digits, "=", 0), 0),
                (
                    compare(size, "<", self.number(math.log10(_LARGEST) - 1e-12)),
                    cast(text, "DOUBLE"),
                ),
            ]
        )

    def holds_number(self, cell: Sql) -> Sql:
        is_not_text = compare(call("CHARSET", cell), "=", self.string("binary"))
        return all_of(is_not_text, self.matches(self.text(cell), PLAIN_NUMBER))

    def join(self, *texts: Sql) -> Sql:
        return call("CONCAT", *texts)

    def length(self, text: Sql) -> Sql:
        return call("CHAR_LENGTH", text)

    def trim(self, text: Sql, characters: str) -> Sql:
        pattern = self.string(f"^[{characters}]+|[{characters}]+$")
        return call("REGEXP_REPLACE", text, pattern, self.string(""))

    def trim_end(self, text: Sql, character: str) -> Sql:
        return exp.Trim(this=text, expression=self.string(character), position="TRAILING")

    def is_finite(self, number: Sql) -> Sql:
        # A cast that overflows gives the largest float.
        return compare(call("ABS", number), "<", self.number(_LARGEST))

    def prevent_inlining(self, select: exp.Select) -> None:
        select.set("limit", exp.Limit(expression=numeral(str(2**64 - 1))))

    def name_problem(self, name: str) -> str | None:
        if len(name) > self._NAME_LENGTH:
            return f"names have at most {self._NAME_LENGTH} characters"
        if max(name, default="") > "\uffff":
            return "names cannot hold emoji or other characters beyond U+FFFF"
        return super().name_problem(name)

    def shortened(self, name: str) -> str:
        return name[: self._NAME_LENGTH].rstrip()  # A name cannot end with a space.

    def name_key(self, name: str) -> bytes:
        return name.lower().encode()

    def matches(self, text: Sql, pattern: str) -> Sql:
        # MariaDB has no REGEXP_LIKE.
        return compare(call("REGEXP_INSTR", text, self.string(pattern)), ">", 0)

    def _escaped_string(self, text: str) -> Sql:
        return exp.Introducer(this="_utf8mb4", expression=exp.HexString(this=text.encode().hex()))
