"""Picks the models whose rules and effects a study shows."""

import numpy as np

from foldwise.families.base.family import TUNING_ROWS
from foldwise.model.deployed import DeployedModel
from foldwise.runtime.threads import map_threads
from foldwise.study.choose.family_choice import Selection
from foldwise.study.describe.effects import EffectsView, effects_view
from foldwise.study.describe.shapley_effects import shapley_view
from foldwise.study.describe.tree_view import TreeView, tree_view
from foldwise.study.problem import Problem
from foldwise.study.splitting import Splitter

_DESCRIBED_ROWS = 20_000


def explanations(
    model: DeployedModel,
    readable: DeployedModel | None,
    problem: Problem,
    splitter: Splitter,
    selection: Selection,
) -> tuple[TreeView | None, list[EffectsView]]:
    """Views of the saved models, and of the readable families that were tuned beside them."""
    everything = np.arange(len(problem.y))
    rows = np.flatnonzero(splitter.sample(everything, TUNING_ROWS))
    fitted = [(each.name, each.form, each.encoding) for each in (model, readable) if each]
    saved = [name for name, _, _ in fitted]
    others = [t for t in selection.climb.trials if t.family.explains and t.family.name not in saved]
    for trained in map_threads(lambda trial: trial.train(rows), others):
        fitted.append((trained.family.name, trained.form(None), trained.encoding))

    X = problem.X[splitter.sample(everything, _DESCRIBED_ROWS)]
    tree, effects = None, [shapley_view(model, X)] if model.form.can("shapley") else []
    for name, form, encoding in fitted:
        if form.can("as_tree") and tree is None:
            inputs = encoding.describe(model.schema.features)
            tree = tree_view(name, form.as_tree(), inputs, model.rule, model.lang)
        if form.can("effects"):
            own, scale = form.effects(model.schema, encoding), form.scale(model.n_outputs)
            effects.append(effects_view(name, own, scale, model, problem, X))
    return tree, effects
