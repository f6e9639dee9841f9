"""Refuses a request from another site, or with too large a body, before any of it is read."""

from dataclasses import dataclass

from fastapi.responses import JSONResponse
from starlette.types import ASGIApp, Receive, Scope, Send

from foldwise.messages import Language, text
from foldwise.web.listening import is_loopback


@dataclass
class Guard:
    app: ASGIApp
    is_local: bool  # Whether only this computer's own names may stand in the Host header.
    lang: Language
    most_bytes: int
    most_upload_bytes: int = 0  # Of a PUT.

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        most = self.most_upload_bytes if scope.get("method") == "PUT" else self.most_bytes
        if scope["type"] == "http" and (refusal := self._refusal(dict(scope["headers"]), most)):
            status, entry = refusal
            detail = text(f"web.{entry}", self.lang, most=most >> 20)
            await JSONResponse({"detail": detail}, status)(scope, receive, send)
        else:
            await self.app(scope, receive, send)

    def _refusal(self, headers: dict[bytes, bytes], most: int) -> tuple[int, str] | None:
        host = headers.get(b"host", b"").decode("latin-1")
        # Another site can point a name of its own at 127.0.0.1.
        name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
        if self.is_local and name != "127.0.0.1" and not is_loopback(name):
            return 403, "other-host"
        origin = headers.get(b"origin")
        if origin is not None and origin.decode("latin-1").partition("://")[2] != host:
            return 403, "other-origin"
        if b"transfer-encoding" in headers:
            return 411, "no-length"
        return (413, "too-large") if int(headers.get(b"content-length", 0)) > most else None
