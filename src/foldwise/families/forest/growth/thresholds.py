"""Gives grown splits their thresholds."""

import math

import numpy as np

from foldwise.arrays import Array, Floats
from foldwise.families.tree.fitted.nodes import ANY_VALUE
from foldwise.families.tree.fitted.routing import flat_view
from foldwise.runtime.jit import kernel

_EXACT_POWERS_OF_TEN = np.array([float(10**places) for places in range(23)])


def set_thresholds(X: Floats, nodes: Array, neighbors: Array) -> None:
    """Put each threshold midway between the values of a node's two `neighbors`, as a tree does.

    The tree engine's `thresholds_between` holds the GIL, which a forest's many nodes would feel.
    """
    cuts = np.flatnonzero((nodes["first_child"] > 0) & (nodes["stop"] == 0))
    values = np.empty((len(cuts), 2))
    _set_thresholds(*flat_view(X), cuts, neighbors, values, _EXACT_POWERS_OF_TEN, nodes)


@kernel(allocates=False)
def _set_thresholds(
    flat: Floats, row_step: int, column_step: int, cuts: Array, neighbors: Array, values: Floats,
    powers: Floats, nodes: Array,
) -> None:  # fmt: skip
    for at in range(len(cuts)):  # A loop of its own, so that the waits for memory overlap.
        offset = nodes[cuts[at]]["column"] * column_step
        for side in range(2):
            values[at, side] = flat[neighbors[cuts[at], side] * row_step + offset]
    for at in range(len(cuts)):
        below, above = values[at, 0], values[at, 1]
        middle = below / 2 + above / 2  # Their sum could overflow.
        middle = middle if below <= middle < above else below
        places = 14 - np.floor(math.log10(abs(middle)))
        if 0 <= places < len(powers):  # Round to 15 digits, so that 0.1 and 0.2 give 0.15.
            rounded = np.rint(middle * powers[int(places)]) / powers[int(places)]
            middle = rounded if below <= rounded < above else middle
        nodes[cuts[at]]["threshold"] = ANY_VALUE if math.isnan(above) else middle
