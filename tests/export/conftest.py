import os

import pytest

from tests.export.databases import DIALECTS, Database, Evaluator
from tests.export.engines import ENGINES

# Spark and ClickHouse take seconds for each query, so they join every test only on request.
TARGETS = os.environ.get("FOLDWISE_TEST_TARGETS", "").split() or ["evaluator", "python", *DIALECTS]


def opened(name):
    runner = Database(name) if name in DIALECTS else (ENGINES | {"evaluator": Evaluator})[name]()
    yield runner
    runner.close()


@pytest.fixture(scope="module", params=DIALECTS)
def database(request):
    yield from opened(request.param)


@pytest.fixture(scope="module", params=TARGETS)
def target(request):
    """Whatever can run any expression on cells of any type."""
    yield from opened(request.param)


@pytest.fixture(scope="module")
def engine(request):
    """The one that a test names, by indirect parametrisation."""
    yield from opened(request.param)
