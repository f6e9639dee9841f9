"""What the two forest estimators share."""

import sys
import threading
import warnings
from collections.abc import Callable, Mapping, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, ClassVar, Self

import numpy as np
from scipy import sparse
from sklearn.base import BaseEstimator, is_classifier
from sklearn.utils.validation import check_is_fitted

from foldwise.arrays import Array, Floats, Indices
from foldwise.core.columns import Column, encode_columns, learn_columns
from foldwise.core.search_protocol import Axis, Candidate, Path
from foldwise.core.validation import own_parameters
from foldwise.errors import FoldwiseWarning, InputError, listing
from foldwise.families.forest import routing
from foldwise.families.forest.grove import Grove
from foldwise.families.forest.path import ForestPath
from foldwise.families.forest.sampling import Sampler
from foldwise.families.forest.settings import check_forest, draw_seeds, make_grower
from foldwise.families.tree.cart.path import tree_axes
from foldwise.families.tree.cart.settings import count_features
from foldwise.families.tree.conversion import (
    carry_over,
    merged_by_float32,
    stand_in,
    warn_of_differences,
)
from foldwise.families.tree.fitted.nodes import Tree
from foldwise.families.tree.growth.training_set import TrainingSet, check_training
from foldwise.runtime.threads import map_threads, thread_limit

_FROM_A_FIT = ("_groves", "_members", "oob_score_", "oob_prediction_", "oob_decision_function_")


class Forest(BaseEstimator):
    """A subclass names its kind of tree, and implements `_score_out_of_bag`."""

    _tree_type: ClassVar[Any]
    _columns: tuple[Column, ...]
    _groves: list[Grove]
    _sampler: Sampler
    _seeds: Indices
    _merged_by_float32: Any = False
    _members: list[Any]  # `estimators_`, once they were asked for.
    categorical_features: Any
    n_estimators: int
    n_jobs: int | None
    oob_score: bool | Callable[..., float]
    random_state: Any
    verbose: int
    warm_start: bool

    def fit(self, X: Any, y: Any, sample_weight: Any = None) -> Self:
        """Grow the trees. With a bootstrap, rows are drawn in proportion to their weights."""
        check_forest(vars(self))
        n_kept = len(self._seeds) if self.warm_start and self.__sklearn_is_fitted__() else 0
        if n_kept:
            training = self._continue_fit(X, y, sample_weight)
        else:
            training = self._start_fit(X, y, sample_weight)
        with thread_limit(self.n_jobs):
            grower = make_grower(vars(self), training)
            seeds = draw_seeds(self.random_state, self.n_estimators)[n_kept:]
            groves = grower.grow(seeds, self._reporter(n_kept)) if len(seeds) else []
            if n_kept:
                groves, seeds = self._groves + groves, np.concatenate((self._seeds, seeds))
            self._forget_fit()
            self._groves, self._seeds, self._sampler = groves, seeds, grower.sampler
            self._members, self.n_outputs_ = [], 1
            if self.oob_score:
                self._score_out_of_bag(training.y, self._out_of_bag_estimates(training.X))
        return self

    def apply(self, X: Any) -> Indices:
        """(rows, trees): the number of the leaf that each row reaches in each tree."""
        matrix = self._encode(X)
        with thread_limit(self.n_jobs):
            return routing.apply(self._groves, matrix)

    def decision_path(self, X: Any) -> tuple[Any, Indices]:
        """The trees' `decision_path`s side by side, and the column at which each starts."""
        paths = [tree.decision_path(X) for tree in self.estimators_]
        return sparse.hstack(paths, "csr"), np.cumsum([0, *(each.shape[1] for each in paths)])

    def to_sklearn(self) -> Any:
        """The fitted forest as scikit-learn's own. See `DecisionTreeClassifier.to_sklearn`."""
        from sklearn.ensemble import RandomForestClassifier, RandomForestRegressor

        check_is_fitted(self)
        kind = RandomForestClassifier if is_classifier(self) else RandomForestRegressor
        trees = self._trees()
        theirs = stand_in(kind, self, len(self._columns), n_estimators=len(trees), bootstrap=False)
        for member, tree in zip(theirs.estimators_, trees, strict=True):
            carry_over(member, tree, self._columns, narrow=True)
        vars(theirs).pop("_n_samples", None)  # Or `estimators_samples_` would be the stand-in's.
        warn_of_differences(trees, self._columns, self._merged_by_float32)
        return theirs

    @property
    def feature_importances_(self) -> Floats:
        """The mean over the trees of each column's share of the decrease in impurity."""
        check_is_fitted(self)
        shares = np.vstack([grove.importances(len(self._columns)) for grove in self._groves])
        sums = shares.sum(axis=0)
        return sums / (sums.sum() or 1.0)

    @property
    def estimator_(self) -> Any:
        """An unfitted tree with the forest's settings."""
        check_is_fitted(self)
        tree = self._tree_type()
        shared = vars(tree).keys() & vars(self).keys() - {"class_weight", "random_state"}
        return tree.set_params(**{name: getattr(self, name) for name in shared})

    @property
    def estimators_(self) -> list[Any]:
        """The trees as fitted estimators, which take the same input as the forest."""
        check_is_fitted(self)
        if not self._members:
            names = ("_columns", "n_features_in_", "feature_names_in_", "classes_", "n_classes_")
            shared = {name: vars(self)[name] for name in names if name in vars(self)}
            blank, shared["_merged_by_float32"] = self.estimator_, self._merged_by_float32
            shared["max_features_"] = count_features(blank.max_features, len(self._columns))
            members = [copy(blank) for _ in self._seeds]
            for member, tree, seed in zip(members, self._trees(), self._seeds, strict=True):
                vars(member).update(shared, _tree=tree, random_state=int(seed), n_outputs_=1)
            self._members[:] = members
        return self._members

    @property
    def estimators_samples_(self) -> list[Array]:
        """The rows that each tree drew, in increasing order and with their repeats."""
        check_is_fitted(self)
        rows = np.arange(self._sampler.n_rows, dtype=np.int32)
        return [rows.repeat(self._sampler.counts(seed)[0]) for seed in self._seeds[:, None]]

    def __len__(self) -> int:
        check_is_fitted(self)
        return len(self._seeds)

    def __bool__(self) -> bool:
        return True  # Or `if forest:` would ask an unfitted one for its length.

    def __getitem__(self, position: Any) -> Any:
        return self.estimators_[position]

    def __getstate__(self) -> dict[str, Any]:
        state = dict(super().__getstate__())
        return state | {"_members": []} if "_members" in state else state

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_groves")

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = tags.input_tags.sparse = True
        return tags

    def _forget_fit(self) -> None:
        for name in _FROM_A_FIT:
            self.__dict__.pop(name, None)

    def _start_fit(self, X: Any, y: Any, sample_weight: Any) -> TrainingSet:
        """Check the data, and learn its columns and classes."""
        self._forget_fit()  # A refused fit must not leave the old trees with new columns.
        self._columns, matrix = learn_columns(self, X, self.categorical_features)
        training = check_training(self._columns, matrix, y, sample_weight, is_classifier(self))
        if training.classes is not None:
            self.classes_, self.n_classes_ = training.classes, training.n_classes
        self._merged_by_float32 = merged_by_float32(matrix)
        return training

    def _continue_fit(self, X: Any, y: Any, sample_weight: Any) -> TrainingSet:
        """Check the data of a warm start against the columns and classes of the fitted trees."""
        if self.n_estimators < len(self._seeds):
            raise InputError(
                f"n_estimators is {self.n_estimators}, but warm_start keeps the "
                f"{len(self._seeds)} fitted trees. Give at least that many, or warm_start=False."
            )
        if self.n_estimators == len(self._seeds):
            warnings.warn(
                f"n_estimators is still {self.n_estimators}, so warm_start adds no trees. "
                "Raise it, or set warm_start=False to fit anew.",
                FoldwiseWarning,
                stacklevel=3,
            )
        matrix = self._encode(X)
        training = check_training(self._columns, matrix, y, sample_weight, is_classifier(self))
        if training.classes is not None and not np.array_equal(training.classes, self.classes_):
            raise InputError(
                f"y has the classes {listing(training.classes)}, but warm_start keeps trees for "
                f"{listing(self.classes_)}. Give the same classes, or set warm_start=False."
            )
        return training

    def _reporter(self, n_done: int) -> Callable[[int], None] | None:
        lock = threading.Lock()

        def report(n_trees: int) -> None:
            nonlocal n_done
            with lock:
                n_done += n_trees
                print(f"Grown {n_done} of {self.n_estimators} trees", file=sys.stderr)

        return report if self.verbose else None

    def _out_of_bag_estimates(self, X: Floats) -> Floats:
        """Each row's mean estimate from the trees that did not draw it; 0 if there are none."""
        seeds = np.split(self._seeds, np.cumsum([len(grove) for grove in self._groves])[:-1])
        in_bag = map_threads(lambda part: self._sampler.counts(part) > 0, seeds)
        sums = np.zeros((len(X), self._groves[0].estimates.shape[1]))
        routing.add_estimates(self._groves, X, sums, in_bag)
        n_trees = len(self._seeds) - sum(drawn.sum(axis=0, dtype=np.int32) for drawn in in_bag)
        if n_always_drawn := len(X) - np.count_nonzero(n_trees):
            warnings.warn(
                f"Every tree drew {n_always_drawn:,} of the {len(X):,} rows, so their out-of-bag "
                "estimates are 0 and oob_score_ is unreliable. Raise n_estimators.",
                FoldwiseWarning,
                stacklevel=3,
            )
        return sums / np.maximum(n_trees, 1)[:, None]

    def _score_out_of_bag(self, y: Array, estimates: Floats) -> None:
        raise NotImplementedError

    def _encode(self, X: Any) -> Floats:
        if not self.__sklearn_is_fitted__():
            check_is_fitted(self)
        return encode_columns(self, X, self._columns)

    def _estimates(self, X: Any) -> Floats:
        matrix = self._encode(X)
        sums = np.zeros((len(matrix), self._groves[0].estimates.shape[1]))
        with thread_limit(self.n_jobs):
            routing.add_estimates(self._groves, matrix, sums)
        return sums / len(self._seeds)

    def _trees(self) -> list[Tree]:
        has_classes = is_classifier(self)
        return [tree for grove in self._groves for tree in grove.trees(has_classes)]

    def _trees_in_input_codes(self) -> list[Tree]:
        """The trees for routing the input itself, where that was a matrix of whole-number codes.

        A prediction is the sum of their estimates, in this order, divided by their number.
        """
        check_is_fitted(self)
        levels = [() if column.ordered else column.levels or () for column in self._columns]
        codes = np.array([level for own in levels for level in own], np.intp)
        starts = np.cumsum([0, *map(len, levels)])

        def recode(tree: Tree) -> Tree:
            columns = tree.column.repeat(tree.stop - tree.start)
            return replace(tree, level_code=codes[starts[columns] + tree.level_code])

        return [recode(tree) if len(tree.level_code) else tree for tree in self._trees()]

    def _search_axes(self, X: Any, y: Any) -> Mapping[str, Axis]:
        axes = tree_axes(X.shape[0] if hasattr(X, "shape") else len(X))
        del axes["shrinkage"]
        # Each value of these needs a forest of its own, so only the leaf size is searched unasked.
        sizes = axes.pop("min_samples_leaf")
        return {
            "min_samples_leaf": replace(sizes, default=sizes.default[:3]),
            **{name: replace(axis, default=()) for name, axis in axes.items()},
            "n_estimators": Axis("low", (), 1, integer=True),
        }

    def _search_path(
        self, X: Any, y: Any, candidates: Sequence[Candidate], sample_weight: Any = None
    ) -> Path | None:
        answerable = own_parameters(self).keys() - {"categorical_features"}
        if any(candidate.keys() - answerable for candidate in candidates):
            return None
        return ForestPath(self, copy(self)._start_fit(X, y, sample_weight), candidates)
