"""`foldwise serve` on the loopback address: POST /predict against the empty GET /health."""

import json
import re
import socket
import statistics
import subprocess
import sys
import tempfile
import time
import warnings

import polars as pl
import psutil

import foldwise
from benchmarks.harness import SHARED_DATA, Row

CONNECTIONS = 8


def per_second(connections, request, rounds):
    """Each kept connection has one request waiting, so the server is never idle."""
    start = time.perf_counter()
    for _ in range(rounds):
        for each in connections:
            each.sendall(request)
        for each in connections:
            answer = each.recv(65536)
            while not answer.endswith(b"}"):
                answer += each.recv(65536)
            assert answer.startswith(b"HTTP/1.1 200"), answer
    return rounds * len(connections) / (time.perf_counter() - start)


def measure(server, name, body, scale):
    port = int(re.search(r":(\d+)/", server.stderr.readline())[1])
    connections = [socket.create_connection(("127.0.0.1", port)) for _ in range(CONNECTIONS)]
    head = f"POST /predict HTTP/1.1\r\nHost: localhost\r\nContent-Length: {len(body)}\r\n\r\n"
    requests = head.encode() + body, b"GET /health HTTP/1.1\r\nHost: localhost\r\n\r\n"
    rates, sizes, rounds = [], [], max(round(300 * scale), 1)
    for _ in range(6):
        rates.append([per_second(connections, each, rounds) for each in requests])
        sizes.append(psutil.Process(server.pid).memory_info().rss / 2**20)
    ours, empty = map(statistics.median, zip(*rates[1:], strict=True))
    cells = f"{ours:,.0f}/s", f"{empty:,.0f}/s", f"{ours / empty:.2f}×"
    yield Row(f"telco: {name}", "An empty route", *cells, "≥ 0.5×", ours >= empty / 2)
    work = f"Its memory, {10 * rounds * CONNECTIONS:,} requests later"
    cells = f"{sizes[-1]:.0f} MiB", f"{sizes[0]:.0f} MiB", f"{sizes[-1] / sizes[0]:.2f}×"
    yield Row(work, "At the start", *cells, "≤ 1.02×", sizes[-1] <= 1.02 * sizes[0])


def run(scale):
    if not SHARED_DATA.is_dir():
        return
    warnings.simplefilter("ignore")
    table = SHARED_DATA / "tables" / "telco.csv"
    body = json.dumps(pl.read_csv(table, n_rows=1).row(0, named=True)).encode()
    for name in ("additive", "boosting"):
        with tempfile.TemporaryDirectory() as folder:
            foldwise.fit(table, "Churn", model=name).save(folder)
            command = [sys.executable, "-m", "foldwise", "serve", folder, "--port", "0"]
            with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as server:
                try:
                    yield from measure(server, name, body, scale)
                finally:
                    server.terminate()
