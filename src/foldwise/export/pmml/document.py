"""Collects a document's fields and models, and lays them out.

A field that follows from the cells is a derived field. One that follows from a model's result is an
output field.
"""

from collections.abc import Collection, Mapping, Sequence
from typing import Any
from xml.etree.ElementTree import Element

from foldwise.export.pmml.elements import element, typed, xml_lines
from foldwise.export.pmml.models import regression_model, segmented
from foldwise.expression.nodes import Type

_NAMESPACE = "http://www.dmg.org/PMML-4_4"
_MODELS = "MiningModel", "RegressionModel", "Scorecard", "TreeModel"


class Document:
    def __init__(self, inputs: Mapping[str, bool], reserved: Collection[str]) -> None:
        """`inputs` says of each column whether it holds numbers."""
        self._inputs, self._taken = inputs, {*inputs, *reserved}
        self._derived: dict[str, Element] = {}
        self._models: list[tuple[Element, list[Element]]] = []
        self._outputs: list[Element] = []
        self._results: set[str] = set()  # Of the models, or following from them.
        self._target: Element | None = None

    def _name(self, hint: str) -> str:
        name, count = hint, 1
        while name in self._taken:
            name, count = f"{hint} {count + 1}", count + 1
        self._taken.add(name)
        return name

    def define(self, hint: str, kind: Type, formula: Element) -> Element:
        if formula.tag in ("FieldRef", "Constant"):
            return formula
        return element("FieldRef", field=self.field(hint, kind, formula))

    def field(self, hint: str, kind: Type, formula: Element) -> str:
        if formula.tag == "FieldRef":
            return formula.attrib["field"]
        name = self._name(hint)
        if self._results.isdisjoint(_fields_in(formula)):
            self._derived[name] = element("DerivedField", formula, name=name, **typed(kind))
        else:
            self._results.add(name)
            self.output(name, kind, formula, isFinalResult=False)
        return name

    def output(self, name: str, kind: Type, *formula: Element, **attributes: Any) -> None:
        attributes = {"feature": "transformedValue", **typed(kind), **attributes}
        self._outputs.append(element("OutputField", *formula, name=name, **attributes))

    def add_model(self, model: Element, labels: Sequence[str] = ()) -> list[Element]:
        """Its results: a number or, given the `labels`, their probabilities."""
        about = [{"feature": "probability", "value": label} for label in labels]
        fields = [
            element(
                "OutputField",
                name=self._name("model"),
                **own,
                **typed("number"),
                isFinalResult=False,
            )
            for own in about or [{"feature": "predictedValue"}]
        ]
        if labels:
            model.set("functionName", "classification")
            values = (element("Value", value=label) for label in labels)
            self._target = element("DataField", *values, name=self._name("class"), **typed("text"))
        self._models.append((model, fields))
        self._results.update(each.attrib["name"] for each in fields)
        return [element("FieldRef", field=each.attrib["name"]) for each in fields]

    def text(self) -> str:
        if len(self._models) == 1:
            ((top, fields),) = self._models
        else:
            for model, own in self._models:
                model.insert(0, element("Output", *own))
            top, fields = regression_model(0, []), []
        top.insert(0, element("Output", *fields, *self._outputs))
        if len(self._models) > 1:
            top = segmented([*(model for model, _ in self._models), top], "modelChain")
        for model in [each for each in top.iter() if each.tag in _MODELS]:
            model.insert(0, self._schema(model, model is top))
        kinds: dict[bool, Type] = {True: "number", False: "text"}
        fields = [element("DataField", name=n, **typed(kinds[k])) for n, k in self._inputs.items()]
        fields += [] if self._target is None else [self._target]
        root = element(
            "PMML",
            element("Header", element("Application", name="foldwise")),
            element("DataDictionary", *fields, numberOfFields=len(fields)),
            element("TransformationDictionary", *self._derived.values()),
            top,
            xmlns=_NAMESPACE,
            version="4.4",
        )
        return "\n".join(['<?xml version="1.0" encoding="UTF-8"?>', *xml_lines(root), ""])

    def _schema(self, model: Element, is_top: bool) -> Element:
        """An inner model lists the columns behind its fields, and earlier models' results."""
        needed, waiting = dict[str, None](), _fields_in(model)
        while waiting:
            if (name := waiting.pop()) not in needed:
                needed[name] = None
                waiting += _fields_in(self._derived[name]) if name in self._derived else []
        own = {each.get("name") for each in model.iter("OutputField")}
        names = [name for name in self._inputs if is_top or name in needed]
        names += [name for name in needed if name in self._results and name not in own]
        fields = [element("MiningField", name=name) for name in names]
        if self._target is not None:
            name = self._target.attrib["name"]
            fields.append(element("MiningField", name=name, usageType="target"))
        return element("MiningSchema", *fields)


def _fields_in(root: Element) -> list[str]:
    names = (
        each.get("name" if each.tag == "NumericPredictor" else "field") for each in root.iter()
    )
    return [name for name in names if name is not None]
