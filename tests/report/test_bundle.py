import re

import pytest
import vl_convert

from foldwise.report.bundle import chart_script

uncached = chart_script.__wrapped__


@pytest.fixture
def bundlings(monkeypatch):
    calls = []
    monkeypatch.setattr(vl_convert, "javascript_bundle", lambda **_: calls.append(1) or "π")
    return calls


def test_the_script_is_bundled_once(tmp_path, monkeypatch, bundlings):
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "new"))
    assert uncached() == uncached() == "π"
    assert len(bundlings) == 1


def test_a_cache_that_cannot_be_written_is_done_without(tmp_path, monkeypatch, bundlings):
    (tmp_path / "file").touch()
    monkeypatch.setenv("NUMBA_CACHE_DIR", str(tmp_path / "file" / "below"))
    assert uncached() == uncached() == "π"
    assert len(bundlings) == 2


def test_the_script_cannot_end_its_own_element():
    assert "vegaEmbed" in chart_script()
    assert not re.search("</script|<!--", chart_script(), re.IGNORECASE)
