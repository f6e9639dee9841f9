"""Lets a package of ours stand in for scikit-learn's of the same name."""

from collections.abc import Callable, Mapping
from importlib import import_module
from typing import Any


def stand_in_for(
    package: str, ours: Mapping[str, str]
) -> tuple[Callable[[str], Any], Callable[[], list[str]]]:
    """The package's `__getattr__` and `__dir__`. `ours` has the module of each name that we define.

    Any other public name is scikit-learn's, which loads only when one is asked for.
    """
    theirs = package.replace("foldwise", "sklearn", 1)

    def names() -> list[str]:
        return sorted({*ours, *import_module(theirs).__all__})

    def find(name: str) -> Any:
        if name == "__all__":
            # Experimental names raise an error until they are enabled.
            return [each for each in names() if each in ours or each in vars(import_module(theirs))]
        if name in ours:
            return getattr(import_module(ours[name]), name)
        if not name.startswith("_") and name in names():
            return getattr(import_module(theirs), name)
        raise AttributeError(f"module {package!r} has no attribute {name!r}")

    return find, names
