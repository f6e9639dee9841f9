"""Counts how often intervals cover the truth, for the tests and the benchmark."""

from collections import Counter

import numpy as np
from scipy.special import expit, ndtri

from foldwise.metrics.costs import miss_cost_matrix
from foldwise.metrics.estimates import estimates
from foldwise.metrics.registry import METRICS
from foldwise.metrics.rows import ScoredRows


def binormal_rows(random, n_rows, auc, positive_share=0.5, *, weighted=False, group_size=1):
    """Independent rows, or groups that share their class and half of their noise.

    Scores are normal in each class, and probabilities are calibrated.
    """
    n_groups = n_rows // group_size
    groups = np.arange(n_groups).repeat(group_size)
    truth = (random.random(n_groups) < positive_share).astype(np.intp)[groups]
    noise = (random.normal(size=n_groups)[groups] + random.normal(size=len(groups))) / np.sqrt(2)
    shift = np.sqrt(2) * ndtri(auc)
    prior = np.log(positive_share / (1 - positive_share))
    p = expit(shift * (noise + shift * (truth - 0.5)) + prior)
    return ScoredRows(
        truth,
        np.column_stack([1 - p, p]),
        decided=(p >= positive_share).astype(np.intp),
        weights=random.uniform(0.2, 3, len(p)) if weighted else None,
        groups=groups if group_size > 1 else None,
        costs=miss_cost_matrix(5, 1),
    )


def regression_rows(random, n_rows):
    values = random.normal(size=n_rows)
    return ScoredRows(values + random.normal(size=n_rows), values=values)


def coverage(draw, n_rows, names, repeats, resamples=200, seed=0):
    """Each metric's share of 95% intervals that hold its value on 400,000 rows."""
    random = np.random.default_rng(seed)
    population = draw(random, 400_000)
    truths = {name: METRICS[name].value(population) for name in names}
    covered = Counter()
    for repeat in range(repeats):
        found = estimates(draw(random, n_rows), names, seed=repeat, resamples=resamples)
        covered.update(n for n in names if found[n].low <= truths[n] <= found[n].high)
    return {name: covered[name] / repeats for name in names}


def auc_coverage(n_positive, n_negative, auc, repeats, seed=0):
    """The share of DeLong's 95% intervals that hold the true AUC, with classes of fixed size."""
    random = np.random.default_rng(seed)
    truth = np.repeat([1, 0], [n_positive, n_negative])
    covered = 0
    for _ in range(repeats):
        scores = random.normal(size=len(truth)) + np.sqrt(2) * ndtri(auc) * truth
        found = estimates(ScoredRows(truth, scores=scores), ["roc_auc"])["roc_auc"]
        covered += found.low <= auc <= found.high
    return covered / repeats
