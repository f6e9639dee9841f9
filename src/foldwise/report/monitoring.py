"""The result of `monitor` as sentences and tables."""

from dataclasses import dataclass
from typing import Any

from foldwise.messages import Language, text
from foldwise.monitor.monitoring import ColumnDrift, Monitoring
from foldwise.monitor.verdicts import Verdict, worst
from foldwise.report.blocks import Block, Cell, Line
from foldwise.report.words import clip, number, percent


@dataclass(frozen=True)
class MonitoringView:
    result: Monitoring
    lang: Language

    def say(self, entry: str, **values: Any) -> str:
        return text(f"monitor.{entry}", self.lang, **values)

    def sentences(self) -> list[str]:
        own = self.result
        sizes = {"rows": own.rows, "training": own.training_rows}
        found = [self.say("compared", table=clip(own.table), **sizes), *self._change()]
        whole = worst([own.score.verdict, own.flagged.verdict if own.flagged else None])
        if whole != own.verdict and any(each.verdict == own.verdict for each in own.periods):
            moved = sum(each.verdict != "stable" for each in own.periods)
            found.insert(0, self.say("of-periods", count=moved))
        if own.score.psi is not None:
            indices = {"psi": _index(own.score.psi), "chance": _index(own.score.chance)}
            found.append(self.say("score-psi", **indices))
        return found

    def findings(self) -> list[tuple[str, str, str]]:
        """Each one's severity, message and remedy."""
        found: list[tuple[str, str, str]] = []
        for each in self.result.findings:
            message, remedy = each.sentences(self.lang)
            is_broken = each.severity == "serious"
            found.append(
                (each.severity, message, self.say("broken-column") if is_broken else remedy)
            )
        return found

    def periods(self) -> Block:
        own, lines = self.result, []
        tracked = [text("validation.flagged", self.lang)] * (own.flagged is not None)
        tracked += [self.say("mean-prediction")] * (own.mean is not None)
        for each in own.periods:
            cells: list[Cell | str] = [self._label(each.period), f"{each.rows:,}", _index(each.psi)]
            cells += [] if each.flagged is None else [Cell(percent(each.flagged), bar=each.flagged)]
            cells += [] if each.mean is None else [number(each.mean)]
            moved = Cell(clip(each.column), f"PSI {_index(each.column_psi)}")
            lines.append(self._line([*cells, moved], each.verdict))
        header = [clip(own.by or ""), text("card.rows", self.lang), "PSI", *tracked]
        title, header = text("validation.periods", self.lang), [*header, self.say("most-moved")]
        return Block("periods", title, (), header, lines, words=(0, len(header) - 1))

    def score(self) -> Block:
        bands = self.result.score.bands
        top = max((max(each.before, each.now) for each in bands), default=1)
        lines = [
            Line(
                [
                    self._label(each.band),
                    *(Cell(percent(s), bar=s / top) for s in (each.before, each.now)),
                ]
            )
            for each in bands
        ]
        header = [text("card.band", self.lang), self.say("before"), self.say("now")]
        return Block("score", self.say("score"), (), header, lines)

    def columns(self, most: int) -> Block:
        """Those with the greatest PSI, and any other that is marked or is a cause."""
        own = self.result
        shown = [
            each
            for at, each in enumerate(own.columns)
            if at < most
            or each.column in own.causes
            or (each.verdict != "stable" and at < 5 * most)
        ]
        header = [
            text("card.column", self.lang),
            "PSI",
            *map(self.say, ("chance", "effect", "moved")),
        ]
        more = len(own.columns) - len(shown)
        notes = [*[self.say("more-columns", count=more)] * bool(more), self.say("columns-note")]
        lines = list(map(self._column_line, shown))
        return Block("columns", self.say("columns"), (), header, lines, notes, words=(0, 4))

    def _column_line(self, each: ColumnDrift) -> Line:
        top = max(each.bands, key=lambda band: abs(band.now - band.before))
        moved = Cell(self._label(top.band), f"{percent(top.before)} → {percent(top.now)}")
        effect = "–" if each.effect is None else self._signed(each.effect)
        cells = [clip(each.column), _index(each.psi), _index(each.chance), effect]
        return self._line([*cells, moved], each.verdict)

    def _line(self, cells: list[Cell | str], verdict: Verdict | None) -> Line:
        return Line(cells, [self.say(verdict or "stable")], verdict != "stable")

    def _label(self, band: str | None) -> str:
        return text("export.if-blank", self.lang) if band is None else clip(band)

    def _amount(self, value: float) -> str:
        return percent(value) if self.result.flagged else number(value)

    def _signed(self, value: float) -> str:
        return "−+"[value >= 0] + self._amount(abs(value))

    def _change(self) -> list[str]:
        own = self.result
        if (change := own.flagged or own.mean) is None:
            return []
        kind, positive = "flagged" if own.flagged else "mean", clip(own.positive or "")
        now = self._amount(change.now)
        if change.before is None or change.change is None:
            return [self.say(f"{kind}-now", now=now, positive=positive)]
        low, high = (self._signed(each or 0) for each in (change.low, change.high))
        span = (
            f"{self._signed(change.change)} ({text('report.range', self.lang, low=low, high=high)})"
        )
        found = [
            self.say(
                kind, now=now, before=self._amount(change.before), change=span, positive=positive
            )
        ]
        effects = {each.column: each.effect or 0 for each in own.columns}
        if own.causes:
            causes = (f"{clip(name)} ({self._signed(effects[name])})" for name in own.causes)
            found.append(self.say("causes", causes=text("report.comma", self.lang).join(causes)))
        elif change.verdict not in (None, "stable"):
            found.append(self.say("no-cause"))
        else:
            found.append(self.say("detectable", size=self._amount(change.detectable or 0)))
        return found


def _index(value: float | None) -> str:
    return "–" if value is None else f"{value:.3f}"
