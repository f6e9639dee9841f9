"""Stands in for `sklearn.ensemble`. Names that are not ours are handed on from there."""

from typing import TYPE_CHECKING

from foldwise.core.handing_on import stand_in_for

if TYPE_CHECKING:
    from foldwise import HistGradientBoostingClassifier as HistGradientBoostingClassifier
    from foldwise import HistGradientBoostingRegressor as HistGradientBoostingRegressor
    from foldwise import RandomForestClassifier as RandomForestClassifier
    from foldwise import RandomForestRegressor as RandomForestRegressor

_OURS = [
    "HistGradientBoostingClassifier",
    "HistGradientBoostingRegressor",
    "RandomForestClassifier",
    "RandomForestRegressor",
]

__getattr__, __dir__ = stand_in_for(__name__, dict.fromkeys(_OURS, "foldwise"))
