import pytest

from foldwise import InputError
from foldwise.metrics.costs import cost_matrix, miss_cost_matrix

MISS, ALARM = ("bad", "good", 5), ("good", "bad", 1)


@pytest.mark.parametrize(
    ("labels", "first", "second"),
    [
        (["a", "b"], " a", "b"),
        ([0, 1], "0.0", 1),
        ([False, True], "FALSE", "true"),
        (["0", "1"], 0, 1),
    ],
)
def test_records_are_matched_to_labels_as_a_file_spells_them(labels, first, second):
    records = [(second, first, "5"), (first, second, 1), (second, second, 0.5)]
    assert cost_matrix(records, labels).tolist() == [[0, 1], [5, 0.5]]


@pytest.mark.parametrize(
    ("records", "message"),
    [
        ([MISS, ("Good", "bad", 1)], 'row 2: column "actual" has "Good".*Did you mean "good"'),
        ([("bad", None, 5)], 'row 1: column "predicted" is blank'),
        ([MISS, ALARM, MISS], "row 3: .* already has a cost in row 1"),
        ([MISS], 'no cost for actual "good", predicted "bad"'),
        ([], "nor for 1 more"),
        ([MISS, ("good", "bad", -1)], "row 2: .* cannot be negative"),
        ([MISS, ("good", "bad", "$5")], 'row 2: column "cost" has "\\$5"'),
        ([MISS, ("good", "bad", None)], 'row 2: column "cost" is blank'),
        ([MISS, ("good", "bad", "inf")], "finite number"),
        ([MISS, ALARM, ("bad", "bad", 9)], "costs 5 and the right decision costs 9"),
        ([("bad", "good", 0), ("good", "bad", 0)], "nothing to decide"),
    ],
)
def test_a_malformed_cost_file_is_explained(records, message):
    with pytest.raises(InputError, match=f"^costs.csv.*{message}"):
        cost_matrix(records, ["bad", "good"], "costs.csv")


@pytest.mark.parametrize("cost", [0, -1, float("nan"), float("inf")])
def test_a_miss_must_cost_something_finite(cost):
    with pytest.raises(InputError, match="cost of a miss"):
        miss_cost_matrix(cost, 1)
