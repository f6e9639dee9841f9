"""DeLong's variance of an AUC, and of the difference between two on the same rows.

A positive row's placement is the share of negative rows that it outscores, and a negative row's
the share of positive rows that outscore it, ties counting half. Either kind averages to the AUC.
With m positive and n negative rows, its variance is var(positives') / m + var(negatives') / n.
"""

import numpy as np

from foldwise.arrays import Floats
from foldwise.metrics.ranking import Ranking, placements
from foldwise.runtime.threads import map_threads


def auc_variance(ranking: Ranking) -> float:
    """Needs at least two rows of each class, and takes no account of weights."""

    def term(classes: tuple[Floats, Floats]) -> float:
        scores, others = classes
        beaten = placements(scores, others)
        beaten -= beaten.mean()
        beaten *= beaten
        return float(beaten.sum()) / (len(scores) - 1) / len(others) ** 2 / len(scores)

    positives, negatives = ranking.sorted_classes
    return sum(map_threads(term, [(positives, negatives), (negatives, positives)]))


def difference_variance(first: Ranking, second: Ranking) -> float:
    """The same formula, on each row's difference of placements."""

    def in_row_order(ranking: Ranking, side: int) -> Floats:
        scores = ranking.scores[ranking.is_positive != bool(side)]
        own, others = ranking.sorted_classes[side], ranking.sorted_classes[1 - side]
        shares = np.empty(len(scores))
        shares[scores.argsort()] = placements(own, others) / len(others)
        return shares

    differences = [in_row_order(first, side) - in_row_order(second, side) for side in (0, 1)]
    return sum(float(part.var(ddof=1)) / len(part) for part in differences)
