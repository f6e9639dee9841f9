"""Lays named values out as a chain of steps, each of which selects from the one before.

A value is computed once, in the first step that has what it needs, and is carried as far as it is
used. That keeps every formula shallow, and leaves out whatever the result does not depend on.
"""

import re
from collections.abc import Mapping, Sequence
from dataclasses import dataclass

from sqlglot import exp

from foldwise.errors import InputError, listing
from foldwise.export.sql.dialects import Dialect
from foldwise.export.sql.syntax import Sql, add, call

_MOST_STEPS = 60  # MariaDB takes 64 tables in a WITH clause.
_TERMS_PER_STEP = 200  # A sum is as deep as it is long, and the depth of a formula is limited.
_REPLACEMENTS_PER_STEP = 10  # SQLite's parser has room for about 25 nested calls.
_SOURCE = "source"


@dataclass(frozen=True)
class _Value:
    formula: Sql
    step: int
    needs: frozenset[str]


class Query:
    """Collects the values of one query over `table`, a name in one to three parts."""

    def __init__(self, dialect: Dialect, table: Sequence[str]) -> None:
        self.dialect, self._table = dialect, table
        self._values: dict[str, _Value] = {}
        self._source_names: dict[bytes, str] = {}

    def cell(self, name: str) -> Sql:
        """A column of the table. A formula that uses one cannot also use a defined value."""
        self._check_name(name, name, self._source_names)
        # Without its table, SQLite would take an absent column's name for a text.
        return exp.column(name, _SOURCE, quoted=True)

    def define(self, hint: str, formula: Sql) -> Sql:
        """Name a value. Its number keeps the name apart from all others."""
        if isinstance(formula, exp.Column) and not formula.table:
            return formula
        flags = re.ASCII if self.dialect.prefers_ascii else re.UNICODE
        words = re.sub(r"\W+", "_", hint, flags=flags).encode()
        name = f"{words[-40:].decode(errors='ignore')}_{len(self._values) + 1}"
        needs = _names_in(formula)
        step = 1 + max((self._values[each].step for each in needs), default=0)
        self._values[name] = _Value(formula, step, needs)
        return exp.column(name, quoted=True)

    def add(self, *terms: Sql) -> Sql:
        """The sum from left to right. A long one is spread over several steps."""
        has_room = len(self._values) + len(terms) < self.dialect.most_columns // 2
        if self.dialect.prefers_flat_sums and has_room:
            terms = tuple(self.define("term", t) if isinstance(t, exp.Case) else t for t in terms)
        while len(terms) > _TERMS_PER_STEP:
            terms = self.define("sum", add(*terms[:_TERMS_PER_STEP])), *terms[_TERMS_PER_STEP:]
        return add(*terms)

    def replaced(self, text: Sql, changes: Sequence[tuple[str, str]]) -> Sql:
        """The text after each change from an old part to a new one, in turn."""
        string, table = self.dialect.string, dict(changes)
        is_by_letter = all(len(old) == 1 >= len(new) and new not in table for old, new in changes)
        if self.dialect.has_translate and is_by_letter and len(table) == len(changes) > 2:
            olds = sorted(table, key=lambda old: not table[old])  # Those that are dropped go last.
            news = "".join(table[old] for old in olds)
            return call("TRANSLATE", text, string("".join(olds)), string(news))
        for count, (old, new) in enumerate(changes, start=1):
            text = call("REPLACE", text, string(old), string(new))
            if count % _REPLACEMENTS_PER_STEP == 0:
                text = self.define("text", text)
        return text

    def sql(self, outputs: Mapping[str, Sql]) -> str:
        """The query that returns these columns, which may use defined values only."""
        taken: dict[bytes, str] = {}
        for name in outputs:
            self._check_name(name, self.dialect.shortened(name), taken)
        outputs = {self.dialect.shortened(name): value for name, value in outputs.items()}
        wanted = frozenset().union(*map(_names_in, outputs.values()))
        count = max(self._values[name].step for name in wanted)
        self._check_size(count, _MOST_STEPS, "steps")
        self._check_size(len(outputs), self.dialect.most_columns, "columns")
        prefix = "stage" if self._table[-1].lower().startswith("step") else "step"
        catalog, schema = [None, None, *self._table[:-1]][-2:]
        tables = [
            exp.table_(self._table[-1], schema, catalog, True, exp.to_identifier(_SOURCE, True)),
            *(exp.table_(f"{prefix}_{number}") for number in range(1, count + 1)),
        ]
        order = {name: position for position, name in enumerate(self._values)}
        steps = []
        for number in range(count, 0, -1):
            self._check_size(len(wanted), self.dialect.most_columns, "values side by side")
            new = {name: self._values[name] for name in wanted if self._values[name].step == number}
            columns = [
                _named(name, new[name].formula) if name in new else exp.column(name, quoted=True)
                for name in sorted(wanted, key=order.__getitem__)
            ]
            select = exp.Select(expressions=columns or [exp.Star()])
            self.dialect.prevent_inlining(select.from_(tables[number - 1], copy=False))
            steps.append(exp.CTE(this=select, alias=exp.TableAlias(this=tables[number].this)))
            wanted = wanted.difference(new).union(*(value.needs for value in new.values()))
        result = exp.Select(expressions=[_named(*output) for output in outputs.items()])
        result.from_(tables[-1], copy=False).set("with_", exp.With(expressions=steps[::-1]))
        return result.sql(self.dialect.name, pretty=True, max_text_width=200)

    def _check_name(self, name: str, written: str, taken: dict[bytes, str]) -> None:
        """Refuse a name that the database cannot have beside those `taken`, and add it to them."""
        other = taken.setdefault(self.dialect.name_key(written), name)
        if other != name:
            raise InputError(
                f"{self.dialect.title} cannot tell the columns {listing([other, name])} apart. "
                "Rename one of these columns or classes, and fit again."
            )
        if problem := self.dialect.name_problem(written):
            raise InputError(
                f'{self.dialect.title} cannot have the column "{name}": its {problem}. '
                "Rename the column or the class, and fit again."
            )

    def _check_size(self, size: int, most: int, things: str) -> None:
        if size > most:
            raise InputError(
                f"This model is too large for one {self.dialect.title} query: it needs {size:,} "
                f"{things}, and the limit is {most:,}. Fit a smaller model or use fewer columns, "
                "or score with foldwise predict."
            )


def _names_in(formula: Sql) -> frozenset[str]:
    return frozenset(column.name for column in formula.find_all(exp.Column) if not column.table)


def _named(name: str, formula: Sql) -> Sql:
    return exp.Alias(this=formula, alias=exp.to_identifier(name, quoted=True))
