import numpy as np

from foldwise.study.duplicates import copied_rows, excess_duplicates, merge_groups

RANDOM = np.random.default_rng(0)


def test_copies_are_found_and_grouped():
    X = RANDOM.integers(0, 50, (400, 5)).astype(float)
    X[::7, 2] = np.nan
    found = excess_duplicates(np.vstack([X, X[:60]]), seed=0)
    assert found.count == 60
    np.testing.assert_array_equal(found.groups[400:], found.groups[:60])
    assert len(set(found.groups)) == 400


def test_repeats_that_chance_explains_are_not_copies():
    few_combinations = RANDOM.integers(0, 3, (2_000, 4)).astype(float)
    assert excess_duplicates(few_combinations, seed=0) is None
    assert copied_rows(few_combinations[:500], few_combinations[500:], seed=0) == 0


def test_rows_copied_into_a_test_table_are_counted():
    X = RANDOM.normal(size=(300, 3))
    assert copied_rows(X[200:], X[:230], seed=0) == 30


def test_merged_groups_follow_chains():
    merged = merge_groups(np.array([0, 0, 1, 2, 3]), np.array([0, 1, 1, 2, 2]))
    assert merged[0] == merged[1] == merged[2] != merged[3] == merged[4]
