from functools import partial

import pytest

import foldwise
from tests.cli.running import run_here
from tests.made_tables import customers


@pytest.fixture
def command(capfd, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    return partial(run_here, capfd)


@pytest.fixture(scope="session")
def table(tmp_path_factory):
    path = tmp_path_factory.mktemp("tables") / "customers.csv"
    customers().write_csv(path)
    return path


@pytest.fixture(scope="session")
def model(table):
    foldwise.fit(table, "left", model="tree").save(table.parent / "run")
    return table.parent / "run"
