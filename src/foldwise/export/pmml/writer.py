"""Writes a model's expression as PMML. A test on a missing value is false."""

from collections.abc import Callable, Sequence
from sys import float_info
from typing import Any
from xml.etree.ElementTree import Element

import numpy as np

from foldwise.errors import InputError, listing
from foldwise.export.pmml import models
from foldwise.export.pmml.document import Document
from foldwise.export.pmml.elements import call, constant, element, typed
from foldwise.expression.nodes import Expression, Node, blocks
from foldwise.expression.rewriting import as_table, glob_regex
from foldwise.expression.scores import Bands, Curve, Points, Softmax
from foldwise.expression.translator import Translator, once_per_block
from foldwise.expression.trees import Ensemble, Tree, has_whole_rows
from foldwise.model.card_words import named_characteristics
from foldwise.model.deployed import DeployedModel
from foldwise.model.lowering.cells import one_of
from foldwise.model.lowering.model import Guarded
from foldwise.model.lowering.typed import DateField

_FUNCTIONS = {"subtract": "-", "multiply": "*", "divide": "/", "remainder": "modulo"}
_FUNCTIONS |= {"abs": "abs", "exp": "exp", "least": "min", "greatest": "max"}
_FUNCTIONS |= {"and": "and", "or": "or", "not": "not", "is_blank": "isMissing"}
_FUNCTIONS |= {"lower": "lowercase", "length": "stringLength", "substring": "substring"}
_TESTS = {"<": "lessThan", "<=": "lessOrEqual", ">": "greaterThan", ">=": "greaterOrEqual"}
_REASONS, _CHAIN = 4, 20


def write_pmml(model: DeployedModel, expression: Expression) -> str:
    results = {name: node for name, node in expression.items() if node.type != "cell"}
    inputs = {column.name: column.kind == "number" for column in model.schema.columns}
    count = _REASONS if model.form.can("as_card") else 0
    reasons = [f"reason_{rank}" for rank in range(1, count + 1)]
    if taken := [name for name in (*results, *reasons) if name in inputs]:
        raise InputError(
            f"PMML cannot have an input and an output that are both named {listing(taken)}. "
            "Rename the column, and fit again."
        )
    document = Document(inputs, [*results, *reasons])
    writer = _Writer(model, document, _scores_of(results))
    values = Translator("PMML", writer.operations(), has_whole_rows).translate(results)
    for name, value in values.items():
        whole = {"dataType": "integer"} if results[name].type == "integer" else {}
        document.output(name, results[name].type, value, **whole)
    for rank, name in enumerate(reasons, start=1):
        document.output(name, "text", feature="reasonCode", rank=rank)
    return document.text()


def _scores_of(results: Expression) -> set[Node]:
    """The sums that the outputs follow from. Each becomes a regression model."""
    found = blocks(results.values())
    if any(isinstance(each, Tree | Ensemble | Points) and has_whole_rows(each) for each in found):
        return set()

    def sum_behind(node: Node) -> Node:
        while node.op != "add" and (node.args or node.op == "block"):
            if node.op != "block":
                node = node.args[0]
            else:
                block, position = node.data
                node = node.args[1] if isinstance(block, Guarded) else block.formulas[position]
        return node

    links = [score for each in found if isinstance(each, Softmax) for score in each.inputs]
    return set(map(sum_behind, links or [[*results.values()][-1]]))


class _Writer:
    def __init__(self, model: DeployedModel, document: Document, scores: set[Node]) -> None:
        self._model, self._document, self._scores = model, document, scores
        self._values: dict[Node, Element] = {}

    def operations(self) -> dict[Any, Callable[..., Element]]:
        own: dict[Any, Callable[..., Element]] = {
            **dict.fromkeys(_FUNCTIONS, lambda node, *args: call(_FUNCTIONS[node.op], *args)),
            **dict.fromkeys(_TESTS, lambda node, *args: _test(_TESTS[node.op], *args)),
            **dict.fromkeys(("cell_number", "cell_text"), lambda node, cell: cell),
            "cell": lambda node: element("FieldRef", field=node.data),
            "constant": lambda node: constant(node.data, node.type),
            "named": lambda node, value: self._document.define(node.data, node.type, value),
            "add": self._add,
            "equals": lambda node, *args: _equals(*args),
            "is_finite": lambda n, x: _test("lessOrEqual", call("abs", x), _number(float_info.max)),
            "first_filled": lambda node, x, other: call("if", call("isMissing", x), other, x),
            "matches": lambda node, text: _matches(text, node.data),
            "fits": lambda node, text: _matches(text, glob_regex(node.data)),
            "trim": lambda n, text: _replace(text, "\\A{0}+|{0}+\\z".format(one_of(n.data)), ""),
            "trim_end": lambda node, text: _replace(text, f"{one_of(node.data)}+\\z", ""),
            "replace": self._replaced,
            **dict.fromkeys(("case", "switch"), self._choice),
            Curve: self._curve,
            DateField: self._date_field,
            Tree: once_per_block(self._tree),
            Ensemble: self._ensemble,
        }
        if self._model.form.can("as_card"):
            own |= {Bands: self._card_fields, Points: once_per_block(self._scorecard)}
        return {op: self._remembering(function) for op, function in own.items()}

    def _remembering(self, function: Callable[..., Element]) -> Callable[..., Element]:
        """A table needs the value that its tests look at."""
        return lambda node, *args: self._values.setdefault(node, function(node, *args))

    def _fields(self, nodes: Sequence[Node], values: Sequence[Element]) -> list[str]:
        pairs = zip(nodes, values, strict=True)
        return [self._document.field("input", node.type, value) for node, value in pairs]

    def _shallow(self, count: int, node: Node, value: Element) -> Element:
        """A long chain of calls is broken into fields, since parsers limit a document's depth."""
        return value if count % _CHAIN else self._document.define("part", node.type, value)

    def _add(self, node: Node, *terms: Element) -> Element:
        if node not in self._scores:
            # PMML's `sum` would skip a missing term.
            value = terms[0]
            for count, term in enumerate(terms[1:], start=1):
                value = self._shallow(count, node, call("+", value, term))
            return value
        intercept, slopes = 0.0, []
        for own, term in zip(node.args, terms, strict=True):
            if own.op == "constant":
                intercept += own.data
            elif own.op == "multiply" and own.args[0].op == "constant":
                slopes.append((self._document.field("term", "number", term[1]), own.args[0].data))
            else:
                slopes.append((self._document.field("term", "number", term), 1.0))
        return self._document.add_model(models.regression_model(intercept, slopes))[0]

    def _replaced(self, node: Node, text: Element) -> Element:
        for count, (old, new) in enumerate(node.data, start=1):
            text = self._shallow(count, node, _replace(text, "".join(map(one_of, old)), new))
        return text

    def _choice(self, node: Node, *args: Element) -> Element:
        table = as_table(node)
        if table is not None and len(table.results) > 2 and table.of in self._values:
            (field,) = self._fields([table.of], [self._values[table.of]])
            rows = (
                element("row", element("key", content=key), element("value", content=value))
                for key, value in table.results.items()
            )
            mapping = element(
                "MapValues",
                element("FieldColumnPair", field=field, column="key"),
                element("InlineTable", *rows),
                outputColumn="value",
                dataType=typed(node.type)["dataType"],
                mapMissingTo=table.blank,
                defaultValue=table.otherwise,
            )
            return self._document.define("choice", node.type, mapping)
        tests, results = list(args[:-1:2]), args[1::2]
        if node.op == "switch":
            tests, results = [_test("equal", args[0], each) for each in args[1:-1:2]], args[2::2]
        value = [] if args[-1].get("missing") else [args[-1]]
        for count, (test, result) in enumerate(zip(tests[::-1], results[::-1], strict=True), 1):
            value = [self._shallow(count, node, call("if", test, result, *value))]
        return value[0]

    def _curve(self, node: Node, x: Element) -> Element:
        block, (field,) = node.data[0], self._fields(node.args, [x])
        points = list(zip(block.knots, block.values, strict=True))
        if len(points) < 2:
            return call("if", call("isMissing", x), _number(block.blank), _number(points[0][1]))
        knots = (element("LinearNorm", orig=knot, norm=value) for knot, value in points)
        ends = {"mapMissingTo": block.blank, "outliers": "asExtremeValues"}
        curve = element("NormContinuous", *knots, field=field, **ends)
        return self._document.define(f"{field} effect", "number", curve)

    def _date_field(self, node: Node, text: Element) -> Element:
        block, value = node.data[0], constant(0, "integer")
        for form in (form for form in block.forms if f"<{block.field}>" in form):
            regex = block.regex(form, "([0-9]+)")
            digits = call("if", _matches(text, regex), _replace(text, f"\\A{regex}\\z", "$1"))
            found = self._document.define("digits", "integer", digits)
            value = call("if", call("isMissing", found), value, found)
        return value

    def _tree(self, tree: Tree, *inputs: Element) -> list[Element]:
        fields, rule = self._fields(tree.inputs, inputs), self._model.rule
        if rule is None:
            return self._document.add_model(models.tree_model(tree, fields, models.scored(0)))
        labels = [level.name for level in self._model.schema.target.levels]
        leaf = models.distributed(labels, lambda shares: int(rule.decide(np.array([shares]))[0]))
        return self._document.add_model(models.tree_model(tree, fields, leaf), labels)

    def _ensemble(self, node: Node, *inputs: Element) -> Element:
        (block, output), fields = node.data, self._fields(node.args, inputs)
        return self._document.add_model(models.ensemble_model(block, fields, output))[0]

    def _card_fields(self, node: Node, *inputs: Element) -> Element:
        """A scorecard tests the fields themselves, so they are only handed on."""
        return element("fields", *(element("f", field=f) for f in self._fields(node.args, inputs)))

    def _scorecard(self, block: Points, *bands: Element) -> list[Element]:
        fields = [[each.attrib["field"] for each in own] for own in bands]
        listed = named_characteristics(self._model)
        return self._document.add_model(models.scorecard_model(block.base, listed, fields))


def _number(value: float) -> Element:
    return constant(value, "number")


def _test(function: str, *args: Element) -> Element:
    return call(function, *args, defaultValue=False)


def _equals(value: Element, *choices: Element) -> Element:
    filled = [each for each in choices if each.text]
    tests = [_test("isIn", value, *filled)] * bool(filled)
    tests += [_matches(value, "")] * (len(filled) < len(choices))
    return call("or", *tests) if tests[1:] else tests[0]


def _matches(text: Element, regex: str) -> Element:
    return _test("matches", text, constant(f"\\A(?:{regex})\\z", "text"))


def _replace(text: Element, regex: str, new: str) -> Element:
    """An engine may take an empty constant for a missing one, so an empty group stands for it."""
    regex, new = (regex, new) if new else (f"()(?:{regex})", "$1")
    return call("replace", text, constant(regex, "text"), constant(new, "text"))
