"""The routes of `foldwise app`."""

import threading
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, suppress
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Literal

import msgspec
from fastapi import FastAPI, HTTPException, Request
from fastapi.responses import FileResponse, HTMLResponse, JSONResponse

from foldwise.core.findings import Finding
from foldwise.errors import InputError
from foldwise.messages import Language, text
from foldwise.messages.phrases import translate
from foldwise.runtime.files import write_errors
from foldwise.web.guard import Guard
from foldwise.web.jobs import Flags, Job
from foldwise.web.rendering import render_app
from foldwise.web.workspace import COMMAND_FILE, Workspace

MOST_BYTES, MOST_UPLOAD_BYTES = 1 << 20, 1 << 30
# None of these names a file or an address.
_Flag = Literal[
    "encoding", "separator", "decimal", "sheet", "header-row", "missing", "date-order",
    "keep-footer", "target", "task", "id", "drop", "keep", "categorical", "numeric", "weight",
    "group", "time", "model", "readable", "positive", "miss-cost", "min-recall", "capacity",
    "threshold", "reasons", "top", "set", "force", "to", "dialect", "source-table",
]  # fmt: skip
_SUFFIXES = {"sql": "sql", "python": "py", "onnx": "onnx", "pmml": "pmml", "excel": "xlsx"}
_NO_FRAME = {"Content-Security-Policy": "frame-ancestors 'self'", "Cache-Control": "no-store"}


@dataclass
class Order:
    """What the page asks a command to do."""

    table: str = ""
    flags: list[tuple[_Flag, str | None]] = field(default_factory=list)
    lang: Language = "en"


class _Routes:
    def __init__(self, space: Workspace) -> None:
        self.space = space
        self.fits: dict[str, Job] = {}

    def page(self, lang: Language | None = None) -> HTMLResponse:
        return HTMLResponse(render_app(lang or self.space.lang), headers=_NO_FRAME)

    async def upload(self, name: str, request: Request) -> Any:
        return {"name": await self.space.add_table(name, request.stream())}

    def inspect(self, order: Order) -> Any:
        job = self._done(order, ["inspect", self.space.table(order.table)], [("json", None)])
        described = msgspec.json.decode(job.output)
        findings = msgspec.convert(described["findings"], list[Finding])
        return described | {"findings": [(f.severity, *f.sentences(order.lang)) for f in findings]}

    def runs(self) -> Any:
        running = [name for name, job in self.fits.items() if job.state == "running"]
        return {"runs": self.space.runs(), "running": running, "folder": str(self.space.folder)}

    async def fit(self, order: Order) -> Any:
        name = self.space.new_name("run-{}", taken=self.fits)
        job = self._job(order, ["fit", self.space.table(order.table)], [("out", name)])
        self.fits[name] = job

        def finish() -> None:
            job.wait()
            with suppress(OSError):  # A failed fit has no folder.
                self.space.path(name, COMMAND_FILE).write_text(job.command, encoding="utf-8")

        threading.Thread(target=finish, daemon=True).start()
        return {"name": name}

    def progress(self, run: str) -> Any:
        job = self._fit(run)
        return {n: getattr(job, n) for n in ("state", "share", "step", "messages", "command")}

    def cancel(self, run: str) -> None:
        self._fit(run).cancel()

    def predict(self, run: str, order: Order) -> Any:
        out = self.space.new_name("list-{}.xlsx", run)
        return self._made(order, "predict", run, out, self.space.table(order.table))

    def export(self, run: str, order: Order) -> Any:
        suffix = _SUFFIXES.get(dict(order.flags).get("to") or "", "txt")
        return self._made(order, "export", run, self.space.new_name(f"export-{{}}.{suffix}", run))

    def download(self, run: str, name: str) -> FileResponse:
        """Only a report is shown as a page, and then as if it came from another site."""
        path = self.space.file(run, name)
        if name != "report.html" or not path.with_name("model.json").is_file():
            return FileResponse(path, filename=name, media_type="application/octet-stream")
        policy = "sandbox allow-scripts allow-downloads allow-modals; frame-ancestors 'self'"
        return FileResponse(path, headers={"Content-Security-Policy": policy})

    def _fit(self, run: str) -> Job:
        if run not in self.fits:
            raise HTTPException(404, text("web.no-file", self.space.lang, name=run))
        return self.fits[run]

    def _job(self, order: Order, words: list[str], more: Flags) -> Job:
        if any("\0" in (value or "") for _, value in order.flags):
            raise HTTPException(400, text("web.bad-name", order.lang))
        return Job(self.space.folder, words, [*order.flags, *more, ("lang", order.lang)])

    def _done(self, order: Order, words: list[str], more: Flags) -> Job:
        (job := self._job(order, words, more)).wait()
        if job.state != "done":
            raise HTTPException(400, "\n".join(job.messages))
        return job

    def _made(self, order: Order, command: str, run: str, out: str, *tables: str) -> Any:
        self.space.file(run, "model.json")
        model = f"./{run}" if run.startswith("-") else run
        job = self._done(order, [command, model, *tables], [("out", f"{run}/{out}")])
        return {"file": out, "messages": job.messages, "command": job.command}


def make_app(folder: Path, lang: Language = "en") -> FastAPI:
    with write_errors(folder):
        folder.mkdir(parents=True, exist_ok=True)
    routes = _Routes(Workspace(folder.resolve(), lang))

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        yield
        for job in routes.fits.values():
            job.cancel()

    app = FastAPI(openapi_url=None, lifespan=lifespan)
    app.add_middleware(Guard, True, lang, MOST_BYTES, MOST_UPLOAD_BYTES)
    app.exception_handler(InputError)(
        lambda _, error: JSONResponse({"detail": translate(str(error), lang)}, 400)
    )
    app.get("/")(routes.page)
    app.put("/tables/{name}")(routes.upload)
    app.post("/inspect")(routes.inspect)
    app.get("/runs")(routes.runs)
    app.post("/runs")(routes.fit)
    app.get("/runs/{run}")(routes.progress)
    app.post("/runs/{run}/cancel")(routes.cancel)
    app.post("/runs/{run}/predict")(routes.predict)
    app.post("/runs/{run}/export")(routes.export)
    app.get("/runs/{run}/{name}")(routes.download)
    return app
