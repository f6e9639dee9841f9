from pathlib import Path

import matplotlib
import pytest
from hypothesis import HealthCheck, settings

pytest_plugins = ["tests.browsers"]

matplotlib.use("agg")
settings.register_profile(
    "seeded",
    derandomize=True,
    deadline=None,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared_data():
    folder = Path(__file__).resolve().parents[2] / "shared" / "data"
    if not folder.is_dir():
        pytest.skip(
            "the reference tables, which may not be redistributed, are not in ../shared/data"
        )
    return folder
