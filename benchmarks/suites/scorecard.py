"""Our scorecard against optbinning's and plain logistic regression, all at their defaults.

The figures are means over five 75/25 splits. A band counts if training rows are in it.
"""

import time
import warnings

import numpy as np
import pandas as pd
from optbinning import BinningProcess, Scorecard
from sklearn.compose import make_column_transformer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score
from sklearn.model_selection import StratifiedShuffleSplit
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from benchmarks.harness import SHARED_DATA, Row, speedup
from benchmarks.suites.additive import TARGETS, load
from foldwise import ScorecardClassifier

MORE_TARGETS = {"agaricus-lepiota.data": "column_1", "credito.csv": "CLASSE"}


def ours(X, y, nominal):
    return ScorecardClassifier(categorical_features=nominal).fit(X, y)


def theirs(X, y, nominal):
    process = BinningProcess(list(X), categorical_variables=list(X.columns[nominal]))
    scaling = {"pdo": 20, "odds": 50, "scorecard_points": 600}
    options = {"scaling_method": "pdo_odds", "scaling_method_params": scaling}
    return Scorecard(process, LogisticRegression(), **options).fit(X, y)


def plain(X, y, nominal):
    encode = make_column_transformer(
        (OneHotEncoder(handle_unknown="ignore", sparse_output=False), nominal),
        remainder=make_pipeline(SimpleImputer(add_indicator=True), StandardScaler()),
    )
    return make_pipeline(encode, LogisticRegression(max_iter=1000)).fit(X, y)


def measure(name, target, splits):
    """Three AUCs, two counts of bands, and two times."""
    X, y, nominal = load(name, target)
    X, found = pd.DataFrame(X).add_prefix("x"), []
    ours(X, y, nominal)
    for train, test in StratifiedShuffleSplit(splits, test_size=0.25, random_state=1).split(X, y):
        models, seconds, rows = [], [], X.iloc[train]
        for fit in (ours, theirs, plain):
            start = time.perf_counter()
            models.append(fit(rows, y[train], nominal))
            seconds.append(time.perf_counter() - start)
        aucs = [roc_auc_score(y[test], m.predict_proba(X.iloc[test])[:, 1]) for m in models]
        bands = (models[0].card_["rows"] > 0).sum(), (models[1].table("detailed").Count > 0).sum()
        found.append([*aucs, *bands, *seconds[:2]])
    return np.mean(found, axis=0)


def run(scale):
    if not SHARED_DATA.is_dir():
        return
    warnings.simplefilter("ignore")
    found = []
    for name, target in (TARGETS | MORE_TARGETS).items():
        found.append(own := measure(name, target, 5 if scale >= 1 else 1))
        cells = f"{own[0]:.4f}, {own[3]:.0f} bands", f"{own[1]:.4f}, {own[4]:.0f} bands"
        yield Row(name, f"optbinning; logistic {own[2]:.4f}", *cells, f"{own[6] / own[5]:.3g}×")
    auc, *others, bands, their_bands, seconds, their_seconds = np.mean(found, axis=0)
    for against, other in zip(("optbinning", "logistic regression"), others, strict=True):
        cells = f"{auc:.4f}", f"{other:.4f}", f"{auc - other:+.4f}"
        yield Row("Mean AUC", against, *cells, "> 0", auc > other)
    cells = f"{bands:.1f}", f"{their_bands:.1f}", f"{bands - their_bands:+.1f}"
    yield Row("Mean bands", "optbinning", *cells, "≤ 0", bands <= their_bands)
    yield speedup("Mean time of a fit", "optbinning", seconds, their_seconds, 10)
