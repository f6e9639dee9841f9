"""Checks on an estimator's parameters and input, with messages that name the cause.

scikit-learn is imported only for input that is not a plain array, so a study does without it.
"""

import inspect
import math
from collections.abc import Collection, Sequence
from functools import cache
from numbers import Integral, Real
from typing import Any

import numpy as np
from scipy import sparse

from foldwise.arrays import Array, Floats, Indices
from foldwise.errors import InputError, listing

_MOST_DENSE_CELLS = 100_000_000


def own_parameters(estimator: Any) -> dict[str, Any]:
    """As `get_params`, but quicker, and with those that a subclass's signature leaves out."""
    return {name: value for name, value in vars(estimator).items() if name == name.strip("_")}


def parameters_of(estimator: Any) -> dict[str, Any]:
    """As `get_params(deep=False)`, also for a learner, which has no such method."""
    if hasattr(estimator, "get_params"):
        return estimator.get_params(deep=False)
    return {name: getattr(estimator, name) for name in _parameter_names(estimator.__class__)}


@cache
def _parameter_names(kind: type) -> tuple[str, ...]:
    return tuple(inspect.signature(kind).parameters)


def check_fitted(estimator: Any, attribute: str) -> None:
    """Raise scikit-learn's NotFittedError unless the estimator has this attribute."""
    if not hasattr(estimator, attribute):
        from sklearn.utils.validation import check_is_fitted

        check_is_fitted(estimator, attribute)


def random_state_of(seed: Any) -> np.random.RandomState:
    """As scikit-learn's `check_random_state`."""
    if type(seed) is int:
        return np.random.RandomState(seed)
    from sklearn.utils import check_random_state

    return check_random_state(seed)


def check_choice(name: str, value: Any, choices: Collection[Any]) -> None:
    """Refuse a parameter that is none of the choices."""
    if not any(np.ndim(value) == 0 and value == choice for choice in choices):
        wanted = "one of" if len(choices) > 1 else "the only value that foldwise supports,"
        raise InputError(f"{name} is {value!r}. Give {wanted} {', '.join(map(repr, choices))}.")


def or_default(value: Any, default: Any) -> Any:
    """The value, or `default` for a word that scikit-learn uses to mean "not given"."""
    return default if isinstance(value, str) and value in ("deprecated", "warn") else value


def check_number(
    name: str,
    value: Any,
    low: float = -math.inf,
    high: float = math.inf,
    *,
    integer: bool = False,
    above: bool = False,
    optional: bool = False,
) -> None:
    """Refuse a value outside `low` to `high`. `above` excludes `low`, `optional` adds None."""
    if value is None and optional:
        return
    number: Any = value
    is_number = isinstance(value, Integral if integer else Real) and not isinstance(value, bool)
    if is_number and (number > low if above else number >= low) and number <= high:
        return
    bounds = [f"{'above' if above else 'at least'} {low:g}"] if low > -math.inf else []
    bounds += [f"at most {high:g}"] if high < math.inf else []
    wanted = "a whole number" if integer else "a number"
    wanted += f" that is {' and '.join(bounds)}" if bounds else ""
    raise InputError(f"{name} is {value!r}. Give {wanted}{', or None' if optional else ''}.")


def numeric_matrix(
    estimator: Any, X: Any, *, reset: bool, allow_nan: bool = False, keep_sparse: bool = False
) -> Any:
    """`X` as float64, not copied if it is so already. `reset` records its width and names.

    Sparse input is made dense, or with `keep_sparse` CSR.
    """
    matrix = X
    # scikit-learn's checks take longer than fitting a small tree, and these need none of them.
    is_plain = type(X) is np.ndarray and X.dtype == np.float64 and X.ndim == 2 and X.size
    if not is_plain or hasattr(estimator, "feature_names_in_"):
        from sklearn.utils.validation import validate_data

        options = {"dtype": np.float64, "accept_sparse": "csr", "ensure_all_finite": False}
        matrix = validate_data(estimator, X, reset=reset, **options)
        if sparse.issparse(matrix) and not keep_sparse:
            matrix = _dense(matrix)
    elif reset:
        estimator.n_features_in_ = X.shape[1]
    elif X.shape[1] != getattr(estimator, "n_features_in_", None):
        from sklearn.utils.validation import validate_data

        validate_data(estimator, X, reset=False, skip_check_array=True)
    check_finite(matrix, getattr(estimator, "feature_names_in_", None), allow_nan=allow_nan)
    return matrix


def _dense(X: Any) -> Floats:
    n_rows, n_columns = X.shape
    if n_rows * n_columns > _MOST_DENSE_CELLS:
        raise InputError(
            f"X is sparse, and this model needs it dense: {n_rows:,} rows by {n_columns:,} columns "
            f"would take {n_rows * n_columns * 8 / 1e9:,.1f} GB. Use LogisticRegression or "
            "LinearSVC, which keep it sparse, or pass X.toarray() if there is room."
        )
    return X.toarray()


def check_finite(X: Any, names: Sequence[str] | None = None, *, allow_nan: bool = False) -> None:
    """Refuse infinity, and NaN unless it is allowed, naming the first such cell."""
    values = X.data if sparse.issparse(X) else X
    with np.errstate(over="ignore", invalid="ignore"):
        if math.isfinite(values.sum()):
            return
    if sparse.issparse(X):
        X = X.tocoo()
        values = X.data
    bad = np.isinf(values) if allow_nan else ~np.isfinite(values)
    if not bad.any():
        return
    first = int(bad.argmax())
    row, column = (X.row[first], X.col[first]) if sparse.issparse(X) else divmod(first, X.shape[1])
    name = column if names is None else f'"{names[column]}"'
    if np.isnan(values.flat[first]):
        cause, remedy = "NaN", "Fill in the missing values, or use a tree, which takes them."
    else:
        cause, remedy = "infinity", "Replace it with a finite number."
    raise InputError(f"Input X contains {cause} in column {name}, row {row}. {remedy}")


def is_plain_vector(values: Any) -> bool:
    return type(values) is np.ndarray and values.ndim == 1 and values.dtype.kind in "biuf"


def _outcome(y: Any, n_rows: int) -> Array:
    if y is None:
        raise InputError("This estimator requires y to be passed, but the target y is None.")
    values = y
    if not is_plain_vector(y):
        from sklearn.utils.validation import column_or_1d

        values = column_or_1d(y, warn=True)
    if len(values) != n_rows:
        raise InputError(
            f"X has {n_rows:,} rows but y has {len(values):,}. Give one value per row."
        )
    return values


def class_codes(y: Any, n_rows: int) -> tuple[Array, Indices]:
    """The sorted classes, and each row's position among them."""
    labels = _outcome(y, n_rows)
    if labels.dtype.kind in "biu" and labels.min() >= 0 and labels.max() < 1024:
        # Counting is many times quicker than the sort in `np.unique`.
        small = labels.astype(np.intp)
        present = np.bincount(small) > 0
        codes = small if present.all() else (np.cumsum(present) - 1)[small]
        return np.flatnonzero(present).astype(labels.dtype), codes
    if labels.dtype.kind == "f":
        _check_finite_outcome(labels)
    elif labels.dtype.kind == "O":
        kinds = {type(label).__name__ for label in labels}
        if len(kinds) > 1 and not all(isinstance(label, str) for label in labels):
            raise InputError(
                f"y mixes labels of the types {listing(sorted(kinds))}. "
                "Leave out the rows without a label, and give the rest one type."
            )
    from sklearn.utils.multiclass import check_classification_targets

    check_classification_targets(labels)
    return np.unique(labels, return_inverse=True)


def numeric_outcome(y: Any, n_rows: int) -> Floats:
    """A regression target as a writable, contiguous float64 vector."""
    values = np.require(_outcome(y, n_rows), np.float64, ["C", "W"])
    _check_finite_outcome(values)
    return values


def _check_finite_outcome(values: Floats) -> None:
    if not (finite := np.isfinite(values)).all():
        row = int(finite.argmin())
        cause = "NaN" if np.isnan(values[row]) else "infinity"
        raise InputError(f"Input y contains {cause} in row {row}. Leave that row out.")


def require_two_classes(classes: Array) -> None:
    """Refuse a target with nothing to tell apart."""
    if len(classes) < 2:
        raise InputError(
            f"y has only one class, {listing(classes)}, among the rows that carry weight. "
            "Give rows of at least 2 classes."
        )


def row_weights(sample_weight: Any, n_rows: int) -> Floats | None:
    """Sample weights as a new float64 vector, or None if there are none."""
    if sample_weight is None:
        return None
    if isinstance(sample_weight, Real):
        sample_weight = np.full(n_rows, sample_weight)
    if is_plain_vector(sample_weight) and np.isfinite(sample_weight).all():
        weights = sample_weight.astype(np.float64)
    else:
        from sklearn.utils.validation import check_array

        weights = check_array(
            sample_weight, ensure_2d=False, dtype=np.float64, copy=True, input_name="sample_weight"
        )
    if weights.shape != (n_rows,):
        raise InputError(
            f"sample_weight has shape {weights.shape}, but there are {n_rows:,} rows. "
            "Give one weight per row."
        )
    if weights.min() < 0:
        row = int(weights.argmin())
        raise InputError(f"sample_weight is {weights[row]:g} in row {row}. Weights must be >= 0.")
    if not weights.any():
        raise InputError("Every sample weight is zero. Give at least one row a non-zero weight.")
    return weights


def class_factors(
    class_weight: Any, classes: Array, codes: Indices, weights: Floats | None = None
) -> Floats:
    """Each class's multiplier. "balanced" evens out the classes' rows, or else their `weights`."""
    if class_weight is None:
        return np.ones(len(classes))
    if isinstance(class_weight, dict):
        for label, weight in class_weight.items():
            check_number(f"class_weight[{label!r}]", weight, 0)
        from sklearn.utils.class_weight import compute_class_weight

        return compute_class_weight(class_weight, classes=classes, y=classes)
    if isinstance(class_weight, str) and class_weight == "balanced":
        totals = np.bincount(codes, weights, minlength=len(classes))
        share = totals.sum() / np.count_nonzero(totals)
        return np.divide(share, totals, out=np.zeros(len(classes)), where=totals > 0)
    raise InputError(
        f'class_weight is {class_weight!r}. Give None, "balanced" or a dict of label to weight.'
    )


def with_class_weight(
    weights: Floats | None, class_weight: Any, classes: Array, codes: Indices, *, by_rows: bool
) -> Floats | None:
    """Row weights times class weights.

    For "balanced", scikit-learn's trees and SVC count rows, and its linear models add up weights.
    """
    if class_weight is None:
        return weights
    factors = class_factors(class_weight, classes, codes, None if by_rows else weights)
    return factors[codes] if weights is None else weights * factors[codes]
