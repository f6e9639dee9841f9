"""Builds and checks the matrix of what each decision costs: `costs[actual, predicted]`."""

import math
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from foldwise.arrays import Floats
from foldwise.errors import InputError, suggestion


def miss_cost_matrix(miss_cost: float, positive: int) -> Floats:
    """Two classes, where a false alarm costs 1 and a miss costs `miss_cost`."""
    if not 0 < miss_cost < math.inf:
        raise InputError(
            f"The cost of a miss is {miss_cost:g}. Give a number above 0: "
            "5 says that a miss costs as much as five false alarms."
        )
    costs = 1 - np.eye(2)
    costs[positive, 1 - positive] = miss_cost
    return costs


def cost_matrix(
    records: Iterable[tuple[Any, Any, Any]], labels: Sequence[Any], source: str = "costs"
) -> Floats:
    """The matrix of (actual, predicted, cost) records. A right decision costs 0 unless listed.

    Labels and costs may be text, as a file gives them. `source` names that file in messages.
    """
    costs = np.zeros((len(labels), len(labels)))
    row_of: dict[tuple[int, int], int] = {}
    for row, (actual, predicted, cost) in enumerate(records, start=1):
        place = f"{source}, row {row}"
        pair = (
            _position(actual, labels, f'{place}: column "actual"'),
            _position(predicted, labels, f'{place}: column "predicted"'),
        )
        if pair in row_of:
            raise InputError(
                f"{place}: {_describe(pair, labels)} already has a cost in row {row_of[pair]}. "
                "Keep one of the two rows."
            )
        row_of[pair] = row
        costs[pair] = _cost(cost, f'{place}: column "cost"')
    missing = [
        pair for pair in np.ndindex(costs.shape) if pair[0] != pair[1] and pair not in row_of
    ]
    if missing:
        more = f", nor for {len(missing) - 1:,} more" if len(missing) > 1 else ""
        raise InputError(
            f"{source} has no cost for {_describe(missing[0], labels)}{more}. "
            "Add a row for every kind of mistake."
        )
    _require_a_choice(costs, labels, source)
    return costs


def _describe(pair: tuple[int, ...], labels: Sequence[Any]) -> str:
    return f'actual "{labels[pair[0]]}", predicted "{labels[pair[1]]}"'


def _position(value: Any, labels: Sequence[Any], place: str) -> int:
    names = [str(label) for label in labels]
    written = "" if value is None else str(value).strip()
    if written in names:
        return names.index(written)
    # A file may spell 1 as 1.0, and True as TRUE.
    number = _number(value)
    for position, label in enumerate(labels):
        if isinstance(label, bool | np.bool_) and written.casefold() == names[position].casefold():
            return position
        if not isinstance(label, str) and number == label:
            return position
    found = f'has "{written}", which is not a class' if written else "is blank"
    raise InputError(f"{place} {found}. {suggestion(written, names)}")


def _number(value: Any) -> float:
    try:
        return float(value)
    except (TypeError, ValueError):
        return math.nan


def _cost(value: Any, place: str) -> float:
    cost = _number(value)
    if not math.isfinite(cost):
        found = "is blank" if value in (None, "") else f'has "{value}"'
        raise InputError(f"{place} {found}. Give a plain, finite number, such as 5 or 0.25.")
    if cost < 0:
        raise InputError(
            f"{place} is {cost:g}, but a cost cannot be negative. To express a gain, add the same "
            "amount to every cost of that actual class, which leaves the decisions as they are."
        )
    return cost


def _require_a_choice(costs: Floats, labels: Sequence[Any], source: str) -> None:
    regret = costs - costs.diagonal()[:, None]
    if len(costs) == 2 and regret.min() < 0:
        actual = int(regret.min(axis=1).argmin())
        raise InputError(
            f"{source}: {_describe((actual, 1 - actual), labels)} is a mistake, yet it costs "
            f"{costs[actual, 1 - actual]:g} and the right decision costs "
            f"{costs[actual, actual]:g}. Give costs, not gains."
        )
    if regret.max() <= 0:
        raise InputError(
            f"{source}: no mistake costs more than the right decision, so there is nothing to "
            "decide. Give at least one mistake a higher cost."
        )
