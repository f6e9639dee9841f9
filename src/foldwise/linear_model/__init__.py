"""Stands in for `sklearn.linear_model`. Names that are not ours are handed on from there."""

from typing import TYPE_CHECKING

from foldwise.core.handing_on import stand_in_for

if TYPE_CHECKING:
    from foldwise import LinearRegression as LinearRegression
    from foldwise import LogisticRegression as LogisticRegression

_OURS = ["LinearRegression", "LogisticRegression"]

__getattr__, __dir__ = stand_in_for(__name__, dict.fromkeys(_OURS, "foldwise"))
