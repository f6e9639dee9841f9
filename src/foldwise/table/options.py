"""What the user may say about a table: how to read it, and what its columns are for."""

import codecs
import re
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from typing import Literal, TypeAlias

from foldwise.errors import InputError, suggestion
from foldwise.table.spelling import name_key

Task: TypeAlias = Literal["classification", "regression"]
DecimalMark: TypeAlias = Literal[".", ","]
DateOrder: TypeAlias = Literal["dmy", "mdy"]

SEPARATOR_NAMES = {"comma": ",", "semicolon": ";", "tab": "\t", "\\t": "\t", "space": " "}


@dataclass(frozen=True)
class ReadOptions:
    """Overrides for what is otherwise worked out from the file."""

    encoding: str | None = None
    separator: str | None = None
    decimal: DecimalMark | None = None
    sheet: str | int | None = None  # A name, or a position counted from 1.
    header_row: int | None = None  # Counted from 1; 0 means that there is no header.
    missing: tuple[str, ...] = ()
    date_order: DateOrder | None = None
    keep_footer: bool = False  # Read totals and notes below the table as data.

    def __post_init__(self) -> None:
        if self.encoding is not None:
            try:
                "".encode(codecs.lookup(self.encoding).name)
            except LookupError:
                raise InputError(
                    f'--encoding "{self.encoding}" is not a known text encoding. '
                    "Common ones are utf-8, gb18030, cp1252 and utf-16."
                ) from None
        if self.separator is not None:
            separator = SEPARATOR_NAMES.get(self.separator.lower(), self.separator)
            if len(separator) != 1 or separator in '"\r\n':
                raise InputError(
                    f'--separator "{self.separator}" cannot separate cells. '
                    "Give one character, or comma, semicolon, tab or space."
                )
            object.__setattr__(self, "separator", separator)
        if self.header_row is not None and self.header_row < 0:
            raise InputError(
                f"--header-row is {self.header_row}. Count from 1, or give 0 for no header."
            )
        _check_choice("--decimal", self.decimal, (".", ","))
        _check_choice("--date-order", self.date_order, ("dmy", "mdy"))


@dataclass(frozen=True)
class Roles:
    """Columns with a special use, and overrides for how the others are typed."""

    target: str | None = None
    task: Task | None = None
    ids: tuple[str, ...] = ()
    drop: tuple[str, ...] = ()
    categorical: tuple[str, ...] = ()
    ordinal: dict[str, tuple[str, ...]] = field(default_factory=dict)
    keep: tuple[str, ...] = ()  # Use it although it looks like an ID or text; pool no levels.
    weight: str | None = None
    group: str | None = None
    time: str | None = None
    numeric: tuple[str, ...] = ()  # Read it as numbers although it looks like codes or dates.
    exact: tuple[str, ...] = ()  # Levels that differ in letter case are different levels.
    special: dict[str, tuple[str, ...]] = field(default_factory=dict)  # Numbers that are codes.

    def __post_init__(self) -> None:
        _check_choice("--task", self.task, ("classification", "regression"))

    def resolve(self, names: Sequence[str], table: str, encoding: str | None) -> "Roles":
        """The same roles with each column spelled as in `names`. Contradictions are refused."""
        flags: dict[str, list[str]] = {}

        def find(flag: str, wanted: str) -> str:
            name = find_column(str(wanted), names)
            if name is None:
                hint = suggestion(str(wanted), names)
                if all(each.startswith("column_") for each in names):
                    hint += " No header was found; if there is one, pass --header-row."
                elif all(find_column(part, names) for part in re.split("[,，]", str(wanted))):
                    hint = "Give one column to a flag, and repeat the flag for several."
                elif len(names) == 1:
                    hint += " Only one column was found; check --separator."
                if encoding in ("gb18030", "cp1252") and not str(wanted).isascii():
                    hint += f" It was read as {encoding}; if that garbles it, pass --encoding."
                raise InputError(f'{table} has no column "{wanted}" for {flag}. {hint}')
            for other in flags.setdefault(name, []):
                if other != flag and not any({flag, other} <= roles for roles in _COMPATIBLE):
                    raise InputError(
                        f'{table}: column "{name}" is given to both {other} and {flag}. '
                        "Remove one of the two."
                    )
            flags[name].append(flag)
            return name

        def one(flag: str, wanted: str | None) -> str | None:
            return None if wanted is None else find(flag, wanted)

        def each(flag: str, wanted: Sequence[str]) -> tuple[str, ...]:
            return tuple(find(flag, name) for name in wanted)

        return replace(
            self,
            target=one("--target", self.target),
            ids=each("--id", self.ids),
            drop=each("--drop", self.drop),
            categorical=each("--categorical", self.categorical),
            ordinal={find("--ordinal", name): order for name, order in self.ordinal.items()},
            keep=each("--keep", self.keep),
            weight=one("--weight", self.weight),
            group=one("--group", self.group),
            time=one("--time", self.time),
            numeric=each("--numeric", self.numeric),
            exact=each("--exact", self.exact),
            special={find("--special", name): codes for name, codes in self.special.items()},
        )


_COMPATIBLE = (
    {"--target", "--categorical", "--ordinal", "--exact"},
    {"--target", "--numeric"},
    {"--keep", "--categorical", "--ordinal", "--exact", "--group", "--time"},
    {"--keep", "--numeric", "--special", "--group", "--time"},
    {"--id", "--group", "--time", "--weight", "--exact"},
    {"--drop", "--group", "--time", "--weight"},
)


def find_column(wanted: str, names: Sequence[str]) -> str | None:
    """The name itself, or else the only one that differs from it in case, width or spacing."""
    if wanted in names:
        return wanted
    key = name_key(wanted)
    alike = [name for name in names if name_key(name) == key]
    return alike[0] if len(alike) == 1 else None


def _check_choice(flag: str, value: str | None, choices: tuple[str, str]) -> None:
    if value is not None and value not in choices:
        raise InputError(f'{flag} is "{value}", but must be "{choices[0]}" or "{choices[1]}".')
