"""Small studies of every kind, each run once, and a way to read their pages."""

import json
import warnings
from functools import cache
from html.parser import HTMLParser

import numpy as np
import polars as pl

import foldwise
from foldwise.errors import FoldwiseWarning

SCRIPT = "</script><script>window.hacked=1</script>"
IMAGE = "<img src=x onerror=window.hacked=1>"
HOSTILE_COLUMNS = [SCRIPT, 'a"; --', "a.b[0] {x} {{7*7}}", "w" * 3_000]
HOSTILE_LEVELS = ["<30", "=1+1", "__proto__", "<!--"]


def customers(rows=400, seed=0):
    """`spend` raises the chance of leaving, `age` lowers it, and `noise` does nothing."""
    generator = np.random.default_rng(seed)
    spend, noise = generator.normal(50, 10, (2, rows))
    age, plan = generator.integers(18, 70, rows), generator.integers(0, 3, rows)
    risk = (spend - 50) / 6 - (age - 40) / 20 + plan - 2 + generator.logistic(size=rows)
    return pl.DataFrame(
        {
            "spend": spend,
            "age": age,
            "plan": np.array(["gold", "silver", "basic"])[plan],
            "noise": np.where(generator.random(rows) < 0.1, np.nan, noise),
            "left": np.where(risk > 0, "yes", "no"),
        }
    )


def _with_outcome(outcome, rows=400):
    return customers(rows).with_columns(left=outcome)


def _weighted():
    return customers().with_columns(size=np.random.default_rng(1).choice([0.0, 1, 2, 7], 400))


def _hostile():
    table = customers().with_columns(
        plan=pl.col("plan").replace(["gold", "silver", "basic"], HOSTILE_LEVELS[:3]),
        left=pl.col("left").replace(["yes", "no"], [IMAGE, HOSTILE_LEVELS[3]]),
    )
    return table.rename(dict(zip(table.columns, HOSTILE_COLUMNS, strict=False)))


def _hostile_pair():
    spend, _, plan, _ = map(pl.col, HOSTILE_COLUMNS)
    is_odd = (spend > 50) ^ (plan == HOSTILE_LEVELS[0])
    outcome = pl.when(is_odd).then(pl.lit(IMAGE)).otherwise(pl.lit(HOSTILE_LEVELS[3]))
    return _hostile().with_columns(left=outcome)


def _classes(count, rows):
    return _with_outcome(
        pl.format("c{}", pl.col("spend").rank("ordinal") * count // (rows + 1)), rows
    )


_SHORT_GRID = {"smoothing": 5, "alpha": [1, 30], "max_leaf_nodes": [4, 8], "shrinkage": 15}
_READABLE = {"model": "tree,logistic,additive", "param": _SHORT_GRID}
_NUMBER = pl.col("spend") * 2 + pl.col("age") ** 2 / 50
STUDIES = {
    "costs": (customers, _READABLE | {"miss_cost": 7}),
    "tree": (customers, {"model": "tree", "positive": "no"}),
    "own-cut-offs": (customers, {"model": "logistic", "min_recall": 0.8}),
    "weighted": (_weighted, {"model": "logistic", "weight": "size"}),
    "hostile": (_hostile, _READABLE | {"positive": IMAGE}),
    "opaque": (lambda: customers(120), {"model": "svm"}),
    "ten-rows": (lambda: customers(10, seed=1), _READABLE),
    "components": (lambda: customers(150), _READABLE | {"pca": True}),
    "classes": (lambda: _classes(3, 150), _READABLE),
    "many-classes": (lambda: _classes(16, 100), {"model": "logistic", "param": {"alpha": 1}}),
    "number": (lambda: _with_outcome(_NUMBER), {"model": "tree,linear"}),
    "pairs": (_hostile_pair, {"model": "pairs", "positive": IMAGE}),
    "factors": (lambda: _with_outcome((_NUMBER / 30).exp()), {"model": "additive"}),
    "tested-on-one-class": (
        customers,
        {"model": "logistic", "test": customers(60, seed=2).filter(left="no")},
    ),
}


def run(table, **options):
    with warnings.catch_warnings():
        warnings.simplefilter("ignore", FoldwiseWarning)
        return foldwise.fit(table, "left", folds=2, **options)


@cache
def study(name):
    make_table, options = STUDIES[name]
    return run(make_table(), **options)


def summary(name):
    return study(name)._outcome.summary


class Parsed(HTMLParser):
    """A page's visible text, its elements' names, and its charts' specifications."""

    def __init__(self, html):
        super().__init__()
        self.tags, self.specs, self._pieces, self._inside = [], [], [], None
        self.feed(html)
        self.text = " ".join(" ".join(self._pieces).split())

    def handle_starttag(self, tag, attrs):
        self.tags.append(tag)
        self._inside = dict(attrs).get("type", tag) if tag in ("script", "style") else None

    def handle_endtag(self, tag):
        self._inside = None

    def handle_data(self, data):
        if self._inside is None:
            self._pieces.append(data)
        elif self._inside == "application/json" and "layer" in (spec := json.loads(data)):
            self.specs.append(spec)
