"""Decides which families are worth tuning in full, from the validation rows alone."""

from collections.abc import Callable
from dataclasses import dataclass, field

from foldwise.families.base.family import Family
from foldwise.runtime.threads import map_threads
from foldwise.study.choose.comparison import Comparison, Trial
from foldwise.study.choose.ties import best_of, is_clearly_behind, ties

_FEWEST_ROWS_FOR_PAIRS = 40


@dataclass
class Climb:
    """What became of each family."""

    comparison: Comparison
    trials: list[Trial] = field(default_factory=list)
    errors: dict[str, Exception] = field(default_factory=dict)
    untried: list[Family] = field(default_factory=list)  # Their scouts found too little.

    @property
    def contenders(self) -> list[Trial]:
        references = self.comparison.plan.references
        return [t for t in self.trials if not (t.stopped or t.family.name in references)]


def climb(comparison: Comparison) -> Climb:
    """Tune the ladder and take a first look at the rest. Then go on wherever that may pay."""
    plan, found = comparison.plan, Climb(comparison)
    trials: dict[str, Trial] = {}

    def attempt(step: Callable[[Family], Trial], families: list[Family]) -> None:
        def guarded(family: Family) -> None:
            try:
                trials[family.name] = step(family)
            except Exception as error:  # One family's failure does not end the study.
                found.errors[family.name] = error
                trials.pop(family.name, None)

        # Those that grow in rounds free the interpreter for the others, so they start first.
        map_threads(guarded, sorted(families, key=lambda family: not family.in_rounds))
        found.trials = [trials[family.name] for family in plan.families if family.name in trials]

    def begin(family: Family) -> Trial:
        if family.first_look is None or not plan.may_stop(family):
            return comparison.trial(family)
        grid = comparison.middle_of_grid(family)
        return comparison.first_look(family, grid, family.first_look.rows)

    waiting = [family for family in plan.families if family.scout and plan.may_stop(family)]
    attempt(begin, [family for family in plan.families if family not in waiting])
    found.untried = [family for family in waiting if not _has_room(found, family)]
    attempt(comparison.trial, [family for family in waiting if family not in found.untried])
    attempt(comparison.trial, [t.family for t in found.trials if t.stopped and _is_level(found, t)])
    for family in (*found.untried, *(trial.family for trial in found.trials if trial.stopped)):
        comparison.report(family, 1)
    found.errors = {f.name: found.errors[f.name] for f in plan.families if f.name in found.errors}
    return found


def _has_room(found: Climb, family: Family) -> bool:
    """Whether its scout beats every readable model so far, and one fit of its own finds a pair."""
    scout = next((trial for trial in found.trials if trial.family.name == family.scout), None)
    readable = [trial for trial in found.contenders if trial.is_readable]
    if len(found.comparison.rows) < _FEWEST_ROWS_FOR_PAIRS:
        return False
    if scout and any(ties(found.comparison, trial, scout) for trial in readable):
        return False
    try:
        return found.comparison.finds_pairs(family)
    except Exception:  # Its trial will then record the failure.
        return True


def _is_level(found: Climb, look: Trial) -> bool:
    comparison = found.comparison
    if not found.contenders:
        return True
    return not is_clearly_behind(comparison, look, best_of(comparison, found.contenders))
