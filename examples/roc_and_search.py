"""K-fold validation, grid search and the ROC curve, on 1,000 German loans.

The data is Hofmann's Statlog (German Credit Data), CC BY 4.0. README.md has the full credit.
"""

from pathlib import Path

import matplotlib.pyplot as plt
import numpy as np
import polars as pl
from sklearn.model_selection import StratifiedKFold, train_test_split

from foldwise import DecisionTreeClassifier, GridSearchCV, metrics

loans = pl.read_csv(Path(__file__).with_name("german-credit.csv"))
X, y = loans.drop("risk"), (loans["risk"] == "bad").to_numpy()
X_train, X_test, y_train, y_test = train_test_split(X, y, test_size=0.3, stratify=y, random_state=0)

plt.style.use("tableau-colorblind10")
figure, (by_fold, by_depth, held_out) = plt.subplots(1, 3, figsize=(12, 4), layout="constrained")

# An ROC curve shows the bad risks caught against the false alarms, at every threshold. The area
# under it, AUC, is the chance that a bad risk scores above a good one. K-fold validation scores
# each fold with a tree that was fitted on the others.
folds = StratifiedKFold(5, shuffle=True, random_state=0)
fold_aucs = []
for fitting, scoring in folds.split(X_train, y_train):
    tree = DecisionTreeClassifier(max_depth=3).fit(X_train[fitting], y_train[fitting])
    risk = tree.predict_proba(X_train[scoring])[:, 1]
    fold_aucs.append(metrics.roc_auc_score(y_train[scoring], risk))
    false_alarms, caught, _ = metrics.roc_curve(y_train[scoring], risk)
    by_fold.plot(false_alarms, caught, label=f"AUC {fold_aucs[-1]:.2f}")
print("1. The score of one split is partly luck, so take the mean of five.")
print(f"   AUC at depth 3: {np.round(fold_aucs, 3)}, mean {np.mean(fold_aucs):.3f}")

# A grid search repeats that validation for every combination, and refits the best.
depths, leaf_sizes = range(1, 11), [1, 40, 160]
grid = {"max_depth": depths, "min_samples_leaf": leaf_sizes}
search = GridSearchCV(
    DecisionTreeClassifier(), grid, scoring="roc_auc", cv=folds, return_train_score=True
).fit(X_train, y_train)
seen, unseen = (
    search.cv_results_[f"mean_{rows}_score"].reshape(len(depths), -1) for rows in ("train", "test")
)
print("\n2. A deep tree learns its own rows by heart, so choose by the rows that it has not seen.")
print(f"   Depth 10, small leaves: AUC {seen[-1, 0]:.3f} seen, {unseen[-1, 0]:.3f} unseen")
print(f"   Best: {search.best_params_}, AUC {search.best_score_:.3f} unseen")
by_depth.plot(depths, seen[:, 0], "C0--", label="1, on its own rows")
by_depth.plot(depths, unseen, marker=".", label=[str(size) for size in leaf_sizes])
by_depth.plot(search.best_params_["max_depth"], search.best_score_, "k*", ms=13, label="best")
by_depth.set(title="2. Grid search", xlabel="max_depth", ylabel="Mean AUC of the folds")
by_depth.legend(title="min_samples_leaf", loc="upper left", fontsize="small")

# Winning flatters a score, so report one from rows that had no part in the choice.
risk = search.predict_proba(X_test)[:, 1]
auc, low, high = metrics.roc_auc_interval(y_test, risk)
print(f"\n3. On {len(y_test)} held-out loans, AUC is {auc:.3f} (95%: {low:.3f} to {high:.3f}).")
false_alarms, caught, _ = metrics.roc_curve(y_test, risk)
held_out.plot(false_alarms, caught, label=f"AUC {auc:.2f} ({low:.2f} to {high:.2f})")

# The publisher prices a missed bad risk at five false alarms. Refusing a loan of risk p then pays
# when 5p >= 1 - p, which is from p = 1/6.
MISS_COST = 5
costs = {}
for threshold, marker in ((0.5, "s"), (1 / (1 + MISS_COST), "o")):
    (tn, fp), (fn, tp) = metrics.confusion_matrix(y_test, risk >= threshold)
    costs[threshold] = MISS_COST * fn + fp
    outcome = f"threshold {threshold:.2f}: cost {costs[threshold]}"
    print(f"   At {outcome}, from {fn} misses and {fp} false alarms")
    held_out.plot(fp / (fp + tn), tp / (tp + fn), marker, color="C1", ms=8, label=outcome)
print(f"   Refusing every loan would cost {np.sum(~y_test)}")

for panel, title in ((by_fold, "1. Five folds, depth 3"), (held_out, "3. The best tree, held out")):
    panel.plot([0, 1], [0, 1], ":", color="0.5", label="guessing")
    panel.set(title=title, xlabel="False-positive rate", ylabel="True-positive rate")
    panel.legend(loc="lower right", fontsize="small")
figure.savefig("roc_and_search.png", dpi=90)
print("\nSaved roc_and_search.png")
