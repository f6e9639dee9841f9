"""A titled table with its sentences, which a page and a terminal can both show."""

from collections.abc import Sequence
from dataclasses import dataclass


@dataclass(frozen=True)
class Cell:
    text: str
    detail: str = ""  # Such as an interval.
    bar: float | None = None  # From 0 to 1. Only a page draws it.


@dataclass(frozen=True)
class Line:
    cells: Sequence[Cell | str]
    marks: Sequence[str] = ()
    stands_out: bool = False
    starts_group: bool = False

    @property
    def shown(self) -> list[Cell]:
        return [each if isinstance(each, Cell) else Cell(each) for each in self.cells]


@dataclass(frozen=True)
class Block:
    name: str
    title: str
    intro: Sequence[str] = ()
    header: Sequence[str] = ()
    lines: Sequence[Line] = ()
    notes: Sequence[str] = ()
    words: Sequence[int] = (0,)  # The columns that hold words. The others hold numbers.
