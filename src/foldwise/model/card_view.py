"""A scorecard with its bands named, as plain data for the page, the workbook and the rules."""

import msgspec

from foldwise.errors import listing
from foldwise.families.base.card import Scaling
from foldwise.messages import Language, text
from foldwise.messages.phrases import translate_listing
from foldwise.model.card_words import NamedCharacteristic, named_characteristics
from foldwise.model.deployed import DeployedModel


class BandView(msgspec.Struct, frozen=True):
    """The figures are of the training rows, by weight. `woe` is positive where they are safer."""

    band: str
    rows: float
    bad_rate: float | None
    woe: float
    iv: float
    points: int


class CharacteristicView(msgspec.Struct, frozen=True):
    column: str
    iv: float
    cuts: list[float] | None  # Of a number. Each is the top of its band.
    bands: list[BandView]


class CardView(msgspec.Struct, frozen=True):
    model: str
    scaling: Scaling
    positive: str
    base: int
    lowest: int
    highest: int
    cut_off: int | None  # This score and those below it are flagged.
    weight: str | None
    columns: list[CharacteristicView]
    unused: list[str]


def card_view(model: DeployedModel) -> CardView | None:
    if not model.form.can("as_card"):
        return None
    card, listed, schema = model.form.as_card(), named_characteristics(model), model.schema
    used = {each.column.name for each in listed}
    return CardView(
        model.name,
        card.scaling,
        schema.target.levels[card.positive].name,
        card.base,
        *card.span,
        model.cut_off_score,
        schema.weight,
        list(map(_view, listed)),
        [column.name for column in schema.columns if column.name not in used],
    )


def _view(named: NamedCharacteristic) -> CharacteristicView:
    each = named.characteristic
    woe, information = (own.tolist() for own in each.evidence())
    rates = [bads / rows if rows else None for bads, rows in zip(each.bads, each.rows, strict=True)]
    parts = zip(named.labels(), each.rows, rates, woe, information, each.points, strict=True)
    cuts = each.cuts if named.feature.levels is None else None
    bands = [BandView(*own) for own in parts]
    return CharacteristicView(named.feature.name, sum(information), cuts, bands)


def card_rules(card: CardView, lang: Language) -> list[str]:
    """The sentences that say how to use the card."""
    scale = {name: f"{value:.15g}" for name, value in msgspec.structs.asdict(card.scaling).items()}
    flags_some = card.cut_off is not None and card.cut_off >= card.lowest
    return [
        text("card.sum", lang, base=card.base, lowest=card.lowest, highest=card.highest),
        text("card.scale", lang, positive=card.positive, **scale),
        text("card.cut-off" if flags_some else "card.flags-none", lang, score=card.cut_off),
    ]


def card_notes(card: CardView, lang: Language) -> list[str]:
    notes = [text("card.convention", lang, positive=card.positive)]
    if any(not band.rows for column in card.columns for band in column.bands):
        notes.append(text("card.empty", lang))
    if card.weight:
        notes.append(text("card.weighted", lang, column=card.weight))
    if card.unused:
        names = listing(card.unused, most=30)
        notes.append(
            text("card.unused", lang, columns=translate_listing(names) if lang == "zh" else names)
        )
    return notes
