"""Sums up a node's rows, and prepares the node for the split search.

A loss is a weight times an impurity.
"""

import math
from typing import Any

import numpy as np

from foldwise.arrays import Array, Floats
from foldwise.families.forest.growth.records import (
    FACTOR,
    LEFT,
    TOTAL,
    step,
)
from foldwise.families.tree.growth.working_nodes import (
    ENTROPY,
    GINI,
    MISCLASSIFICATION,
    SQUARED_ERROR,
)
from foldwise.runtime.jit import kernel


@kernel(inner=True, allocates=False, fastmath=("reassoc", "nnan", "nsz"))
def _add_up(weights: Floats, y: Floats, origin: float) -> tuple[float, float, float, float]:
    """The weight, and the weighted sum and the extremes of `y - origin`."""
    weight, total, highest, lowest = 0.0, 0.0, 0.0, 0.0
    for at in range(len(y)):
        change = y[at] - origin
        weight += weights[at]
        total += weights[at] * change
        highest = change if change > highest else highest
        lowest = change if change < lowest else lowest
    return weight, total, highest, lowest


@step
def summarise_means(state: Any, weights: Floats, y: Floats, pairs: Floats, value: Floats) -> None:
    """Find a node's estimate and loss, and fill in `pairs`."""
    origin = y[0]  # Measuring from one of the values keeps a large offset out of the sums.
    weight, total, highest, lowest = _add_up(weights, y, origin)
    loss = 0.0
    mean = total / weight
    for at in range(len(y) if highest > lowest else 0):
        deviation = y[at] - origin - mean
        pairs[at, 0], pairs[at, 1] = weights[at], weights[at] * deviation
        loss += weights[at] * deviation * deviation
    if state["criterion"] == SQUARED_ERROR:
        value[0] = origin + mean
    else:
        ones = total + origin * weight
        value[0], value[1] = (weight - ones) / weight, ones / weight
    state["weight"], state["loss"], state["n_present"] = weight, loss, 1
    state["highest"], state["lowest"] = highest - mean, lowest - mean


@step
def loss_of_sides(state: Any, classes: Floats, left_weight: float) -> float:
    """The loss of both sides of a split. For squared error it omits a term that none changes."""
    loss, criterion = 0.0, state["criterion"]
    for right in range(2):
        weight = state["weight"] - left_weight if right else left_weight
        part, largest = 0.0, 0.0
        for slot in range(state["n_present"]):
            own = classes[TOTAL, slot] - classes[LEFT, slot] if right else classes[LEFT, slot]
            if state["by_means"]:
                part -= own * own
            elif criterion == GINI:
                part += own * (weight - own)
            elif criterion == ENTROPY and own > 0:
                loss += own * math.log(weight / own)
            largest = own if own > largest else largest
        if criterion == MISCLASSIFICATION:
            loss += weight - largest
        elif weight > 0:
            loss += part / weight
    return loss


@step
def summarise_classes(
    state: Any,
    weights: Floats,
    y: Floats,
    pairs: Floats,
    slots: Array,
    classes: Floats,
    value: Floats,
) -> None:
    """As `summarise_means`. `slots` gets each row's position among the node's classes."""
    for label in range(len(value)):
        value[label] = 0.0
    for at in range(len(y)):
        value[np.uint32(y[at])] += weights[at]
    weight, n_present = 0.0, 0
    for label in range(len(value)):
        classes[TOTAL, n_present], classes[LEFT, label] = value[label], 0.0
        classes[FACTOR, label] = n_present  # Borrowed until the next loop.
        n_present += value[label] > 0
        weight += value[label]
    for at in range(len(y)):
        pairs[at, 0], slots[at] = weights[at], classes[FACTOR, np.uint32(y[at])]
    for label in range(len(value)):
        value[label] /= weight
        classes[FACTOR, label] = (
            weight / classes[TOTAL, label] if state["criterion"] == ENTROPY else 1.0
        )
    state["weight"], state["n_present"] = weight, n_present
    state["loss"] = loss_of_sides(state, classes, 0.0)
