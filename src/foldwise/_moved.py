"""Keeps old pickles loading. A pickle names each class by its module, and modules have moved.

`tests/releases` holds each release's pickles. When one of their classes moves, add a line here.
"""

import sys
from importlib import import_module
from importlib.machinery import ModuleSpec
from types import ModuleType
from typing import Any

# From an old module to its new name, or from an old class to its new module and name.
_MOVED = {
    "columns": "core.columns",
    "findings": "core.findings",
    "linear.additive": "families.additive.estimator",
    "linear.additive:Curve": "families.additive.base:Curve",
    "linear.assumptions": "families.linear.inference.assumptions",
    "linear.curves": "families.additive.curves",
    "linear.curves:Effect": "families.base.effects:Effect",
    "linear.likelihood": "families.linear.inference.likelihood",
    "linear.logistic": "families.linear.logistic",
    "linear.logistic_summary": "families.linear.inference.logistic_summary",
    "linear.regression": "families.linear.regression",
    "linear.regression_summary": "families.linear.inference.regression_summary",
    "linear.separation": "families.linear.inference.separation",
    "linear.summary": "families.linear.inference.summary",
    "linear.svc": "families.linear.svc",
    "model.encoding": "families.base.encoding",
    "model.forms:AdditiveForm": "families.additive.form:AdditiveForm",
    "model.forms:Affine": "families.base.scores:Affine",
    "model.forms:Curve": "families.additive.form:StoredEffect",
    "model.forms:KernelForm": "families.svm.form:KernelForm",
    "model.forms:LinearForm": "families.linear.form:LinearForm",
    "model.forms:NeighborsForm": "families.neighbors.form:NeighborsForm",
    "model.forms:NetworkForm": "families.network.form:NetworkForm",
    "model.forms:TreeForm": "families.tree.form:TreeForm",
    "neighbors.electorate:Electorate": "families.neighbors.fitted:FittedNeighbors",
    "neighbors.estimator": "families.neighbors.estimator",
    "study.charts": "study.describe.charts",
    "study.class_charts": "study.describe.class_charts",
    "study.effects:ColumnEffect": "study.describe.effects:EffectView",
    "study.effects:Effects": "_moved:_effects_view",
    "study.figures": "study.assess.figures",
    "study.importance": "study.assess.importance",
    "study.leaderboard": "study.describe.leaderboard",
    "study.residual_charts": "study.describe.residual_charts",
    "study.tree_view": "study.describe.tree_view",
    "svm.calibration": "families.svm.calibration",
    "svm.estimator": "families.svm.estimator",
    "svm.kernels": "families.svm.kernels",
    "svm.machine": "families.svm.machine",
    "tree.c45.estimator": "families.tree.c45.estimator",
    "tree.cart": "families.tree.cart.estimator",
    "tree.drawing": "families.tree.drawing",
    "tree.nodes": "families.tree.fitted.nodes",
    "tree.oblique.estimator": "families.tree.oblique.estimator",
    "tree.optimal.estimator": "families.tree.optimal.estimator",
}


def _effects_view(model: str, scale: Any, columns: Any) -> Any:
    """Release 0.1.0 did not store `centred`."""
    from foldwise.study.describe.effects import EffectsView

    return EffectsView(model, scale, columns, centred=model == "additive")


def _find(module: str, name: str) -> Any:
    if f"{module}:{name}" in _MOVED:
        module, name = _MOVED[f"{module}:{name}"].split(":")
    elif module in _MOVED and not name.startswith("__"):
        module = _MOVED[module]
    else:
        raise AttributeError(f"module 'foldwise.{module}' has no attribute {name!r}")
    return getattr(import_module(f"foldwise.{module}"), name)


class _OldModules:
    """An importer of last resort, so a real package may take an old name such as `foldwise.tree`.

    That must be a package, and not a single file, for Python to look for the modules within it.
    """

    def find_spec(self, name: str, path: Any = None, target: Any = None) -> ModuleSpec | None:
        old = (f"foldwise.{each.partition(':')[0]}." for each in _MOVED)
        if not any(each.startswith(f"{name}.") for each in old):
            return None
        return ModuleSpec(name, self, is_package=True)  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        old = module.__name__.removeprefix("foldwise.")
        vars(module)["__getattr__"] = lambda name: _find(old, name)


def install() -> None:
    sys.meta_path.append(_OldModules())
