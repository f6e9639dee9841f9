"""Handed on from `sklearn.metrics.pairwise`."""

from typing import Any

from sklearn.metrics import pairwise


def __getattr__(name: str) -> Any:
    if name.startswith("_"):
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(pairwise, name)
