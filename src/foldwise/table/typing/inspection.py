"""How a table was read and typed, as plain data, before anything is fitted."""

from typing import Any

import msgspec

from foldwise.table.options import ReadOptions, Roles
from foldwise.table.raw import RawTable
from foldwise.table.read.non_data import inner_totals
from foldwise.table.typing.column_kinds import KindDetector, Typed
from foldwise.table.typing.placeholders import unused_missing
from foldwise.table.typing.target import labelled_rows, learn_target


def describe_table(
    raw: RawTable, roles: Roles | None = None, options: ReadOptions | None = None
) -> dict[str, Any]:
    """The table's `name`, `rows`, `reading`, `columns`, `target` (or None) and `findings`.

    What would stop a fit, such as an ambiguous date, is a serious finding here.
    """
    roles = (roles or Roles()).resolve(raw.frame.columns, raw.name, raw.reading.encoding)
    options = options or ReadOptions()
    detector = KindDetector(raw, roles, options)
    findings, outcome = [*raw.findings, *inner_totals(raw)], None
    if roles.target is not None:
        target, values, notes = learn_target(
            detector.cells[roles.target], raw, roles, detector.parser
        )
        findings += notes + labelled_rows(raw, target, values)[2]
        outcome = {
            "name": target.name,
            "task": target.task,
            "classes": list(target.labels),
            "counts": [level.count for level in target.levels],
        }
    candidates = {each.name: each for each in detector.detect_features()}
    findings += [note for each in candidates.values() for note in each.findings]
    findings += unused_missing(detector.cells.values(), options.missing)
    given = (
        dict.fromkeys(roles.drop, "dropped")
        | dict.fromkeys(roles.ids, "id")
        | {roles.group: "group", roles.time: "time", roles.weight: "weight", roles.target: "target"}
    )
    columns = []
    for name, cells in detector.cells.items():
        typed = candidates.get(name) or detector.detect(cells, keep=name == roles.target)
        if name in roles.ids:
            typed = Typed(name, "id", typed.missing)
        found = "feature" if typed.column else "id" if typed.kind == "id" else "left out"
        role = found if name in candidates else given[name]
        columns.append(
            {"name": name, "kind": typed.kind, "role": role, "missing": typed.missing}
            | _details(typed)
        )
    return {
        "name": raw.name,
        "rows": raw.frame.height,
        "reading": msgspec.to_builtins(raw.reading),
        "columns": columns,
        "target": outcome,
        "findings": msgspec.to_builtins(findings),
    }


def _details(typed: Typed) -> dict[str, Any]:
    column = typed.column
    if column is None or typed.values is None:
        return {}
    if column.profile is not None:
        ends = {"min": column.profile.quantiles[0], "max": column.profile.quantiles[-1]}
        codes = {code.name: code.count for code in column.special}
        return ends | ({"special": codes} if codes else {})
    if column.kind == "date":
        days = (typed.values.min(), typed.values.max())
        low, high = (str(day).removesuffix(" 00:00:00") for day in days)
        return {"min": low, "max": high, "features": [each.name for each in column.features]}
    levels = column.levels + column.pooled
    return {
        "levels": [level.name for level in levels],
        "counts": [level.count for level in levels],
        "pooled": [level.name for level in column.pooled],
        "ordered": column.ordered,
    }
