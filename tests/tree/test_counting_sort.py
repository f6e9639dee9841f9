import numpy as np
import pytest

from foldwise.tree.counting_sort import sort_entries


@pytest.mark.parametrize("rows", [100, 5_000])
def test_counting_equals_comparing_on_both_sides_of_its_limits(rows):
    random, row_bits = np.random.default_rng(0), 13
    keys = [
        random.choice(random.uniform(1, 1e9, distinct), rows).view(np.int64) >> row_bits
        for distinct in (1, 2, 100, 512, 513, 5_000)
    ]
    entries = np.array(keys) << row_bits | np.arange(rows)
    expected = np.sort(entries)
    sort_entries(entries, row_bits)
    np.testing.assert_array_equal(entries, expected)
