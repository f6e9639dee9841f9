"""What an estimator tells scikit-learn about the input that it takes."""

from typing import Any

from sklearn.base import BaseEstimator


class AcceptsSparse(BaseEstimator):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.sparse = True
        return tags


class AcceptsBlanks(AcceptsSparse):
    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
