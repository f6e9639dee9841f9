"""Formulas that read a pasted cell. Excel has typed it already, as a number, a date or a text."""

from collections.abc import Sequence
from contextlib import suppress
from datetime import date

from foldwise.export.excel.sheets import Formula, Sheets
from foldwise.model.lowering.levels import LevelTable
from foldwise.model.lowering.numbers import missing_numbers
from foldwise.table.schema import Column
from foldwise.table.spelling import MISSING_WORDS, YES_NO, keys_of

_SPACES = "CHAR(9)", "CHAR(10)", "CHAR(13)", '"\xa0"', '"\u3000"'
_DATE_PARTS = {"year": "YEAR({})", "month": "MONTH({})", "day": "DAY({})", "hour": "HOUR({})"}
_DATE_PARTS["weekday"] = "WEEKDAY({},3)"
# Excel counts a 29 February 1900, and ends with the year 9999.
_FIRST_DAY, _LAST_DAY, _DAY_ZERO = 61, 2_958_465, date(1899, 12, 30)


class CellReaders:
    def __init__(self, sheets: Sheets) -> None:
        self._sheets = sheets
        self._blank_words: str | None = None
        self.notes: list[str] = []  # Each gives a column's name if its cell needs a look.

    def read(self, column: Column, missing: Sequence[str]) -> list[str]:
        """The features, which are "" where blank, and whether the row can have no score.

        A column is found by its heading, so rows may be pasted with their columns in any order.
        """
        sheets, name = self._sheets, column.name
        heading = sheets.table(name, [[name]])[0]
        # `=` and MATCH ignore letter case, and MATCH reads * and ? as wildcards.
        found = f"SUMPRODUCT(MAX(EXACT({sheets.headings},{heading})*COLUMN({sheets.headings})))"
        place = sheets.table("#", [[Formula(found)]])[0]
        own = f"INDEX({sheets.row},MAX({place},1))"
        cell = sheets.define(name, f'IFERROR(IF(ISBLANK({own}),"",{own}),"")')
        spaced = f'{cell}&""'
        for space in _SPACES:
            spaced = f'SUBSTITUTE({spaced},{space}," ")'
        key = sheets.define(name, f"TRIM({spaced})" if column.exact else f"LOWER(TRIM({spaced}))")
        if column.kind == "category":
            features, is_unknown, doubt = self._level(column, missing, cell, key)
        else:
            features, is_unknown, doubt = self._amount(column, missing, cell, key)
        self.notes.append(f'IF(OR({place}=0,{is_unknown}),{heading}&"; ","")')
        return [*features, f"OR({place}=0,{doubt})"]

    def _level(
        self, column: Column, missing: Sequence[str], cell: str, key: str
    ) -> tuple[list[str], str, str]:
        table = LevelTable.of(column, missing)
        # Here 1 is a blank and a level is 2 above its position, which leaves 0 for no match.
        codes = {own: at + 2 for own, at in table.positions.items()} | dict.fromkeys(
            table.blanks, 1
        )
        texts = [*table.spellings, *(k + end for k in codes for end in ("", ".", "。", ".0"))]
        pairs = zip(texts, keys_of(texts, column.exact), strict=True)
        rows = {text: codes[own] for text, own in pairs if own in codes and text}
        listed, numbers, _ = self._sheets.table(column.name, [*rows.items()])
        is_same = f"(EXACT({listed},{cell})+EXACT({listed},{key})>0)"
        found = f'IF({key}="",1,SUMPRODUCT(MAX({is_same}*{numbers})))'
        found = self._sheets.define(column.name, found)
        new = '""' if table.new is None else table.new
        code = self._sheets.define(column.name, f'IF({found}>1,{found}-2,IF({found}=1,"",{new}))')
        return [code], f"{found}=0", "FALSE"

    def _amount(
        self, column: Column, missing: Sequence[str], cell: str, key: str
    ) -> tuple[list[str], str, str]:
        sheets, name = self._sheets, column.name
        if self._blank_words is None:
            words = sorted({*MISSING_WORDS, *keys_of(missing)})
            self._blank_words = sheets.table("NA", [[word] for word in words])[0]
        is_blank = f'OR({key}="",SUMPRODUCT(--EXACT({self._blank_words},{key}))>0)'
        is_date = column.kind == "date"
        read = _serial_number(cell, key) if is_date else self._number(column, cell, key)
        number = sheets.define(name, f'IF({is_blank},"",{read})')
        is_unknown = sheets.define(name, f"AND(NOT(ISNUMBER({number})),NOT({is_blank}))")
        has_digit = f"SUMPRODUCT(--ISNUMBER(FIND({{0,1,2,3,4,5,6,7,8,9}},{key})))>0"
        if codes := _missing_days(missing) if is_date else missing_numbers(missing):
            tests = ",".join(f"{number}={code!r}" for code in codes)
            number = sheets.define(name, f'IF(OR({tests}),"",{number})')
        features = [number]
        if is_date:
            parts = (_DATE_PARTS[part].format(number) for part in column.parts)
            features = [sheets.define(name, f'IF(ISNUMBER({number}),{p},"")') for p in parts]
        elif column.special:
            values = (f"({number}={c.value!r})*{at}" for at, c in enumerate(column.special, 1))
            code = sheets.define(name, "+".join(values))
            features = [sheets.define(name, f'IF({code}=0,{number},"")'), code]
        return features, is_unknown, f"AND({is_unknown},{has_digit})"

    def _number(self, column: Column, cell: str, key: str) -> str:
        """A number that is stored as text is read only if it is just as Excel would write it."""
        assert column.number is not None
        marks = '".",","' if column.number.decimal == "." else '",","."'
        value = f"_xlfn.NUMBERVALUE({key},{marks})"
        read = f'IFERROR(IF({value}&""={key},{value},""),"")'
        if column.is_flag:
            words, answers, _ = self._sheets.table(column.name, [*YES_NO.items()])
            is_same = f"--EXACT({words},{key})"
            read = f"IF(SUMPRODUCT({is_same}),SUMPRODUCT({is_same},{answers}),{read})"
        return f"IF(ISNUMBER({cell}),{cell}*1,{read})"


def _serial_number(cell: str, key: str) -> str:
    """Of a real date, or of a text in ISO 8601."""
    year, month, day = (f"VALUE(MID({key},{start}))" for start in ("1,4", "6,2", "9,2"))
    serial = f"DATE({year},{month},{day})"
    time = f"IF(LEN({key})=10,0,TIMEVALUE(MID({key},12,8)))"
    is_iso = f'MID({key},5,1)&MID({key},8,1)="--",OR(LEN({key})=10,LEN({key})=16,LEN({key})=19)'
    is_real = f"{year}>1900,DAY({serial})={day},MONTH({serial})={month},{time}<1"
    of_text = f'IFERROR(IF(AND({is_iso},{is_real}),{serial}+{time},""),"")'
    of_number = f'IF(AND({cell}>={_FIRST_DAY},{cell}<={_LAST_DAY}),{cell},"")'
    return f"IF(ISNUMBER({cell}),{of_number},{of_text})"


def _missing_days(missing: Sequence[str]) -> list[float]:
    days: list[float] = []
    for each in missing:
        with suppress(ValueError):
            days.append((date.fromisoformat(each) - _DAY_ZERO).days)
    return days
