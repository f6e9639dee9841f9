"""Sentences from the catalogue, and numbers as a reader would write them."""

import math
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any

from foldwise.core.terminal import terminal_text
from foldwise.messages import Language, section, text
from foldwise.metrics.registry import METRICS
from foldwise.study.assess.figures import Figure
from foldwise.study.describe.leaderboard import model_title
from foldwise.study.summary import Source

_LONGEST_NAME = 240  # A name may recur in many rules.


@dataclass(frozen=True)
class Words:
    """Called with an entry of `report.toml` and its values, it gives the sentence."""

    lang: Language

    def __call__(self, entry: str, /, **values: Any) -> str:
        return text(f"report.{entry}", self.lang, **values)

    def template(self, entry: str) -> str:
        """With its places unfilled, for the page's script."""
        return section("report")[entry][self.lang]

    def of(self, key: str) -> str:
        """An entry of any section."""
        return text(key, self.lang)

    def model(self, name: str) -> str:
        return model_title(name, self.lang)

    def source(self, source: Source) -> str:
        return self("data-frame") if source.reading.format == "frame" else clip(source.name)

    def metric(self, name: str) -> str:
        return METRICS[name].label(self.lang)

    def amount(self, metric: str, value: float | None, beside: float | None = None) -> str:
        """A metric's value, rounded to suit its own size, or that of `beside`."""
        return self("undefined") if value is None else _amount(metric, value, beside, 0)

    def gap(self, metric: str, value: float, beside: float | None = None) -> str:
        """A difference between two values near `beside`, with one more decimal than they have."""
        return _amount(metric, value, beside, 1)

    def interval(self, metric: str, figure: Figure) -> str:
        if figure.low is None or figure.high is None:
            return ""
        low, high = (self.amount(metric, end, figure.value) for end in (figure.low, figure.high))
        return self("range", low=low, high=high)

    def note(self, figure: Figure) -> str:
        """Why a figure is undefined, or why its interval deserves less trust."""
        return self.of(figure.note_key) if figure.note_key else ""

    def paragraph(self, sentences: Iterable[str]) -> str:
        return self("space").join(filter(None, sentences))


def _amount(metric: str, value: float, beside: float | None, more_decimals: int) -> str:
    if METRICS[metric].percentage:
        return f"{value:.{1 + more_decimals}%}"
    # A metric without units has three decimals, and one with units three significant digits.
    size = abs(beside or value) if METRICS[metric].range[1] > 2 else 0.5
    if not 1e-6 < size < 1e15 or abs(value) >= 1e15:
        return number(value, 3)
    decimals = max(2 - math.floor(math.log10(size)) + more_decimals, 0)
    return f"{value:z,.{decimals}f}".replace("-", "−")


def percent(share: float) -> str:
    return f"{share:.1%}"


def probability(value: float) -> str:
    """A percentage with enough digits that a value near 0 or 1 is not rounded to it."""
    if 0 < value < 1e-6:
        return "<0.0001%"
    return f"{value * 100:.{6 if value > 0.999 else 3}g}%"


def number(value: float, digits: int = 4) -> str:
    """Rounded to `digits` significant digits. A whole part of up to 15 digits is kept in full."""
    is_long = 10 ** (digits - 1) <= abs(value) < 1e15
    return (f"{value:,.0f}" if is_long else f"{value + 0.0:,.{digits}g}").replace("-", "−")


def clip(words: str, longest: int = _LONGEST_NAME) -> str:
    """Text of bounded length, with its control characters and direction marks written out."""
    return terminal_text(words[:longest]) + "…" * (len(words) > longest)
