"""Invented tables with known structure."""

import numpy as np
import polars as pl


def customers(rows=400, seed=0):
    """Customers who leave when they are new, on a monthly plan, or call a lot."""
    random = np.random.default_rng(seed)
    months = random.integers(1, 73, rows)
    plan = random.choice(["monthly", "yearly", "none"], rows, p=[0.5, 0.3, 0.2])
    calls = random.poisson(2, rows)
    spend = random.gamma(4, 20, rows).round(2)
    score = 0.2 - months / 14 + 1.8 * (plan == "monthly") + 0.35 * calls - 0.8
    left = random.random(rows) < 1 / (1 + np.exp(-1.5 * score))
    return pl.DataFrame(
        {
            "customer_id": [f"C{number:05}" for number in range(rows)],
            "months": months,
            "plan": plan,
            "calls": calls,
            "spend": pl.Series(np.where(random.random(rows) < 0.05, np.nan, spend)).fill_nan(None),
            "city": random.choice(["北京", "上海", "Oslo", "Lima"], rows),
            "left": np.where(left, "yes", "no"),
        }
    )


def grades(rows=300, seed=0):
    """Three classes, in bands of a weighted sum."""
    table = customers(rows, seed)
    noise = np.random.default_rng(seed).normal(0, 5, rows)
    total = table["months"].to_numpy() + 15 * (table["plan"] == "yearly").to_numpy() + noise
    return table.drop("left").with_columns(
        grade=np.array(["a", "b", "c"])[np.digitize(total, [30, 55])]
    )


def bills(rows=300, seed=0):
    """A quantity: 2 per month, 30 more on the yearly plan, and noise."""
    table = customers(rows, seed)
    noise = np.random.default_rng(seed + 1).normal(0, 3, rows)
    bill = 10 + 2 * table["months"] + 30 * (table["plan"] == "yearly").cast(int) + pl.Series(noise)
    return table.drop("left").with_columns(bill=bill)


def crossed(rows=1500, seed=0):
    """The months count in opposite ways on two plans, and `calls` has two codes and blanks."""
    table, random = customers(rows, seed), np.random.default_rng(seed + 1)
    state = random.choice(4, rows, p=[0.7, 0.1, 0.1, 0.1])
    calls = np.choose(state, [table["calls"].to_numpy(), -9, -8, np.nan])
    turn = np.where(table["plan"] == "monthly", 1, -1) * (table["months"].to_numpy() - 36) / 10
    score = turn + np.choose(state, [0.3 * (calls - 2), 2, -2, 0])
    return table.with_columns(
        calls=pl.Series(calls).fill_nan(None),
        left=np.where(score + random.logistic(size=rows) > 0, "yes", "no"),
        spent=np.exp(3 + score / 3) * random.gamma(25, 1 / 25, rows),
    )


def noise(seed, rows=300, columns=200):
    """Nothing here bears on the label."""
    random = np.random.default_rng(seed)
    table = pl.DataFrame(random.normal(size=(rows, columns)))
    levels = [f"level {number}" for number in random.integers(0, 40, rows)]
    return table.with_columns(kind=pl.Series(levels), label=random.integers(0, 2, rows))


def codes(study):
    return {finding["code"] for finding in study.summary["findings"]}
