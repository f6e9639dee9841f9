"""The validation as tables: by score band, segment and period, and against the present score."""

from dataclasses import dataclass, replace
from functools import reduce
from itertools import groupby
from typing import Any

import numpy as np

from foldwise.messages import text
from foldwise.report.blocks import Block, Cell, Line
from foldwise.report.words import Words, clip, number, percent
from foldwise.study.assess.figures import Figure
from foldwise.study.summary import Summary
from foldwise.study.validate.evaluation import Evaluation
from foldwise.study.validate.pack import Validation, is_behind
from foldwise.study.validate.rates import Calibration, Rate
from foldwise.study.validate.rival import Challenge, Swaps
from foldwise.study.validate.segments import SMALL_CLASS, SMALL_ROWS, Segment

_SEGMENT_METRICS: tuple[str, ...] = ("gini", "ks", "mae", "r2")


def validation_blocks(result: Summary | Evaluation, t: Words) -> list[Block]:
    if (validation := result.validation) is None or not validation.score_bands:
        return []
    tables = _Tables(result, validation, t)
    blocks = [tables.ranking()] if "gini" in result.test else []
    blocks += [tables.against(validation.against)] if validation.against else []
    blocks += [tables.bands(), *([tables.periods()] if validation.periods else [])]
    by_column = groupby(result.segments, key=lambda each: each.column)
    blocks += [*(tables.segments(list(own)) for _, own in by_column), tables.weak()]
    # A note that several tables share goes under the last of them.
    return [
        replace(
            own, notes=[n for n in own.notes if all(n not in b.notes for b in blocks[at + 1 :])]
        )
        for at, own in enumerate(blocks)
    ]


def p_text(value: float) -> str:
    return "<0.001" if value < 0.001 else f"{value:.3f}"


@dataclass(frozen=True)
class _Tables:
    result: Summary | Evaluation
    validation: Validation
    t: Words

    def say(self, entry: str, **values: Any) -> str:
        return text(f"validation.{entry}", self.t.lang, **values)

    @property
    def positive(self) -> str:
        own = self.result
        return (
            "" if own.positive is None else clip(own.class_names[own.classes.index(own.positive)])
        )

    def level(self, value: float) -> str:
        return percent(value) if self.result.classes else number(value)

    def rate(self, rate: Rate, pattern: str = "") -> Cell:
        value, low, high = (
            pattern.format(each) if pattern else self.level(each)
            for each in (rate.value, rate.low, rate.high)
        )
        return Cell(value, self.t("range", low=low, high=high))

    def figure(self, name: str, figure: Figure) -> Cell:
        if figure.value is None:
            return Cell("–")
        return Cell(self.t.amount(name, figure.value), self.t.interval(name, figure))

    def calibration(self, own: Calibration) -> list[Cell | str]:
        return [self.rate(own.observed), self.level(own.expected)]

    def ranking(self) -> Block:
        t, test = self.t, self.result.test
        lines = [
            Line([t.metric(n), self.figure(n, test[n]), t.of(f"metrics.{n}-meaning")])
            for n in ("gini", "ks")
        ]
        return Block("ranking", self.say("ranking"), lines=lines, words=(0, 2))

    def bands(self) -> Block:
        classes, card, lines = len(self.result.classes), self.result.scorecard, []
        by_points = card is not None and card.model == self.result.model
        for band in self.validation.score_bands:
            ends = [self.level(each) for each in (band.low, band.high)]
            if card is not None and by_points:
                chances = np.array([band.high, band.low])
                ends = list(map(str, card.scaling.scores_at(chances, 1 - chances)))
            span = ends[0] if ends[0] == ends[1] else self.t("range", low=ends[0], high=ends[1])
            cells = [span, f"{band.rows:,}", *self.calibration(band.calibration)]
            marks = [self.say("differs")] * band.differs
            lines.append(Line([*cells, p_text(band.calibration.p_value)], marks, band.differs))
        kind = "two" if classes == 2 else "more" if classes else "number"
        first = self.say("probability" if classes else "prediction")
        header = [self.t.of("card.score") if by_points else first, self.t.of("card.rows")]
        header += [self.say("observed"), self.say("expected"), "p"]
        intro = [self.say(f"bands-{kind}", positive=self.positive)]
        return Block(
            "score-bands", self.say("bands"), intro, header, lines, [self.say("bands-note")]
        )

    def periods(self) -> Block:
        intro = []
        for split in self.validation.out_of_time:
            fitted, tested = (
                span and self.t("range", low=clip(span[0]), high=clip(span[1]))
                for span in (split.fitted, split.tested)
            )
            entry = "split" if fitted else "split-unknown"
            intro.append(self.say(entry, fitted=fitted, tested=tested, rows=split.rows))
        header, lines = self._segment_table(self.validation.periods, with_ratio=False)
        return Block("periods", self.say("periods"), intro, header, lines, [self._marks_note()])

    def segments(self, own: list[Segment]) -> Block:
        with_ratio = own[0].approval_ratio is not None
        notes = [self._marks_note(), *[self.say("ratio-note")] * with_ratio]
        header, lines = self._segment_table(own, with_ratio)
        title = self.say("by", column=clip(own[0].column))
        return Block("segments", title, (), header, lines, notes)

    def _marks_note(self) -> str:
        return self.say("segments-note", rows=SMALL_ROWS, rarer=SMALL_CLASS)

    def _segment_table(self, own: list[Segment], with_ratio: bool) -> tuple[list[str], list[Line]]:
        t, first, lines = self.t, own[0], []
        names = [name for name in _SEGMENT_METRICS if name in first.test] or ["roc_auc"]
        names = [name for name in names if name != "ks" or not with_ratio]
        header = [clip(first.column), t.of("card.rows"), *map(t.metric, names)]
        header += [self.say("observed"), self.say("expected")]
        header += [self.say("flagged")] * (first.flagged is not None)
        header += [self.say("ratio")] * with_ratio
        header += [self.say("swapped")] * (first.swapped_in is not None)
        for each in own:
            level = t.of("export.if-blank") if each.level is None else clip(each.level)
            cells = [level, f"{each.rows:,}", *(self.figure(n, each.test[n]) for n in names)]
            cells += self.calibration(each.calibration)
            if each.flagged is not None:
                cells.append(
                    self.rate(Rate(each.flagged, each.flagged_low or 0, each.flagged_high or 0))
                )
            if with_ratio and each.approval_ratio is not None:
                ratio = self.rate(each.approval_ratio, "{:.2f}")
                cells.append(self.say("reference") if each.reference else ratio)
            if each.swapped_in is not None:
                cells.append(f"{each.swapped_in:,} / {each.swapped_out:,}")
            alerts = [alert for alert in each.alerts if with_ratio or alert != "approval"]
            marks = [self.say("small")] * each.small + [self.say(f"alert-{a}") for a in alerts]
            lines.append(Line(cells, marks, bool(alerts)))  # type: ignore[arg-type]
        return header, lines

    def weak(self) -> Block:
        if not (found := self.validation.weak_segments):
            return Block("weak", self.say("weak"), [self.say("weak-none")])
        lines, has_classes = [], bool(self.result.classes)
        for each in found:
            where = reduce(
                lambda a, b: self.say("and", first=a, second=b), map(clip, each.conditions)
            )
            foreseen = "–" if each.expected_ratio is None else f"×{each.expected_ratio:.2f}"
            cells: list[Cell | str] = [
                where,
                percent(each.share),
                self.rate(each.error_ratio, "×{:.2f}"),
            ]
            lines.append(
                Line([*cells, *[foreseen] * has_classes, *self.calibration(each.calibration)])
            )
        entries = ("error-ratio", *["foreseen"] * has_classes, "observed", "expected")
        header = [self.say("where"), self.t.of("card.share"), *map(self.say, entries)]
        notes = [self.say("weak-note")] * has_classes
        return Block("weak", self.say("weak"), [self.say("weak-intro")], header, lines, notes)

    def against(self, own: Challenge) -> Block:
        t, column, gap = self.t, clip(own.column), own.difference
        title = self.say("against", column=column)
        if not (own.model and own.present and gap and own.p_value is not None):
            return Block("against", title, [self.say("against-few", rows=own.rows, column=column)])
        standing = "behind" if is_behind(own) else "level" if gap.low <= 0 <= gap.high else "ahead"
        value, low, high = (
            t.amount(own.metric, each, own.model.value) for each in (gap.value, gap.low, gap.high)
        )
        model, present = (t.amount(own.metric, each.value) for each in (own.model, own.present))
        figures = {"metric": t.metric(own.metric), "model": model, "present": present}
        figures["difference"] = f"{value} ({t('range', low=low, high=high)})"
        figures["p"] = "< 0.001" if own.p_value < 0.001 else f"= {own.p_value:.3f}"
        intro = [self.say(f"against-{standing}")]
        intro.append(self.say("against-figures", rows=own.rows, column=column, **figures))
        notes = [self.say("against-blank", count=own.blank)] * bool(own.blank)
        if own.swaps is None:
            return Block("against", title, intro, notes=notes)
        way = "higher" if own.higher_is_positive else "lower"
        intro.append(self.say(f"against-{way}", column=column, positive=self.positive))
        intro.append(self.say("swaps", share=percent(own.swaps.approved)))
        notes += [self.say("swaps-tied", rows=own.swaps.tied)] * bool(own.swaps.tied)
        header = ["", t.of("card.rows"), self.say("rate-of", positive=self.positive)]
        return Block("against", title, intro, header, self._swap_lines(own.swaps), notes)

    def _swap_lines(self, swaps: Swaps) -> list[Line]:
        sets = {
            "swapped-in": swaps.swapped_in,
            "swapped-out": swaps.swapped_out,
            "by-model": swaps.by_model,
            "by-present": swaps.by_present,
        }
        return [
            Line([self.say(entry), f"{own.rows:,}", self.rate(own.rate) if own.rate else "–"])
            for entry, own in sets.items()
        ]
