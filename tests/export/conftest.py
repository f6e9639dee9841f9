import pytest

from tests.export.databases import DIALECTS, Database


@pytest.fixture(scope="module", params=DIALECTS)
def database(request):
    opened = Database(request.param)
    yield opened
    opened.close()
