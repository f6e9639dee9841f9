"""Reads `interaction_cst`."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from foldwise.arrays import Mask
from foldwise.core.columns import Column
from foldwise.errors import InputError
from foldwise.families.base.constraints import column_position, is_collection

_PATH_FEATURES = {"no_interactions": 1, "pairwise": 2}


def read_interactions(given: Any, columns: Sequence[Column]) -> tuple[Mask | None, int | None]:
    """The groups of features that may share a path, and the most features on one."""
    if given is None:
        return None, None
    if isinstance(given, str) and given in _PATH_FEATURES:
        return None, _PATH_FEATURES[given]
    if not is_collection(given) or not all(map(is_collection, given)):
        raise InputError(
            f'interaction_cst is {given!r}. Give "pairwise", "no_interactions", or lists of the '
            "columns that may interact, such as [[0, 1], [1, 2, 3]]."
        )
    groups = np.zeros((len(given) + 1, len(columns)), bool)
    for members, group in zip(groups, given, strict=False):
        members[[column_position("interaction_cst", key, columns) for key in group]] = True
    groups[-1] = ~groups.any(axis=0)  # The columns that are not named make one more group.
    return groups, None
