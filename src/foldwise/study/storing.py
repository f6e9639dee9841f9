"""Turns each family's fitted estimator into its stored form.

The second argument is the calibration, for a family that has no probabilities of its own.
"""

from typing import Any

import numpy as np

from foldwise.model import forms
from foldwise.model.forms import Affine


def tree_form(estimator: Any, _: Affine | None) -> forms.TreeForm:
    return forms.TreeForm.of(estimator._tree_in_input_codes())


def linear_form(estimator: Any, calibration: Affine | None) -> forms.LinearForm:
    scores = Affine.of(estimator.coef_, estimator.intercept_)
    return forms.LinearForm(
        calibration.after(scores) if calibration else scores,
        "logit" if hasattr(estimator, "classes_") else "identity",
    )


def additive_form(estimator: Any, _: Affine | None) -> forms.AdditiveForm:
    curves = []
    for effect, column in zip(estimator._model.effects, estimator._columns, strict=True):
        knots, values = effect.knots, effect.values
        if knots is None:
            # The estimator numbers only the levels that it saw; the schema numbers them all.
            codes = np.array(column.levels, dtype=np.intp)
            values = np.tile(effect.missing, (int(codes.max(initial=-1)) + 1, 1))
            values[codes] = effect.values
        stored_knots = None if knots is None else knots.tolist()
        curves.append(forms.Curve(stored_knots, values.tolist(), effect.missing.tolist()))
    return forms.AdditiveForm(estimator._model.intercept.tolist(), curves)


def network_form(estimator: Any, _: Affine | None) -> forms.NetworkForm:
    layers = zip(estimator.coefs_, estimator.intercepts_, strict=True)
    return forms.NetworkForm([Affine.of(weights.T, intercepts) for weights, intercepts in layers])


def kernel_form(estimator: Any, calibration: Affine | None) -> forms.KernelForm:
    assert calibration is not None
    machine, kernel = estimator._machine, estimator._machine.kernel
    return forms.KernelForm(
        kernel.name,
        float(kernel.gamma),
        int(kernel.degree),
        float(kernel.coef0),
        machine.vectors.tolist(),
        machine.counts.tolist(),
        machine.coefficients.tolist(),
        machine.intercepts.tolist(),
        calibration,
    )


def neighbors_form(estimator: Any, _: Affine | None) -> forms.NeighborsForm:
    voters = estimator._electorate
    return forms.NeighborsForm(
        voters.rows.tolist(),
        voters.labels.tolist(),
        voters.row_weights.tolist(),
        int(voters.n_classes),
        int(voters.n_neighbors),
        voters.weighting,
        voters.metric,
        float(voters.p),
    )
