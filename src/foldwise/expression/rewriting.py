"""Other views of a node, for writers whose target has a shorter way to say it."""

import re
from dataclasses import dataclass
from typing import Any

from foldwise.expression.nodes import Node


@dataclass(frozen=True)
class Table:
    """A choice among constants by the value of `of`. A result of None is a blank."""

    of: Node
    results: dict[Any, Any]
    blank: Any
    otherwise: Any


def as_table(node: Node) -> Table | None:
    """A `switch`, or a `case` whose tests all look at one value, if its results are constants."""
    args = node.args[node.op == "switch" :]
    tests, results = args[:-1:2], [*args[1::2], args[-1]]
    if any(each.op != "constant" for each in results):
        return None
    keys: list[tuple[Node, ...]]
    if node.op == "switch":
        subjects, keys = {node.args[0]}, [(test,) for test in tests]
    elif all(test.op in ("equals", "is_blank") for test in tests):
        subjects, keys = {test.args[0] for test in tests}, [test.args[1:] for test in tests]
    else:
        return None
    if len(subjects) > 1 or any(key.op != "constant" for own in keys for key in own):
        return None
    found: dict[Any, Any] = {}
    for own, result in zip(keys, results, strict=False):
        for key in [each.data for each in own] or [None]:
            found.setdefault(key, result.data)
    blank = found.pop(None, args[-1].data)
    return Table(subjects.pop(), found, blank, args[-1].data) if found else None


def glob_regex(glob: str) -> str:
    """The glob of `fits` as a regular expression in ASCII, for RE2 and Java."""

    def escaped(character: str) -> str:
        is_plain = character.isascii() and character.isalnum()
        return character if is_plain else f"\\x{{{ord(character):x}}}"

    def part(text: str) -> str:
        if len(text) == 1:
            return {"*": ".*", "?": "."}.get(text) or escaped(text)
        start = "[^" if text[1] == "^" else "["
        ranges = re.findall(r"(.)(?:-(.))?", text[len(start) : -1], re.DOTALL)
        return start + "".join("-".join(map(escaped, filter(None, own))) for own in ranges) + "]"

    return "(?s)" + "".join(map(part, re.findall(r"\[.+?\]|.", glob, re.DOTALL)))
