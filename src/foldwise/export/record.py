"""Scores one record at a time, by running the model's own Python export."""

import warnings
from collections.abc import Callable, Mapping
from typing import Any, TypeAlias

from foldwise.errors import FoldwiseWarning
from foldwise.export.python.writer import write_python
from foldwise.model.deployed import DeployedModel
from foldwise.model.lowering.model import lower

RecordScorer: TypeAlias = Callable[[Mapping[str, Any]], dict[str, Any]]


def _warn(column: str, cell: Any) -> None:
    warnings.warn(
        f'Column "{column}" has "{cell}", which the model does not know. It counts as a blank, or '
        "as a rare level. Check where the record came from.",
        FoldwiseWarning,
        stacklevel=2,
    )


def record_scorer(
    model: DeployedModel, unknown: Callable[[str, Any], None] = _warn
) -> RecordScorer | None:
    """None for a model without an expression. The function keeps no state, so threads can share it.

    The writer puts every name and level through `repr`, so a model file cannot add code.
    """
    if not model.form.can("expression"):
        return None
    names: dict[str, Any] = {}
    exec(compile(write_python(lower(model)), "<foldwise model>", "exec"), names)
    names["unknown"] = unknown
    return names["predict"]
