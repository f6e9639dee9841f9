"""What a data scientist would run in place of `foldwise fit`, given a table and its target."""

import sys

import pandas as pd
from catboost import CatBoostClassifier

if __name__ == "__main__":
    path, target = sys.argv[1:3]
    is_headerless = target.startswith("column_")
    separator = ";" if "wine" in path else ","
    table = pd.read_csv(path, sep=separator, header=None if is_headerless else 0, na_values=" ")
    y = table.pop(table.columns[-1] if is_headerless else target)
    X = table.drop(columns=["customerID", "编号"], errors="ignore")
    texts = [at for at, name in enumerate(X) if X[name].dtype.kind not in "biuf"]
    CatBoostClassifier(cat_features=texts, verbose=0, allow_writing_files=False).fit(X, y)
