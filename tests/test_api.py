import json

import pandas as pd
import pytest

import foldwise
from tests.made_tables import customers


@pytest.fixture(scope="module")
def study():
    return foldwise.fit(customers(), "left", model="tree")


def test_every_public_name_loads():
    assert all(getattr(foldwise, name) is not None for name in dir(foldwise))
    assert set(foldwise.__all__) == {*foldwise._HOMES, "metrics"}


def test_a_saved_study_predicts_a_file_as_it_did_a_frame(study, tmp_path):
    study.save(tmp_path / "out")
    customers(50, seed=1).write_csv(tmp_path / "next.csv")
    scored = foldwise.load(tmp_path / "out").predict(tmp_path / "next.csv")
    assert scored.columns == ["customer_id", "prediction", "p_no", "p_yes"]
    assert scored.equals(study.predict(customers(50, seed=1)))
    assert json.loads((tmp_path / "out" / "summary.json").read_bytes()) == study.summary


def test_pandas_comes_back_as_pandas_with_its_index(study):
    frame = pd.DataFrame(customers().to_dict(as_series=False), index=range(1_000, 1_400))
    scored = foldwise.fit(frame, "left", model="tree").predict(frame)
    assert scored.index.equals(frame.index)
    assert scored["p_yes"].tolist() == study.predict(customers())["p_yes"].to_list()


def test_a_misspelt_argument_is_refused():
    with pytest.raises(TypeError, match="mis_cost"):
        foldwise.fit(customers(), "left", mis_cost=5)


def test_results_never_replace_an_input(tmp_path):
    customers().write_csv(tmp_path / "scores.csv")
    study = foldwise.fit(tmp_path / "scores.csv", "left", model="tree")
    with pytest.raises(foldwise.InputError, match="would destroy an input"):
        study.save(tmp_path)
