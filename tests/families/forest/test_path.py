import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV

import foldwise
from foldwise import RandomForestClassifier, RandomForestRegressor
from foldwise.core.search_protocol import Fold
from tests.families.tree.oracle import NOMINAL, awkward_table


@pytest.mark.parametrize(
    ("model", "n_classes"),
    [
        (RandomForestClassifier(random_state=0), 2),
        (RandomForestClassifier(random_state=np.random.RandomState(1), class_weight="balanced"), 3),
        (RandomForestRegressor(random_state=2, max_samples=0.7, ccp_alpha=0.01), 0),
    ],
)
@pytest.mark.parametrize("weighted", [False, True])
def test_search_equals_separate_refits(model, n_classes, weighted):
    rng = np.random.default_rng(n_classes)
    X, y, weights = awkward_table(rng, 200, n_classes, weighted)
    X[0, 4], y[0] = 2.5, 7 if n_classes == 3 else y[0]  # A level and a class that the fold lacks.
    model = clone(model).set_params(categorical_features=NOMINAL)
    candidates = [
        {"n_estimators": n, "min_samples_leaf": size} for n in (9, 1, 4, 4) for size in (1, 5)
    ]
    path = model._search_path(X, y, candidates, weights)
    assert not hasattr(model, "n_features_in_")
    assert len(path.groups) == 2
    fold, answered = Fold(rng.integers(1, 150, 140), np.r_[0, 140:200]), []
    for batch in (batch for group in path.groups for batch in path.predict(group, fold)):
        for slot, position in enumerate(batch.candidates):
            refit = clone(model).set_params(**candidates[position])
            refit.fit(X[fold.train], y[fold.train], weights[fold.train] if weighted else None)
            predicted = batch.predicted[slot]
            if is_classifier(model):
                predicted = batch.classes[predicted]
                assert np.array_equal(batch.probabilities[slot], refit.predict_proba(X[fold.test]))
            assert np.array_equal(predicted, refit.predict(X[fold.test]))
            answered.append(position)
    assert sorted(answered) == list(range(len(candidates)))


@pytest.mark.filterwarnings("ignore::foldwise.FoldwiseWarning")
def test_our_search_scores_as_scikit_learns_does():
    X, y, _ = awkward_table(np.random.default_rng(0), 200, 2, False)
    model, grid = RandomForestClassifier(random_state=0), {"n_estimators": [2, 5, 11]}
    ours, theirs = (
        search(model, grid, scoring="roc_auc", cv=3).fit(X, y).cv_results_["mean_test_score"]
        for search in (foldwise.GridSearchCV, GridSearchCV)
    )
    assert ours == pytest.approx(theirs, abs=1e-12)


@pytest.mark.filterwarnings("ignore::foldwise.FoldwiseWarning")
def test_a_search_without_a_grid_tries_leaf_sizes():
    X, y, _ = awkward_table(np.random.default_rng(0), 300, 0, False)
    search = foldwise.GridSearchCV(RandomForestRegressor(5, random_state=0), cv=3).fit(X, y)
    assert {1, 4, 16} <= {params["min_samples_leaf"] for params in search.cv_results_["params"]}
