import numpy as np
import pytest
import shap
from numpy.testing import assert_allclose
from sklearn.inspection import PartialDependenceDisplay, partial_dependence, permutation_importance
from sklearn.metrics import ConfusionMatrixDisplay, RocCurveDisplay, roc_auc_score

import foldwise
from tests.made_tables import bills, customers

pytestmark = pytest.mark.filterwarnings("error::foldwise.FoldwiseWarning")


def raw(table, target):
    frame = table.to_pandas().astype({"months": float})
    return frame.drop(columns=target), frame[target]


@pytest.fixture(scope="module")
def model():
    return foldwise.fit(customers(), "left", model="logistic", miss_cost=4).model


def test_it_answers_as_the_model_does(model):
    (X, y), estimator = raw(customers(seed=1), "left"), model.as_estimator()
    scored = model.predict(X)
    assert estimator.predict(X).tolist() == scored["prediction"].tolist()
    for given in (X, X.iloc[:, ::-1], X.to_numpy(), X.to_numpy()[:, 1:]):
        assert_allclose(estimator.predict_proba(given), scored[["p_no", "p_yes"]])
    assert RocCurveDisplay.from_estimator(estimator, X, y).roc_auc == pytest.approx(
        roc_auc_score(y, scored["p_yes"])
    )
    assert ConfusionMatrixDisplay.from_estimator(estimator, X, y).confusion_matrix.sum() == 400
    with pytest.warns(foldwise.FoldwiseWarning, match="plan"):
        estimator.predict(X.assign(plan="weekly"))


def test_inspection_works_on_the_raw_frame(model):
    (X, y), estimator = raw(customers(), "left"), model.as_estimator()
    assert (
        np.diff(partial_dependence(estimator, X, ["months"], grid_resolution=5).average) < 0
    ).all()
    options = {"categorical_features": ["plan"], "grid_resolution": 5}
    by_plan = PartialDependenceDisplay.from_estimator(estimator, X, ["plan"], **options).pd_results[
        0
    ]
    assert by_plan.grid_values[0][by_plan.average.argmax()] == "monthly"
    losses = permutation_importance(
        estimator, X, y, scoring="roc_auc", n_repeats=2
    ).importances_mean
    assert (X.columns[losses.argmax()], losses[0]) == ("months", 0)


@pytest.mark.parametrize("has_text", [False, True])
def test_shap_explains_the_raw_frame(has_text):
    table = bills() if has_text else bills().drop("customer_id", "plan", "city")
    X, _ = raw(table, "bill")
    estimator = foldwise.fit(table, "bill", model="linear").model.as_estimator()
    masker = estimator.masker(X[:20]) if has_text else X[:20]
    found = shap.Explainer(estimator, masker)(X[:3], max_evals=40)
    assert_allclose(found.values.sum(axis=1) + found.base_values, estimator.predict(X[:3]))
    assert found.feature_names[np.abs(found.values).mean(axis=0).argmax()] == "months"
