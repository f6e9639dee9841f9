import numpy as np
from sklearn.decomposition import PCA
from sklearn.preprocessing import scale

from foldwise.study.choose.preparation import learn_encoding

NAN = np.nan
X = np.array([[1, 0, 7], [3, 1, 7], [NAN, 1, 7], [5, 2, 7]], dtype=float)
CATEGORIES = (False, True, False)


def test_numbers_are_standardised_and_blanks_are_flagged():
    encoded = learn_encoding(X, CATEGORIES, "distances").transform(X)
    z = 2 / np.std([1, 3, 5])
    expected = [[-z, 0, 1, 0, 0], [0, 0, 0, 1, 0], [0, 1, 0, 1, 0], [z, 0, 0, 0, 1]]
    np.testing.assert_allclose(encoded, expected, atol=1e-15)


def test_effects_compare_with_the_commonest_level_which_an_unseen_one_joins():
    encoding = learn_encoding(X, CATEGORIES, "reference")
    encoded = encoding.transform(np.array([[3, 1, 7], [3, NAN, 7], [3, 2, 7]]))
    np.testing.assert_array_equal(encoded[:, 2:], [[0, 0], [0, 0], [0, 1]])


def test_extreme_units_standardise_alike():
    column = np.random.default_rng(0).normal(size=(50, 1))
    X = column * [1e-200, 1, 1e200]
    encoded = learn_encoding(X, (False,) * 3, "reference").transform(X)
    np.testing.assert_allclose(encoded, np.tile(scale(column), 3), atol=1e-12)


def test_rotation_equals_pca_of_the_standardised_numbers():
    random = np.random.default_rng(0)
    numbers = random.normal(size=(80, 4)) @ random.normal(size=(4, 4))
    levels = random.integers(0, 3, 80)
    X = np.column_stack([numbers, levels])
    encoded = learn_encoding(X, (False,) * 4 + (True,), "native", components=2).transform(X)
    np.testing.assert_array_equal(encoded[:, 0], levels)
    np.testing.assert_allclose(encoded[:, 1:], PCA(2).fit_transform(scale(numbers)), atol=1e-9)
