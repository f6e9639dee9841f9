"""Stores one model per family, with its predictions, in the present version of the format.

    python -m tests.model.store_models

Every later release must open them, so it adds what is absent and never changes a stored one.
"""

import warnings
from pathlib import Path

import numpy as np
import polars as pl

import foldwise
from foldwise.families.registry import FAMILIES
from foldwise.model.deployed import FORMAT_VERSION
from foldwise.model.file import encode_model
from tests.made_tables import bills, crossed, customers, grades

STORED = Path(__file__).parent / "stored"


def widened(table, seed):
    """With a date, a yes/no column and rare levels, so that every part of a schema is stored."""
    random = np.random.default_rng(seed)
    days = np.datetime64("2024-01-01") + random.integers(0, 500, len(table))
    rare = pl.when(pl.int_range(pl.len()) < 3).then(pl.format("town {}", pl.int_range(pl.len())))
    return table.with_columns(
        joined=pl.Series(days).cast(pl.String),
        member=random.choice(["Y", "N"], len(table)),
        city=rare.otherwise("city"),
    )


def main():
    warnings.simplefilter("ignore")
    folder = STORED / f"v{FORMAT_VERSION}"
    folder.mkdir(exist_ok=True)
    if not (folder / "new.csv").exists():
        widened(customers(12, seed=9), 9).write_csv(folder / "new.csv")
    cases = {
        name: (
            *((customers, "left") if "binary" in each.tasks else (bills, "bill")),
            {"model": name},
        )
        for name, each in FAMILIES.items()
    }
    cases["tree-regression"] = bills, "bill", {"model": "tree"}
    cases["tree-pca"] = customers, "left", {"model": "tree", "pca": True, "min_recall": 0.8}
    cases["additive-classes"] = (
        grades,
        "grade",
        {"model": "additive", "ordinal": {"plan": ["none", "monthly", "yearly"]}},
    )
    cases["pairs"] = (
        crossed,
        "left",
        {"model": "pairs", "special": {"calls": [-9, -8]}, "drop": "spent"},
    )
    cases["pairs-log"] = (
        crossed,
        "spent",
        {"model": "pairs", "param": {"loss": "gamma"}, "drop": "left"},
    )
    cases["logistic-costs"] = customers, "left", {"model": "logistic", "miss_cost": 3}
    cases["forest"][2]["param"] = {"n_estimators": 5}
    cases["forest-classes"] = grades, "grade", cases["forest"][2]
    cases["boosting"][2]["param"] = {"max_iter": 20}
    cases["boosting-classes"] = grades, "grade", cases["boosting"][2]
    cases["boosting-log"] = (
        bills,
        "bill",
        {"model": "boosting", "param": {"loss": "poisson", "max_iter": 20}},
    )
    for name, (make, target, flags) in cases.items():
        if (folder / f"{name}.json").exists():
            continue
        model = foldwise.fit(widened(make(120), 0), target, **flags).model
        (folder / f"{name}.json").write_bytes(encode_model(model._deployed))
        model.predict(folder / "new.csv").write_csv(folder / f"{name}.csv")


if __name__ == "__main__":
    main()
