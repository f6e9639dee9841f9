"""Names, literals and included definitions for generated Python."""

import ast
import builtins
import keyword
import pprint
import re
import unicodedata
from collections.abc import Iterable
from functools import cache
from importlib.resources import files
from typing import Any

_INCLUDED = ("foldwise.export.python", "support.py"), ("foldwise.expression", "operations.py")


class Code(str):
    """Source that `literal` leaves as it is."""

    def __repr__(self) -> str:
        return str(self)


def literal(value: Any, indent: int = 0) -> str:
    """Users' text is always written by `repr`, so that it stays text."""
    written = pprint.pformat(value, width=96 - indent, compact=True, sort_dicts=False)
    return written.replace("\n", "\n" + " " * indent)


class Names:
    """Gives out names that are like their hints, and hide nothing."""

    def __init__(self) -> None:
        self._taken = {
            *dir(builtins),
            *keyword.kwlist,
            *_definitions(),
            "record",
            "predict",
            "cell",
        }
        self._counts: dict[str, int] = {}

    def new(self, hint: str) -> str:
        stem = re.sub(r"\W+", "_", unicodedata.normalize("NFKC", hint)).strip("_")[:40]
        name = stem = next(each for each in (stem, f"x_{stem}", "x") if each.isidentifier())
        while name in self._taken:
            self._counts[stem] = self._counts.get(stem, 1) + 1
            name = f"{stem}_{self._counts[stem]}"
        self._taken.add(name)
        return name


@cache
def _definitions() -> dict[str, tuple[str, set[str]]]:
    """Each top-level name of the included files, with its source and the words in that."""
    found: dict[str, tuple[str, set[str]]] = {}
    for package, name in _INCLUDED:
        source = files(package).joinpath(name).read_text(encoding="utf-8")
        lines = source.splitlines()
        for node in ast.parse(source).body:
            if isinstance(node, ast.Import | ast.ImportFrom):
                start = f"from {node.module} " if isinstance(node, ast.ImportFrom) else ""
                found |= {a.name: (f"{start}import {a.name}", set[str]()) for a in node.names}
            elif isinstance(node, ast.FunctionDef | ast.Assign):
                first = min(each.lineno for each in (node, *getattr(node, "decorator_list", ())))
                used = {each.id for each in ast.walk(node) if isinstance(each, ast.Name)}
                own = getattr(node, "name", None) or ast.unparse(node).partition(" ")[0]
                found[own] = "\n".join(lines[first - 1 : node.end_lineno]), used
    return found


def included(names: Iterable[str]) -> tuple[list[str], list[str]]:
    """The imports and the definitions that these names need, in the order of their files."""
    known, needed, waiting = _definitions(), set[str](), list(names)
    while waiting:
        if (name := waiting.pop()) in known and name not in needed:
            needed.add(name)
            waiting += known[name][1]
    sources = [source for name, (source, _) in known.items() if name in needed]
    imports = [each for each in sources if each.startswith(("import ", "from "))]
    ordered = sorted(imports, key=lambda each: (each.startswith("from "), each))
    return ordered, [each for each in sources if each not in imports]
