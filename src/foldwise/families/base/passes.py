"""What a family needs to fit on more rows than memory holds."""

from collections.abc import Callable, Iterator
from typing import Any, NamedTuple, Protocol

from foldwise.arrays import Array, Floats


class Batch(NamedTuple):
    """Some training rows, as the estimator's `fit` would take them."""

    X: Floats
    y: Array
    weights: Floats | None


class Passes(Protocol):
    """Each call reads every training row. The function must pickle, since workers may run it."""

    @property
    def sample(self) -> Batch:
        """The rows that the estimator has been fitted on, drawn at random from the rest."""

    @property
    def rows(self) -> int: ...

    def total(self, function: Callable[[Batch], Floats]) -> Floats:
        """The sum of its results, always added in the same order."""

    def each(self, function: Callable[[Batch], Any], bytes_per_row: int) -> Iterator[Any]:
        """Its results in order, a few at a time. InputError if memory lacks that much a row."""
