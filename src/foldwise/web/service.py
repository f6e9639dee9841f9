"""The routes of `foldwise serve`."""

from typing import Any

import msgspec
from fastapi import FastAPI, Request, Response
from fastapi.concurrency import run_in_threadpool

from foldwise.messages import Language, text
from foldwise.model.deployed import DeployedModel
from foldwise.web.guard import Guard
from foldwise.web.openapi import MOST_REASONS, document
from foldwise.web.records import BadRecordError, Records

MOST_BYTES = 10 << 20
_REASONS = {str(count): count for count in range(MOST_REASONS + 1)}


def make_service(model: DeployedModel, is_local: bool = True, lang: Language = "en") -> FastAPI:
    # FastAPI's own documentation pages would load scripts from the internet.
    service, records = FastAPI(openapi_url=None), Records(model, lang)
    service.add_middleware(Guard, is_local, lang, MOST_BYTES)
    described = document(model)

    async def predict(request: Request) -> Response:
        asked = request.query_params.get("reasons", "0") if request.scope["query_string"] else "0"
        if (reasons := _REASONS.get(asked)) is None:
            return _refusal(text("web.reasons", lang, most=MOST_REASONS), "query", "reasons")
        try:
            body = msgspec.json.decode(await request.body())
        except (ValueError, RecursionError) as error:
            return _refusal(text("web.not-json", lang, cause=error), "body")
        try:
            # Handing over to a thread takes longer than scoring one ordinary record.
            answer = None if reasons else records.ordinary(body)
            return _json(answer or await run_in_threadpool(records.score, body, reasons))
        except BadRecordError as error:
            return _refusal(str(error), "body", *error.place)

    async def health(request: Request) -> Response:
        return _json({"status": "ok"})

    async def openapi(request: Request) -> Response:
        return _json(described)

    service.add_route("/predict", predict, ["POST"])
    service.add_route("/health", health)
    service.add_route("/openapi.json", openapi)
    return service


def _json(content: Any, status: int = 200) -> Response:
    return Response(msgspec.json.encode(content), status, media_type="application/json")


def _refusal(message: str, *place: str | int) -> Response:
    """In the shape of FastAPI's own."""
    return _json({"detail": [{"loc": place, "msg": message, "type": "value_error"}]}, 422)
