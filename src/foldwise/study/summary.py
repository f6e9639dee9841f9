"""The one record of a study. The terminal, `summary.json` and the page are views of it."""

from typing import Any

import msgspec

from foldwise.core.findings import Finding
from foldwise.messages import Language
from foldwise.metrics.decisions import DecisionRule
from foldwise.model.card_view import CardView
from foldwise.study.assess.figures import Figure
from foldwise.study.assess.importance import Importance
from foldwise.study.assess.interval import IntervalCheck
from foldwise.study.assess.protocol import Kind
from foldwise.study.describe.charts import Charts
from foldwise.study.describe.effects import EffectsView
from foldwise.study.describe.ladder import ReadableChoice, Step
from foldwise.study.describe.leaderboard import Standing
from foldwise.study.describe.tree_view import TreeView
from foldwise.study.validate.pack import Validation
from foldwise.study.validate.segments import Segment
from foldwise.table.options import Task
from foldwise.table.raw import Reading
from foldwise.table.schema import Label


class Source(msgspec.Struct, frozen=True):
    """A table that the study read."""

    name: str
    sha256: str
    reading: Reading


class ColumnUse(msgspec.Struct, frozen=True):
    """A column that the models could use."""

    name: str
    kind: str
    missing: int
    levels: int | None


class Protocol(msgspec.Struct, frozen=True):
    """Where the figures under `test` come from."""

    kind: Kind
    rows: int
    outer_folds: int
    tuning_folds: int
    tuning_rows: int
    grouped: bool  # By --group, or because duplicate rows are kept together.
    group: str | None
    time: str | None
    weight: str | None
    table: Source | None  # For "test-table".
    within_folds: bool = False  # The ranking metrics and R² compare rows of one fold only.
    sample: int | None = None  # Of a folder too large for memory: the rows that chose the model.


class Summary(msgspec.Struct, frozen=True, kw_only=True):
    """It holds no training rows, and the same input and seed always give the same one."""

    rows: int
    target: str
    task: Task
    classes: list[Label]
    class_names: list[str]  # As the table spells them.
    class_rows: list[int]
    positive: Label | None
    model: str
    params: dict[str, Any]
    monotone: dict[str, str] = {}  # "up" or "down", for the columns that --monotone named.
    threshold: float | None
    rule: DecisionRule | None
    flagged: float | None = (
        None  # Where a demand set the cut-off: the share of the table, by weight.
    )
    metric: str  # What the families were ranked by.
    protocol: Protocol
    test: dict[str, Figure]
    interval: IntervalCheck | None = None  # If `predict` gives a quantity with an interval.
    confusion: list[list[int]] | None  # Of the tested rows: [actual][predicted].
    validation: Validation | None = None
    segments: list[Segment] = []
    scorecard: CardView | None = None  # Of the chosen model, or else of the readable one.
    leaderboard: list[Standing]
    ladder: list[Step] = []
    readable: ReadableChoice | None = None
    findings: list[Finding]  # The most serious first.
    importance_metric: str
    importance: list[Importance]
    tree: TreeView | None  # The chosen model if it is a tree, else the best tree tried.
    effects: list[EffectsView]  # The chosen model's first, if it has any.
    charts: Charts
    columns: list[ColumnUse]
    ids: list[str]
    exportable: str | None  # The best model that SQL can express; the chosen one, if it can be.
    source: Source
    lang: Language
    seed: int
    versions: dict[str, str]

    @property
    def held_columns(self) -> list[tuple[str, str]]:
        """Each direction of --monotone, with its columns as one text."""
        given = self.monotone.items()
        words = sorted(set(self.monotone.values()), reverse=True)
        return [(word, ", ".join(name for name, own in given if own == word)) for word in words]

    @property
    def positive_position(self) -> int | None:
        return None if self.positive is None else self.classes.index(self.positive)
