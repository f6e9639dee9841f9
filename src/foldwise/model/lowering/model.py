"""The whole expression: the columns that `predict` writes, from the cells of the user's table."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import TypeAlias

from foldwise.expression.nodes import (
    Block,
    Expression,
    Node,
    apply,
    as_node,
    blocks,
    case,
    cell,
    total,
    walk,
    when,
)
from foldwise.expression.scores import Points, Softmax
from foldwise.metrics.decisions import DecisionRule
from foldwise.model.deployed import INTERVAL_NAMES, DeployedModel, id_name, probability_names
from foldwise.model.lowering.dates import read_date
from foldwise.model.lowering.levels import read_level
from foldwise.model.lowering.numbers import read_number
from foldwise.model.lowering.reasons import reason_nodes
from foldwise.table.schema import Column, Label, Schema

Reader: TypeAlias = Callable[[Node, Column, Sequence[str]], list[Node]]


def read_any_cell(cell: Node, column: Column, missing: Sequence[str]) -> list[Node]:
    """For a target whose cells may each hold any type."""
    by_kind = {"number": read_number, "category": read_level, "date": read_date}
    return by_kind[column.kind](cell, column, missing)


@dataclass(eq=False)
class ColumnReader(Block):
    """A column's features, from its one input: the cell. `missing` holds the user's blank values.

    A last output says whether the cell is in a form that only `predict` can read, because
    `predict` sees the whole column and an expression sees one row.
    """

    inputs: Sequence[Node]
    column: Column
    missing: Sequence[str]
    read: Reader = read_any_cell

    def expand(self) -> list[Node]:
        return self.read(self.inputs[0], self.column, self.missing)

    def features(self) -> list[Node]:
        is_number, places = self.column.kind == "number", range(len(self.column.features))
        return [self.output(at, "number" if is_number and not at else "integer") for at in places]

    def doubt(self) -> Node:
        return self.output(len(self.column.features), "flag")


@dataclass(eq=False)
class Decision(Block):
    """The label that the rule gives, from an input for each class's probability."""

    inputs: Sequence[Node]
    rule: DecisionRule
    labels: Sequence[Label]

    def expand(self) -> list[Node]:
        rule, shares, labels = self.rule, self.inputs, self.labels
        if rule.threshold is not None and rule.positive is not None:
            is_flagged = shares[rule.positive] >= rule.threshold
            return [when(is_flagged, labels[rule.positive], labels[1 - rule.positive])]
        if rule.costs is None:
            values, best = shares, apply("greatest", *shares)
        else:
            values = [
                total("cost", (share * cost for share, cost in zip(shares, costs, strict=True)))
                for costs in zip(*rule.costs, strict=True)
            ]
            best = apply("least", *values)
        return [case(zip(values, labels, strict=True), of=best.named("best"))]


@dataclass(eq=False)
class Guarded(Block):
    """Its second input, or a blank if its first, a count of doubts about the row, is not 0."""

    inputs: Sequence[Node]

    def expand(self) -> list[Node]:
        return [when(self.inputs[0].equals(0), self.inputs[1])]


def lower(model: DeployedModel, read: Reader = read_any_cell, reasons: int = 0) -> Expression:
    """A row gets blanks if only `predict` can read one of its cells, or if its numbers overflow.

    Unused columns are skipped.
    """
    schema, target = model.schema, model.schema.target
    features = [feature for reader in readers(schema, read) for feature in reader.features()]
    names = [feature.name for feature in schema.features]
    inputs = model.encoding.expression(features, names)
    outputs = model.form.expression(inputs)
    results = {"prediction": outputs[0]}
    if model.interval is not None:
        results |= zip(INTERVAL_NAMES, model.interval.expression(outputs[0]), strict=True)
    if model.rule is not None:
        decision = Decision(outputs, model.rule, target.labels)
        results = {"prediction": decision.output(type=as_node(target.labels[0]).type)}
        results |= zip(probability_names(target), outputs, strict=True)
    if (cut_off := model.cut_off_score) is not None and model.positive is not None:
        # Whole numbers decide, so that no target's rounding can move a row across the cut-off.
        (points,) = (block for block in blocks(outputs) if isinstance(block, Points))
        results["score"] = score = points.output(type="integer")
        bad, good = (target.labels[at] for at in (model.positive, 1 - model.positive))
        results["prediction"] = when(score <= cut_off, bad, good)
    if reasons:
        results |= reason_nodes(model, features, outputs, results["prediction"], reasons)
    used = [block for block in blocks(results.values()) if isinstance(block, ColumnReader)]
    flags = [when(each.doubt(), 1, 0).named("doubt") for each in used]
    if flags := flags + _overflows(model, inputs, outputs):
        doubts = total("doubts", flags)
        results = {
            name: Guarded([doubts, value]).output(type=value.type)
            for name, value in results.items()
        }
    return {id_name(name, results): cell(name).named(name) for name in schema.ids} | results


def _overflows(model: DeployedModel, inputs: Sequence[Node], outputs: Sequence[Node]) -> list[Node]:
    """Flags that are 1 where scaled inputs or scores are not finite, which the link would hide."""
    if not model.encoding.scaled:
        return []
    needed = set(walk(outputs, lambda node: node.args))
    scaled = [x for x in inputs[len(model.encoding.passed) :] if x.type == "number" and x in needed]
    links = [block for block in blocks(outputs) if isinstance(block, Softmax)]
    scores = [score for link in links for score in link.inputs] if model.rule else outputs
    # A sum is finite only if each of its terms is.
    sums = (total("check", values) for values in (scaled, scores) if values)
    return [when(apply("is_finite", each), 0, 1).named("overflow") for each in sums]


def readers(schema: Schema, read: Reader = read_any_cell) -> list[ColumnReader]:
    return [ColumnReader([cell(each.name)], each, schema.missing, read) for each in schema.columns]
