import re
import socket

import httpx
import pytest
from fastapi.testclient import TestClient

import foldwise
from foldwise.cli.commands import serve
from foldwise.web.service import make_service
from tests.cli.running import finish, run_here, start
from tests.made_tables import customers

RECORDS = customers(30, seed=1).drop("left").to_dicts()


@pytest.fixture(scope="module", params=["additive", "knn"])
def study(request):
    return foldwise.fit(customers(), "left", model=request.param, folds=2)


@pytest.fixture
def client(study):
    return TestClient(make_service(study.model._deployed), "http://127.0.0.1:8000")


@pytest.mark.parametrize("reasons", [0, 2])
def test_it_answers_in_kind_as_predict_does(client, study, reasons):
    expected = study.predict(RECORDS, reasons=reasons).to_dicts()
    path = f"/predict?reasons={reasons}"
    assert client.post(path, json=RECORDS[0]).json() == pytest.approx(expected[0])
    for answer, wanted in zip(client.post(path, json=RECORDS).json(), expected, strict=True):
        assert answer == pytest.approx(wanted)
    assert client.post(path, json=[]).json() == []


@pytest.mark.parametrize("query", ["", "?reasons=1"])
@pytest.mark.parametrize("months", ["many", [1], {"a": 1}, ...])
def test_a_bad_record_names_its_field(client, months, query):
    bad = {name: value for name, value in (RECORDS[0] | {"months": months}).items() if value != ...}
    for body, place in ((bad, ["body"]), ([RECORDS[1], bad], ["body", 1])):
        answer = client.post(f"/predict{query}", json=body)
        assert answer.status_code == 422
        assert answer.json()["detail"][0]["loc"] == [*place, "months"]


@pytest.mark.parametrize(
    "body", [b"", b"{", b"3", b"[[]]", b"\xff", b"[" * 100_000, b"{}"], ids=len
)
def test_what_is_no_record_is_refused(client, body):
    assert client.post("/predict", content=body).status_code == 422


def test_a_new_level_is_scored_with_a_warning(client):
    answer = client.post("/predict", json=RECORDS[0] | {"plan": "weekly"}).json()
    assert "weekly" in answer["warnings"][0]
    assert 0 <= answer["p_yes"] <= 1


def test_openapi_has_the_models_columns(client):
    schemas = client.get("/openapi.json").json()["components"]["schemas"]
    assert schemas["Record"]["required"] == ["months", "plan", "calls", "spend", "city"]
    fields = schemas["Record"]["properties"]
    example = {name: fields[name]["examples"][0] for name in schemas["Record"]["required"]}
    assert set(client.post("/predict", json=example).json()) <= set(schemas["Answer"]["properties"])


@pytest.mark.parametrize(
    ("headers", "status"),
    [
        ({"Host": "other.example"}, 403),
        ({"Host": "127.0.0.1.other.example:8000"}, 403),
        ({"Origin": "http://other.example"}, 403),
        ({"Origin": "http://127.0.0.1:9000"}, 403),
        ({"Origin": "null"}, 403),
        ({"Transfer-Encoding": "chunked"}, 411),
        ({"Content-Length": "20000000"}, 413),
        ({"Origin": "http://127.0.0.1:8000"}, 200),
        ({"Host": "[::1]:8000"}, 200),
        ({"Host": "localhost"}, 200),
    ],
)
def test_the_guard(client, headers, status):
    assert client.post("/predict", json=RECORDS[0], headers=headers).status_code == status


def test_the_command(tmp_path, capfd, monkeypatch):
    foldwise.fit(customers(), "left", model="tree").save(tmp_path)
    process = start("serve", tmp_path, "--port", 0)
    try:
        url = re.search(r"http://127.0.0.1:(\d+)", process.stderr.readline().decode())
        assert httpx.get(f"{url[0]}/health", trust_env=False).json() == {"status": "ok"}
        with socket.create_connection(("127.0.0.1", int(url[1])), timeout=20) as connection:
            head = "POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: 99999999\r\n\r\n"
            connection.sendall(head.encode())
            assert connection.recv(12) == b"HTTP/1.1 413"
        assert "Give another --port" in run_here(capfd, "serve", tmp_path, "--port", url[1]).err
    finally:
        process.terminate()
    assert "Traceback" not in finish(process).err
    monkeypatch.setattr("foldwise.web.listening.listen", lambda *_: None)
    with pytest.warns(foldwise.errors.FoldwiseWarning, match="no login"):
        serve(model=tmp_path, host="0.0.0.0", port=0, lang=None)
