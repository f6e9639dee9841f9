"""The form that scores one case in the page."""

from dataclasses import dataclass
from typing import Any

from foldwise.model.deployed import DeployedModel, probability_names
from foldwise.report.program import packed_program
from foldwise.report.words import Words, clip, number
from foldwise.study.summary import Summary
from foldwise.table.schema import Column

_MOST_BYTES = 4_000_000
_MOST_NUMBERS = 500_000  # A larger model is sure to be over the bytes, and is not packed.


@dataclass(frozen=True)
class Field:
    column: str
    kind: str  # The type of its input, or "select".
    value: str
    hint: str = ""
    levels: tuple[str, ...] = ()
    limits: tuple[float, float] | None = None


@dataclass(frozen=True)
class Form:
    fields: list[Field]  # The most important first.
    data: dict[str, Any]


def what_if_form(summary: Summary, model: DeployedModel, t: Words) -> Form | str:
    """The form, or else the sentence that says why there is none."""
    if not model.form.can("expression"):
        return t("what-if-rows")
    size = next(row.size for row in summary.leaderboard if row.chosen)
    if (size and size.numbers > _MOST_NUMBERS) or len(
        program := packed_program(model)
    ) > _MOST_BYTES:
        return t("what-if-large")
    ranks = {each.column: rank for rank, each in enumerate(summary.importance)}
    columns = sorted(model.schema.columns, key=lambda each: ranks.get(each.name, len(ranks)))
    names = map(clip, summary.class_names)
    data = {
        "program": program,
        "classes": list(
            zip(summary.classes, names, probability_names(model.schema.target), strict=True)
        ),
        "positive": summary.positive_position,
        "words": {
            name: t.template(f"what-if-{name}")
            for name in (
                "chance",
                "flagged",
                "cleared",
                "class",
                "score",
                "interval",
                "before",
                "none",
            )
        },
    }
    return Form([_field(column, t) for column in columns], data)


def _field(column: Column, t: Words) -> Field:
    """It starts at a usual value."""
    if column.profile is not None:
        low, *_, high = quantiles = column.profile.quantiles
        median = quantiles[len(quantiles) // 2]
        value = f"{median:.0f}" if column.profile.whole else f"{median:.6g}"
        hint = t("range", low=number(low), high=number(high))
        return Field(column.name, "number", f"{float(value):.15g}", hint, limits=(low, high))
    if column.kind == "date":
        day = f"{column.years[1]}-01-01" if column.years else ""
        if "hour" in column.parts:
            return Field(column.name, "datetime-local", day and f"{day}T12:00")
        return Field(column.name, "date", day)
    commonest = max(range(len(column.levels)), key=lambda at: column.levels[at].count)
    return Field(column.name, "select", str(commonest), levels=column.level_names)
