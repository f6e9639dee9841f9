"""What both additive estimators share: their terms' parameters, and ways to read the model."""

from collections.abc import Sequence
from numbers import Integral
from typing import Any, NamedTuple

import numpy as np
from scipy.special import ndtri

from foldwise.arrays import Array, Floats
from foldwise.core.columns import Column, encode_columns
from foldwise.core.validation import check_fitted, check_number
from foldwise.errors import InputError, listing, suggestion
from foldwise.families.additive.curves import AdditiveModel
from foldwise.families.additive.engine.fitting import Fit, Posterior, Settings
from foldwise.families.additive.engine.losses import Outcome
from foldwise.families.additive.engine.wide import fit_screened
from foldwise.families.base.constraints import column_position, is_collection, read_directions
from foldwise.families.base.effects import Effect
from foldwise.families.linear.solver.newton import MOST_STEPS
from foldwise.runtime.blas import serial_blas
from foldwise.runtime.threads import thread_limit

USUAL_PAIRS, _MOST_PAIRS = 10, 100


class Curve(NamedTuple):
    """A column's effect on the score, in its own units. With more classes, one per class."""

    x: Array  # (m,): a number's knots, or a category's levels.
    effect: Floats  # (m,) or (m, classes). Straight between knots, and flat beyond them.
    missing: Any  # A float or (classes,): for a blank or an unseen level.


class Band(NamedTuple):
    """An interval around each point of a `Curve`."""

    x: Array
    low: Floats
    high: Floats


class PairTable(NamedTuple):
    """What two columns add together. The last row and column are for blanks and unseen levels."""

    rows: Any  # A number's cuts, each the top of its band, or a list of levels for each band.
    columns: Any
    effect: Floats  # (rows, columns) or (rows, columns, classes)


class AdditiveLearner:
    """The score is an intercept, plus an effect for each column, plus any pairs."""

    smoothing: Any
    alpha: float
    n_knots: int
    tol: float
    max_iter: Any
    n_jobs: int | None
    # An estimator that was pickled before it had these parameters finds them here.
    pairs: Any = 0
    monotonic_cst: Any = None

    _has_bands = True
    _posteriors: list[Posterior] | None = None
    _columns: tuple[Column, ...]
    _model: AdditiveModel

    @property
    def pairs_(self) -> list[tuple[str, str]]:
        check_fitted(self, "intercept_")
        names = [column.name for column in self._columns]
        return [(names[each.columns[0]], names[each.columns[1]]) for each in self._model.pairs]

    def curve(self, column: str | int) -> Curve:
        """The effect of a column, given by name or position, as `(x, effect, missing)`."""
        position = self._position(column)
        effect = self._model.effects[position]
        x, values = self._at_points(position, effect)
        missing = float(effect.missing[0]) if len(effect.missing) == 1 else effect.missing.copy()
        return Curve(x, values, missing)

    def band(self, column: str | int, level: float = 0.95) -> Band:
        """Intervals around a column's `curve`, as `(x, low, high)`. They need `smoothing="auto"`.

        Along a curve they hold the true effect at about this share of the points. With more than
        two classes, they are for each class's effect less the mean of all.
        """
        check_number("level", level, 0, 1 - 1e-12, above=True)
        position = self._position(column)
        effect = self._model.effects[position]
        if effect.errors is None:
            raise InputError('This model has no bands. Fit it with smoothing="auto".')
        x, values = self._at_points(position, effect)
        errors = self._at_points(position, Effect(effect.knots, effect.errors, effect.missing))[1]
        margin = ndtri((1 + level) / 2) * errors
        return Band(x, values - margin, values + margin)

    def pair(self, first: str | int, second: str | int) -> PairTable:
        """The table of one of `pairs_`, as `(rows, columns, effect)`."""
        wanted = [self._position(first), self._position(second)]
        for pair in self._model.pairs:
            if sorted(pair.columns) != sorted(wanted):
                continue
            bands: list[Any] = []
            for side in pair.sides:
                if (levels := self._columns[side.column].levels) is None:
                    bands.append(np.array(side.cuts))
                else:
                    bands.append([[levels[at] for at in own] for own in side.members(len(levels))])
            values = _without_lone_score(pair.values).copy()
            if pair.columns == wanted:
                return PairTable(bands[0], bands[1], values)
            return PairTable(bands[1], bands[0], values.swapaxes(0, 1))
        known = listing(" and ".join(pair) for pair in self.pairs_) if self.pairs_ else "none"
        raise InputError(f"{first!r} and {second!r} are no pair of this model. It has {known}.")

    def contributions(self, X: Any) -> Floats:
        """Each column's effect on each row: (rows, columns), or (rows, columns, classes).

        A pair's effect goes half to each of its columns. With `intercept_`, they add up to the
        score: `decision_function`, or the predicted quantity, or its logarithm.
        """
        check_fitted(self, "intercept_")
        inputs = encode_columns(self, X, self._columns)
        return _without_lone_score(self._model.contributions(inputs))

    def _position(self, column: str | int) -> int:
        check_fitted(self, "intercept_")
        names = [each.name for each in self._columns]
        if column not in (names if isinstance(column, str) else range(len(names))):
            raise InputError(f"There is no column {column!r}. {suggestion(str(column), names)}")
        return names.index(column) if isinstance(column, str) else column

    def _at_points(self, position: int, effect: Effect) -> tuple[Array, Floats]:
        if (levels := self._columns[position].levels) is None:
            return np.array(effect.knots), _without_lone_score(effect.values).copy()
        values = effect.at(np.arange(float(len(levels))))
        return np.array(levels, dtype=object), _without_lone_score(values)

    def _model_scores(self, X: Any) -> Floats:
        check_fitted(self, "intercept_")
        return self._model.scores(encode_columns(self, X, self._columns))

    @property
    def _has_pairs(self) -> bool:
        return bool(len(self.pairs) if is_collection(self.pairs) else self.pairs)

    def _check_terms(self) -> None:
        if isinstance(self.smoothing, str) and self.smoothing != "auto":
            raise InputError(f'smoothing is {self.smoothing!r}. Give a number above 0, or "auto".')
        if not isinstance(self.smoothing, str):
            check_number("smoothing", self.smoothing, 0, 1e9, above=True)
        check_number("alpha", self.alpha, 0, 1e100, above=True)
        check_number("n_knots", self.n_knots, 2, 200, integer=True)
        given = self.pairs
        if is_collection(given):
            is_sound = all(is_collection(each) and len(each) == 2 for each in given)
        else:
            is_count = isinstance(given, Integral) and 0 <= int(given) <= _MOST_PAIRS
            is_sound = is_count or given in ("auto", None)
        if not is_sound:
            raise InputError(
                f'pairs is {given!r}. Give the most pairs to keep, up to {_MOST_PAIRS}, or "auto", '
                'or a list such as [("age", "plan")].'
            )

    def _fit_terms(self, X: Floats, outcome: Outcome) -> Fit:
        columns = self._columns
        found = read_directions(self.monotonic_cst, columns, outcome.loss.n_scores)
        directions = [0] * len(columns) if found is None else found.tolist()
        settings = Settings(
            None if self.smoothing == "auto" else self.smoothing,
            self.alpha,
            self.n_knots,
            self._wanted_pairs(directions),
            directions,
            self.tol,
            MOST_STEPS if self.max_iter is None else self.max_iter,
            self._has_bands,
            posteriors=self._posteriors,
        )
        if not (kept := outcome.counts > 0).all():
            rows = (each[kept] for each in (outcome.y, outcome.counts, outcome.weights))
            X, outcome = X[kept], Outcome(outcome.loss, *rows)
        levels = [None if c.levels is None or c.ordered else len(c.levels) for c in columns]
        with thread_limit(self.n_jobs), serial_blas():
            return fit_screened(X, levels, outcome, settings)

    def _wanted_pairs(self, directions: Sequence[int]) -> int | list[tuple[int, int]]:
        if not is_collection(self.pairs):
            is_usual = self.pairs is True or self.pairs == "auto"
            return USUAL_PAIRS if is_usual else int(self.pairs or 0)
        wanted = []
        for pair in self.pairs:
            first, second = sorted(column_position("pairs", key, self._columns) for key in pair)
            if first == second:
                raise InputError(f"pairs has {pair!r}, which names one column twice. Name two.")
            if directions[first] or directions[second]:
                raise InputError(
                    f"pairs has {pair!r}, but a pair's table could break monotonic_cst, which "
                    "names one of these columns. Leave out the pair or the constraint."
                )
            wanted.append((first, second))
        return list(dict.fromkeys(wanted))


def _without_lone_score(values: Floats) -> Floats:
    return values[..., 0] if values.shape[-1] == 1 else values
