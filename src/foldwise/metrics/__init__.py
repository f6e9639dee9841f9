"""Metrics, curves and confidence intervals.

The public names are those in `__all__`. They load on first use, because scoring a file with a
saved model needs the decision rule from this package, but not scikit-learn, SciPy or Numba.
"""

# ruff: noqa: F403, F405
from importlib import import_module
from importlib.util import find_spec
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from foldwise.metrics.public.areas import *
    from foldwise.metrics.public.curves import *
    from foldwise.metrics.public.losses import *
    from foldwise.metrics.public.rates import *
    from foldwise.metrics.public.uncertainty import *

__all__ = [
    "accuracy_score",
    "average_precision_score",
    "balanced_accuracy_score",
    "brier_score_loss",
    "calibration_curve",
    "confusion_matrix",
    "f1_score",
    "false_negative_rate",
    "false_positive_rate",
    "fbeta_score",
    "gain_curve",
    "ks_statistic",
    "lift_curve",
    "log_loss",
    "matthews_corrcoef",
    "mean_absolute_error",
    "mean_squared_error",
    "metric_interval",
    "negative_predictive_value",
    "precision_recall_curve",
    "precision_score",
    "r2_score",
    "recall_score",
    "roc_auc_interval",
    "roc_auc_score",
    "roc_auc_test",
    "roc_curve",
    "root_mean_squared_error",
    "specificity_score",
    "wilson_interval",
]


def __getattr__(name: str) -> Any:
    if name not in __all__:
        # Python asks for a module of this package here first, which must not load scikit-learn.
        is_ours = name.startswith("_") or find_spec(f"{__name__}.{name}")
        if is_ours or name not in (theirs := import_module("sklearn.metrics")).__all__:
            raise AttributeError(f"module 'foldwise.metrics' has no attribute {name!r}")
        return getattr(theirs, name)
    for home in ("areas", "curves", "losses", "rates", "uncertainty"):
        public = vars(import_module(f"{__name__}.public.{home}"))
        globals().update({known: public[known] for known in __all__ if known in public})
    return globals()[name]


def __dir__() -> list[str]:
    return __all__
