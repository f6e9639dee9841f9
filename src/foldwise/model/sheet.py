"""How a scored list looks in a workbook."""

from foldwise.messages import text
from foldwise.model.deployed import INTERVAL_NAMES, DeployedModel, probability_names
from foldwise.table.write import Layout

_MOST_REASONS = 100


def sheet_layout(model: DeployedModel, in_words: bool) -> Layout:
    """Without `in_words`, the headings are the column names of a CSV file."""
    target, lang = model.schema.target, model.lang
    shares = probability_names(target)
    if not in_words:
        return Layout({}, shares)
    headings = {
        name: text(f"export.heading-{name}", lang) for name in ("row", "score", *INTERVAL_NAMES)
    }
    headings["prediction"] = text("export.heading-prediction", lang, target=target.name)
    for name, level in zip(shares, target.levels, strict=True):
        headings[name] = text("export.heading-chance", lang, label=level.name)
    for rank in range(1, _MOST_REASONS + 1):
        headings[f"reason_{rank}"] = text("export.heading-reason", lang, rank=rank)
    return Layout(headings, shares)
