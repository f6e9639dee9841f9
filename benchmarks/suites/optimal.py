"""Optimal trees: the published error counts, time against pycontree, and held-out accuracy."""

import statistics
from functools import partial

import numpy as np
from pycontree import ConTree
from sklearn.model_selection import StratifiedKFold, cross_val_score

from benchmarks.harness import SHARED_DATA, Row, best_time, duration, speedup
from foldwise import DecisionTreeClassifier, OptimalTreeClassifier

# The fewest possible training errors, as the authors of ConTree report them.
TIMED = {
    "bank": 19, "wilt": 18, "occupancy": 47, "raisin": 76, "room": 62,
    "segment": 208, "page": 125, "bidding": 37, "rice": 189,
}  # fmt: skip
UNTIMED = {
    3: {"fault": 494, "htru": 275, "magic": 2567},
    4: {
        "bank": 0,
        "wilt": 2,
        "occupancy": 26,
        "room": 11,
        "segment": 76,
        "page": 91,
        "bidding": 16,
    },
}
TIME_LIMIT = 600


def load(name, scale):
    table = np.loadtxt(SHARED_DATA / "optimal" / f"{name}.txt")
    if scale < 1:
        table = np.random.default_rng(0).permutation(table)[: max(int(len(table) * scale), 40)]
    return np.ascontiguousarray(table[:, 1:]), np.unique(table[:, 0], return_inverse=True)[1]


def errors(model, X, y):
    return int(np.count_nonzero(model.predict(X) != y))


def count_row(name, model, X, y, published, seconds, scale):
    """The published count is a target for the whole table only."""
    found = errors(model, X, y)
    verdict = f"{'proved' if model.is_optimal_ else 'not proved'} in {duration(seconds)}"
    target = (f"≤ {published}", found <= published) if scale >= 1 else ()
    work = f"Training errors, {name}, depth {model.max_depth}"
    return Row(work, "the published optimum", str(found), str(published), verdict, *target)


def fit_peer(X, y):
    model = ConTree(max_depth=3)
    model.fit(X, y)
    return model


def timed_rows(scale):
    ratios, budget = {}, 3 * min(scale, 1)
    for name, published in TIMED.items():
        X, y = load(name, scale)
        ours, model = best_time(partial(OptimalTreeClassifier().fit, X, y), budget)
        theirs, peer = best_time(partial(fit_peer, X, y), budget)
        assert model.is_optimal_
        assert errors(model, X, y) == errors(peer, X, y), name
        ratios[name] = theirs / ours
        yield count_row(name, model, X, y, published, ours, scale)
        yield speedup(f"Optimal tree, {name}, depth 3", "pycontree", ours, theirs, at_least=0.5)
    mean, worst = statistics.geometric_mean(ratios.values()), min(ratios, key=ratios.get)
    yield Row("Geometric mean of nine", "pycontree", "", "", f"{mean:.3g}×", "> 1×", mean > 1)
    least = ratios[worst]
    yield Row(
        f"Worst of nine: {worst}", "pycontree", "", "", f"{least:.3g}×", "≥ 0.5×", least >= 0.5
    )


def held_out_rows(scale):
    folds = StratifiedKFold(5, shuffle=True, random_state=0)
    for name in TIMED:
        X, y = load(name, scale)
        ours, greedy = (
            cross_val_score(kind(max_depth=3), X, y, cv=folds).mean()
            for kind in (OptimalTreeClassifier, DecisionTreeClassifier)
        )
        work, gain = f"Five-fold accuracy, {name}, depth 3", f"{100 * (ours - greedy):+.2f} points"
        yield Row(work, "greedy CART", f"{ours:.2%}", f"{greedy:.2%}", gain)


def run(scale):
    OptimalTreeClassifier().fit(*load("raisin", 0.2))  # Compiles.
    yield from timed_rows(scale)
    yield from held_out_rows(scale)
    for depth, counts in UNTIMED.items():
        for name, published in counts.items():
            X, y = load(name, scale)
            model = OptimalTreeClassifier(max_depth=depth, time_limit=TIME_LIMIT * min(scale, 1))
            seconds, _ = best_time(partial(model.fit, X, y), most=1)
            yield count_row(name, model, X, y, published, seconds, scale)
