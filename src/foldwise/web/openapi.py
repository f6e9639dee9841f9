"""The service's OpenAPI document, from the model's own columns."""

from importlib.metadata import version
from typing import Any

from foldwise.model.deployed import INTERVAL_NAMES, DeployedModel, probability_names
from foldwise.table.schema import Column

MOST_REASONS = 20
_NUMBER, _TEXT = {"type": "number"}, {"type": "string"}


def document(model: DeployedModel) -> dict[str, Any]:
    schema = model.schema
    ids: dict[str, Any] = {name: {"description": "Carried into the answer."} for name in schema.ids}
    fields = {column.name: _field(column) for column in schema.columns}
    count = {"type": "integer", "minimum": 0, "maximum": MOST_REASONS, "default": 0}
    predict = {
        "operationId": "predict",
        "summary": f"Predict {schema.target.name} for a record, or for a list of them.",
        "parameters": [{"name": "reasons", "in": "query", "schema": count}],
        "requestBody": {"required": True, "content": _one_or_list("Record")},
        "responses": {
            "200": {"description": "An answer for each record.", "content": _one_or_list("Answer")},
            "413": {"description": "The body is too large."},
            "422": {"description": "A bad record. `detail[0].loc` ends with the field."},
        },
    }
    health = {"operationId": "health", "responses": {"200": {"description": "It is up."}}}
    schemas = {
        "Record": {"type": "object", "properties": ids | fields, "required": list(fields)},
        "Answer": {
            "type": "object",
            "properties": ids | _outputs(model),
            "patternProperties": {"^reason_[0-9]+$": {"type": ["string", "null"]}},
            "required": ["prediction"],
        },
    }
    return {
        "openapi": "3.1.0",
        "info": {"title": f"foldwise: {schema.target.name}", "version": version("foldwise")},
        "paths": {"/predict": {"post": predict}, "/health": {"get": health}},
        "components": {"schemas": schemas},
    }


def _field(column: Column) -> dict[str, Any]:
    if column.profile is not None:
        median = column.profile.quantiles[len(column.profile.quantiles) // 2]
        return {"type": ["number", "null"], "examples": [median]}
    if column.kind == "date":
        return {"type": ["string", "null"], "examples": ["2025-03-31"]}
    return {"type": ["string", "null"], "examples": [level.name for level in column.levels[:50]]}


def _outputs(model: DeployedModel) -> dict[str, Any]:
    target = model.schema.target
    numbers = [*probability_names(target), *INTERVAL_NAMES * (model.interval is not None)]
    numbers += ["score"] * model.form.can("as_card")
    return {
        "prediction": {"enum": list(target.labels)} if target.labels else _NUMBER,
        **dict.fromkeys(numbers, _NUMBER),
        "warnings": {"type": "array", "items": _TEXT},
    }


def _one_or_list(name: str) -> dict[str, Any]:
    one = {"$ref": f"#/components/schemas/{name}"}
    return {"application/json": {"schema": {"oneOf": [one, {"type": "array", "items": one}]}}}
