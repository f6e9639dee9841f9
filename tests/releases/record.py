"""Records what a release offers and stores, for the tests of every later one.

    python -m tests.releases.record

Run it on the release's own code, with the oldest supported libraries. A release's folder is
written once and never changed.
"""

import json
import pickle
import warnings
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.metrics import make_scorer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler

import foldwise as fw
from foldwise.families.registry import FAMILIES
from tests.made_tables import bills, customers, grades
from tests.releases.interface import flags, public_objects, signatures

RELEASES = Path(__file__).parent
_METHODS = ("predict", "predict_proba", "decision_function", "apply")


def estimators():
    """Each case's estimator, target, and whether its input has a column of text."""
    depths, shallow = {"max_depth": [1, 2]}, {"max_depth": 3}
    smooth = {"n_knots": 4, "smoothing": "auto", "pairs": [("months", "plan")]}
    scaled = make_pipeline(StandardScaler(), fw.SVC())
    own_scorer = make_scorer(fw.metrics.balanced_accuracy_score)
    return {
        "tree": (fw.DecisionTreeClassifier(**shallow, shrinkage=2), "left", True),
        "tree-regressor": (fw.DecisionTreeRegressor(**shallow), "bill", True),
        "optimal-tree": (fw.OptimalTreeClassifier(max_depth=2), "left", True),
        "oblique-tree": (fw.ObliqueTreeClassifier(**shallow), "grade", True),
        "c45": (fw.C45Classifier(), "left", True),
        "logistic": (fw.LogisticRegression(), "grade", True),
        "logistic-unpenalised": (fw.LogisticRegression(alpha=0), "left", True),
        "logistic-separated": (fw.LogisticRegression(alpha=0), "is_new", False),
        "logistic-firth": (fw.LogisticRegression(alpha=0, firth=True), "left", True),
        "logistic-lasso": (fw.LogisticRegression(l1_ratio=1, warm_start=True), "left", False),
        "logistic-descent": (fw.LogisticRegression(solver="gd", max_iter=9), "left", False),
        "linear-svc": (fw.LinearSVC(), "left", True),
        "linear": (fw.LinearRegression(robust=True), "bill", True),
        "ridge": (fw.LinearRegression(alpha=2), "bill", False),
        "additive": (fw.AdditiveLogisticRegression(n_knots=4), "left", True),
        "pairs": (fw.AdditiveLogisticRegression(**smooth), "left", True),
        "additive-regressor": (fw.AdditiveRegression(**smooth), "bill", True),
        "scorecard": (fw.ScorecardClassifier(bands={"months": [30]}), "left", True),
        "boosting": (fw.HistGradientBoostingClassifier(max_iter=3), "grade", True),
        "boosting-regressor": (fw.HistGradientBoostingRegressor(max_iter=3), "bill", True),
        "forest": (fw.RandomForestClassifier(3, **shallow), "left", True),
        "forest-regressor": (fw.RandomForestRegressor(3, **shallow), "bill", False),
        "svc": (fw.SVC(), "grade", False),
        "svc-probability": (fw.SVC(kernel="linear", probability=True), "left", False),
        "knn": (fw.KNeighborsClassifier(3, weights="distance"), "grade", False),
        "search": (fw.GridSearchCV(fw.DecisionTreeClassifier(), depths, cv=2), "left", True),
        "search-metrics": (
            fw.GridSearchCV(
                scaled,
                {"svc__C": [0.5, 2]},
                scoring={"auc": "roc_auc", "own": own_scorer},
                refit="auc",
                cv=2,
            ),
            "left",
            False,
        ),
    }


def studies():
    """Studies that hold every kind of record between them."""
    quick = {"folds": 2, "param": {"n_knots": 3}}
    return {
        "study": fw.fit(customers(80), "left", model="tree,logistic,additive", **quick),
        "study-classes": fw.fit(grades(80), "grade", model="logistic", folds=2),
        "study-quantity": fw.fit(bills(80), "bill", test=bills(30, seed=2), folds=2),
    }


def models():
    small = {"mlp": {"hidden_layer_sizes": 3}, "additive": {"n_knots": 3}}
    small |= {"boosting": {"max_iter": 3}, "forest": {"n_estimators": 3}}
    settings = {"folds": 2, "miss_cost": 2, "test": customers(30, seed=2)}
    return {
        f"model-{name}": fw.fit(
            customers(60), "left", model=name, param=small.get(name), pca=name == "svm", **settings
        ).model
        for name in FAMILIES
        if name != "linear"
    }


def estimator_input(table, has_text):
    frame = pd.DataFrame(table.select("months", "calls", "plan").to_dict(as_series=False))
    return frame if has_text else frame[["months", "calls"]].to_numpy(float) / [20, 2]


def answers(fitted, table):
    """What a fitted estimator, Model or Study says about the table's rows."""
    if isinstance(fitted, fw.Model | fw.Study):
        return fitted.predict(table, force=True).to_dict(as_series=False)
    X = estimator_input(table, has_text=fitted.n_features_in_ == 3)
    return {name: getattr(fitted, name)(X).tolist() for name in _METHODS if hasattr(fitted, name)}


def attributes(fitted):
    """The names of a fitted estimator's public results."""
    return [n for n in dir(fitted) if n[0] != "_" and n[-1] == "_" and hasattr(fitted, n)]


def main():
    warnings.simplefilter("ignore")
    folder = RELEASES / fw.__version__
    (folder / "pickles").mkdir(parents=True)
    table, new = customers(60), customers(8, seed=9)
    new.write_csv(folder / "new.csv")
    targets = {"left": table["left"], "grade": grades(60)["grade"], "bill": bills(60)["bill"]}
    targets["is_new"] = table["months"] < 30
    fitted = {
        name: estimator.fit(estimator_input(table, has_text), np.array(targets[target].to_list()))
        for name, (estimator, target, has_text) in estimators().items()
    }
    stored = fitted | studies() | models()
    results = {
        "logistic-summary": fitted["logistic-unpenalised"].summary(),
        "linear-summary": fitted["linear"].summary(),
        "assumptions": fitted["linear"].check_assumptions(
            estimator_input(table, True), targets["bill"].to_numpy()
        ),
        "curve": fitted["additive"].curve("months"),
        "interval": fw.metrics.roc_auc_interval(targets["is_new"], table["calls"]),
        "wilson": fw.metrics.wilson_interval(3, 10),
        "test": fw.metrics.roc_auc_test(targets["is_new"], table["calls"], table["months"]),
    }
    for name, each in (stored | {"results": results, "names": public_objects()}).items():
        (folder / "pickles" / f"{name}.pickle").write_bytes(pickle.dumps(each))
    records = {
        "signatures": signatures(),
        "flags": flags(),
        "attributes": {name: attributes(each) for name, each in fitted.items()},
        "answers": {name: answers(each, new) for name, each in stored.items()},
    }
    for name, record in records.items():
        lines = (f"{json.dumps(key)}: {json.dumps(value)}" for key, value in record.items())
        (folder / f"{name}.json").write_text("{\n" + ",\n".join(lines) + "\n}\n", encoding="utf-8")


if __name__ == "__main__":
    main()
