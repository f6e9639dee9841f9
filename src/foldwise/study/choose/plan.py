"""Which families a study compares, and how thoroughly."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from foldwise.families.base.family import Family
from foldwise.study.choose.recipes import Recipe
from foldwise.study.problem import Problem


@dataclass(frozen=True)
class Plan:
    """`overrides` maps a family's name to values for its parameters."""

    families: tuple[Family, ...]
    overrides: Mapping[str, Mapping[str, Sequence[Any]]]
    pca: bool
    folds: int
    references: frozenset[str] = frozenset()  # Families that are compared, but cannot be chosen.
    in_full: frozenset[str] = frozenset()  # Families that the user asked for, and no rule stops.
    readable: bool = False  # Only a readable model may be chosen.

    def recipe(self, family: Family, problem: Problem) -> Recipe:
        pca = self.pca and family.name not in self.references
        return Recipe(family, problem, pca, manual=bool(self.overrides.get(family.name)))

    def may_stop(self, family: Family) -> bool:
        return family.name not in self.in_full

    def for_outer_folds(self) -> "Plan":
        """Without the references that have no part in any choice."""
        scouts = {family.scout for family in self.families if self.may_stop(family)}
        idle = self.references - scouts
        return replace(self, families=tuple(f for f in self.families if f.name not in idle))
