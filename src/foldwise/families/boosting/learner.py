"""What the two boosting estimators share."""

from collections.abc import Iterator, Mapping, Sequence
from copy import copy
from dataclasses import replace
from numbers import Integral
from typing import Any, Self

import numpy as np

from foldwise.arrays import Array, Floats
from foldwise.core.columns import Column, encode_columns, learn_columns
from foldwise.core.search_protocol import Axis, Candidate, Path
from foldwise.core.validation import check_choice, check_fitted, check_number, random_state_of
from foldwise.errors import InputError
from foldwise.families.base.constraints import read_directions
from foldwise.families.base.inputs import candidate_estimators, check_flags
from foldwise.families.boosting.booster import Growth
from foldwise.families.boosting.constraints import read_interactions
from foldwise.families.boosting.fitting import fit_rounds
from foldwise.families.boosting.losses import Loss
from foldwise.families.boosting.path import BoostingPath
from foldwise.families.ensemble.prediction import predict_scores, staged_scores
from foldwise.families.ensemble.trees import Ensemble, level_bits
from foldwise.families.tree.growth.training_set import TrainingSet, check_training
from foldwise.runtime.threads import thread_limit


class BoostingLearner:
    """A subclass names its `_losses`, and gives `_loss_for` and `_encoded_target`."""

    _has_classes = False
    _losses: tuple[str, ...]
    _ensemble: Ensemble
    _columns: tuple[Column, ...]
    _loss: Loss
    _gains: Floats  # (features,)
    _seed: int
    # While a scorer is asked about a round: the rows that it gets, and their scores.
    _known: tuple[Floats, Floats] | None = None
    categorical_features: Any
    n_jobs: int | None

    def fit(
        self, X: Any, y: Any, sample_weight: Any = None, *,
        X_val: Any = None, y_val: Any = None, sample_weight_val: Any = None,
    ) -> Self:  # fmt: skip
        """Grow the trees. Early stopping watches `X_val` if it is given, and else holds rows out.

        A row of weight 0 is treated as absent.
        """
        self._check_parameters()
        if vars(self)["warm_start"] and self.__sklearn_is_fitted__():
            training, earlier = self._encoded(X, y, sample_weight), self._ensemble
        else:
            training, earlier = self._start_fit(X, y, sample_weight), None
            self._seed = self._draw_seed()
        if (X_val is None) != (y_val is None) or (X_val is None and sample_weight_val is not None):
            raise InputError("X_val and y_val go together, and sample_weight_val needs both.")
        validation = None if X_val is None else self._encoded(X_val, y_val, sample_weight_val)
        with thread_limit(self.n_jobs):
            fit_rounds(self, training, validation, earlier)
        return self

    @property
    def n_iter_(self) -> int:
        """The rounds that were grown."""
        check_fitted(self, "_ensemble")
        return self._ensemble.n_trees // len(self._ensemble.start)

    @property
    def feature_importances_(self) -> Floats:
        """Each column's share of the gains of all splits; all 0 if there is no split."""
        check_fitted(self, "_ensemble")
        return self._gains / (self._gains.sum() or 1.0)

    def __sklearn_is_fitted__(self) -> bool:
        return hasattr(self, "_ensemble")

    def _loss_for(self, training: TrainingSet) -> Loss:
        """Also refuses a target that the loss does not suit."""
        raise NotImplementedError

    def _encoded_target(self, y: Any, n_rows: int) -> Array:
        raise NotImplementedError

    def _check_parameters(self) -> None:
        given = vars(self)
        check_choice("loss", given["loss"], self._losses)
        check_number("learning_rate", given["learning_rate"], 0, 1e6, above=True)
        for name in ("max_iter", "min_samples_leaf", "n_iter_no_change"):
            check_number(name, given[name], 1, integer=True)
        check_number("max_leaf_nodes", given["max_leaf_nodes"], 2, integer=True, optional=True)
        check_number("max_depth", given["max_depth"], 1, integer=True, optional=True)
        check_number("warmup_iter", given["warmup_iter"], 0, 2**31, integer=True)
        check_number("max_thresholds", given["max_thresholds"], 1, 255, integer=True, optional=True)
        check_number("max_bins", given["max_bins"], 2, 255, integer=True)
        for name in ("l2_regularization", "interaction_penalty", "tol"):
            check_number(name, given[name], 0, 1e100)
        for name in ("max_features", "subsample"):
            check_number(name, given[name], 0, 1, above=True)
        size = given["validation_fraction"]
        most = np.inf if isinstance(size, Integral) else 1
        check_number("validation_fraction", size, 0, most, above=True, optional=True)
        check_choice("early_stopping", given["early_stopping"], ("auto", True, False))
        check_flags(self, "warm_start")

    def _start_fit(self, X: Any, y: Any, sample_weight: Any) -> TrainingSet:
        """Check the data, and learn its columns and classes."""
        self.__dict__.pop("_ensemble", None)  # A refused fit must not leave the old trees.
        self._columns, matrix = learn_columns(self, X, self.categorical_features)
        training = check_training(self._columns, matrix, y, sample_weight, self._has_classes)
        if training.classes is not None:
            self.classes_ = training.classes
        is_categorical = np.array([column.levels is not None for column in self._columns])
        self.is_categorical_ = is_categorical if is_categorical.any() else None
        return training

    def _encoded(self, X: Any, y: Any, sample_weight: Any) -> TrainingSet:
        """More rows, in the columns and classes that are already known."""
        matrix = encode_columns(self, X, self._columns)
        target = self._encoded_target(y, len(matrix))
        rows = check_training(self._columns, matrix, target, sample_weight, False)
        return replace(rows, y=target, classes=getattr(self, "classes_", None))

    def _draw_seed(self) -> int:
        return int(random_state_of(vars(self)["random_state"]).randint(2**31 - 1))

    def _growth(self, columns: Sequence[Column], n_classes: int, seed: int) -> Growth:
        given = vars(self)
        groups, most_path_features = read_interactions(given["interaction_cst"], columns)
        return Growth(
            learning_rate=given["learning_rate"],
            most_leaves=given["max_leaf_nodes"],
            most_depth=given["max_depth"],
            least_rows=given["min_samples_leaf"],
            l2=given["l2_regularization"],
            column_share=given["max_features"],
            row_share=given["subsample"],
            interaction_penalty=given["interaction_penalty"],
            warmup=given["warmup_iter"],
            most_cuts=given["max_thresholds"],
            directions=read_directions(given["monotonic_cst"], columns, n_classes),
            groups=groups,
            most_path_features=most_path_features,
            seed=seed,
        )

    def _scores(self, X: Any) -> Floats:
        if self._known is not None and X is self._known[0]:
            return self._known[1]
        check_fitted(self, "_ensemble")
        with thread_limit(self.n_jobs):
            return predict_scores(self._ensemble, encode_columns(self, X, self._columns))

    def _staged_scores(self, X: Any) -> Iterator[Floats]:
        check_fitted(self, "_ensemble")
        ensemble, step = self._ensemble, len(self._ensemble.start)
        stages = range(step, ensemble.n_trees + 1, step)
        for scores in staged_scores(ensemble, encode_columns(self, X, self._columns), stages):
            yield scores.copy()  # The caller may change it.

    def _ensemble_in_input_codes(self) -> Ensemble:
        """The trees for the input itself, where that was a matrix of whole-number codes."""
        ensemble = self._ensemble
        features = np.zeros(len(ensemble.level_bits), np.intp)
        features[ensemble.level_set[ensemble.level_set >= 0]] = ensemble.column[
            ensemble.level_set >= 0
        ]
        known = (self._columns[feature].levels or () for feature in features)
        pairs = zip(known, ensemble.level_sets(), strict=True)
        sets = [[int(levels[at]) for at in positions] for levels, positions in pairs]
        return replace(ensemble, level_bits=level_bits(sets))

    def _search_axes(self, X: Any, y: Any) -> Mapping[str, Axis]:
        rounds = (10, 15, 20, 30, 50, 70, 100, 150, 200, 300, 500)
        return {
            "max_iter": Axis("low", rounds, 1, 10_000, integer=True),
            "max_leaf_nodes": Axis("low", (4, 31), 2, 1024, integer=True),
            "max_depth": Axis("low", (), 1, 32, integer=True),
            "min_samples_leaf": Axis("high", (), 1, integer=True),
            "l2_regularization": Axis("high"),
            "interaction_penalty": Axis("high"),
        }

    def _search_path(
        self, X: Any, y: Any, candidates: Sequence[Candidate], sample_weight: Any = None
    ) -> Path | None:
        if not (estimators := candidate_estimators(self, candidates)):
            return None
        reader = copy(self)
        training = reader._start_fit(X, y, sample_weight)
        return BoostingPath(estimators, reader._columns, training)
