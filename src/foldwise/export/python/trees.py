"""Writes a tree as a function."""

import math
from collections.abc import Mapping, Sequence

from foldwise.expression.trees import Split, Tree

_MOST_NAMED_LEVELS = 8


def tree_function(
    name: str, tree: Tree, inputs: Sequence[str], levels: Mapping[str, Sequence[str]]
) -> tuple[str, str]:
    """Its definition and a call of it. `levels` has those of the inputs that are categories.

    A node's largest branch carries on after the `if`s of the others. So the indentation is at most
    log2(leaves), however deep the tree is.
    """
    used = ", ".join(dict.fromkeys(inputs[split.input] for split in tree.splits.values()))
    lines, sizes = [f"def {name}({used}):"], tree.sizes()

    def write(node: int, indent: str) -> None:
        while split := tree.splits.get(node):
            node, x = max(reversed(split.children), key=sizes.__getitem__), inputs[split.input]
            for branch, child in enumerate(split.children):
                if child != node:
                    lines.append(f"{indent}if {_test(x, split, branch, levels.get(x))}")
                    write(child, indent + "    ")
        lines.append(f"{indent}return {', '.join(map(repr, tree.leaves[node]))}")

    write(0, "    ")
    return "\n".join(lines), f"{name}({used})"


def _test(x: str, split: Split, branch: int, names: Sequence[str] | None) -> str:
    """A blank fails every comparison, so a branch that takes blanks denies the opposite."""
    takes_blanks = split.blank_shares[branch] > 0
    if split.threshold is None:
        codes = split.other_levels(branch) if takes_blanks else list(split.levels[branch])
        test = f"{x} {'not in' if takes_blanks else 'in'} {set(codes) or ()}:"
        if not names or not 0 < len(codes) <= _MOST_NAMED_LEVELS:
            return test
        listed = ", ".join(repr(names[code]) for code in codes if code < len(names))
        return f"{test}  # {'not ' * takes_blanks}{listed}"
    limit = "math.inf" if split.threshold == math.inf else repr(split.threshold)
    if takes_blanks:
        return f"not {x} {'<=' if branch else '>'} {limit}:  # or blank"
    return f"{x} {'>' if branch else '<='} {limit}:"
