"""Linear, additive and network models as SQL: their scores, and the probabilities of those."""

from collections.abc import Sequence
from itertools import pairwise

from foldwise.errors import InputError
from foldwise.export.sql.inputs import Inputs, matters
from foldwise.export.sql.query import Query
from foldwise.export.sql.syntax import Sql, add, call, case, compare, is_null, multiply, subtract
from foldwise.model.forms import AdditiveForm, Affine, Curve, LinearForm, NetworkForm

# EXP stops the query where it overflows, and in PostgreSQL also where it underflows.
_LARGEST_EXPONENT = 600.0
_MOST_WEIGHTS = 50_000


def linear_outputs(form: LinearForm, inputs: Inputs) -> list[Sql]:
    scores = _first_layer("score", form.scores, inputs)
    return _probabilities(inputs.query, scores) if form.link == "logit" else scores


def additive_outputs(form: AdditiveForm, inputs: Inputs) -> list[Sql]:
    query, scores = inputs.query, []
    for score, intercept in enumerate(form.intercepts):
        effects = (_effect(curve, score, inputs, at) for at, curve in enumerate(form.curves))
        scores.append(query.total("score", [query.dialect.number(intercept), *effects]))
    return _probabilities(query, scores)


def network_outputs(form: NetworkForm, inputs: Inputs) -> list[Sql]:
    size = sum(len(row) for layer in form.layers for row in layer.weights)
    if size > _MOST_WEIGHTS:
        raise InputError(
            f"This network has {size:,} weights, and a query may have {_MOST_WEIGHTS:,}. Fit a "
            "smaller one, as with --param hidden_layer_sizes=16, or score with foldwise predict."
        )
    query, number = inputs.query, inputs.query.dialect.number
    sums = _first_layer("sum", form.layers[0], inputs)
    for layer in form.layers[1:]:
        neurons = [query.define("neuron", query.dialect.greatest(each, number(0))) for each in sums]
        sums = []
        for row, intercept in zip(layer.weights, layer.intercepts, strict=True):
            terms = [
                multiply(number(w), x) for w, x in zip(row, neurons, strict=True) if matters(w)
            ]
            sums.append(query.total("sum", [*terms, number(intercept)]))
    return _probabilities(query, sums)


def _first_layer(hint: str, layer: Affine, inputs: Inputs) -> list[Sql]:
    query = inputs.query
    return [
        query.total(hint, [*inputs.weighted(row), query.dialect.number(intercept)])
        for row, intercept in zip(layer.weights, layer.intercepts, strict=True)
    ]


def _effect(curve: Curve, score: int, inputs: Inputs, position: int) -> Sql:
    number, x = inputs.query.dialect.number, inputs.column(position)
    values, missing = [row[score] for row in curve.values], number(curve.missing[score])
    if curve.knots is None:
        return case(enumerate(map(number, values)), missing, of=x)
    pieces = [(is_null(x), missing), (compare(x, "<=", number(curve.knots[0])), number(values[0]))]
    for (left, low), (right, high) in pairwise(zip(curve.knots, values, strict=True)):
        rise = multiply(number((high - low) / (right - left)), subtract(x, number(left)))
        pieces.append((compare(x, "<", number(right)), add(rise, number(low))))
    return case(pieces, number(values[-1]))


def _probabilities(query: Query, scores: Sequence[Sql]) -> list[Sql]:
    """The twin of `class_probabilities`."""
    dialect, number = query.dialect, query.dialect.number

    def odds(exponent: Sql) -> Sql:
        capped = dialect.least(exponent, number(_LARGEST_EXPONENT))
        return call("EXP", dialect.greatest(capped, number(-_LARGEST_EXPONENT)))

    if len(scores) == 1:
        signed = scores[0], subtract(0, scores[0])
        return [query.define("p", dialect.divide(number(1), add(1, odds(s)))) for s in signed]
    top = query.define("top score", dialect.greatest(*scores))
    each = [query.define("odds", odds(subtract(score, top))) for score in scores]
    total = query.total("all odds", each)
    return [query.define("p", dialect.divide(part, total)) for part in each]
