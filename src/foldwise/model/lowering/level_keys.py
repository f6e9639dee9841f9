"""`level_keys` as a formula for one column, and the test for cells that the formula cannot read.

A database cannot normalise Unicode, and need not: a character matters only if it can become part
of a known key. The usual ones among those are replaced. The rest are *odd*, and a cell that has one
is in doubt, unless the whole cell is a known spelling.
"""

import re
import sys
from collections.abc import Collection
from functools import cache
from itertools import pairwise
from unicodedata import category, combining, decomposition, normalize

import polars as pl

from foldwise.expression.nodes import Node, apply, case, when
from foldwise.model.lowering.cells import TRIMMED, full_width, one_of
from foldwise.table.spelling import keys_of, level_keys

_HALVINGS = 4  # Each halves a run of spaces, so runs of up to 16 become one space.
_LAST_CHANGED = 0x2FA1D  # No later character has another case or form.


class KeyFormula:
    """Gives a cell the key of one of the `spellings` exactly when `level_keys` does."""

    def __init__(self, spellings: Collection[str], exact: bool) -> None:
        self._exact, self._keys = exact, set(keys_of(spellings, exact))
        self._has_spaces = not exact and any(" " in key for key in self._keys)
        self._changes, odd = self._sort_characters(spellings)
        self._is_odd = f"*[^{_ranges_without(odd, self._changes)}]*"
        # The likely ways to write each level. Those that are odd are looked up whole.
        texts = self._keys | {spelling.strip(TRIMMED) for spelling in spellings}
        texts |= {form for t in texts for form in (normalize("NFD", t), t.upper(), t.title())}
        listed = sorted(t for t in texts if not odd.isdisjoint(t) or " " * 2**_HALVINGS in t)
        found = zip(listed, keys_of(listed, exact), strict=True)
        self._whole = {text: key for text, key in found if key in self._keys}

    def read(self, name: str, text: Node) -> tuple[Node, Node]:
        """The key of a trimmed text, and whether it is in doubt."""
        key, doubt = text if self._exact else self._folded(name, text), text.fits(self._is_odd)
        if self._has_spaces:
            doubt |= key.fits("*  *")
        if self._whole:
            key = case(self._whole.items(), key, of=text).named(f"{name} key")
            doubt &= ~text.equals(*self._whole)
        return key, doubt

    def is_odd(self, text: Node) -> Node:
        return text.fits(self._is_odd)

    def regex(self, keys: Collection[str]) -> str:
        """For targets that can match a text and not change it: the cells that have these keys."""
        whole = [text for text, key in self._whole.items() if key in keys]
        ways = [*map(self._ways_to_write, sorted(keys)), *("".join(map(one_of, t)) for t in whole)]
        return f"{one_of(TRIMMED)}*(?:{'|'.join(ways)}){one_of(TRIMMED)}*"

    def _ways_to_write(self, key: str) -> str:
        if self._exact:
            return "".join(map(one_of, key))

        def written(part: str) -> str:
            olds = [old for old, new in self._changes.items() if new == part]
            if len(part) > 1:
                return f"(?:{''.join(map(written, part))}|{one_of(olds)})"
            return one_of([part, *olds, *part.upper() * part.isascii()]) + "+" * (part == " ")

        longer = sorted({new for new in self._changes.values() if len(new) > 1}, key=len)
        parts = re.findall("|".join([*map(re.escape, longer[::-1]), "."]), key, re.DOTALL)
        ends = [one_of(".。")] if keys_of([f"{key}."]) == [key] else []
        ends += [r"\.0+"] if keys_of([f"{key}.0"]) == [key] else []
        return "".join(map(written, parts)) + (f"(?:{'|'.join(ends)})?" if ends else "")

    def _sort_characters(self, spellings: Collection[str]) -> tuple[dict[str, str], set[str]]:
        """The replacements to make, and the odd characters."""
        letters, marks = set("".join(self._keys)), _joining_marks(self._keys)
        # A key drops padding, a final dot and the zeros of 7.0. Σ becomes σ or ς by its place.
        useful = letters | marks | set(TRIMMED + ".。0") | ({"σ"} if "ς" in letters else set())
        usual = {c for each in letters.union(*spellings) for c in each + each.upper()}
        usual |= {*map(full_width, "(),:;/+-"), *TRIMMED}
        usual |= set("İ" if "\u0307" in letters else "")
        changes, odd = dict[str, str](), set(marks)
        for old, new in _changed_characters(self._exact).items():
            if old in TRIMMED:
                changes |= {old: new} if self._has_spaces else {}
            elif useful.issuperset(new):
                is_simple = marks.isdisjoint(new) and " " not in new and new != "σ"
                if old in usual and is_simple and not self._exact:
                    changes[old] = new
                else:
                    odd.add(old)
        if not self._exact and "i" in letters and "İ" not in changes:
            odd.add("İ")  # Some databases lower it to a plain i.
        return changes, odd

    def _folded(self, name: str, text: Node) -> Node:
        key = apply("lower", text.replace(self._changes.items()))
        key = key.replace([("  ", " ")] * _HALVINGS * self._has_spaces).named(f"{name} lower")
        if any(re.fullmatch(r"-?[0-9]+(\.0+)?", each) for each in self._keys):
            # 7.00 becomes "7.", whose point then goes as the one in "yes." does.
            short = apply("trim_end", key, data="0")
            is_whole = short.fits("*[0-9].") & ~short.fits("*[^0-9-]*.") & ~short.fits("?*-*")
            key = when(is_whole, short, key).named(f"{name} whole")
        ends = sorted({each[-1] for each in self._keys if not each[-1:].isascii()})
        # The dot goes after a letter or digit, and stays after a sign.
        letters = "".join(end for end in keys_of([f"{end}." for end in ends]) if len(end) == 1)
        has_dot = key.fits(f"*[0-9a-z_{letters}][.。]")
        return when(has_dot, key.substring(1, key.length() - 1), key).named(f"{name} key")


@cache
def _changed_characters(exact: bool) -> dict[str, str]:
    """What `level_keys` makes of each character that it changes, but for A to Z."""
    codes = (*range(1, ord("A")), *range(ord("Z") + 1, 0xD800), *range(0xE000, _LAST_CHANGED + 1))
    old = pl.Series(list(map(chr, codes)))
    # Between bars, a character is neither padding nor a final dot.
    new = level_keys("|" + old + "|", exact).str.slice(1).str.head(-1)
    return dict(zip(old.filter(old != new), new.filter(old != new), strict=True))


def _joining_marks(keys: Collection[str]) -> set[str]:
    """The keys' accents and the like, which may merge or swap with the character before them."""
    marks = {mark for letter in set("".join(keys)) for mark in normalize("NFD", letter)[1:]}
    for first, second in {pair for key in keys for pair in pairwise(key)}:
        if (combining(first) and combining(second)) or len(normalize("NFC", first + second)) == 1:
            marks.add(second)
    return marks


def _ranges_without(odd: Collection[str], kept: Collection[str]) -> str:
    """The characters that are not odd, as ranges for a pattern. NUL is not among them.

    To keep the pattern short, rare signs such as ② between two odd characters are left out too.
    """

    def is_rare(character: str) -> bool:
        kind = decomposition(character)
        is_sign = kind.startswith("<") and not kind.startswith(("<wide>", "<noBreak>"))
        return character not in kept and (is_sign or category(character) == "Cn")

    edges = pairwise([0, *sorted(map(ord, odd)), sys.maxunicode + 1])
    gaps = (range(before + 1, after) for before, after in edges)
    return "".join(f"{chr(g[0])}-{chr(g[-1])}" for g in gaps if not all(map(is_rare, map(chr, g))))
