import json
import random
import warnings
from contextlib import suppress

import polars as pl
import pytest
from polars.testing import assert_frame_equal

import foldwise
from foldwise import InputError
from foldwise.export.formats import FORMATS
from foldwise.export.sql.writer import DIALECTS
from foldwise.families.registry import FAMILIES
from foldwise.model.deployed import FORMAT_VERSION
from foldwise.model.file import decode_model
from tests.model.store_models import STORED

pytestmark = pytest.mark.filterwarnings("ignore::foldwise.FoldwiseWarning")

EVERY_VERSION = sorted(STORED.glob("v*/*.json"))
CURRENT = STORED / f"v{FORMAT_VERSION}"
ODD_VALUES = [None, True, -1, 0, 1, 2, 7, 2**31, 2**70, -0.5, 1e-320, 1e308, "", "x", [], [[]], {}]


def name_of(path):
    return f"{path.parent.name}/{path.stem}"


@pytest.mark.parametrize("path", EVERY_VERSION, ids=name_of)
def test_a_stored_model_still_gives_its_predictions(path):
    scored = foldwise.load(path).predict(path.parent / "new.csv")
    assert_frame_equal(scored, pl.read_csv(path.with_suffix(".csv")), rel_tol=1e-9, abs_tol=1e-12)


def test_every_family_has_a_stored_model():
    assert {foldwise.load(path).name for path in EVERY_VERSION} == set(FAMILIES)


def test_a_truncated_file_is_refused():
    content = (CURRENT / "tree.json").read_bytes().rstrip()
    for length in range(0, len(content), 97):
        with pytest.raises(InputError, match="is damaged"):
            decode_model(content[:length], "model.json")


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"format_version": FORMAT_VERSION + 1, "form": "unknown today"}, "Upgrade foldwise"),
        ({"format": "other"}, "not a foldwise model"),
        ({"rule": None}, "decision rule"),
        ({"metric": "unknown"}, "metric"),
        ({"form": {"kind": "pickle", "data": "cos\nsystem"}}, r"\$\.form\.kind"),
    ],
)
def test_a_newer_or_edited_file_is_refused_with_the_cause(change, message):
    document = json.loads((CURRENT / "tree.json").read_bytes()) | change
    with pytest.raises(InputError, match=message):
        decode_model(json.dumps(document).encode(), "model.json")


def test_a_tree_that_loops_is_refused():
    document = json.loads((CURRENT / "tree.json").read_bytes())
    document["form"]["first_child"][0] = 0
    with pytest.raises(InputError, match="precedes its parent"):
        decode_model(json.dumps(document).encode(), "model.json")


def test_endless_nesting_is_refused():
    with pytest.raises(InputError, match="is damaged"):
        decode_model(b'{"params": ' + b"[" * 200_000, "model.json")


def mutate(document, chance):
    """Change, remove or repeat one value, anywhere in the document."""
    parent, key = (
        document,
        chance.choice(["form"] * 5 + ["schema", "encoding", "rule"] * 2 + [*document]),
    )
    while isinstance(child := parent[key], dict | list) and child and chance.random() < 0.9:
        parent, key = (
            child,
            chance.choice(list(child) if isinstance(child, dict) else range(len(child))),
        )
    action = chance.random()
    if action < 0.15:
        del parent[key]
    elif action < 0.3 and isinstance(parent, list):
        parent.append(parent[key])
    else:
        parent[key] = chance.choice(ODD_VALUES)


def fuzz(path, seeds):
    """How many mutants were refused. The rest must score and export, or give a clear error."""
    table, refused = pl.read_csv(CURRENT / "new.csv"), 0
    for seed in seeds:
        document = json.loads(path.read_bytes())
        mutate(document, random.Random(seed))
        try:
            model = foldwise.Model(decode_model(json.dumps(document).encode(), "model.json"))
        except InputError:
            refused += 1
            continue
        with suppress(InputError), warnings.catch_warnings(action="ignore"):
            scored = model.predict(table, force=True, reasons=2)
            assert len(scored) == len(table), seed
            assert scored.select(pl.col(pl.Float64).is_finite().all()).to_numpy().all(), seed
        for options in exports(seed):
            with suppress(InputError):
                assert model.export(**options), seed
    return refused


def exports(seed):
    """Every format. The dialects take turns, as a query is slow to write."""
    for to, format in FORMATS.items():
        dialect = [*DIALECTS][seed % len(DIALECTS)]
        yield {"to": to, "dialect": dialect} if "dialect" in format.options else {"to": to}
        if "json" in format.options:
            yield {"to": to, "json": True}


@pytest.mark.parametrize("dialect", DIALECTS)
def test_a_curve_too_steep_for_a_float_is_not_exported(dialect):
    document = json.loads((CURRENT / "additive.json").read_bytes())
    curve = next(curve for curve in document["form"]["curves"] if curve["knots"])
    curve["values"][0][0], curve["values"][1][0] = 1e308, -1e308
    model = foldwise.Model(decode_model(json.dumps(document).encode(), "model.json"))
    with pytest.raises(InputError, match="overflows"):
        model.export("sql", dialect=dialect)


@pytest.mark.parametrize("path", sorted(CURRENT.glob("*.json")), ids=name_of)
@pytest.mark.slow
def test_a_mutated_file_is_refused_or_harmless(path):
    assert fuzz(path, range(50)) > 15
