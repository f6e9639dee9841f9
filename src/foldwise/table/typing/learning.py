"""From a table as read to a schema and the arrays to fit on."""

from collections import Counter

from foldwise.errors import InputError, listing
from foldwise.table.options import ReadOptions, Roles
from foldwise.table.parse.ambiguity import refuse_serious
from foldwise.table.raw import RawTable
from foldwise.table.read.non_data import inner_totals
from foldwise.table.schema import Schema
from foldwise.table.typing.column_kinds import KindDetector
from foldwise.table.typing.dataset import Dataset, feature_matrix
from foldwise.table.typing.identifiers import has_id_name
from foldwise.table.typing.placeholders import unused_missing
from foldwise.table.typing.special_columns import read_groups, read_times, read_weights
from foldwise.table.typing.target import labelled_rows, learn_target


def learn_table(
    raw: RawTable, roles: Roles, options: ReadOptions | None = None
) -> tuple[Schema, Dataset]:
    """Decide what each column is, and turn the rows that have a target into arrays."""
    options = options or ReadOptions()
    roles = roles.resolve(raw.frame.columns, raw.name, raw.reading.encoding)
    if roles.target is None:
        raise InputError(f"{raw.name}: name the column to predict with --target.")
    detector = all_rows = KindDetector(raw, roles, options)
    target, outcome, findings = learn_target(
        detector.cells[roles.target], raw, roles, detector.parser
    )
    rows, y, unlabelled = labelled_rows(raw, target, outcome)
    if unlabelled:
        raw = raw.select_rows(rows)
        detector = KindDetector(raw, roles, options)
    findings += inner_totals(raw)
    typed = detector.detect_features()
    findings += unused_missing(all_rows.cells.values(), options.missing)
    findings = [*raw.findings, *findings, *unlabelled, *(f for t in typed for f in t.findings)]
    refuse_serious(findings, raw.name)

    columns = tuple(each.column for each in typed if each.column is not None)
    if not columns:
        reasons = "".join(f"\n{f.message} {f.remedy}" for t in typed[:8] for f in t.findings)
        raise InputError(
            f'{raw.name} has no column to predict "{target.name}" from.'
            + (reasons or " Add one, or check --drop, --id and --separator.")
        )
    found_ids = {*roles.ids, *(each.name for each in typed if each.kind == "id")}
    if roles.group is not None and has_id_name(roles.group) and roles.group not in roles.keep:
        found_ids |= {roles.group} - set(roles.drop)
    schema = Schema(
        columns,
        target,
        ids=tuple(name for name in raw.frame.columns if name in found_ids),
        rows=len(rows),
        missing=tuple(map(str, options.missing)),
        header=raw.reading.header_row != 0,
        names=tuple(raw.frame.columns),
        weight=roles.weight,
        group=roles.group,
        time=roles.time,
    )
    uses = Counter(feature.name for feature in schema.features)
    if clashes := [name for name, count in uses.items() if count > 1]:
        raise InputError(
            f"{raw.name}: a part of a date, or a column's special codes, would have the same name "
            f"as column {listing(clashes)}. Rename that column, or leave it out with --drop."
        )
    cells, parser = detector.cells, detector.parser
    return schema, Dataset(
        weights=read_weights(cells[roles.weight], raw, parser) if roles.weight else None,
        groups=read_groups(cells[roles.group], raw) if roles.group else None,
        times=read_times(cells[roles.time], raw, parser) if roles.time else None,
        X=feature_matrix(columns, [each.values for each in typed if each.values is not None]),
        y=y,
        ids=raw.for_output(schema.ids),
        rows=rows,
        findings=tuple(findings),
    )
