"""Formulas for targets whose inputs each have one type: a double for a number, and else a text."""

from collections.abc import Sequence
from dataclasses import dataclass

from foldwise.expression.nodes import Block, Node, Operand, apply, as_node, case, total, when
from foldwise.model.lowering.cells import TRIMMED, one_of, trimmed_text
from foldwise.model.lowering.dates import date_features
from foldwise.model.lowering.level_keys import KeyFormula
from foldwise.model.lowering.levels import LevelTable
from foldwise.model.lowering.numbers import number_features
from foldwise.table.parse.zones import offset_name
from foldwise.table.schema import Column
from foldwise.table.spelling import keys_of

_FIELDS = {"year": "[1-9][0-9]{3}", "month": "[0-9]{1,2}", "day": "[0-9]{1,2}"}
_FIELDS["hour"] = "[01]?[0-9]|2[0-3]"
_PADDING = f"{one_of(TRIMMED)}*"


def read_by_keys(cell: Node, column: Column, missing: Sequence[str]) -> list[Node]:
    """For a target that can change a text."""
    if column.kind != "category":
        return read_by_patterns(cell, column, missing)
    name, table = column.name, LevelTable.of(column, missing).without_pool()
    formula = KeyFormula([*table.spellings, *missing], column.exact)
    key, doubt = formula.read(name, trimmed_text(cell).named(f"{name} text"))
    code = case(table.positions.items() or [("", 0)], table.new, of=key).named(name)
    is_blank = key.is_blank() | key.equals(*sorted(table.blanks))
    return [when(~is_blank, code).named(name), doubt]


def read_by_patterns(cell: Node, column: Column, missing: Sequence[str]) -> list[Node]:
    """For a target that can only match a text with regular expressions."""
    if column.kind == "number":
        return [*number_features(apply("cell_number", cell), column, missing), as_node(False)]
    text = apply("cell_text", cell)
    return (_date if column.kind == "date" else _level)(text, column, missing)


def _level(text: Node, column: Column, missing: Sequence[str]) -> list[Node]:
    table = LevelTable.of(column, missing).without_pool()
    formula = KeyFormula([*table.spellings, *missing], column.exact)
    # One pattern for each bit of the position, so a hundred levels need seven.
    bits: list[Operand] = [0]
    for bit in (1 << power for power in range(max(table.positions.values()).bit_length())):
        if keys := [key for key, at in table.positions.items() if at & bit]:
            bits.append(when(text.matches(formula.regex(keys)), bit, 0))
    is_known, is_blank = (text.matches(formula.regex(k)) for k in (table.positions, table.blanks))
    branches: list[tuple[Node, Operand]] = [(is_known, total(column.name, bits))]
    branches += [] if table.new is None else [(~is_blank, table.new)]
    return [case(branches).named(column.name), ~is_known & ~is_blank & formula.is_odd(text)]


@dataclass(eq=False)
class DateField(Block):
    """A field of its one input, which matches one of the `forms`, or else 0.

    A form is a regular expression with places such as <year> for the fields.
    """

    inputs: Sequence[Node]
    forms: Sequence[str]
    field: str

    def regex(self, form: str, own: str) -> str:
        """With `own` in the place of this field."""
        return _filled(form.replace(f"<{self.field}>", own))

    def expand(self) -> list[Node]:
        """One pattern for each bit of each digit."""
        forms = [form for form in self.forms if f"<{self.field}>" in form]
        width, terms = 4 if self.field == "year" else 2, list[Operand]([0])
        for place in range(width):
            for bit in (1, 2, 4, 8):
                digits = "".join(str(digit) for digit in range(10) if digit & bit)
                before = "[0-9]?" if (width, place) == (2, 0) else "[0-9]" * (width - 1 - place)
                own = f"{before}[{digits}]{'[0-9]' * place}"
                holds = self.inputs[0].matches("|".join(self.regex(form, own) for form in forms))
                terms.append(when(holds, bit * 10**place, 0))
        return [total(self.field, terms)]


def _filled(form: str) -> str:
    for name, pattern in _FIELDS.items():
        form = form.replace(f"<{name}>", f"(?:{pattern})")
    return f"{_PADDING}{form}{_PADDING}"


def _date(text: Node, column: Column, missing: Sequence[str]) -> list[Node]:
    assert column.date is not None
    days = ["<year>-<month>-<day>", "<year>/<month>/<day>"]
    if order := column.date.order:
        days.append("<day>/<month>/<year>" if order == "dmy" else "<month>/<day>/<year>")
    # Only `predict` knows on which days each offset of a named zone applies.
    zones = (
        [] if column.date.zone else [offset_name(m) for m in column.date.offsets if m is not None]
    )
    zones += ["Z"] * ("+00:00" in zones)
    zone = f"(?:{'|'.join(''.join(map(one_of, each)) for each in zones)})?" if zones else ""
    clock = f"[T ]<hour>:[0-5][0-9](?::[0-5][0-9](?:[.][0-9]{{1,6}})?)?{zone}"
    forms = [*days, *(day + clock for day in days)]
    fields = [
        DateField([text], forms, field).output(type="integer").named(f"{column.name} {field}")
        for field in _FIELDS
    ]
    is_read = text.matches("|".join(map(_filled, forms)))
    is_blank = ~text.fits("*[0-9０-９]*")
    if keys := [key for key in keys_of(missing) if any(map(str.isdigit, key))]:
        listed = "|".join("".join(map(one_of, key)) for key in keys)
        is_blank |= text.matches(f"{_PADDING}(?:{listed})(?: 00:00:00)?{_PADDING}")
    features = [when(is_read & ~is_blank, each) for each in date_features(column, *fields)]
    # If a cell fits only the other order, `predict` may read the whole column that way.
    return [*features, ~is_blank & (~is_read | (fields[1] > 12))]
