"""The quantile loss has no curvature. Its gradients shape a tree, and quantiles fill its leaves."""

import numpy as np

from foldwise.arrays import Array, Floats
from foldwise.families.boosting.engine.workspace import Workspace
from foldwise.families.boosting.losses import weighted_quantile


def refit_leaves(work: Workspace, nodes: Array, before: Floats, weights: Floats | None) -> None:
    """Set the values of the one tree in `nodes`, and add them to the scores from `before` it."""
    settings, errors = work.settings[0], work.y - before
    rate = settings["learning_rate"] / work.state[0]["caution"]

    def rows_of(node: int, first: int) -> Array:
        ranges = work.ranges[:, node, first : first + 2]
        return np.concatenate([work.order[start:stop] for start, stop in ranges])

    def quantile_of(node: int, low: float, high: float) -> float:
        if not len(rows := rows_of(node, 0)):
            return 0.0
        own = None if weights is None else weights[rows]
        return min(max(weighted_quantile(errors[rows], own, settings["quantile"]), low), high)

    # The engine's monotone bounds are in units of gradients, so they are found again.
    bounds = {0: (-np.inf, np.inf)}
    for node, left in enumerate(nodes["first_child"].tolist()):
        low, high = bounds[node]
        if not left:
            nodes["amount"][node] = amount = rate * quantile_of(node, low, high)
            for rows in (rows_of(node, 0), rows_of(node, 2)):
                work.scores[0, rows] = before[rows] + amount
            continue
        bounds[left] = bounds[left + 1] = low, high
        column, cut = work.splits[node]["column"], work.splits[node]["cut"]
        parts_blanks = cut + 2 == work.offsets[column + 1] - work.offsets[column]
        if (direction := work.directions[column]) and not parts_blanks:
            middle = (quantile_of(left, low, high) + quantile_of(left + 1, low, high)) / 2
            lower, upper = (left, left + 1) if direction > 0 else (left + 1, left)
            bounds[lower], bounds[upper] = (low, middle), (middle, high)
