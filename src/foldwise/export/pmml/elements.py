"""Short ways to build PMML's elements."""

import re
from collections.abc import Iterable, Iterator
from typing import Any
from xml.etree.ElementTree import Element
from xml.sax.saxutils import quoteattr

from foldwise.errors import InputError
from foldwise.expression.nodes import Type

# Integers are doubles until the last step, since pmml4s holds that 0 does not equal 0.0.
_TYPES = {"text": "string", "flag": "boolean", "integer": "double", "number": "double"}
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")


def written(value: Any) -> str:
    text = str(value).lower() if isinstance(value, bool) else str(value)
    if _NOT_XML.search(text):
        raise InputError(
            f"PMML cannot hold {text!r}, since XML has no control characters. "
            "Remove them from the table, and fit again."
        )
    return text


def element(tag: str, *children: Element, content: Any = None, **attributes: Any) -> Element:
    """An attribute of None is left out."""
    made = Element(tag, {name: written(own) for name, own in attributes.items() if own is not None})
    made.extend(children)
    made.text = None if content is None else written(content)
    return made


def xml_lines(own: Element, indent: str = "") -> Iterator[str]:
    """Text goes in CDATA. Otherwise pmml4s drops all before an entity or a buffer's end."""
    start = indent + "<" + " ".join([own.tag, *(f"{n}={quoteattr(v)}" for n, v in own.items())])
    if own.text is not None:
        yield f"{start}><![CDATA[{own.text.replace(']]>', ']]]]><![CDATA[>')}]]></{own.tag}>"
    elif not len(own):
        yield f"{start}/>"
    else:
        yield f"{start}>"
        for child in own:
            yield from xml_lines(child, indent + "  ")
        yield f"{indent}</{own.tag}>"


def typed(kind: Type) -> dict[str, Any]:
    is_number = kind in ("integer", "number")
    return {"optype": "continuous" if is_number else "categorical", "dataType": _TYPES[kind]}


def constant(value: Any, kind: Type) -> Element:
    missing = True if value is None else None
    return element("Constant", content=value, dataType=_TYPES[kind], missing=missing)


def call(function: str, *args: Element, **attributes: Any) -> Element:
    return element("Apply", *args, function=function, **attributes)


def compared(field: str, operator: str, value: float | None = None) -> Element:
    return element("SimplePredicate", field=field, operator=operator, value=value)


def among(field: str, codes: Iterable[int], operator: str = "isIn") -> Element:
    array = element("Array", content=" ".join(map(str, codes)), type="real")
    return element("SimpleSetPredicate", array, field=field, booleanOperator=operator)


def joined(operator: str, *predicates: Element) -> Element:
    if len(predicates) == 1:
        return predicates[0]
    return element("CompoundPredicate", *predicates, booleanOperator=operator)
