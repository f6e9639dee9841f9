from itertools import combinations, pairwise

import numpy as np
import pytest
from scipy.special import xlogy

from foldwise.core.round_cuts import candidate_cuts, roundest
from foldwise.families.scorecard.merging import merge_cells

FEWEST, BAND_COST, TURN_COST = 25.0, 0.3, 1.5


def worth(rows, bads, starts, direction):
    rows, bads = (np.add.reduceat(each, [0, *starts]) for each in (rows, bads))
    steps = np.where(np.diff(bads / rows) > 0, 1, -1)
    turns = [at + 1 for at, (a, b) in enumerate(pairwise(steps)) if a != b]
    if (starts and rows.min() < FEWEST) or -direction in steps or (rows[turns] < 2 * FEWEST).any():
        return -np.inf
    fit = xlogy(bads, bads / rows) + xlogy(rows - bads, 1 - bads / rows)
    return fit.sum() - BAND_COST * len(rows) - TURN_COST * len(turns)


@pytest.mark.parametrize("direction", [0, 1, -1])
@pytest.mark.parametrize("seed", range(12))
def test_merging_equals_trying_every_set_of_cuts(seed, direction):
    random = np.random.default_rng(seed)
    rows = random.integers(5, 60, 9)
    bads = random.binomial(rows, random.uniform(0, 0.7, 9))
    running = [np.append(0.0, each.cumsum()) for each in (rows, bads)]
    found = merge_cells(*running, 4, FEWEST, BAND_COST, TURN_COST, direction).tolist()
    every = (starts for count in range(4) for starts in combinations(range(1, 9), count))
    best = max(worth(rows, bads, starts, direction) for starts in every)
    assert worth(rows, bads, found, direction) == pytest.approx(best)


@pytest.mark.parametrize(
    ("low", "high", "cut"),
    [
        (2870, 3120, 3000),
        (0.27, 0.34, 0.3),
        (-3, 8, 0),
        (1, 2, 1),
        (-1260, -1210, -1250),
        (1.1e-9, 2.3e-9, 2e-9),
        (1.0, np.nextafter(1.0, 2), 1.0),
    ],
)
def test_a_cut_is_the_roundest_number_that_separates(low, high, cut):
    assert roundest(low, high) == cut


def test_weights_place_the_cuts_as_copies_would():
    random = np.random.default_rng(0)
    x, copies = random.lognormal(8, 1, 500), random.integers(1, 4, 500)
    cuts = candidate_cuts(x, copies * 1.0)
    assert cuts.tolist() == candidate_cuts(x.repeat(copies), None).tolist()
    assert (
        np.median([len(f"{cut:e}".split("e")[0].replace(".", "").rstrip("0")) for cut in cuts]) < 3
    )
