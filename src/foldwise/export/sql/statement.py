"""The whole query: the columns that `predict` writes, from the raw table."""

import re
from collections.abc import Sequence

from sqlglot import exp

from foldwise.errors import InputError
from foldwise.export.sql.dialects import Dialect
from foldwise.export.sql.inputs import Inputs
from foldwise.export.sql.query import Query
from foldwise.export.sql.scores import additive_outputs, linear_outputs, network_outputs
from foldwise.export.sql.syntax import Sql, case, compare, multiply, numeral, when
from foldwise.export.sql.trees import tree_outputs
from foldwise.metrics.decisions import DecisionRule
from foldwise.model.deployed import DeployedModel, probability_names
from foldwise.model.forms import AdditiveForm, LinearForm, NetworkForm, TreeForm
from foldwise.table.schema import Label

# Nothing from the model goes here: a line break in a name would end the comment.
_HEADER = """\
-- A foldwise model, for {title}. The steps read each cell as training did, then apply the model.
-- A row gets NULL if one of its cells is in a form that only `foldwise predict` can read.
"""
_NAME_PART = r'"[^"]+"|`[^`]+`|[^."`]+'


def model_sql(model: DeployedModel, dialect: Dialect, source_table: str) -> str:
    query = Query(dialect, _name_parts(source_table))
    ids = {name: query.define(name, query.cell(name)) for name in model.schema.ids}
    inputs = Inputs(query, model.schema, model.encoding)
    outputs, target = _outputs(model, inputs), model.schema.target
    if model.rule is None:
        results = {"prediction": outputs[0]}
    else:
        labels = [_label(dialect, label) for label in target.labels]
        results = {"prediction": _decision(query, model.rule, outputs, labels)}
        results |= zip(probability_names(target), outputs, strict=True)
    if doubts := [query.define("doubt", when(test, 1, 0)) for test in inputs.doubts()]:
        is_sure = compare(query.total("doubts", doubts), "=", 0)
        results = {name: when(is_sure, value) for name, value in results.items()}
    ids = {f"{name} (id)" if name in results else name: value for name, value in ids.items()}
    return f"{_HEADER.format(title=dialect.title)}{query.sql(ids | results)}\n"


def _outputs(model: DeployedModel, inputs: Inputs) -> list[Sql]:
    match form := model.form:
        case TreeForm():
            return tree_outputs(form.tree, inputs)
        case LinearForm():
            return linear_outputs(form, inputs)
        case AdditiveForm():
            return additive_outputs(form, inputs)
        case NetworkForm():
            return network_outputs(form, inputs)
    best = model.exportable
    remedy = "Its study had no model that can be exported"
    if best:
        remedy = f'The best model of its study that can be exported is "{best}"'
    raise InputError(
        f'The "{model.name}" model cannot be exported as SQL, because it predicts from stored '
        f"training rows. {remedy}. Fit again with --model {best or 'tree,logistic,additive'}."
    )


def _decision(query: Query, rule: DecisionRule, shares: Sequence[Sql], labels: list[Sql]) -> Sql:
    """The twin of `DecisionRule.decide`."""
    dialect = query.dialect
    if rule.threshold is not None and rule.positive is not None:
        is_flagged = compare(shares[rule.positive], ">=", dialect.number(rule.threshold))
        return when(is_flagged, labels[rule.positive], labels[1 - rule.positive])
    if rule.costs is None:
        merits, best = shares, dialect.greatest(*shares)
    else:
        merits = [
            query.total(
                "cost", [multiply(p, dialect.number(c)) for p, c in zip(shares, costs, strict=True)]
            )
            for costs in zip(*rule.costs, strict=True)
        ]
        best = dialect.least(*merits)
    return case(zip(merits, labels, strict=True), of=query.define("best", best))


def _label(dialect: Dialect, label: Label) -> Sql:
    if isinstance(label, bool):
        return exp.Boolean(this=label)
    if isinstance(label, int):
        return numeral(str(label))
    return dialect.number(label) if isinstance(label, float) else dialect.string(label)


def _name_parts(table: str) -> list[str]:
    """`sales.staff` is a table in a schema. Quotes around a part keep its dots in it."""
    if not table.strip() or "\0" in table:
        raise InputError("--source-table is not a name. Give one such as staff or hr.staff.")
    if not re.fullmatch(rf"(?:{_NAME_PART})(?:\.(?:{_NAME_PART})){{0,2}}", table):
        return [table]
    return [part[1:-1] if part[0] in '"`' else part for part in re.findall(_NAME_PART, table)]
