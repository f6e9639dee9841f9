import numpy as np
import pytest

from foldwise import InputError
from foldwise.study.splitting import Splitter

RANDOM = np.random.default_rng(0)
ROWS = np.arange(500)
CLASSES = (RANDOM.random(500) < 0.1).astype(np.intp)


def test_folds_test_every_row_once_and_share_out_each_class():
    folds = Splitter(CLASSES, None, None, 0).folds(ROWS, 5)
    assert sorted(np.concatenate([fold.test for fold in folds])) == list(ROWS)
    assert all(
        len(np.union1d(fold.train, fold.test)) == 500 == len(fold.train) + len(fold.test)
        for fold in folds
    )
    assert np.ptp([CLASSES[fold.test].sum() for fold in folds]) <= 1


def test_a_group_stays_on_one_side():
    groups = RANDOM.integers(0, 60, 500)
    splitter = Splitter(CLASSES, groups, None, 0)
    for fold in [*splitter.folds(ROWS, 5), splitter.holdout(ROWS, 5)]:
        assert not set(groups[fold.train]) & set(groups[fold.test])
        assert 70 < len(fold.test) < 130


@pytest.mark.parametrize("grouped", [False, True])
def test_time_tests_only_on_later_rows(grouped):
    times = RANDOM.integers(0, 24, 500)
    groups = RANDOM.integers(0, 400, 500) if grouped else None
    splitter = Splitter(CLASSES, groups, times, 0)
    folds = [*splitter.folds(ROWS, 5), splitter.holdout(ROWS, 5)]
    assert len(folds) == 6
    for fold in folds:
        assert times[fold.train].max() < times[fold.test].min()
        assert not grouped or not set(groups[fold.train]) & set(groups[fold.test])


@pytest.mark.parametrize(
    ("groups", "times", "cause"),
    [
        (np.zeros(500, int), None, "too few groups"),
        (None, np.zeros(500), "too few distinct values"),
        (ROWS % 10, ROWS // 100, "either --group or --time"),
    ],
)
def test_an_impossible_split_says_why(groups, times, cause):
    with pytest.raises(InputError, match=cause):
        Splitter(CLASSES, groups, times, 0).folds(ROWS, 4)


def test_samples_nest_and_spare_a_rare_class():
    classes = (np.arange(10_000) < 40).astype(np.intp)
    splitter, rows = Splitter(classes, None, None, 0), np.arange(10_000)
    small, large = splitter.sample(rows, 500), splitter.sample(rows, 2_000)
    assert (small.sum(), classes[small].sum()) == (538, 40)
    assert large[small].all()
