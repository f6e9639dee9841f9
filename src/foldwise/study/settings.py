"""What the user asks of a study, checked against the table and turned into a goal and a plan."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np

from foldwise.arrays import Floats
from foldwise.core.validation import check_choice, check_number, parameters_of
from foldwise.errors import InputError, listing, suggestion
from foldwise.families.base.card import Scaling
from foldwise.families.base.family import Family
from foldwise.families.registry import FAMILIES, REFERENCES
from foldwise.messages import Language
from foldwise.metrics.costs import cost_matrix, miss_cost_matrix
from foldwise.metrics.decisions import Source, default_positive
from foldwise.metrics.registry import METRICS, Task
from foldwise.study.choose.plan import Plan
from foldwise.study.choose.recipes import COMPONENTS
from foldwise.study.problem import Demand, Goal, Problem
from foldwise.table.options import ReadOptions, find_column
from foldwise.table.read.reading import read_table
from foldwise.table.schema import Target

_ALL, _CARD = "all", "scorecard"
_COST_COLUMNS = ("actual", "predicted", "cost")
# The study sets these itself, or could not store a model that changes them.
_RESERVED = {
    "categorical_features",
    "n_jobs",
    "activation",
    "probability",
    "warm_start",
    "monotonic_cst",
}


@dataclass(frozen=True)
class Settings:
    """The arguments of `foldwise.fit` that are not about reading the table."""

    models: tuple[str, ...] = ()
    positive: Any = None
    miss_cost: float | None = None
    costs: Any = None
    metric: str | None = None
    min_recall: float | None = None
    min_precision: float | None = None
    capacity: float | None = None
    threshold: float | None = None
    pca: bool = False
    readable: bool = False
    lang: Language = "en"
    params: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    monotone: Mapping[str, str] = field(default_factory=dict)
    bands: Mapping[str, Sequence[Any]] = field(default_factory=dict)
    points: float | None = None
    odds: float | None = None
    pdo: float | None = None
    by: tuple[str, ...] = ()
    against: str | None = None
    folds: int = 5
    seed: int = 0

    def __post_init__(self) -> None:
        for name in self.models:
            if name not in (*FAMILIES, _ALL):
                raise InputError(f'There is no model "{name}". {suggestion(name, FAMILIES)}')
        if self.metric is not None and self.metric not in METRICS:
            raise InputError(
                f'There is no metric "{self.metric}". {suggestion(self.metric, METRICS)}'
            )
        check_choice("--lang", self.lang, ("en", "zh"))
        check_number("--folds", self.folds, 2, 100, integer=True)
        check_number("--seed", self.seed, 0, 2**32 - 1, integer=True)
        for flag, share in self._shares.items():
            check_number(flag, share, 0, 1, above=True, optional=True)
        if not isinstance(self.monotone, Mapping):
            raise InputError(f'monotone is {self.monotone!r}. Give a dict such as {{"age": "up"}}.')
        check_number("--threshold", self.threshold, 0, 1, optional=True)
        flags = self.decision_flags
        if len(flags) > 1 and flags not in (
            ["--miss-cost", "--threshold"],
            ["--costs", "--threshold"],
        ):
            raise InputError(f"{' and '.join(flags)} each set the cut-off. Give only one of them.")
        if not isinstance(self.bands, Mapping):
            raise InputError(f'bands is {self.bands!r}. Give a dict such as {{"age": [25, 40]}}.')
        self.scaling.check("--")
        for flag in ("bands", "points", "odds", "pdo"):
            if getattr(self, flag) not in (None, {}) and not {_CARD, _ALL} & set(self.models):
                raise InputError(f"--{flag} is for a scorecard. Add --model {_CARD}, or drop it.")

    @property
    def scaling(self) -> Scaling:
        given = {"points": self.points, "odds": self.odds, "pdo": self.pdo}
        return Scaling(**{name: value for name, value in given.items() if value is not None})

    @property
    def _shares(self) -> dict[str, float | None]:
        return {
            "--min-recall": self.min_recall,
            "--min-precision": self.min_precision,
            "--capacity": self.capacity,
        }

    @property
    def demand(self) -> Demand | None:
        sources: tuple[Source, ...] = ("min_recall", "min_precision", "capacity")
        given = ((source, getattr(self, source)) for source in sources)
        return next((Demand(s, float(share)) for s, share in given if share is not None), None)

    @property
    def decision_flags(self) -> list[str]:
        given = {"--miss-cost": self.miss_cost, "--costs": self.costs} | self._shares
        given["--threshold"] = self.threshold
        return [flag for flag, value in given.items() if value is not None]


def make_goal(settings: Settings, target: Target) -> Goal:
    """The metric, the positive class and the costs, for this target."""
    n_classes = len(target.labels)
    flags = settings.decision_flags + ["--positive"] * (settings.positive is not None)
    for flag in flags:
        if not n_classes:
            raise InputError(
                f'{flag} is for classes, but "{target.name}" is read as a quantity. '
                "Drop the flag, or pass --task classification."
            )
        if n_classes > 2 and flag != "--costs":
            raise InputError(
                f'{flag} is for two classes, but "{target.name}" has {n_classes}. '
                "Recode it to two, or give the cost of each mistake with --costs."
            )
    positive = _positive(settings.positive, target) if n_classes == 2 else None
    costs = None
    if settings.miss_cost is not None and positive is not None:
        costs = miss_cost_matrix(settings.miss_cost, positive)
    elif settings.costs is not None:
        costs = _read_costs(settings.costs, target)

    task: Task = "regression" if not n_classes else "binary" if n_classes == 2 else "multiclass"
    usual = "rmse" if not n_classes else "roc_auc" if costs is None else "cost"
    metric = METRICS[settings.metric or usual]
    if task not in metric.tasks:
        suited = [name for name, other in METRICS.items() if task in other.tasks]
        raise InputError(
            f'--metric {metric.name} does not suit "{target.name}", a {target.task} target. '
            f"The choices are {listing(suited, most=20)}."
        )
    if metric.name == "cost" and costs is None:
        raise InputError("--metric cost needs the costs. Give --miss-cost or --costs.")
    if metric.name == "gini":  # It puts models in the same order.
        metric = METRICS["roc_auc"]
    threshold = None if settings.threshold is None else float(settings.threshold)
    return Goal(metric, positive, costs, settings.demand, threshold)


def make_plan(settings: Settings, problem: Problem) -> tuple[Plan, list[Family]]:
    """The plan, and the families that are skipped because the table is too large."""
    families, skipped = _families(settings, problem)
    if settings.pca and all(problem.categories):
        raise InputError("--pca rotates the numeric columns, and this table has none. Drop --pca.")
    if problem.directions:
        _check_monotone(settings, families)
    overrides = _overrides(settings, families, problem)
    asked = [each for each in families if settings.models or overrides.get(each.name)]
    references = [
        family
        for family in families
        if (problem.directions and not family.monotone)
        or (settings.readable and not family.readable)
    ]
    if len(references) == len(families):
        raise InputError(
            f"--readable leaves none of the models {listing(each.name for each in families)} to "
            "choose. Add a readable one to --model, such as additive, or drop --readable."
        )
    if len(families) > 1 and not problem.directions:
        names = [family.name for family in families]
        added = [family for family in REFERENCES if family.name not in names]
        families, references = families + added, references + added
    compared, in_full = (frozenset(each.name for each in own) for own in (references, asked))
    plan = Plan(
        tuple(families),
        overrides,
        settings.pca,
        settings.folds,
        compared,
        in_full,
        settings.readable,
    )
    return plan, skipped


def _families(settings: Settings, problem: Problem) -> tuple[list[Family], list[Family]]:
    suited = [family for family in FAMILIES.values() if problem.task in family.tasks]
    names = [family.name for family in suited]
    for name in settings.models:
        if name not in (*names, _ALL):
            outcome = "classes" if problem.n_classes else "a quantity"
            if problem.n_classes and "binary" in FAMILIES[name].tasks:
                outcome = f"{problem.n_classes} classes, only two"
            raise InputError(
                f'The model "{name}" cannot predict {outcome}. Choose from '
                f"{listing(names, most=12)}, or change the task with --task."
            )
    wanted = suited
    if not settings.models:
        wanted = [family for family in suited if family.default]
    elif _ALL not in settings.models:
        wanted = [family for family in suited if family.name in settings.models]
    for family in wanted if settings.pca else ():
        if not family.rotates and family.name in settings.models:
            raise InputError(
                f"--pca mixes the columns, which a {family.name} cannot take. Drop it."
            )
    wanted = [family for family in wanted if family.rotates or not settings.pca]
    if settings.readable and not (settings.models or settings.params):
        wanted = [family for family in wanted if family.readable or family.on_ladder]
    skipped = [f for f in wanted if f.is_too_slow_for(problem) and f.name not in settings.models]
    return [family for family in wanted if family not in skipped], skipped


def _check_monotone(settings: Settings, families: list[Family]) -> None:
    if settings.pca:
        raise InputError("--pca mixes the columns, so --monotone cannot hold. Give one of them.")
    if not any(family.monotone for family in families):
        obedient = (family.name for family in FAMILIES.values() if family.monotone)
        raise InputError(
            f"None of the models {listing(settings.models)} can obey --monotone. "
            f"Add one of {listing(obedient)} to --model."
        )


def _overrides(
    settings: Settings, families: list[Family], problem: Problem
) -> dict[str, dict[str, Sequence[Any]]]:
    """NAME goes to every family that has such a parameter, and FAMILY.NAME to that one alone."""
    if not settings.params:
        return {}
    shared = {COMPONENTS} if settings.pca else set()
    known = {
        family.name: (set(parameters_of(family.build(problem, manual=True))) - _RESERVED) | shared
        for family in families
    }
    overrides: dict[str, dict[str, Sequence[Any]]] = {name: {} for name in known}
    for key, values in settings.params.items():
        owner, _, name = key.rpartition(".")
        takers = [each for each in known if name in known[each] and owner in ("", each)]
        if not takers:
            choices = sorted({f"{each}.{p}" if owner else p for each in known for p in known[each]})
            raise InputError(
                f"--param {key}: none of the models {listing(known, most=12)} has that parameter. "
                + suggestion(key, choices)
            )
        if not len(values):
            raise InputError(f"--param {key} has no values. Write it as {key}=1,2,3.")
        for taker in takers:
            overrides[taker][name] = [v.item() if isinstance(v, np.generic) else v for v in values]
    return overrides


def _positive(wanted: Any, target: Target) -> int:
    if wanted is None:
        return default_positive(target.labels, [level.count for level in target.levels])
    for fold in (str, str.casefold):
        for position, (label, level) in enumerate(zip(target.labels, target.levels, strict=True)):
            spellings = {fold(text.strip()) for text in (str(label), level.name, *level.spellings)}
            if wanted == label or fold(str(wanted).strip()) in spellings:
                return position
    raise InputError(
        f'--positive is "{wanted}", but the classes of "{target.name}" are '
        f"{listing(level.name for level in target.levels)}. Give one of them."
    )


def _read_costs(source: Any, target: Target) -> Floats:
    table = read_table(source, ReadOptions(header_row=1, keep_footer=True))
    names = [find_column(name, table.frame.columns) for name in _COST_COLUMNS]
    if None in names:
        raise InputError(
            f"{table.name} has the columns {listing(table.frame.columns)}, but a table of costs "
            f"needs {listing(_COST_COLUMNS)}. Rename or add them."
        )
    return cost_matrix(table.frame.select(names).iter_rows(), target.labels, table.name)
