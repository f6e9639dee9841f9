"""A saved model as a fitted scikit-learn estimator."""

import warnings
from collections.abc import Callable
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassifierMixin, RegressorMixin

from foldwise.arrays import Array, Floats
from foldwise.errors import FoldwiseWarning, InputError, listing
from foldwise.model.deployed import DeployedModel
from foldwise.model.prediction import UNKNOWN_CELLS, match_batch
from foldwise.table.match.matching import Matcher
from foldwise.table.options import ReadOptions
from foldwise.table.read.arrays import as_frame
from foldwise.table.read.frames import read_frame


class _ModelEstimator(BaseEstimator):
    """A frame's columns are found by name. An array has those of `feature_names_in_`."""

    def __init__(self, model: DeployedModel) -> None:
        self.model = model

    @property
    def feature_names_in_(self) -> Array:
        schema = self.model.schema
        return np.array([name for name in schema.names if name != schema.target.name], object)

    @property
    def n_features_in_(self) -> int:
        return len(self.feature_names_in_)

    def fit(self, X: Any, y: Any = None, **params: Any) -> Self:
        """Changes nothing, as with scikit-learn's `FrozenEstimator`."""
        return self

    def masker(self, background: Any) -> Callable[[Array, Array], tuple[Array]]:
        """For `shap.Explainer(estimator, masker)`, since shap's own maskers take only numbers.

        A masked cell takes the values of the `background` rows, so keep those to about a hundred.
        """
        rows = np.asarray(background, object)
        return lambda mask, row: (np.where(mask, row, rows),)

    def __repr__(self, N_CHAR_MAX: int = 700) -> str:
        return f"<foldwise {self.model.name} of {self.model.schema.target.name!r}, as an estimator>"

    def _repr_mimebundle_(self, **options: Any) -> dict[str, str]:
        return {"text/plain": repr(self)}

    def __sklearn_clone__(self) -> Self:
        return self

    def __sklearn_is_fitted__(self) -> bool:
        return True

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.string = tags.input_tags.categorical = True
        return tags

    def _outputs(self, X: Any) -> Floats:
        """Inspection sets whole columns to one value on purpose, so only unknown cells warn."""
        schema = self.model.schema
        matcher = Matcher(schema, ReadOptions())
        features = match_batch(matcher, read_frame(self._frame(X), schema)).X
        for each in matcher.verdict(force=True):
            if each.code in UNKNOWN_CELLS:
                warnings.warn(each.message, FoldwiseWarning, stacklevel=3)
        return self.model.outputs(features)

    def _frame(self, X: Any) -> Any:
        if hasattr(X, "columns") or (isinstance(X, list) and X and isinstance(X[0], dict)):
            return as_frame(X)
        frame = as_frame(X if isinstance(X, np.ndarray) else np.array(X, object))
        used = [column.name for column in self.model.schema.columns]
        for names in (self.feature_names_in_.tolist(), used):
            if frame.width == len(names):
                return frame.rename(dict(zip(frame.columns, names, strict=True)))
        raise InputError(
            f"X has {frame.width:,} columns without names. Give a frame, or an array with "
            f"{listing(self.feature_names_in_)} in that order."
        )


class ModelClassifier(ClassifierMixin, _ModelEstimator):
    @property
    def classes_(self) -> Array:
        """Sorted, as scikit-learn expects."""
        return np.sort(self.model.schema.target.labels)

    def predict_proba(self, X: Any) -> Floats:
        return self._outputs(X)[:, np.argsort(self.model.schema.target.labels)]

    def predict(self, X: Any) -> Array:
        assert self.model.rule is not None
        return np.array(self.model.schema.target.labels)[self.model.rule.decide(self._outputs(X))]

    def __call__(self, X: Any) -> Floats:
        """`shap.Explainer` calls its model."""
        return self.predict_proba(X)


class ModelRegressor(RegressorMixin, _ModelEstimator):
    def predict(self, X: Any) -> Floats:
        return self._outputs(X)[:, 0]

    def __call__(self, X: Any) -> Floats:
        """`shap.Explainer` calls its model."""
        return self.predict(X)
