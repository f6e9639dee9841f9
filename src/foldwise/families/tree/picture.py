"""A tree as an SVG picture, from left to right, for notebooks."""

from collections.abc import Sequence
from html import escape
from unicodedata import east_asian_width

from foldwise.families.tree.fitted.conditions import branches
from foldwise.families.tree.fitted.graph import node_colors
from foldwise.families.tree.fitted.nodes import Tree
from foldwise.families.tree.fitted.rules import NamedColumn, describe
from foldwise.families.tree.pruning.pruner import Limits, Pruner, subtree

_MOST_LEAVES = 40
_LETTERS = 30
_WIDTH, _HEIGHT, _ACROSS, _DOWN = 216, 46, 244, 54


def tree_svg(tree: Tree, columns: Sequence[NamedColumn], classes: Sequence[str] | None) -> str:
    """Each box has its condition, its answer and its rows. A large tree shows its best splits."""
    note = ""
    if tree.n_leaves > _MOST_LEAVES:
        note = f"The best splits of a tree with {tree.n_leaves:,} leaves"
        tree = subtree(tree, Pruner(tree, _MOST_LEAVES).splits(Limits(max_leaf_nodes=_MOST_LEAVES)))
    across, colors, parts = (tree.depths() * _ACROSS + 1).tolist(), node_colors(tree), []
    leaves: list[int] = []

    def draw(node: int, condition: str) -> float:
        x, steps = across[node], branches(tree, node)
        below = [draw(child, describe(own, columns)) for child, own in steps]
        if not below:
            leaves.append(node)
        y = (below[0] + below[-1]) / 2 if below else _DOWN * (len(leaves) - 1) + 1 + 22 * bool(note)
        for end in below:
            path = f"M{x + _WIDTH} {y + _HEIGHT / 2}h14V{end + _HEIGHT / 2}H{x + _ACROSS}"
            parts.append(f'<path d="{path}" fill="none" stroke="#888"/>')
        estimate = tree.estimate[node]
        best, rows = int(estimate.argmax()), int(tree.rows[node])
        answer = (
            f"{_cut(classes[best], 12)} {estimate[best]:.0%}" if classes else f"{estimate[0]:.5g}"
        )
        parts.append(
            f'<g transform="translate({x} {y})"><title>{escape(condition)}</title>'
            f'<rect width="{_WIDTH}" height="{_HEIGHT}" rx="6" stroke="#888" '
            f'fill="{colors[node]}"/>'
            f'<text x="8" y="19" font-weight="bold">{escape(_cut(condition, _LETTERS))}</text>'
            f'<text x="8" y="37">{escape(answer)} · {rows:,} row{"s" * (rows != 1)}</text></g>'
        )
        return y

    draw(0, "All rows")
    size = f'width="{max(max(across) + _WIDTH, 360) + 2}" height="{_DOWN * len(leaves) + 22}"'
    return (
        f'<svg xmlns="http://www.w3.org/2000/svg" {size} font-family="sans-serif" font-size="12" '
        f'fill="#111"><text y="13" fill="#888">{note}</text>{"".join(parts)}</svg>'
    )


def _cut(words: str, most: int) -> str:
    """A Chinese character is as wide as two letters. XML cannot hold a control character."""
    words, width = "".join(each if each.isprintable() else " " for each in words), 0
    for at, each in enumerate(words):
        if (width := width + 1 + (east_asian_width(each) in "WF")) > most:
            return f"{words[: at - 1]}…"
    return words
