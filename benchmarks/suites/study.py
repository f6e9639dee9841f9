"""The default study of telco.csv, against the same candidates and folds in scikit-learn.

scikit-learn's tree has no shrinkage, so it searches only the other two parameters. Its additive
model is linear splines before a logistic regression, whose one penalty takes eight values.
Our time is the whole study, with reading, findings and importance; theirs is the searches alone.
"""

import warnings

import numpy as np
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import GridSearchCV, ParameterGrid
from sklearn.neighbors import KNeighborsClassifier
from sklearn.preprocessing import SplineTransformer
from sklearn.svm import SVC, LinearSVC
from sklearn.tree import DecisionTreeClassifier

import foldwise
from benchmarks.harness import SHARED_DATA, Row, best_time, duration, speedup
from benchmarks.peer_study import for_model, prepared
from foldwise.families.registry import FAMILIES
from foldwise.study.settings import Settings
from foldwise.study.tables import read_tables
from foldwise.table.options import ReadOptions, Roles

TELCO = SHARED_DATA / "tables" / "telco.csv"
PEERS = {
    "tree": DecisionTreeClassifier(random_state=0),
    "logistic": LogisticRegression(solver="newton-cholesky"),
    "additive": LogisticRegression(solver="newton-cholesky"),
    "linear-svm": LinearSVC(),
    "knn": KNeighborsClassifier(),
    "svm": SVC(),
}


def peer_search(name, grid, tables):
    """Their best validation AUC on the rows and folds that the study gave this family."""
    problem, splitter = tables.problem, tables.splitter
    rows = splitter.holdout(np.arange(len(problem.y)), 5).train
    sample = splitter.sample(rows, FAMILIES[name].tuning_rows)
    folds = [(f.train[sample[f.train]], f.test[sample[f.test]]) for f in splitter.folds(rows, 5)]
    numbers = None
    if name == "additive":
        numbers = SplineTransformer(n_knots=10, degree=1, knots="quantile")
        grid = {"alpha": [300, 100, 30, 10, 3, 1, 0.3, 0.1]}
    grid = {parameter: values for parameter, values in grid.items() if parameter != "shrinkage"}
    model = prepared(PEERS[name], problem.nominal, numbers)
    search = GridSearchCV(
        model, for_model(grid), scoring="roc_auc", cv=folds, n_jobs=2, refit=False
    )
    return search.fit(problem.X, problem.y).best_score_


def run(scale):
    if not TELCO.is_file():
        yield Row("The study of telco.csv", "", "", "", "skipped: no reference tables")
        return
    warnings.simplefilter("ignore", foldwise.FoldwiseWarning)
    foldwise.fit(TELCO, "Churn")
    whole_time, whole = best_time(lambda: foldwise.fit(TELCO, "Churn"))
    seconds, standings = (
        whole._outcome.seconds,
        {row["model"]: row for row in whole.summary["leaderboard"]},
    )
    tables = read_tables(TELCO, None, ReadOptions(), Roles("Churn"), Settings())
    peer_search("logistic", {"alpha": [1]}, tables)  # Starts their worker processes.

    their_total = 0.0
    for name, ours in seconds.items():
        grid = standings[name]["grid"]
        work = f"{name}, {len(ParameterGrid(grid))} candidates"
        if name not in PEERS:
            whose = "" if name == "boosting" else "(scikit-learn's own)"
            yield Row(work, whose, duration(ours), "", "")
            continue
        theirs, score = best_time(
            lambda name=name, grid=grid: peer_search(name, grid, tables), most=1
        )
        assert abs(score - standings[name]["score"]) < 0.02, (name, score, standings[name]["score"])
        their_total += theirs
        yield speedup(work, "GridSearchCV(n_jobs=2)", ours, theirs)
    own = whole_time - sum(time for name, time in seconds.items() if name not in PEERS)
    yield speedup(
        "The study without the families that have no peer here",
        "those six searches",
        own,
        their_total,
        5,
    )
    yield Row(
        "The whole default study", "", duration(whole_time), "", "", "≤ 20 s", whole_time <= 20
    )
    share = max(seconds.values()) / whole_time
    yield Row("The slowest family's share of it", "", "", "", f"{share:.0%}", "< 50%", share < 0.5)
