from types import SimpleNamespace

import numpy as np
import pytest

from foldwise.families.base.size import Size
from foldwise.families.registry import FAMILIES
from foldwise.metrics.registry import METRICS
from foldwise.study.choose.family_choice import _choose
from foldwise.study.choose.fold_scores import negligible_gap
from foldwise.study.choose.parameter_choice import _Choice
from foldwise.study.choose.ties import is_clearly_behind
from foldwise.study.problem import Goal

WOBBLE = np.array([-2, -1, 0, 1, 2]) / np.sqrt(0.5)  # Its standard error is 1.
PROBLEM = SimpleNamespace(goal=Goal(METRICS["roc_auc"], 1))
BY_AUC = SimpleNamespace(problem=PROBLEM, negligible=0.005, splits=[])


def trial(name, scores, leaves=8, numbers=15):
    family, params = FAMILIES[name], {"max_leaf_nodes": leaves}
    return SimpleNamespace(
        family=family,
        tuning=SimpleNamespace(params=params),
        scores=np.broadcast_to(scores, 5),
        outputs=None,
        is_readable=family.is_readable_with(params),
        size=Size(numbers),
    )


@pytest.mark.parametrize(
    ("best", "gap", "error", "chosen"),
    [
        (0.99, 0.003, 0.004, "tree"),
        (0.99, 0.003, 0.002, "svm"),
        (0.8, 0.003, 0.001, "tree"),
        (0.8, 0.006, 0.02, "svm"),
    ],
)
def test_a_tie_is_negligible_and_either_chance_or_few_of_the_errors(best, gap, error, chosen):
    trials = [trial("svm", best), trial("tree", best - gap + error * WOBBLE)]
    assert [each.family.name for each in _choose(BY_AUC, trials)] == ["svm", chosen]


@pytest.mark.parametrize(
    ("tied", "chosen"),
    [
        ([trial("tree", 0.9, leaves=128), trial("additive", 0.9, numbers=500)], "additive"),
        ([trial("tree", 0.9, numbers=63), trial("logistic", 0.9, numbers=6)], "logistic"),
        ([trial("logistic", 0.9, numbers=90), trial("additive", 0.9, numbers=20)], "additive"),
        ([trial("logistic", 0.9, numbers=20), trial("additive", 0.9, numbers=18)], "logistic"),
        ([trial("perceptron", 0.9, numbers=5), trial("pairs", 0.9, numbers=300)], "pairs"),
        ([trial("svm", 0.9), trial("boosting", 0.9)], "boosting"),
    ],
)
def test_of_tied_models_the_easiest_to_read_goes_by_real_size(tied, chosen):
    assert _choose(BY_AUC, tied)[1].family.name == chosen


@pytest.mark.parametrize(
    ("gap", "error", "is_behind"), [(0.02, 0.005, True), (0.02, 0.015, False), (0.004, 0.0, False)]
)
def test_clearly_behind_is_beyond_chance_and_of_some_importance(gap, error, is_behind):
    look = trial("knn", 0.8 - gap + error * WOBBLE)
    assert is_clearly_behind(BY_AUC, look, trial("logistic", 0.8)) == is_behind


def test_negligible_gap_is_half_a_point_of_auc():
    assert negligible_gap(np.full(5, 0.5), METRICS["roc_auc"]) == pytest.approx(0.005)
    assert negligible_gap(np.full(5, 40.0), METRICS["rmse"]) == pytest.approx(0.4)


@pytest.mark.parametrize(("large", "leaves"), [(0.909, 32), (0.912, 128)])
def test_large_tree_must_win_by_a_standard_error(large, leaves):
    sizes = np.array([8, 32, 128])
    merits = np.array([0.85, 0.9, large])[:, None] + 0.01 * WOBBLE
    assert sizes[_Choice(merits, None).readable(sizes, 32, 0.001)] == leaves


def test_flattened_probabilities_cannot_win_on_ranking_alone():
    merits, brier = np.array([[0.81] * 5, [0.80] * 5]), np.array([[0.24] * 5, [0.17] * 5])
    assert _Choice(merits, brier).best(np.ones(2, bool)) == 1
