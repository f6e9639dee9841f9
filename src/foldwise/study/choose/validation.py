"""The chosen model's outputs for rows that it was not fitted on, and what is learned from them."""

from dataclasses import dataclass

import numpy as np

from foldwise.arrays import Floats, Indices
from foldwise.errors import InputError
from foldwise.families.base.scores import Affine
from foldwise.runtime.threads import map_threads
from foldwise.study.choose.calibration import calibrated, calibration_for
from foldwise.study.choose.comparison import Comparison, Trial
from foldwise.study.choose.cut_off import Cuts, validated_depth
from foldwise.study.choose.finishing import finish
from foldwise.study.choose.splits import Split


@dataclass(frozen=True)
class Validation:
    rows: Indices
    outputs: Floats
    calibration: Affine | None
    decided: Indices | None
    depth: float | None = None  # How deep to flag, for a demand: see `cut_off`.
    suits_demand: bool = True  # Whether the scores of every fold's model were fine enough.
    refusal: str | None = None  # Why no depth meets it, if none does.


def validate(comparison: Comparison, trial: Trial) -> Validation:
    """On every row that was given, also where the families were compared on a sample."""
    family, problem, raws = trial.family, comparison.problem, trial.raws
    splits, demand = trial.splits, problem.goal.demand
    if len(comparison.rows) < len(comparison.all_rows):
        sample = comparison.fitting_sample(family)
        splits = [split.within(sample) for split in comparison.all_splits]
        raws = trial.fits.out_of_fold(trial.recipe, trial.tuning.params, splits)
    rows, calibration = np.concatenate([split.test for split in splits]), None
    if family.calibrated:
        calibration = calibration_for(problem, rows, np.concatenate(raws))
    parts = [calibrated(raw, calibration) for raw in raws]
    outputs, rule = np.concatenate(parts), problem.fixed_rule
    if demand is None or (positive := problem.goal.positive) is None:
        return Validation(rows, outputs, calibration, rule.decide(outputs) if rule else None)

    def own_cuts_and_depths(split: Split) -> tuple[Cuts, Floats]:
        model = finish(trial.train(split.train), calibration, problem, split.train, exact=True)
        assert model.cuts is not None
        return model.cuts, model.cuts.depths(model.outputs(problem.X, split.test)[:, positive])

    cuts, by_split = zip(*map_threads(own_cuts_and_depths, splits), strict=True)
    depths, is_positive = np.concatenate(by_split), problem.y[rows] == positive
    try:
        depth = validated_depth(demand, depths, is_positive, problem.weights_of(rows))
    except InputError as refusal:
        return Validation(rows, outputs, calibration, None, None, False, str(refusal))
    decided = np.where(depths <= depth, positive, 1 - positive)
    suits = all(each.suits(demand) for each in cuts)
    return Validation(rows, outputs, calibration, decided, depth, suits)
