"""Scripts as a tutorial writes them, with only the imports of our names changed."""

import numpy as np
import pandas as pd
import pytest
from scipy import sparse
from sklearn import model_selection as ms
from sklearn.compose import make_column_transformer
from sklearn.datasets import load_wine
from sklearn.decomposition import PCA
from sklearn.linear_model import Perceptron
from sklearn.pipeline import Pipeline, make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from foldwise import (
    SVC,
    C45Classifier,
    DecisionTreeClassifier,
    GridSearchCV,
    InputError,
    KNeighborsClassifier,
    LogisticRegression,
)

pytestmark = pytest.mark.filterwarnings("ignore:The best candidate lies on the edge")


def test_the_attrition_tutorial_picks_depth_seven(shared_data):
    staff = pd.read_csv(shared_data / "tables" / "attrition.csv")
    staff["工资"] = staff["工资"].map({"低": 0, "中": 1, "高": 2})
    X, _, y, _ = ms.train_test_split(
        staff.drop(columns="离职"), staff["离职"], test_size=0.2, random_state=1
    )
    grid = {"max_depth": range(1, 10)}
    search = GridSearchCV(DecisionTreeClassifier(), grid, scoring="roc_auc", cv=5).fit(X, y)
    assert search.best_params_ == {"max_depth": 7}
    at_depth_three = [round(search.cv_results_[f"split{k}_test_score"][2], 8) for k in range(5)]
    assert at_depth_three == [0.95820899, 0.9693086, 0.961101, 0.96984419, 0.9672071]


@pytest.mark.parametrize(
    ("model", "grid"),
    [
        (DecisionTreeClassifier(), {"max_depth": [1, 2, None]}),
        (KNeighborsClassifier(), {"n_neighbors": [1, 9]}),
        (LogisticRegression(), {"C": [0.01, 1]}),
        (SVC(), {"C": [0.1, 10]}),
        (Perceptron(), {"fit_intercept": [False, True]}),
    ],
)
def test_our_estimators_mix_with_scikit_learns_parts(model, grid):
    X, y = load_wine(return_X_y=True, as_frame=True)
    pipeline = Pipeline([("scale", StandardScaler()), ("pca", PCA()), ("model", model)])
    grid = {"pca__n_components": [1, 3]} | {f"model__{name}": v for name, v in grid.items()}
    cv = ms.StratifiedKFold(3, shuffle=True, random_state=0)
    search = GridSearchCV(pipeline, grid, cv=cv, n_jobs=1).fit(X, y)
    expected = [
        ms.cross_val_score(pipeline.set_params(**params), X, y, cv=cv).mean()
        for params in search.cv_results_["params"]
    ]
    np.testing.assert_allclose(search.cv_results_["mean_test_score"], expected)
    assert search.score(X, y) > 0.9


DENSE_MODELS = [
    (DecisionTreeClassifier, {"max_depth": [1, 3]}),
    (C45Classifier, {"confidence": [0.01, 0.25]}),
    (KNeighborsClassifier, {"n_neighbors": [1, 9]}),
    (SVC, {"C": [0.1, 10]}),
]


@pytest.mark.parametrize(("kind", "grid"), DENSE_MODELS)
def test_a_sparse_encoding_gives_the_answers_of_a_dense_one(kind, grid):
    X, y = load_wine(return_X_y=True, as_frame=True)
    grid = {f"{kind.__name__.lower()}__{name}": values for name, values in grid.items()}
    searches = []
    for threshold in (0, 1):
        encoder = make_column_transformer(
            (StandardScaler(), ["alcohol", "hue"]),
            (OneHotEncoder(handle_unknown="ignore"), ["magnesium"]),
            sparse_threshold=threshold,
        )
        assert sparse.issparse(encoder.fit_transform(X)) == threshold
        searches.append(GridSearchCV(make_pipeline(encoder, kind()), grid, cv=3).fit(X, y))
    np.testing.assert_array_equal(*[search.cv_results_["mean_test_score"] for search in searches])
    np.testing.assert_array_equal(*[search.predict(X) for search in searches])
    assert searches[1].score(X, y) > 0.8


@pytest.mark.parametrize("kind", [kind for kind, _ in DENSE_MODELS])
def test_a_sparse_matrix_too_large_to_fill_in_is_refused(kind):
    X = sparse.eye_array(20_000, format="csr")
    with pytest.raises(InputError, match=r"3\.2 GB\. Use LogisticRegression or LinearSVC"):
        kind().fit(X, np.arange(20_000) % 2)


@pytest.mark.parametrize("kind", [kind for kind, _ in DENSE_MODELS])
def test_a_subclass_may_offer_fewer_parameters(kind):
    class Fixed(kind):
        def __init__(self, n_jobs=None):
            super().__init__(n_jobs=n_jobs)

    X, y = load_wine(return_X_y=True)
    np.testing.assert_array_equal(Fixed().fit(X, y).predict(X), kind().fit(X, y).predict(X))
    search = GridSearchCV(Fixed(), {"n_jobs": [1]}, cv=3).fit(X, y)
    assert search.best_score_ == pytest.approx(ms.cross_val_score(kind(), X, y, cv=3).mean())
