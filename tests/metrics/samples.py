"""Small random samples with ties, zero weights, absent classes and labels of several types."""

import numpy as np
from hypothesis import settings
from hypothesis import strategies as st

# scikit-learn takes milliseconds to check its input, which adds up.
against_scikit_learn = settings(max_examples=30)

_NAMES = (
    np.arange(5),
    np.array([-1, 1, 4, 7, 9]),
    np.array([0.0, 1.0, 2.0, 3.0, 1e15]),
    np.array(["a", "b", "fraud", "流失", "留存"]),
    np.array(["a", "b", "fraud", "流失", "留存"], dtype=object),
)


class Sample:
    def __init__(self, seed, n_rows, n_classes):
        random = np.random.default_rng(seed)
        self.classes = _NAMES[random.integers(len(_NAMES))][:n_classes]
        self.codes = random.integers(n_classes, size=n_rows)
        self.truth = self.classes[self.codes]
        self.predicted = self.classes[random.integers(n_classes, size=n_rows)]
        votes = random.integers(random.choice([2, 5, 10**6]), size=(n_rows, n_classes)) + 0.0
        votes[np.arange(n_rows), random.integers(n_classes, size=n_rows)] += 1
        self.probabilities = votes / votes.sum(axis=1, keepdims=True)
        self.scores = self.probabilities[:, -1]
        choices = [None, random.integers(3, size=n_rows), random.exponential(size=n_rows)]
        self.weights = choices[random.integers(3)]
        if self.weights is not None:
            self.weights[0] += 1

    def __repr__(self):
        return repr(vars(self))

    @property
    def has_every_class(self):
        return bool(np.bincount(self.codes, self.weights, len(self.classes)).all())


def samples(fewest_classes=2, most_classes=2):
    classes = st.integers(fewest_classes, most_classes)
    return st.builds(Sample, st.integers(0, 2**32), st.integers(1, 40), classes)


def assert_same(ours, theirs):
    pairs = zip(ours, theirs, strict=True) if isinstance(theirs, tuple) else [(ours, theirs)]
    for mine, reference in pairs:
        assert np.shape(mine) == np.shape(reference)
        np.testing.assert_allclose(mine, reference, rtol=1e-12, atol=1e-12)
