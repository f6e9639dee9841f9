"""The app, through its routes and in a browser."""

import re
import shlex
import time
from contextlib import contextmanager

import polars as pl
import pytest
from fastapi.testclient import TestClient
from playwright.sync_api import expect

import foldwise
from foldwise.web.application import make_app
from tests.cli.running import finish, run_here, start
from tests.made_tables import customers

PATIENCE = 120_000  # A first fit may have to compile.


@pytest.fixture
def client(tmp_path):
    with TestClient(make_app(tmp_path / "runs"), "http://localhost") as client:
        client.put("/tables/t.csv", content=customers().write_csv())
        yield client


@contextmanager
def serving(folder):
    process = start("app", "--port", 0, "--folder", folder)
    try:
        yield re.search(r"http://127.0.0.1:\d+", process.stderr.readline().decode())[0]
    finally:
        process.terminate()
        assert "Traceback" not in finish(process).err


def test_no_request_reaches_outside_the_folder(client, tmp_path):
    (tmp_path / "secret.csv").write_text("a,b\n1,2\n")
    for name in ("../secret.csv", "../../secret.csv", str(tmp_path / "secret.csv"), "..\\x", ""):
        assert client.post("/inspect", json={"table": name}).status_code == 400
    for name in ("..%2Fx", "..%5Cx", "%2E%2E", "C:x", ".hidden"):
        assert client.put(f"/tables/{name}", content="x").status_code in (400, 404)
        assert client.get(f"/runs/{name}/secret.csv").status_code in (400, 404)
    for flag in ("out", "test", "costs", "scheduler"):
        order = {"table": "t.csv", "flags": [[flag, "x"]]}
        assert client.post("/runs", json=order).status_code == 422
    assert sorted(path.name for path in tmp_path.rglob("*.*")) == ["secret.csv", "t.csv"]


def test_another_site_and_a_large_body_are_refused(client):
    assert client.post("/runs", json={}, headers={"Origin": "http://a.example"}).status_code == 403
    assert client.get("/runs", headers={"Host": "a.example"}).status_code == 403
    assert client.put("/tables/a.csv", headers={"Content-Length": str(2**31)}).status_code == 413


def test_an_upload_replaces_no_other_table(client):
    assert client.put("/tables/t.csv", content=customers().write_csv()).json() == {"name": "t.csv"}
    assert client.put("/tables/t.csv", content="a\n1\n").json() == {"name": "t-2.csv"}
    assert client.put("/tables/report.html", content="<script>").status_code == 200
    assert "attachment" in client.get("/runs/tables/report.html").headers["Content-Disposition"]


def test_a_cancelled_fit_leaves_no_run(client, tmp_path):
    name = client.post("/runs", json={"table": "t.csv", "flags": [["target", "left"]]}).json()[
        "name"
    ]
    client.post(f"/runs/{name}/cancel")
    time.sleep(0.3)
    assert client.get(f"/runs/{name}").json()["state"] == "cancelled"
    assert [path.name for path in (tmp_path / "runs").iterdir()] == ["tables"]


@pytest.mark.slow
def test_the_whole_job_in_a_browser(browser, tmp_path, capfd, monkeypatch):
    table, folder, errors = tmp_path / "客户 &b.csv", tmp_path / "runs", []
    customers().rename({"city": "<img src=x>"}).write_csv(table)
    with serving(folder) as url, browser.new_page(viewport={"width": 390, "height": 800}) as page:
        page.set_default_timeout(PATIENCE)
        page.on("pageerror", lambda error: errors.append(error))
        page.on("request", lambda r: r.url.startswith(url) or errors.append(r.url))
        page.goto(f"{url}/?lang=zh")
        page.set_input_files("#table", table)
        page.get_by_label("更正: <img src=x>").select_option("drop")
        page.select_option("[name=target]", "left")
        page.select_option("[name=decide]", "miss-cost")
        page.select_option("[name=model]", "tree")
        page.fill("[name=amount]", "-1")
        page.press("[name=amount]", "Enter")
        expect(page.locator("#fitted .serious")).to_contain_text(
            "错误：漏报的代价是 -1", timeout=PATIENCE
        )
        page.fill("[name=amount]", "4")
        page.press("#start", "Enter")
        page.frame_locator("iframe").locator("body.drawn").wait_for()
        assert page.evaluate("document.activeElement.closest('section').id") == "result"
        command = shlex.split(page.inner_text("#repeat pre"))

        page.set_input_files("#new", table)
        page.get_by_role("checkbox", name="plan").check()
        page.fill("[name=top]", "7")
        page.press("[name=top]", "Enter")
        with page.expect_download() as saved:
            page.click("#scored a")
        listed = pl.read_excel(saved.value.path().read_bytes())
        assert (listed.height, listed.columns[:3]) == (7, ["customer_id", "plan", "预测的left"])
        assert page.evaluate("document.documentElement.scrollWidth") == 390
    with serving(folder) as url, browser.new_page() as page:
        page.set_default_timeout(PATIENCE)
        page.goto(f"{url}/?lang=en")
        page.click("#runs button")
        page.select_option("[name=to]", "sql")
        page.click("#export button")
        with page.expect_download() as saved:
            page.click("#exported a")
        assert b"SELECT" in saved.value.path().read_bytes()
    assert errors == []

    monkeypatch.chdir(folder)
    assert run_here(capfd, *command[1:], "--out", "again").status == 0
    assert (folder / "again/model.json").read_bytes() == (folder / "run-2/model.json").read_bytes()
    assert foldwise.load(folder / "run-2")._deployed.rule.threshold == 0.2
