"""Scores a labelled table with a stored model, against what was promised at training."""

from typing import Any, Literal, TypeAlias

import msgspec
import numpy as np

from foldwise.core.findings import Finding
from foldwise.messages import Language
from foldwise.metrics.registry import METRICS
from foldwise.metrics.rows import ScoredRows
from foldwise.model.card_view import CardView, card_view
from foldwise.model.deployed import DeployedModel, Promise
from foldwise.study.assess.figures import Figure, confusion, figures
from foldwise.study.validate.pack import Validation, validate
from foldwise.study.validate.rates import Tested
from foldwise.study.validate.scored_table import score_table
from foldwise.study.validate.segments import Segment
from foldwise.table.options import ReadOptions
from foldwise.table.schema import Label

# "unclear": worse than the promised range, but this table's own interval still reaches it.
Verdict: TypeAlias = Literal["within", "better", "unclear", "worse"]


class Evaluation(msgspec.Struct, frozen=True, kw_only=True):
    """`verdict` is that of `metric`, and None where either side's figure is undefined."""

    table: str
    rows: int
    weight: str | None  # The column that weights the figures, but not `confusion`.
    target: str
    classes: list[Label]
    class_names: list[str]
    positive: Label | None
    model: str
    threshold: float | None
    metric: str
    verdict: Verdict | None
    test: dict[str, Figure]
    promised: dict[str, Promise]
    verdicts: dict[str, Verdict]
    confusion: list[list[int]] | None
    validation: Validation
    segments: list[Segment]
    scorecard: CardView | None
    findings: list[Finding]
    lang: Language


def evaluate(
    model: DeployedModel,
    source: Any,
    options: ReadOptions,
    force: bool,
    by: tuple[str, ...] = (),
    against: str | None = None,
) -> Evaluation:
    scored = score_table(model, source, options, force, by, against)
    data, outputs, rule, target = scored.data, scored.outputs, model.rule, model.schema.target
    assert data.y is not None
    design: dict[str, Any] = {"weights": data.weights, "groups": data.groups}
    if rule is None:
        rows = ScoredRows(data.y, values=outputs[:, 0], **design)
    else:
        rows = ScoredRows(
            data.y,
            probabilities=outputs,
            decided=rule.decide(outputs),
            positive=1 if model.positive is None else model.positive,
            costs=None if rule.costs is None else np.array(rule.costs),
            **design,
        )
    test = figures(rows, seed=0)
    tested, fitted = Tested(rows, rows, 0.95), model.profile.period if model.profile else None
    folds = [np.arange(len(data.y))]
    pack = validate(model, tested, data.X, folds, [fitted], scored.side, 0, scored.sampled)
    verdicts = {
        name: verdict
        for name, figure in test.items()
        if name in model.promised and (verdict := _verdict(name, figure, model.promised[name]))
    }
    return Evaluation(
        table=scored.name,
        rows=len(data.y),
        weight=None if data.weights is None else model.schema.weight,
        target=target.name,
        classes=list(target.labels),
        class_names=[level.name for level in target.levels],
        positive=None if model.positive is None else target.labels[model.positive],
        model=model.name,
        threshold=rule.threshold if rule else None,
        metric=model.metric,
        verdict=verdicts.get(model.metric),
        test=test,
        promised=model.promised,
        verdicts=verdicts,
        confusion=confusion(rows),
        validation=pack.validation,
        segments=pack.segments,
        scorecard=card_view(model),
        findings=[*data.findings, *pack.findings],
        lang=model.lang,
    )


def _verdict(name: str, figure: Figure, promise: Promise) -> Verdict | None:
    if figure.value is None or figure.low is None or figure.high is None:
        return None
    if promise.low <= figure.value <= promise.high:
        return "within"
    if (figure.value > promise.high) == METRICS[name].greater_is_better:
        return "better"
    return "unclear" if figure.low <= promise.high and figure.high >= promise.low else "worse"
