"""A scorecard's bands in the table's own words: for the card, and as reasons for a customer."""

from dataclasses import dataclass
from itertools import pairwise

import numpy as np
import polars as pl

from foldwise.arrays import Floats
from foldwise.families.base.card import Characteristic
from foldwise.messages import Language, text
from foldwise.model.amounts import amount_texts
from foldwise.model.deployed import DeployedModel
from foldwise.table.schema import Column, Feature


@dataclass(frozen=True)
class NamedCharacteristic:
    characteristic: Characteristic
    column: Column
    feature: Feature
    lang: Language

    def labels(self) -> list[str]:
        """A short name for each band."""
        each, levels, lang = self.characteristic, self.feature.levels, self.lang
        if levels is None:
            ranges = self._ranges("band")
        else:
            members = each.members(len(levels))
            ranges = [text("report.comma", lang).join(levels[at] for at in own) for own in members]
        may_be_new = self.column.kind == "category" and not self.column.pools_new
        blank = text("export.if-unseen" if may_be_new else "export.if-blank", lang)
        return [*ranges, blank, *(text("export.code", lang, code=c) for c in self.feature.codes)]

    def reasons(self) -> list[str]:
        """One for each band, or for each level of a category and then for a blank."""
        each, feature, lang = self.characteristic, self.feature, self.lang
        name, lost = feature.name, each.shortfalls()
        may_be_new = self.column.kind == "category" and not self.column.pools_new
        blank = text("export.blank-or-unseen" if may_be_new else "export.blank", lang, column=name)
        if feature.levels is None:
            codes = (text("export.is-code", lang, column=name, code=c) for c in feature.codes)
            words = [*self._ranges("reason"), blank, *codes]
        else:
            words = [text("card.reason-level", lang, column=name, level=v) for v in feature.levels]
            if self.column.pooled:
                words[-1] = text("export.rare", lang, column=name)
            words, lost = [*words, blank], lost[self.level_bands()]
        pairs = zip(words, lost.tolist(), strict=True)
        return [text("card.lost", lang, reason=own, count=points) for own, points in pairs]

    def level_bands(self) -> list[int]:
        """Of a category, the band of each level and then that of a blank."""
        each, count = self.characteristic, len(self.feature.levels or ())
        members = enumerate(each.members(count))
        bands = {level: band for band, own in members for level in own}
        return [bands.get(level, each.blank) for level in range(count + 1)]

    def _ranges(self, kind: str) -> list[str]:
        ends = amount_texts(self.characteristic.cuts or [], self.column)
        about = {"column": self.feature.name}
        if not ends:
            return [text(f"card.{kind}-filled", self.lang, **about)]
        return [
            text(f"card.{kind}-lowest", self.lang, high=ends[0], **about),
            *(
                text(f"card.{kind}-between", self.lang, low=low, high=high, **about)
                for low, high in pairwise(ends)
            ),
            text(f"card.{kind}-highest", self.lang, low=ends[-1], **about),
        ]


def named_characteristics(model: DeployedModel) -> list[NamedCharacteristic]:
    described = [(column, each) for column in model.schema.columns for each in column.features]
    return [
        NamedCharacteristic(each, *described[each.column], model.lang)
        for each in model.form.as_card().characteristics
    ]


def card_reasons(model: DeployedModel, X: Floats, count: int) -> list[pl.Series]:
    """The bands that lost most points, and then nulls. A tie goes to the earlier on the card."""
    phrases: list[str | None] = [None, text("export.no-reason", model.lang)]
    listed = named_characteristics(model)
    lost, places = np.zeros((2, len(X), max(len(listed), count)), np.intp)
    for at, named in enumerate(listed):
        each, levels = named.characteristic, named.feature.levels
        own = each.bands(X)
        lost[:, at] = each.shortfalls()[own]
        if levels is not None:
            own = np.nan_to_num(X[:, each.column], nan=len(levels)).astype(np.intp)
        places[:, at] = len(phrases) + own
        phrases += named.reasons()
    order = np.argsort(-lost, axis=1, kind="stable")[:, :count]
    places = np.take_along_axis(np.where(lost > 0, places, 0), order, axis=1)
    places[:, 0] = places[:, 0].clip(1)
    texts = pl.Series(phrases, dtype=pl.String)
    return [texts.gather(at).alias(f"reason_{rank}") for rank, at in enumerate(places.T, 1)]
