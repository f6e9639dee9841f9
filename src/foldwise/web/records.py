"""Scores the records of a request, and names the field of one that cannot be scored."""

from typing import Any, NoReturn, TypeAlias

import polars as pl

from foldwise.errors import InputError
from foldwise.export.record import record_scorer
from foldwise.messages import Language, text
from foldwise.messages.phrases import translate
from foldwise.model.deployed import DeployedModel
from foldwise.model.prediction import UNKNOWN_CELLS, Scorer, Totals
from foldwise.table.options import ReadOptions
from foldwise.table.read.arrays import from_records

Record: TypeAlias = dict[str, Any]

_CELL_TYPES = frozenset({str, int, float, bool, type(None)})
_UNREADABLE = "new-unreadable", "not-numbers", "not-dates"


class BadRecordError(Exception):
    """`place` leads from the body to the field."""

    def __init__(self, message: str, *place: str | int) -> None:
        super().__init__(message)
        self.place = place


def _give_up(column: str, cell: Any) -> NoReturn:
    raise ValueError(column)


class Records:
    def __init__(self, model: DeployedModel, lang: Language) -> None:
        self._model, self._lang = model, lang
        self._kinds = {column.name: column.kind for column in model.schema.columns}
        self._fields = [*self._kinds, *model.schema.ids]
        self._quick = record_scorer(model, _give_up)

    def ordinary(self, record: Any) -> Record | None:
        """The answer in microseconds, or None if the record needs `score`."""
        if self._quick and type(record) is dict and record.keys() >= self._kinds.keys():
            try:
                is_flat = _CELL_TYPES.issuperset(map(type, record.values()))
                return self._quick(record) if is_flat else None
            except (KeyError, TypeError, ValueError, OverflowError):
                pass
        return None

    def score(self, body: Any, reasons: int) -> Record | list[Record]:
        """One answer for one record, and a list for a list."""
        if not isinstance(body, list):
            return self._one(self._checked(body), reasons)
        records = [self._checked(each, at) for at, each in enumerate(body)]
        if records and (reasons or not self._quick):
            try:
                answers, totals = self._table(records, reasons)
                if not totals.findings:
                    return answers
            except InputError:
                pass  # Each record alone shows which one is at fault.
        return [self._one(each, reasons, at) for at, each in enumerate(records)]

    def _checked(self, record: Any, *place: int) -> Record:
        if not isinstance(record, dict):
            raise BadRecordError(text("web.not-a-record", self._lang), *place)
        for name in self._fields:
            if name in self._kinds and name not in record:
                raise BadRecordError(text("web.absent", self._lang, field=name), *place, name)
            if type(record.get(name)) not in _CELL_TYPES:
                raise BadRecordError(text("web.nested", self._lang, field=name), *place, name)
        return {name: record[name] for name in self._fields if name in record}

    def _one(self, record: Record, reasons: int, *place: int) -> Record:
        if not reasons and (answer := self.ordinary(record)) is not None:
            return answer
        try:
            (answer,), totals = self._table([record], reasons)
        except InputError as error:
            raise BadRecordError(translate(str(error), self._lang), *place) from None
        for each in totals.findings:
            if each.column and each.code in _UNREADABLE:
                about = {"field": each.column, "value": str(record[each.column])[:80]}
                message = text(f"web.not-{self._kinds[each.column]}", self._lang, **about)
                raise BadRecordError(message, *place, each.column)
        warnings = [" ".join(each.sentences(self._lang)) for each in totals.findings]
        return answer | ({"warnings": warnings} if warnings else {})

    def _table(self, records: list[Record], reasons: int) -> tuple[list[Record], Totals]:
        scorer, totals = Scorer(self._model, ReadOptions(), reasons, force=True), Totals()
        scored = pl.concat(scorer.batches(from_records(records), totals), how="vertical_relaxed")
        totals.findings = [each for each in totals.findings if each.code in UNKNOWN_CELLS]
        return scored.to_dicts(), totals
