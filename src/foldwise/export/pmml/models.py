"""The parts of a model that PMML has an element for. The document adds schemas and outputs."""

import math
from collections.abc import Callable, Sequence
from typing import Any
from xml.etree.ElementTree import Element

from foldwise.errors import InputError
from foldwise.export.pmml.elements import among, compared, element, joined
from foldwise.expression.trees import Ensemble, Split, Tree
from foldwise.messages import text
from foldwise.model.card_words import NamedCharacteristic

_DEEPEST = 100  # XML parsers refuse much deeper documents.
_NO_REASON = "-"


def tree_model(
    tree: Tree, fields: Sequence[str], leaf: Callable[[Element, Sequence[float]], None]
) -> Element:
    """`leaf` fills in a leaf, given its estimates. The first branch that holds is taken."""

    def node(number: int, predicate: Element, depth: int) -> Element:
        made, split = element("Node", predicate, id=number), tree.splits.get(number)
        if split is None:
            leaf(made, tree.leaves[number])
            return made
        if depth == _DEEPEST:
            raise InputError(
                f"A tree of over {_DEEPEST} levels is too deep for PMML's readers. "
                f"Fit a smaller one, as with --param max_depth={_DEEPEST}."
            )
        for branch in sorted(range(len(split.children)), key=split.blank_shares.__getitem__):
            test = _branch_test(fields[split.input], split, branch)
            made.append(node(split.children[branch], test, depth + 1))
        return made

    return element("TreeModel", node(0, element("True"), 0), functionName="regression")


def _branch_test(field: str, split: Split, branch: int) -> Element:
    """The branch for blanks comes last, and takes whatever is left."""
    if split.blank_shares[branch]:
        return element("True")
    if split.threshold is None:
        return among(field, split.levels[branch] or [-1])
    if split.threshold == math.inf:
        return element("False") if branch else compared(field, "isNotMissing")
    return compared(field, "greaterThan" if branch else "lessOrEqual", split.threshold)


def scored(position: int) -> Callable[[Element, Sequence[float]], None]:
    return lambda node, estimates: node.set("score", repr(estimates[position]))


def distributed(labels: Sequence[str], decide: Callable[[Sequence[float]], int]) -> Any:
    def leaf(node: Element, shares: Sequence[float]) -> None:
        node.set("score", labels[decide(shares)])
        for label, share in zip(labels, shares, strict=True):
            node.append(
                element("ScoreDistribution", value=label, recordCount=share, probability=share)
            )

    return leaf


def ensemble_model(block: Ensemble, fields: Sequence[str], output: int) -> Element:
    members = [tree_model(Tree((), {}, {0: [block.start[output]]}), (), scored(0))]
    for tree, first in zip(block.trees, block.outputs, strict=True):
        if 0 <= output - first < tree.width:
            members.append(tree_model(tree, fields, scored(output - first)))
    return segmented(members, "sum")


def segmented(members: Sequence[Element], method: str) -> Element:
    segments = (element("Segment", element("True"), m, id=at) for at, m in enumerate(members, 1))
    segmentation = element("Segmentation", *segments, multipleModelMethod=method)
    return element("MiningModel", segmentation, functionName="regression")


def regression_model(intercept: float, terms: Sequence[tuple[str, float]]) -> Element:
    slopes = (element("NumericPredictor", name=name, coefficient=own) for name, own in terms)
    table = element("RegressionTable", *slopes, intercept=intercept)
    return element("RegressionModel", table, functionName="regression")


def scorecard_model(
    base: int, listed: Sequence[NamedCharacteristic], fields: Sequence[Sequence[str]]
) -> Element:
    """The reason codes are the words of `predict --reasons`, ranked by the points below the best.

    PMML adds up the points of equal codes. So the bands that are no reason share one code, which a
    characteristic without points puts behind all others. Another one ends each row's reasons.
    """
    none = text("export.no-reason", listed[0].lang if listed else "en")
    found = []
    for named, own in zip(listed, fields, strict=True):
        each, reasons = named.characteristic, named.reasons()
        lost, attributes = each.shortfalls(), []
        for band, predicate, words in _attributes(named, own, reasons):
            code = words if lost[band] else _NO_REASON
            attributes.append(
                element("Attribute", predicate, reasonCode=code, partialScore=each.points[band])
            )
        name, best = named.feature.name, max(each.points)
        found.append(element("Characteristic", *attributes, name=name, baselineScore=best))
    for code, baseline in ((_NO_REASON, -1e12), (none, 0.5)):
        always = element("Attribute", element("True"), reasonCode=code, partialScore=0)
        found.append(element("Characteristic", always, name=code, baselineScore=baseline))
    rules = {
        "useReasonCodes": True,
        "reasonCodeAlgorithm": "pointsBelow",
        "baselineMethod": "other",
    }
    characteristics = element("Characteristics", *found)
    return element(
        "Scorecard", characteristics, functionName="regression", initialScore=base, **rules
    )


def _attributes(
    named: NamedCharacteristic, fields: Sequence[str], reasons: Sequence[str]
) -> list[tuple[int, Element, str]]:
    """Each one's band, predicate and reason. The first that holds is taken."""
    each, x = named.characteristic, fields[0]
    if named.feature.levels is not None:
        *bands, blank = named.level_bands()
        levels = [(band, compared(x, "equal", at), reasons[at]) for at, band in enumerate(bands)]
        return [*levels, (blank, element("True"), reasons[-1])]
    codes = range(1, each.codes + 1)
    tests = {each.blank + code: compared(fields[1], "equal", code) for code in codes}
    tests[each.blank], cuts = compared(x, "isMissing"), each.cuts or []
    for band in range(each.blank):
        sides = [compared(x, "greaterThan", cuts[band - 1])] if band else []
        sides += [compared(x, "lessOrEqual", cuts[band])] if band < len(cuts) else []
        tests[band] = joined("and", *sides or [element("True")])
    return [(band, predicate, reasons[band]) for band, predicate in tests.items()]
