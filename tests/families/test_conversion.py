"""Our estimators in scikit-learn's world: `to_sklearn`, `tree_`, pictures and its imports."""

import importlib
import pickle
from xml.etree import ElementTree

import numpy as np
import pandas as pd
import pytest
import shap
import sklearn.tree
from numpy.testing import assert_allclose
from sklearn.datasets import load_breast_cancer, load_iris

import foldwise
from foldwise import DecisionTreeClassifier, FoldwiseWarning, InputError
from tests.made_tables import customers

pytestmark = pytest.mark.filterwarnings("error::foldwise.FoldwiseWarning")
TREES = ["DecisionTreeClassifier", "DecisionTreeRegressor"]
TREES += ["RandomForestClassifier", "RandomForestRegressor"]


def answers(model, X):
    return getattr(model, "predict_proba", getattr(model, "decision_function", model.predict))(X)


@pytest.mark.parametrize("name", TREES)
def test_trees_carry_over_with_blanks_and_rows_on_thresholds(name):
    X, y = load_iris(return_X_y=True, as_frame=True)
    X = X.mask(np.random.default_rng(0).random(X.shape) < 0.1)
    ours = getattr(foldwise, name)(max_depth=5, random_state=0).fit(X, y)
    theirs, between = pickle.loads(pickle.dumps(ours.to_sklearn())), (X + 0.05).round(2)
    assert type(theirs).__module__.startswith("sklearn.")
    assert (type(theirs).__name__, theirs.max_depth) == (name, 5)
    for rows in (X, between):
        assert_allclose(answers(theirs, rows), answers(ours, rows), atol=1e-12)
    assert_allclose(theirs.feature_importances_, ours.feature_importances_, atol=1e-12)
    paths = [each.decision_path(X) for each in (ours, theirs)]
    paths = [each[0] if isinstance(each, tuple) else each for each in paths]
    assert (paths[0] != paths[1]).nnz == 0
    found = shap.TreeExplainer(theirs)(X)
    assert_allclose(found.values.sum(axis=1) + found.base_values, answers(ours, X), atol=1e-9)


@pytest.mark.parametrize("values", [[20250311, 20250312], [1.00000001, 1.00000002]])
def test_float32_that_cannot_separate_is_reported(values):
    tree = DecisionTreeClassifier().fit(pd.DataFrame({"day": values}), [0, 1])
    with pytest.warns(FoldwiseWarning, match=r'float32.*"day"'):
        tree.to_sklearn()


def test_a_split_on_levels_carries_over_only_as_a_threshold():
    X = pd.DataFrame({"plan": list("abcd") * 5})
    ours = DecisionTreeClassifier().fit(X, [1, 0, 0, 0] * 5)
    with pytest.warns(FoldwiseWarning, match='levels of "plan" as numbers'):
        theirs = ours.to_sklearn()
    assert theirs.predict(pd.DataFrame({"plan": range(4)})).tolist() == [1, 0, 0, 0]
    ours.fit(X, [1, 0, 1, 0] * 5)
    with pytest.raises(InputError, match='splits "plan" into sets'):
        ours.to_sklearn()
    assert not hasattr(ours, "tree_")
    assert foldwise.plot_tree(ours)[0].get_text().splitlines()[:2] == [
        "plan in {a, c}",
        "gini = 0.5",
    ]


@pytest.mark.parametrize("name", ["LogisticRegression", "LinearSVC", "LinearRegression"])
@pytest.mark.parametrize("columns", [["months", "calls"], ["plan", "months", "city"]])
@pytest.mark.parametrize("intercept", [True, False])
def test_linear_models_carry_over_with_their_categories(name, columns, intercept):
    table = customers().to_pandas()
    ours = getattr(foldwise, name)(fit_intercept=intercept).fit(
        table[columns], table["left"] == "yes"
    )
    theirs = ours.to_sklearn()
    assert type(theirs).__module__.startswith("sklearn.")
    assert_allclose(answers(theirs, table[columns]), answers(ours, table[columns]), atol=1e-12)


def test_tree_has_the_nodes_that_scikit_learn_finds():
    X, y = load_breast_cancer(return_X_y=True)
    X = X[:, [20, 27]]
    ours, theirs = (
        m.DecisionTreeClassifier(max_depth=2).fit(X, y) for m in (foldwise, sklearn.tree)
    )
    order = [0, 1, 4, 2, 3, 5, 6]  # Theirs are numbered depth first.
    for name in ("feature", "threshold", "impurity", "n_node_samples", "value"):
        assert_allclose(getattr(ours.tree_, name), getattr(theirs.tree_, name)[order], rtol=1e-6)
    assert (ours.tree_.children_left[ours.apply(X)] == -1).all()
    assert foldwise.export_text(ours, decimals=1) == sklearn.tree.export_text(theirs, decimals=1)
    assert foldwise.export_text(theirs) == sklearn.tree.export_text(theirs)
    assert "<= 16.8" in foldwise.export_graphviz(ours, precision=1)
    assert len(sklearn.tree.plot_tree(ours.to_sklearn())) >= 7


def test_dtreeviz_reads_a_converted_tree():
    dtreeviz, (X, y) = pytest.importorskip("dtreeviz"), load_iris(return_X_y=True, as_frame=True)
    tree = DecisionTreeClassifier(max_depth=2).fit(X, y).to_sklearn()
    shown = dtreeviz.model(tree, X, y, feature_names=list(X), class_names=list("abc"))
    assert "petal" in shown.explain_prediction_path(X.iloc[70].to_numpy())


@pytest.mark.parametrize("kind", [DecisionTreeClassifier, foldwise.C45Classifier])
def test_a_tree_draws_itself_and_its_text_stays_text(kind):
    table = customers(2000).to_pandas().rename(columns={"months": "<b>&"})
    assert "image/svg+xml" not in kind()._repr_mimebundle_()
    shown = kind().fit(table[["<b>&", "plan", "spend"]], table["left"])._repr_mimebundle_()
    texts = list(ElementTree.fromstring(shown["image/svg+xml"]).itertext())
    assert "All rows" in texts
    assert any(each.startswith("<b>& <= ") for each in texts)
    assert shown["image/svg+xml"] in shown["text/html"]


@pytest.mark.parametrize(
    "package",
    ["tree", "ensemble", "linear_model", "svm", "neighbors", "model_selection", "metrics"],
)
def test_each_package_has_all_of_scikit_learns_names(package):
    ours, theirs = (importlib.import_module(f"{top}.{package}") for top in ("foldwise", "sklearn"))
    assert getattr(foldwise, package) is ours
    for name in set(theirs.__all__) & set(vars(theirs)) - {"cluster"}:
        own = name in foldwise.__all__ or name in foldwise.metrics.__all__
        assert (getattr(ours, name) is getattr(theirs, name)) != own, name
    assert not hasattr(ours, "absent")
    exec(f"from foldwise.{package} import *\nfrom foldwise.metrics.pairwise import rbf_kernel", {})
