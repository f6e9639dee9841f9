import io

import numpy as np
import pandas as pd
import pytest

from foldwise import (
    DecisionTreeClassifier,
    DecisionTreeRegressor,
    InputError,
    export_graphviz,
    export_text,
)
from foldwise.core.columns import Column
from foldwise.families.tree.fitted import routing
from foldwise.families.tree.fitted.conditions import LevelSet
from foldwise.families.tree.fitted.rules import describe, leaf_rules
from tests.families.tree.oracle import NOMINAL, awkward_table, general_tree


def holds(condition, X):
    x = X[:, condition.column]
    if isinstance(condition, LevelSet):
        known = np.isin(x, condition.levels + condition.excluded)
        return np.where(known, np.isin(x, condition.levels), condition.missing == 1)
    inside = np.full(len(x), not condition.empty)
    inside &= condition.low is None or x > condition.low
    inside &= condition.high is None or x <= condition.high
    return np.where(np.isnan(x), condition.missing == 1, inside)


@pytest.mark.parametrize("seed", range(8))
def test_each_row_meets_the_rule_of_its_leaf_and_no_other(seed):
    rng = np.random.default_rng(seed)
    X, y, _ = awkward_table(rng, 200, 3, weighted=False)
    tree = DecisionTreeClassifier(categorical_features=NOMINAL).fit(X, y)._tree
    new = rng.permuted(X.repeat(5, axis=0), axis=0)
    new[rng.random(new.shape) < 0.1] = np.nan
    new[::20, 4] = 99
    leaves, rules = routing.apply(tree, new), leaf_rules(tree)
    assert sum(rule.rows for rule in rules) == len(X)
    for rule in rules:
        assert len({condition.column for condition in rule.conditions}) == len(rule.conditions)
        met = np.all([holds(condition, new) for condition in rule.conditions], axis=0)
        np.testing.assert_array_equal(met, leaves == rule.leaf)


def test_conditions_on_one_column_become_a_range():
    model = DecisionTreeClassifier().fit([[1], [2], [3], [4], [np.nan]], list("abbaa"))
    assert export_text(model, feature_names=["age"]).splitlines() == [
        "IF (age <= 1.5 or missing) THEN a (2 rows; a: 100.0%)",
        "IF 1.5 < age <= 3.5 THEN b (2 rows; b: 100.0%)",
        "IF age > 3.5 THEN a (1 row; a: 100.0%)",
    ]
    assert export_text(model, max_depth=0) == "IF any row THEN a (5 rows; a: 60.0%, b: 40.0%)\n"


def test_ordered_categories_print_as_their_levels():
    pay = pd.Categorical(["低", "中", "高"], ["低", "中", "高"], ordered=True)
    model = DecisionTreeRegressor(shrinkage=3).fit(pd.DataFrame({"工资": pay}), [0, 0, 3])
    assert export_text(model).splitlines() == [
        "IF 工资 in {低, 中} THEN 0.5 (2 rows; mean 0 before shrinkage)",
        "IF 工资 = 高 THEN 2 (1 row; mean 3 before shrinkage)",
    ]


def test_multiway_and_oblique_branches_are_worded():
    columns = [Column("sky", ("sun", "fog, rain", "hail", "snow")), Column("a"), Column("b")]
    rules = leaf_rules(general_tree())
    assert [describe(rule.conditions[-1], columns) for rule in rules] == [
        "a - 2 * b <= 0.5",
        "a - 2 * b > 0.5",
        '(sky = "fog, rain", or 20% of a missing value)',
        "a is not missing",
        "a is missing",
    ]
    assert describe(rules[-1].conditions[-1], columns, "zh") == "a 缺失"


def test_names_stay_text_in_rules_and_graphs(tmp_path):
    model = DecisionTreeClassifier().fit([[0], [1]], ["<30", "&lt;\\N"])
    names = ['a"; --\n流失']
    assert export_text(model, feature_names=names).count("\n") == 2
    source = export_graphviz(model, feature_names=names, filled=True)
    assert r'0 -> 1 [label="a\"; --\\n流失 <= 0.5"];' in source
    assert r'2 [label="&amp;lt;\\N\n1 row' in source
    export_graphviz(model, tmp_path / "tree.dot", feature_names=names, filled=True)
    export_graphviz(model, stream := io.StringIO(), feature_names=names, filled=True)
    assert (tmp_path / "tree.dot").read_text(encoding="utf-8") == stream.getvalue() == source


def test_wrong_arguments_are_named():
    with pytest.raises(InputError, match="one of foldwise's trees"):
        export_text(object())
    with pytest.raises(InputError, match="class_names has 1 names"):
        export_text(DecisionTreeClassifier().fit([[0], [1]], [0, 1]), class_names=["a"])


def test_a_shrunk_rule_says_whose_probability_it_predicts():
    model = DecisionTreeClassifier(shrinkage=2).fit([[0], [1]], ["no", "yes"])
    assert export_text(model).splitlines()[0] == (
        "IF x0 <= 0.5 THEN no (1 row; no: 100.0%; predicts no: 75.0% after shrinkage)"
    )
