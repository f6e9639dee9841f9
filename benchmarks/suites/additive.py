"""Held-out AUC of the additive model, plain logistic regression and gradient boosting.

Each model is fitted on three quarters of a table, and scored on the rest. The peers are tuned by
three-fold validation. Figures are means over several such splits.
"""

import numpy as np
from sklearn import model_selection
from sklearn.compose import make_column_transformer
from sklearn.ensemble import HistGradientBoostingClassifier
from sklearn.impute import SimpleImputer
from sklearn.metrics import roc_auc_score
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.harness import SHARED_DATA, Row
from foldwise import AdditiveLogisticRegression, GridSearchCV, LogisticRegression
from foldwise.table.options import ReadOptions, Roles
from foldwise.table.read.reading import read_table
from foldwise.table.typing.learning import learn_table

TARGETS = {
    "admissions.csv": "admit",
    "adult.data": "column_15",
    "attrition.csv": "离职",
    "bank.csv": "y",
    "bankloan.xls": "违约",
    "broker-churn.xlsx": "是否流失",
    "card-default.csv": "default payment next month",
    "german.data": "column_21",
    "personal-loan.xlsx": "Personal Loan",
    "telco.csv": "Churn",
}
SEARCH = {"cv": 3, "scoring": "roc_auc"}


def load(name, target=None):
    raw = read_table(SHARED_DATA / "tables" / name)
    schema, data = learn_table(raw, Roles(target or TARGETS[name]), ReadOptions())
    nominal = [feature.levels is not None and not feature.ordered for feature in schema.features]
    return data.X, data.y, np.array(nominal)


def additive(nominal):
    return AdditiveLogisticRegression(smoothing="auto", n_knots=32, categorical_features=nominal)


def logistic(nominal):
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), nominal),
        remainder=SimpleImputer(strategy="median", add_indicator=True),
    )
    return make_pipeline(encode, StandardScaler(), GridSearchCV(LogisticRegression(), **SEARCH))


def boosting(nominal):
    model = HistGradientBoostingClassifier(categorical_features=nominal, random_state=0)
    grid = {"learning_rate": [0.03, 0.1], "max_leaf_nodes": [4, 12, 31]}
    return model_selection.GridSearchCV(model, grid, **SEARCH)


def held_out_aucs(name, scale):
    """For the additive model, logistic regression and boosting."""
    X, y, nominal = load(name)
    rows = np.random.default_rng(0).permutation(len(y))[: max(int(len(y) * scale), 300)]
    X, y = X[rows], y[rows]
    splitter = model_selection.StratifiedShuffleSplit(
        3 if scale >= 1 else 1, test_size=0.25, random_state=1
    )
    aucs = [
        [
            roc_auc_score(
                y[test], make(nominal).fit(X[train], y[train]).predict_proba(X[test])[:, 1]
            )
            for make in (additive, logistic, boosting)
        ]
        for train, test in splitter.split(X, y)
    ]
    return np.mean(aucs, axis=0)


def comparisons(work, aucs, *, must_beat_logistic=False):
    ours, plain, boosted = aucs
    target = ("> 0", bool(ours > plain)) if must_beat_logistic else ()
    for against, theirs, goal in [
        ("logistic regression", plain, target),
        ("HistGradientBoostingClassifier", boosted, ()),
    ]:
        yield Row(work, against, f"{ours:.4f}", f"{theirs:.4f}", f"{ours - theirs:+.4f}", *goal)


def run(scale):
    if not SHARED_DATA.is_dir():
        yield Row("Additive model's AUC", "", "", "", "skipped: no reference tables")
        return
    aucs = []
    for name in TARGETS:
        aucs.append(held_out_aucs(name, scale))
        yield from comparisons(f"Additive model's AUC, {name}", aucs[-1])
    work = f"Additive model's mean AUC, {len(aucs)} tables"
    yield from comparisons(work, np.mean(aucs, axis=0), must_beat_logistic=True)
