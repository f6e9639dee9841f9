"""What each step from the most readable model to the most accurate buys."""

import msgspec

from foldwise.study.assess.figures import Figure
from foldwise.study.choose.comparison import Trial
from foldwise.study.choose.family_choice import Selection
from foldwise.study.choose.fold_scores import paired_gap
from foldwise.study.choose.ties import best_of


class Step(msgspec.Struct, frozen=True):
    """The leaderboard has its score and its size. The first step is compared with guessing."""

    model: str
    gain: float | None  # Its score less the best one below it, paired by fold. None if untried.
    standard_error: float | None


class ReadableChoice(msgspec.Struct, frozen=True):
    """The best readable model, which is saved beside a chosen one that is not readable."""

    model: str
    test: dict[str, Figure]  # Measured as the chosen model's are, and on the same rows.


def ladder(selection: Selection) -> list[Step]:
    """Empty unless several steps were compared."""
    climb, comparison = selection.climb, selection.climb.comparison
    trials = {trial.family.name: trial for trial in climb.trials}
    steps: list[Step] = []
    below: list[Trial] = []
    for family in sorted(comparison.plan.families, key=lambda family: family.rank):
        if family in climb.untried:
            steps.append(Step(family.name, None, None))
        elif family.on_ladder and (trial := trials.get(family.name)):
            reached = best_of(comparison, below).scores if below else comparison.guessing
            gain, error = paired_gap(trial.scores, reached)
            steps.append(Step(family.name, gain if gain == gain else None, error))
            below.append(trial)
    return steps if len(steps) > 1 else []
