"""Tunes families on the same folds of some rows, so that their scores can be compared."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import cached_property, partial

import numpy as np

from foldwise.arrays import Floats, Indices, Mask
from foldwise.families.base.family import TUNING_ROWS, Family, Grid
from foldwise.families.base.scores import Affine, class_probabilities
from foldwise.families.base.size import READABLE_RULES, Size
from foldwise.study.choose import fold_scores
from foldwise.study.choose.calibration import calibrated, calibration_for
from foldwise.study.choose.fits import Fits
from foldwise.study.choose.parameter_choice import Tuning, grid_for, tune
from foldwise.study.choose.plan import Plan
from foldwise.study.choose.recipes import Recipe, Trained
from foldwise.study.choose.rounds import tune_rounds
from foldwise.study.choose.splits import Split
from foldwise.study.problem import Problem
from foldwise.study.splitting import Splitter

# A sampled family's best candidate is validated again, fitted on this many times its sample.
_VALIDATION_FACTOR = 3


@dataclass(frozen=True)
class Shared:
    """What all the choices of a study have in common."""

    problem: Problem
    splitter: Splitter
    fits: Fits
    pool: Indices  # Samples are drawn from these rows, so that all choices get the same ones.
    report: Callable[
        [str, float], object
    ]  # Gets a family's name, and a finished share of its work.


@dataclass(frozen=True, eq=False)
class Trial:
    """A tuned family, with its score on each of the study's folds."""

    recipe: Recipe
    fits: Fits
    tuning: Tuning
    splits: Sequence[Split]
    raws: list[Floats]  # For each split's test rows.
    outputs: list[Floats]  # The same, once calibrated.
    scores: Floats
    rows: int  # How many it was tuned on.
    stopped: bool = False  # It had only a first look.

    @property
    def family(self) -> Family:
        return self.recipe.family

    @property
    def is_readable(self) -> bool:
        family = self.family
        if not family.is_readable_with(self.tuning.params):
            return False
        if family.size_limit or not family.form.can("as_tree"):
            return True
        # No parameter limits this kind of tree, so its rules are counted.
        return self._size is not None and self._size.rules <= READABLE_RULES

    def train(self, rows: Indices) -> Trained:
        return self.fits.train(self.recipe, self.tuning.params, rows)

    @property
    def size(self) -> Size | None:
        """That of the last split's model, if it is a readable one."""
        return self._size if self.is_readable else None

    @cached_property
    def _size(self) -> Size | None:
        return self.train(self.splits[-1].train).form(None).size


class Comparison:
    """The rows on which families compete: all that were given, or a sample of a large table."""

    def __init__(
        self, shared: Shared, plan: Plan, rows: Indices, splits: list[Split], fewest_rows: int
    ) -> None:
        """Grids are made for `fewest_rows`, which is at most any split's training rows."""
        self.shared, self.plan, self.problem = shared, plan, shared.problem
        self.all_rows, self.all_splits, self._fewest_rows = rows, splits, fewest_rows
        inside = self.sample(TUNING_ROWS)
        self.rows = rows[inside[rows]]
        self.splits = [
            split
            for split in (each.within(inside, inside) for each in splits)
            if inside[split.train].all() and inside[split.test].all()
        ]
        self._seen = self.problem.take(self.rows)
        # One guess for all folds, so that it ranks no row above another.
        guess = self.problem.guess(self.rows)
        self.guesses = [np.tile(guess, (len(split.test), 1)) for split in self.splits]
        self.guessing = self._scores(self.guesses)
        self.negligible = fold_scores.negligible_gap(self.guessing, self.problem.goal.metric)

    def sample(self, size: int) -> Mask:
        return self.shared.splitter.sample(self.shared.pool, min(size, TUNING_ROWS))

    def fitting_sample(self, family: Family) -> Mask:
        return self.sample(_VALIDATION_FACTOR * family.tuning_rows)

    def trial(self, family: Family) -> Trial:
        """Tune it in full."""
        fits = self.shared.fits
        recipe, on_job = self.plan.recipe(family, self.problem), partial(self.report, family)
        sample, fitting = self.sample(family.tuning_rows), self.fitting_sample(family)
        splits = [split.within(sample, sample) for split in self.splits]
        grid = self._grid(recipe, splits)
        validated = [split.within(fitting) for split in self.splits]
        if all(len(values) == 1 for values in grid.values()):
            sample, splits = fitting, validated
        if family.in_rounds and not (recipe.manual or recipe.pca):
            tuning = tune_rounds(fits, recipe, grid, splits, on_job)
        else:
            tuning = tune(fits, recipe, grid, splits, self.negligible, on_job)
        raws = tuning.outputs if splits is validated or sample[self.rows].all() else None
        raws = raws or fits.out_of_fold(recipe, tuning.params, validated)
        outputs = self._calibrated(raws, cross=True) if family.calibrated else raws
        scores, rows = self._scores(outputs), int(sample[self.rows].sum())
        return Trial(recipe, fits, tuning, validated, raws, outputs, scores, rows)

    def first_look(self, family: Family, grid: Grid, size: int) -> Trial:
        """One candidate, fitted on a sample and scored on the same rows as the other families."""
        fits = self.shared.fits
        recipe, sample = self.plan.recipe(family, self.problem), self.sample(size)
        splits = [split.within(sample) for split in self.splits]
        tuning = tune(fits, recipe, grid, splits, self.negligible, lambda share: None)
        outputs = raws = tuning.outputs or fits.out_of_fold(recipe, tuning.params, splits)
        if family.calibrated:  # One calibration for all folds flatters it a little, and is quicker.
            outputs = self._calibrated(raws, cross=False)
        scores, rows = self._scores(outputs), int(sample[self.rows].sum())
        return Trial(recipe, fits, tuning, splits, raws, outputs, scores, rows, stopped=True)

    def finds_pairs(self, family: Family) -> bool:
        """On the first two splits, whose fits then serve its trial too."""
        recipe, fitting = self.plan.recipe(family, self.problem), self.fitting_sample(family)
        splits = [split.within(fitting) for split in self.splits[:2]]
        tuning = tune(
            self.shared.fits, recipe, self._grid(recipe, splits), splits, 0, lambda _: None
        )
        models = (self.shared.fits.train(recipe, tuning.params, split.train) for split in splits)
        return any(size and size.pairs for size in (model.form(None).size for model in models))

    def middle_of_grid(self, family: Family) -> Grid:
        assert family.first_look is not None
        grid = self._grid(self.plan.recipe(family, self.problem), self.splits)
        places = family.first_look.places
        return {
            name: [values[round(places.get(name, 1) * (len(values) - 1))]]
            for name, values in grid.items()
        }

    def report(self, family: Family, share: float) -> None:
        self.shared.report(family.name, share)

    def _grid(self, recipe: Recipe, splits: Sequence[Split]) -> Grid:
        family, plan = recipe.family, self.plan
        rows = min(self._fewest_rows, *(len(split.train) for split in splits))
        stays_readable = plan.readable or plan.may_stop(family)
        return grid_for(recipe, self._seen, rows, plan.overrides.get(family.name), stays_readable)

    def _scores(self, outputs: list[Floats]) -> Floats:
        pairs = zip(self.splits, outputs, strict=True)
        return np.array([self.problem.score(split.test, part) for split, part in pairs])

    def _calibrated(self, margins: list[Floats], cross: bool) -> list[Floats]:
        """Each fold's probabilities. With `cross`, only the other folds' margins calibrate them."""
        problem, folds = self.problem, range(len(margins))
        only_order_counts = problem.goal.metric.needs == "scores" and problem.goal.costs is None
        if problem.n_classes == 2 and only_order_counts:
            return list(map(class_probabilities, margins))

        def calibration(among: Sequence[int]) -> Affine:
            rows = np.concatenate([self.splits[at].test for at in among])
            return calibration_for(problem, rows, np.concatenate([margins[at] for at in among]))

        if cross and len(margins) > 1:
            maps = [calibration([at for at in folds if at != held]) for held in folds]
        else:
            maps = [calibration(folds)] * len(margins)
        return list(map(calibrated, margins, maps))
