"""What all trees share, however they are found."""

from collections.abc import Callable, Sequence
from copy import copy
from dataclasses import replace
from typing import Any, ClassVar

import numpy as np

from foldwise.arrays import Array, Floats, Indices
from foldwise.core.columns import Column, encode_columns, learn_columns
from foldwise.core.search_protocol import Candidate, Path
from foldwise.core.validation import check_fitted, own_parameters
from foldwise.families.tree.fitted import routing
from foldwise.families.tree.fitted.nodes import LEVELS, THRESHOLD, WEIGHTED_SUM, Tree
from foldwise.families.tree.growth.training_set import TrainingSet, check_training
from foldwise.families.tree.pruning.pruner import Pruner


class TreeLearner:
    """A subclass's `fit` calls `_start_fit`, and then sets `_tree`."""

    _path_type: ClassVar[Callable[..., Path] | None]  # None refits each candidate.
    _tree: Tree
    _columns: tuple[Column, ...]
    categorical_features: Any
    n_jobs: int | None

    def apply(self, X: Any, check_input: bool = True) -> Indices:
        """The number of the leaf that each row reaches. Nodes are numbered level by level."""
        matrix = self._encode(X)
        return routing.apply(self._tree, matrix, self.n_jobs)

    def get_depth(self) -> int:
        """The most splits on any path from the root to a leaf."""
        check_fitted(self, "_tree")
        return int(self._tree.depths().max())

    def get_n_leaves(self) -> int:
        """The number of leaves."""
        check_fitted(self, "_tree")
        return self._tree.n_leaves

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the decrease in impurity; all 0 if there is none."""
        check_fitted(self, "_tree")
        tree, gains = self._tree, Pruner(self._tree).gains
        plain = np.isin(tree.kind, (THRESHOLD, LEVELS))
        importances = np.bincount(tree.column, gains * plain, len(self._columns))
        for node in np.flatnonzero(tree.kind == WEIGHTED_SUM):
            terms = tree.term_column[tree.start[node] : tree.stop[node]]
            importances[terms] += gains[node] / len(terms)
        return importances / (importances.sum() or 1.0)

    def _start_fit(self, X: Any, y: Any, sample_weight: Any) -> TrainingSet:
        """Check the data, and learn its columns and classes."""
        # A refused fit must not leave the old tree with new columns.
        self.__dict__.pop("_tree", None)
        self._columns, matrix = learn_columns(self, X, self.categorical_features)
        has_classes = isinstance(self, ClassTreeLearner)
        training = check_training(self._columns, matrix, y, sample_weight, has_classes)
        if training.classes is not None:
            self.classes_, self.n_classes_ = training.classes, training.n_classes
        return training

    def _search_path(
        self, X: Any, y: Any, candidates: Sequence[Candidate], sample_weight: Any = None
    ) -> Path | None:
        path_type = type(self)._path_type
        answerable = own_parameters(self).keys() - {"categorical_features", "monotonic_cst"}
        if getattr(self, "monotonic_cst", None) is not None:
            return None
        if path_type is None or any(candidate.keys() - answerable for candidate in candidates):
            return None
        return path_type(self, copy(self)._start_fit(X, y, sample_weight), candidates)

    def _encode(self, X: Any) -> Floats:
        check_fitted(self, "_tree")
        return encode_columns(self, X, self._columns)

    def _estimates(self, X: Any) -> Floats:
        matrix = self._encode(X)
        return routing.predict(self._tree, matrix, self.n_jobs)

    def _tree_in_input_codes(self) -> Tree:
        """The tree for routing the input itself, where that was a matrix of whole-number codes."""
        tree = self._tree
        codes = tree.level_code.copy()
        levels = [np.array(column.levels or ()) for column in self._columns]
        for node in np.flatnonzero(tree.kind == LEVELS):
            part = slice(tree.start[node], tree.stop[node])
            codes[part] = levels[tree.column[node]][codes[part]]
        return replace(tree, level_code=codes)


class ClassTreeLearner(TreeLearner):
    """Adds the predictions of classes."""

    def predict(self, X: Any, check_input: bool = True) -> Array:
        """The most probable class of each row; of equally probable ones, the first."""
        matrix = self._encode(X)
        tree = self._tree
        if tree.n_nodes > len(matrix) or routing.shares_rows(tree):
            return self.classes_.take(routing.predict(tree, matrix, self.n_jobs).argmax(axis=1))
        labels = self.classes_.take(tree.estimate.argmax(axis=1))
        return labels.take(routing.apply(tree, matrix, self.n_jobs))

    def predict_proba(self, X: Any, check_input: bool = True) -> Floats:
        """(rows, classes): the class rates of each row's leaf, after shrinkage."""
        return self._estimates(X)

    def predict_log_proba(self, X: Any) -> Floats:
        """The logarithm of `predict_proba`; -inf for a probability of 0."""
        with np.errstate(divide="ignore"):
            return np.log(self.predict_proba(X))
