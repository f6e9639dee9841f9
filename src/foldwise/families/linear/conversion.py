"""A fitted linear model as scikit-learn's own."""

from copy import deepcopy
from typing import Any

import numpy as np
import polars as pl
from sklearn.compose import make_column_transformer
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder
from sklearn.utils.validation import check_is_fitted

_FITTED = "coef_", "intercept_", "classes_", "n_iter_", "rank_"


def as_sklearn(ours: Any, theirs: Any) -> Any:
    """`theirs` with the coefficients of `ours`. If that has categories, a pipeline encodes them."""
    check_is_fitted(ours, "coef_")
    vars(theirs).update(
        {name: deepcopy(vars(ours)[name]) for name in _FITTED if name in vars(ours)}
    )
    theirs.n_features_in_ = np.shape(ours.coef_)[-1]
    names = getattr(ours, "feature_names_in_", None)
    if not ours._columns:
        if names is not None:
            theirs.feature_names_in_ = names
        return theirs
    sources, steps = set(ours._sources()), []
    for at, column in enumerate(ours._columns):
        drop = None if (at, 0) in sources else "first"
        encoder = OneHotEncoder(
            categories=[list(column.levels or ())], drop=drop, sparse_output=False
        )
        steps.append(("passthrough" if column.levels is None else encoder, [at]))
    row = {column.name: (column.levels or (0.0,))[0] for column in ours._columns}
    example = np.array([[*row.values()]], object) if names is None else pl.DataFrame([row])
    return make_pipeline(make_column_transformer(*steps).fit(example), theirs)
