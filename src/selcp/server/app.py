"""The server's addresses."""

import asyncio
from collections.abc import Callable, Mapping
from concurrent.futures import ThreadPoolExecutor
from typing import Any
from urllib.parse import quote

from pydantic_core import to_json
from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route
from starlette.types import ASGIApp

from selcp import limits
from selcp.api.saved_model import SavedModel
from selcp.errors import InputError
from selcp.report.bedside.form import asset, render_form
from selcp.server.form import answer_form
from selcp.server.guards import MODEL_HEADER, Access, Guarded, refused
from selcp.server.patients import Fault, Refusal, ServedModel, read_request
from selcp.server.schema import openapi
from selcp.server.uploads import scored_workbook

WORKBOOK = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
PATIENCE_SECONDS = 60
_JSON = "application/json"
_SMALL_BYTES = 20_000
Work = Callable[[ServedModel, bytes, Mapping[str, str]], Response]


def application(saved: SavedModel, access: Access) -> ASGIApp:
    served = ServedModel(saved)
    # More threads would only wait for each other. With two, no patient waits for a large batch.
    small, large = ThreadPoolExecutor(1), ThreadPoolExecutor(1)

    def fixed(path: str, content: str | bytes, kind: str) -> Route:
        async def endpoint(request: Request) -> Response:
            return Response(content, media_type=kind)

        return Route(path, endpoint)

    def posted(path: str, work: Work) -> Route:
        async def endpoint(request: Request) -> Response:
            body = await _body(request)
            if request.headers.get(MODEL_HEADER, saved.model_id) != saved.model_id:
                raise HTTPException(409, "the server now has another model; reload this page")
            lane = small if len(body) <= _SMALL_BYTES and work is not workbook else large
            try:
                loop = asyncio.get_running_loop()
                return await loop.run_in_executor(lane, work, served, body, request.query_params)
            except InputError as error:
                refusal = error if isinstance(error, Refusal) else Refusal([Fault((), str(error))])
                detail = [{"loc": [refusal.part, *at], "msg": why} for at, why in refusal.faults]
                return _json({"detail": detail}, 422)

        return Route(path, endpoint, methods=["POST"])

    values = {"not_alone": served.not_alone, "most_bytes": limits.REQUEST_BYTES}
    routes = [
        fixed("/", render_form("form.html", saved.opened, served.card, **values), "text/html"),
        fixed("/form.css", asset("form.css"), "text/css"),
        *(fixed(f"/{name}", asset(name), "text/javascript") for name in ("form.js", "served.js")),
        fixed("/openapi.json", to_json(openapi(served, bool(access.token))), _JSON),
        fixed("/health", to_json({"model_id": saved.model_id}), _JSON),
        posted("/predict", predict),
        posted("/answer", _form),
        posted("/workbook", workbook),
        posted("/workbook/{extension}", workbook),
    ]
    app = Starlette(routes=routes, exception_handlers={HTTPException: _refused, Exception: _failed})
    app.router.redirect_slashes = False  # behind a proxy, the redirect would lose its prefix
    return Guarded(app, access, saved.model_id)


async def _refused(request: Request, error: Any) -> Response:
    response = refused(error.status_code, error.detail)
    response.headers.update(error.headers or {})
    return response


async def _failed(request: Request, error: Exception) -> Response:
    return refused(500, "selcp failed unexpectedly; please report the server's log")


async def _body(request: Request) -> bytes:
    too_large = HTTPException(413, f"the body is past {limits.REQUEST_BYTES:,} bytes; split it")
    if int(request.headers.get("content-length", 0)) > limits.REQUEST_BYTES:
        raise too_large
    body = bytearray()
    try:
        async with asyncio.timeout(PATIENCE_SECONDS) as deadline:
            async for chunk in request.stream():
                body += chunk
                if len(body) > limits.REQUEST_BYTES:
                    raise too_large
                deadline.reschedule(asyncio.get_running_loop().time() + PATIENCE_SECONDS)
    except TimeoutError:
        raise HTTPException(408, "the body stopped arriving; send it again") from None
    return bytes(body)


def _json(content: Any, status: int = 200) -> Response:
    """JSON has no infinity, so the ends of an unbounded interval are null."""
    return Response(to_json(content, inf_nan_mode="null"), status, media_type=_JSON)


def predict(served: ServedModel, body: bytes, query: Mapping[str, str]) -> Response:
    request = read_request(body)
    answers = served.score(served.admit(request.patients), request.accept_shift).table
    cells = answers.to_numpy(dtype=object, na_value=None).tolist()
    rows = [dict(zip(answers.columns, row, strict=True)) for row in cells]
    return _json({"model_id": served.saved.model_id, "answers": rows})


def _form(served: ServedModel, body: bytes, query: Mapping[str, str]) -> Response:
    return _json(answer_form(served, read_request(body).patients[0]))


def workbook(served: ServedModel, body: bytes, query: Mapping[str, str]) -> Response:
    content, summary = scored_workbook(served, body, query)
    headers = {
        "content-disposition": 'attachment; filename="scored.xlsx"',
        "selcp-summary": quote(summary[:600]),
    }
    return Response(content, headers=headers, media_type=WORKBOOK)
