"""The dialects of Spark and ClickHouse."""

from sqlglot import exp

from foldwise.export.sql.dialects import Dialect
from foldwise.export.sql.syntax import Sql, call, cast, compare, numeral, when


class Spark(Dialect):
    name, title, most_columns = "spark", "Spark", 10_000
    text_type = "STRING"
    has_translate = True

    def string(self, text: str) -> Sql:
        # Spark fills in ${…} even inside a text, and its versions read a doubled quote differently.
        is_plain = "'" not in text and "${" not in text
        return super().string(text) if is_plain else self._escaped_string(text)

    def text(self, cell: Sql) -> Sql:
        return cast(cell, self.text_type)

    def holds_number(self, cell: Sql) -> Sql:
        return self.matches(call("TYPEOF", cell), "^([a-z]*int$|double|float|decimal)")

    def double(self, value: Sql) -> Sql:
        text = exp.Alias(this=cast(value, self.text_type), alias=exp.Var(this=self.float_type))
        return call("TRY_CAST", text)

    def number_text(self, number: Sql) -> Sql:
        # A double's own text has an exponent from ten million on.
        digits = cast(call("TRY_CAST", exp.Alias(this=number, alias=_DECIMAL)), self.text_type)
        short = call("REGEXP_REPLACE", digits, self.string("[.]?0*$|^0E.*"), self.string(""))
        is_usual = compare(call("ABS", number), ">=", self.number(1e-5))
        return call("COALESCE", when(is_usual, short), super().number_text(number))

    def trim(self, text: Sql, characters: str) -> Sql:
        return call("BTRIM", text, self.string(characters))

    def trim_end(self, text: Sql, character: str) -> Sql:
        return call("REGEXP_REPLACE", text, self.string(f"[{character}]+$"), self.string(""))

    def matches(self, text: Sql, pattern: str) -> Sql:
        return call("REGEXP_LIKE", text, self.string(f"(?s){pattern}"))

    def prevent_inlining(self, select: exp.Select) -> None:
        """Not needed: Spark does not copy a costly formula into several uses."""

    def name_problem(self, name: str) -> str | None:
        return "names cannot hold ${" if "${" in name else super().name_problem(name)

    def name_key(self, name: str) -> bytes:
        return name.lower().encode()

    def _escaped_string(self, text: str) -> Sql:
        return cast(call("UNHEX", exp.Literal.string(text.encode().hex())), self.text_type)


class ClickHouse(Dialect):
    name, title, most_columns = "clickhouse", "ClickHouse", 10_000
    integer_type, text_type, float_type = "Int32", "Nullable(String)", "Nullable(Float64)"
    # Without the first, a text can be read as a neighbouring float. Without the last two, planning
    # a sum of trees can take minutes.
    ending = (
        "\nSETTINGS precise_float_parsing = 1, cast_keep_nullable = 1, enable_analyzer = 1, "
        "max_ast_elements = 100000000, max_expanded_ast_elements = 100000000, "
        "compile_expressions = 0, short_circuit_function_evaluation = 'disable'"
    )
    substring = "substringUTF8"

    def exponential(self, power: Sql) -> Sql:
        return call("pow", call("e"), power)  # Its own `exp` is right to only nine digits.

    def divide(self, left: Sql, right: Sql) -> Sql:
        return call("divide", left, right)

    def text(self, cell: Sql) -> Sql:
        return call("toString", cell)

    def holds_number(self, cell: Sql) -> Sql:
        return self.matches(call("toTypeName", cell), "(^|[(])(U?Int[0-9]|Float|Decimal)")

    def double(self, value: Sql) -> Sql:
        return call("toFloat64OrNull", self.text(value))

    def read_integer(self, text: Sql) -> Sql:
        return when(self.matches(text, "^[0-9]{1,4}$"), call("toInt32OrNull", text))

    def number_text(self, number: Sql) -> Sql:
        return self.text(number)

    def length(self, text: Sql) -> Sql:
        return call("toInt32", call("lengthUTF8", text))

    def position(self, text: Sql, part: str) -> Sql:
        return call("toInt32", call("positionUTF8", text, self.string(part)))

    def trim(self, text: Sql, characters: str) -> Sql:
        listed = "".join(f"\\x{{{ord(each):x}}}" for each in characters)
        pattern = self.string(f"^[{listed}]+|[{listed}]+$")
        return call("replaceRegexpAll", text, pattern, self.string(""))

    def trim_end(self, text: Sql, character: str) -> Sql:
        return call("replaceRegexpOne", text, self.string(f"[{character}]+$"), self.string(""))

    def matches(self, text: Sql, pattern: str) -> Sql:
        return call("match", text, self.string(pattern))

    def prevent_inlining(self, select: exp.Select) -> None:
        """Not needed: ClickHouse computes each step's values only once."""

    def name_key(self, name: str) -> bytes:
        return name.encode()

    def _escaped_string(self, text: str) -> Sql:
        return call("unhex", numeral(f"'{text.encode().hex()}'"))


_DECIMAL = exp.Var(this="DECIMAL(38, 22)")
