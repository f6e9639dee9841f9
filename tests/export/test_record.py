import pickle
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from foldwise import FoldwiseWarning, InputError
from tests.export.test_writers import CITY, DEBT, awkward_rows, loans, model_of

pytestmark = pytest.mark.filterwarnings("ignore::foldwise.FoldwiseWarning")
CASES = ["tree bad cost", "pairs loss log", "scorecard bad cost", "boosting band", "knn bad"]


@pytest.mark.parametrize("case", CASES)
@pytest.mark.parametrize("reasons", [0, 2])
def test_one_record_gets_what_predict_gives(case, reasons):
    model = model_of(case)
    frame = awkward_rows(model_of(CASES[0]), lambda x: np.nextafter(x, 1e300))[:45]
    expected = model.predict(frame, force=True, reasons=reasons)
    assert model.predict(frame.to_dicts(), force=True, reasons=reasons).equals(expected)
    with ThreadPoolExecutor(3) as pool:
        found = list(
            pool.map(lambda row: model.predict_one(row, reasons=reasons), frame.to_dicts())
        )
    for own, row in zip(found, expected.to_dicts(), strict=True):
        assert list(own) == list(row)
        assert own == {
            n: pytest.approx(v, 1e-12) if type(v) is float else v for n, v in row.items()
        }


@pytest.mark.parametrize(
    "cells",
    [
        {"age": np.int64(41), DEBT: np.float32(0.5), CITY: np.str_("Zoe")},
        {"age": Decimal(41), DEBT: "0.50", CITY: " ZOE "},
        {"age": "４１", DEBT: "50%", CITY: "Ｚoe", "joined": pd.Timestamp("2022-05-06 07:00")},
        {"age": 41, DEBT: 0.5, CITY: "Zoe", "joined": "6 May 2022 07:00", "late": pd.NA},
    ],
)
def test_a_cell_may_come_in_any_usual_type(cells):
    model, record = model_of("logistic bad"), loans().row(0, named=True)
    record |= {"age": 41, DEBT: 0.5, CITY: "Zoe", "joined": "2022-05-06T07:00", "late": np.nan}
    assert model.predict_one(record | cells) == pytest.approx(model.predict_one(record))


def test_an_absent_column_is_an_error_and_an_unknown_cell_a_warning():
    model, record = model_of("logistic bad"), loans().row(0, named=True) | {"shop": "shop 1"}
    with pytest.raises(InputError, match='no column "age"'):
        model.predict_one({name: cell for name, cell in record.items() if name != "age"})
    with pytest.raises(InputError, match="Give a dict"):
        model.predict_one([1, 2])
    for name in (CITY, "age"):
        with pytest.warns(FoldwiseWarning, match='"what"'):
            assert model.predict_one(record | {name: "what"}) == model.predict_one(
                record | {name: None}
            )
    assert pickle.loads(pickle.dumps(model)).predict_one(record) == model.predict_one(record)
