"""Public names that scikit-learn has too, against the installed scikit-learn."""

import inspect
import re
from pathlib import Path

import numpy as np
import pytest
from sklearn import (
    calibration,
    ensemble,
    linear_model,
    metrics,
    model_selection,
    neighbors,
    svm,
    tree,
)

import foldwise
from foldwise import InputError

pytestmark = pytest.mark.filterwarnings("ignore::FutureWarning")

MANUAL = (Path(__file__).parents[1] / "docs" / "scikit-learn.md").read_text(encoding="utf-8")
TWINS = {
    name: (getattr(ours, name), getattr(theirs, name))
    for ours in (foldwise, foldwise.metrics)
    for theirs in (
        calibration,
        ensemble,
        linear_model,
        metrics,
        model_selection,
        neighbors,
        svm,
        tree,
    )
    for name in ours.__all__
    if callable(getattr(theirs, name, None)) and name != "plot_tree"  # It hands its options on.
}
CLASSES = [name for name, (ours, _) in TWINS.items() if inspect.isclass(ours)]
RANDOM = np.random.default_rng(0)
X = RANDOM.normal(size=(80, 3)).astype(np.float32).astype(float)
Y = (X[:, 0] + RANDOM.normal(size=80) > 0.6).astype(int)
P = RANDOM.random(80)


def is_listed(name):
    return re.search(rf"`{name}\b", MANUAL)


def defaults(function):
    parameters = inspect.signature(function).parameters.values()
    return {each.name: each.default for each in parameters if each.default is not each.empty}


def positional(function):
    parameters = inspect.signature(function).parameters.values()
    return [each.name for each in parameters if each.kind == each.POSITIONAL_OR_KEYWORD]


def run(name, function, **options):
    """Use a public name in the plainest way."""
    if name == "GridSearchCV":
        return function(foldwise.SVC(), {"C": [1]}, **options).fit(X, Y)
    if name in CLASSES:
        return function(**options).fit(X, Y)
    if name.startswith("export"):
        return function(foldwise.DecisionTreeClassifier().fit(X, Y), **options)
    second = positional(function)[1]
    options |= {second: P.round() if second == "y_pred" else P}
    return function(Y, **options, **({"beta": 2} if name == "fbeta_score" else {}))


@pytest.mark.parametrize("name", TWINS)
def test_every_parameter_is_accepted_at_scikit_learns_default(name):
    ours, theirs = TWINS[name]
    found = run(name, ours, **defaults(theirs))
    if name.startswith("RandomForest"):  # The two libraries draw other rows and columns.
        assert np.abs(found.predict(X) - run(name, theirs).predict(X)).mean() < 0.07
    elif name in CLASSES:
        expected = run(name, theirs).predict(X)
        np.testing.assert_allclose(found.predict(X), expected, atol=1e-9)
    elif not name.startswith("export"):
        for part, expected in zip(
            *(r if isinstance(r, tuple) else [r] for r in (found, run(name, theirs))), strict=True
        ):
            np.testing.assert_allclose(part, expected)


@pytest.mark.parametrize("name", TWINS)
def test_parameters_have_the_same_places_and_other_defaults_are_listed(name):
    ours, theirs = TWINS[name]
    if name != "LogisticRegression":  # Before 1.10, scikit-learn took `penalty` by position.
        assert positional(ours) == positional(theirs)
    own = defaults(ours)
    given = {k: v for k, v in defaults(theirs).items() if v not in ("deprecated", "warn")}
    assert [
        k for k, v in given.items() if repr(own[k]) != repr(v) and own[k] != v and not is_listed(k)
    ] == []


@pytest.mark.parametrize("name", CLASSES)
def test_every_method_and_result_is_offered_or_listed(name):
    ours, theirs = (run(name, each) for each in TWINS[name])
    unused = {"radius", "epsilon", "nu", "unused_param"}  # Left over from their base classes.
    public = [each for each in {*dir(theirs)} - unused if each[0] != "_" and hasattr(theirs, each)]
    assert [each for each in public if not hasattr(ours, each) and not is_listed(each)] == []
    for each in public:
        if inspect.ismethod(method := getattr(theirs, each)) and hasattr(ours, each):
            wanted = positional(method)
            assert positional(getattr(ours, each))[: len(wanted)] == wanted, each


@pytest.mark.parametrize(
    ("name", "parameter", "value"),
    [
        ("LinearRegression", "positive", True),
        ("LogisticRegression", "intercept_scaling", 2),
        ("DecisionTreeClassifier", "splitter", "random"),
        ("RandomForestClassifier", "monotonic_cst", [1, 0, 0]),
        ("DecisionTreeRegressor", "criterion", "poisson"),
        ("LinearSVC", "multi_class", "crammer_singer"),
        ("KNeighborsClassifier", "weights", np.exp),
        ("r2_score", "multioutput", "raw_values"),
        ("mean_absolute_error", "multioutput", [0.3, 0.7]),
    ],
)
def test_an_unsupported_value_is_refused_by_name(name, parameter, value):
    assert is_listed(parameter)
    with pytest.raises(InputError, match=parameter):
        run(name, TWINS[name][0], **{parameter: value})


@pytest.mark.parametrize(
    ("name", "options", "method"),
    [
        ("DecisionTreeClassifier", {"max_depth": 2}, "predict_proba"),
        ("SVC", {"tol": 1e-8}, "decision_function"),
        ("LogisticRegression", {"tol": 1e-8}, "decision_function"),
        ("LinearSVC", {"tol": 1e-8}, "decision_function"),
    ],
)
def test_balanced_classes_meet_sample_weights_as_in_scikit_learn(name, options, method):
    weights = (1 + 4 * Y) * (P + 0.5)
    ours, theirs = (
        each(class_weight="balanced", **options).fit(X, Y, weights) for each in TWINS[name]
    )
    np.testing.assert_allclose(getattr(ours, method)(X), getattr(theirs, method)(X), atol=1e-4)
    if name == "SVC":
        np.testing.assert_allclose(ours.class_weight_, theirs.class_weight_)


@pytest.mark.parametrize("break_ties", [False, True])
@pytest.mark.parametrize("rows", [[[-1], [1]], [[-1], [1], [9]]])
def test_a_row_on_an_svms_boundary_goes_to_the_same_class(rows, break_ties):
    ours, theirs = (
        each(kernel="linear", break_ties=break_ties).fit(rows, range(len(rows)))
        for each in TWINS["SVC"]
    )
    assert ours.predict([[0]]) == theirs.predict([[0]])
    np.testing.assert_allclose(ours.decision_function([[0]]), theirs.decision_function([[0]]))


@pytest.mark.parametrize("name", ["log_loss", "brier_score_loss"])
@pytest.mark.parametrize("given", [P, np.column_stack([1 - P, P])], ids=["one column", "two"])
def test_unsorted_labels_warn_and_leave_the_columns_in_sorted_order(name, given):
    ours, theirs = TWINS[name]
    with pytest.warns(foldwise.FoldwiseWarning, match="sorted order"):
        assert ours(Y, given, labels=[1, 0]) == pytest.approx(theirs(Y, given))


def test_log_loss_takes_its_probabilities_by_either_name_but_once():
    log_loss = foldwise.metrics.log_loss
    assert log_loss(Y, y_pred=P) == log_loss(Y, y_proba=P)
    for arguments in ({}, {"y_pred": P, "y_proba": P}):
        with pytest.raises(InputError, match="y_pred"):
            log_loss(Y, **arguments)


@pytest.mark.filterwarnings("ignore")
@pytest.mark.parametrize("predicted", [[2, 2], [2, 3]])
def test_r2_of_a_constant_need_not_be_finite(predicted):
    np.testing.assert_equal(*(f([2, 2], predicted, force_finite=False) for f in TWINS["r2_score"]))
