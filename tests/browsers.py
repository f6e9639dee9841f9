"""Fixtures that open pages in headless Chromium."""

import shutil
from contextlib import contextmanager

import pytest
from playwright.sync_api import sync_playwright

QUIET = [
    "--disable-background-networking",
    "--disable-component-update",
    "--disable-gpu",
    "--disable-quic",
    "--disable-sync",
    "--no-first-run",
]


@pytest.fixture(scope="module")
def browser():
    path = shutil.which("chromium")
    if path is None:
        pytest.skip("there is no chromium on PATH to open the report in")
    with sync_playwright() as playwright:
        yield playwright.chromium.launch(executable_path=path, args=QUIET)


@pytest.fixture
def opened(browser, tmp_path):
    """Opens a page, and afterwards asserts that it logged nothing and asked for nothing."""

    @contextmanager
    def open_page(html, width=1280):
        file = tmp_path / "report.html"
        file.write_text(html, encoding="utf-8")
        complaints, requests = [], []
        size = {"width": width, "height": 720}
        with browser.new_context(offline=True, viewport=size) as context:
            page = context.new_page()
            page.on("console", lambda message: complaints.append(message.text))
            page.on("pageerror", lambda error: complaints.append(str(error)))
            page.on("request", lambda request: requests.append(request.url))
            page.goto(file.as_uri())
            page.frames[-1].wait_for_selector("body.drawn")
            yield page
        assert complaints == []
        assert requests == [file.as_uri()]

    return open_page
