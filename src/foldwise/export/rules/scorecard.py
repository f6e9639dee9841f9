"""A model of effects as a table of points. An additive model's is shortened, to be read."""

import math
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from itertools import zip_longest

import numpy as np
from rich.cells import cell_len

from foldwise.core.terminal import terminal_text
from foldwise.export.rules.document import Bands, Item, PairItem, Scorecard
from foldwise.families.base.outline import distinct_texts, level_label, outline, range_labels
from foldwise.messages import Language, text
from foldwise.model.card_view import CardView, card_rules
from foldwise.model.deployed import DeployedModel

_MOST_POINTS, _MOST_LEVELS = 12, 10
_WIDEST_HEADING = 9  # A band with a longer name gets a number, and its name goes below the table.
_LOG_ODDS_TOLERANCE, _TOLERATED_SHARE = 0.1, 0.02


def scorecard_lines(model: DeployedModel, card: Scorecard) -> Iterator[str]:
    lang, names = model.lang, [level.name for level in model.schema.target.levels]
    if model.positive is not None:
        yield text("export.log-odds", lang, label=names[model.positive])
    else:
        yield text("export.softmax" if names else f"export.{card.link or 'outcome'}", lang)
    if card.limits is not None:
        low, high = (repr(each).removesuffix(".0") for each in card.limits)
        yield text("export.limits", lang, low=low, high=high)
    pooling = {column.name for column in model.schema.columns if column.pools_new}
    classes = names if len(names) > 2 else []
    if card.centred:
        yield from _Shortened.of(card, classes, pooling, lang, bool(names)).lines()
    else:
        yield ""
        yield from _aligned(_every_point(card, classes, pooling, lang))


def whole_points_lines(card: CardView, lang: Language) -> Iterator[str]:
    yield from card_rules(card, lang)
    table = [[], [text("card.base", lang), str(card.base)]]
    for column in card.columns:
        table += [[column.column], *([f"  {b.band}", f"{b.points:+}"] for b in column.bands)]
    yield from _aligned(table, right=True)


def _blank_word(item: Item, pooling: set[str], lang: Language) -> str:
    may_be_new = item.kind == "levels" and item.column not in pooling
    return text("export.if-unseen" if may_be_new else "export.if-blank", lang)


def _code_words(item: Item, lang: Language) -> list[str]:
    return [text("export.code", lang, code=code) for code in distinct_texts(np.array(item.codes))]


def _every_point(
    card: Scorecard, classes: list[str], pooling: set[str], lang: Language
) -> Iterator[list[str]]:
    yield ["", *(classes or [text("export.points", lang)])]
    yield [text("export.start", lang), *(f"{each:+.8g}" for each in card.start)]
    for item in card.items:
        cases = [text("export.per-unit", lang)] if item.kind == "slope" else map(str, item.at)
        cases = [*cases, *_code_words(item, lang), _blank_word(item, pooling, lang)]
        yield [item.column]
        for case, points in zip(cases, [*item.points, *item.code_points, item.blank], strict=True):
            yield [f"  {case}", *(f"{each:+.8g}" for each in points)]


@dataclass(frozen=True)
class _Shortened:
    card: Scorecard
    classes: list[str]  # Empty unless each has a score.
    pooling: set[str]
    lang: Language
    tolerance: float
    decimals: int

    @classmethod
    def of(
        cls, card: Scorecard, classes: list[str], pooling: set[str], lang: Language, are_odds: bool
    ) -> "_Shortened":
        if are_odds:
            return cls(card, classes, pooling, lang, _LOG_ODDS_TOLERANCE, 2)
        tables = [item.points for item in card.items] + [pair.points for pair in card.pairs]
        largest = max((float(np.abs(each).max(initial=0)) for each in tables), default=0) or 1.0
        decimals = 2 - math.floor(math.log10(largest))
        return cls(card, classes, pooling, lang, _TOLERATED_SHARE * largest, decimals)

    def lines(self) -> Iterator[str]:
        card, lang = self.card, self.lang
        yield text("export.shortened", lang)
        if any(item.kind == "curve" for item in card.items):
            yield text("export.curves", lang)
        yield ""
        start = [text("export.start", lang), *map(self._points, card.start)]
        yield from _aligned([["", *self.classes], start] if self.classes else [start], right=True)
        for item in card.items:
            yield ""
            yield from self._curve(item) if item.kind == "curve" else self._levels(item)
        for pair in card.pairs:
            yield ""
            yield from self._pair(pair)
        if card.unused:
            yield from ("", text("export.unused", lang), *(f"  {name}" for name in card.unused))

    def _points(self, value: float) -> str:
        if not 0 < self.decimals <= 8:
            return f"{round(value, self.decimals) + 0.0:+.12g}"
        return f"{value:+z.{self.decimals}f}"

    def _others(self, item: Item) -> list[tuple[str, list[float]]]:
        """The codes, and the blank if it adds anything."""
        others = list(zip(_code_words(item, self.lang), item.code_points, strict=True))
        blank = _blank_word(item, self.pooling, self.lang), item.blank
        return [*others, blank] if any(item.blank) else others

    def _curve(self, item: Item) -> Iterator[str]:
        x, points = np.array(item.at), np.array(item.points)
        tolerance = max(self.tolerance, _TOLERATED_SHARE * float(np.ptp(points)))
        kept, error = outline(x, points, _MOST_POINTS, tolerance)
        shown = [*zip(distinct_texts(x[kept]), points[kept], strict=True), *self._others(item)]
        margin = self._points(error).lstrip("+")
        is_exact = not float(margin)
        yield (
            item.column
            if is_exact
            else text("export.within", self.lang, column=item.column, error=margin)
        )
        table = [["", *(case for case, _ in shown)]]
        for score, name in enumerate(self.classes or [""]):
            table.append([f"  {name}".rstrip(), *(self._points(own[score]) for _, own in shown)])
        yield from _aligned(table, right=True)

    def _levels(self, item: Item) -> Iterator[str]:
        points = np.array(item.points).reshape(len(item.at), len(item.blank))
        order = np.argsort(-np.abs(points).max(axis=1), kind="stable")
        kept, rest = np.split(order, [_MOST_LEVELS - (len(order) > _MOST_LEVELS)])
        shown = [*((str(item.at[at]), points[at]) for at in sorted(kept)), *self._others(item)]
        table = [[f"  {case}", *map(self._points, own)] for case, own in shown]
        if len(rest):
            ends = zip(points[rest].min(axis=0), points[rest].max(axis=0), strict=True)
            spans = (" … ".join(dict.fromkeys(map(self._points, each))) for each in ends)
            label = text("export.other-levels", self.lang, count=len(rest))
            table.insert(len(kept), [f"  {label}", *spans])
        yield from _aligned([[item.column, *self.classes], *table], right=True)

    def _pair(self, pair: PairItem) -> Iterator[str]:
        points, (first, second) = np.array(pair.points), pair.columns
        score = int(np.abs(points).max(axis=(0, 1)).argmax())
        title = text("export.pair", self.lang, first=first, second=second)
        label = self.classes[score] if self.classes else ""
        yield title + text("export.pair-class", self.lang, label=label) * bool(self.classes)
        down, across = (self._band_labels(bands) for bands in pair.bands)
        rows, columns = (np.flatnonzero(points.any(axis=(axis, 2))) for axis in (1, 0))
        long = [at for at in columns if cell_len(across[at]) > _WIDEST_HEADING]
        table = [["", *(f"[{long.index(at) + 1}]" if at in long else across[at] for at in columns)]]
        table += [[f"  {down[at]}", *map(self._points, points[at, columns, score])] for at in rows]
        yield from _aligned(table, right=True, gap=2)
        yield from (f"  [{number}] {across[at]}" for number, at in enumerate(long, start=1))

    def _band_labels(self, bands: Bands) -> list[str]:
        blank = text("export.if-blank", self.lang)
        if bands.levels is not None:
            return [*map(level_label, bands.levels), blank]
        return [*range_labels(np.array(bands.cuts), short=True), blank]


def _aligned(rows: Iterable[Sequence[str]], right: bool = False, gap: int = 3) -> Iterator[str]:
    """With `right`, all columns but the first are aligned right."""
    table = [list(map(terminal_text, row)) for row in rows]
    widths = [max(map(cell_len, cells)) for cells in zip_longest(*table, fillvalue="")]
    for row in table:
        pads = (" " * (width - cell_len(cell)) for cell, width in zip(row, widths, strict=False))
        cells = enumerate(zip(row, pads, strict=True))
        padded = (pad + cell if right and at else cell + pad for at, (cell, pad) in cells)
        yield (" " * gap).join(padded).rstrip()
