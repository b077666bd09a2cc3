"""The server's addresses. Every answer comes from `SavedModel.predict` or `predict_file`."""

import asyncio
import re
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any
from urllib.parse import quote

from pydantic_core import to_json
from starlette.middleware.body_limit import RequestBodyLimitMiddleware
from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route, Router
from starlette.types import ASGIApp

from selcp import limits
from selcp.api.saved_model import SavedModel
from selcp.errors import InputError
from selcp.report import bedside
from selcp.report.scored import batch_in_words, why_nobody
from selcp.report.workbook import write_workbook
from selcp.server.form import answer_form
from selcp.server.guards import Access, Guarded
from selcp.server.patients import Fault, Refusal, ServedModel, read_request
from selcp.server.schema import openapi

WORKBOOK = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
_JSON = "application/json"
_SMALL_BYTES = 20_000


def application(saved: SavedModel, access: Access) -> ASGIApp:
    served = ServedModel(saved)
    # More threads would only wait for each other. With two, no patient waits for a large batch.
    small, large = ThreadPoolExecutor(1), ThreadPoolExecutor(1)

    def fixed(path: str, content: str | bytes, kind: str) -> Route:
        async def endpoint(request: Request) -> Response:
            return Response(content, media_type=kind)

        return Route(path, endpoint)

    def posted(path: str, work: Callable[..., Response]) -> Route:
        async def endpoint(request: Request) -> Response:
            body = await request.body()
            lane = small if len(body) <= _SMALL_BYTES and work is not workbook else large
            task = partial(work, served, body, **request.path_params)
            try:
                return await asyncio.get_running_loop().run_in_executor(lane, task)
            except InputError as error:
                faults = error.faults if isinstance(error, Refusal) else [Fault((), str(error))]
                detail = [{"loc": ["body", *place], "msg": cause} for place, cause in faults]
                return _json({"detail": detail}, 422)

        return Route(path, endpoint, methods=["POST"])

    page = bedside.render_form(
        saved.model, saved.about, served.card, served.fields, served.not_alone
    )
    routes = [
        fixed("/", page, "text/html"),
        fixed("/form.css", bedside.asset("form.css"), "text/css"),
        fixed("/form.js", bedside.asset("form.js"), "text/javascript"),
        fixed("/openapi.json", to_json(openapi(served, bool(access.token))), _JSON),
        fixed("/health", to_json({"model_id": saved.model_id}), _JSON),
        posted("/predict", predict),
        posted("/answer", _form),
        posted("/workbook/{extension}", workbook),
    ]
    router = Router(routes, redirect_slashes=False)
    return Guarded(RequestBodyLimitMiddleware(router, limits.REQUEST_BYTES), access)


def _json(content: Any, status: int = 200) -> Response:
    """JSON has no infinity, so the ends of an unbounded interval are null."""
    return Response(to_json(content, inf_nan_mode="null"), status, media_type=_JSON)


def predict(served: ServedModel, body: bytes) -> Response:
    request = read_request(body)
    answers = served.score(served.admit(request.patients), request.accept_shift).table
    cells = answers.to_numpy(dtype=object, na_value=None).tolist()
    rows = [dict(zip(answers.columns, row, strict=True)) for row in cells]
    return _json({"model_id": served.saved.model_id, "answers": rows})


def _form(served: ServedModel, body: bytes) -> Response:
    return _json(answer_form(served, read_request(body).patients[0]))


def workbook(served: ServedModel, body: bytes, extension: str) -> Response:
    """The file's own name is never sent, since it may be a patient's."""
    if not re.fullmatch(r"[a-z0-9]{1,10}", extension):
        raise InputError("the address should end with the file's extension, such as xlsx or csv")
    with TemporaryDirectory() as private:  # the readers and the writer need files
        table, scored = Path(private, f"upload.{extension}"), Path(private, "scored.xlsx")
        table.write_bytes(body)
        answers = served.saved.predict_file(table)
        fix = "split the file, or use `selcp predict`"
        limits.require_within(len(answers), limits.REQUEST_PATIENTS, "rows", fix)
        if why := why_nobody(answers):
            raise InputError(why)
        served.refuse_alone(answers)
        write_workbook(served.saved.opened, answers, scored)
        content = scored.read_bytes()
    summary = " ".join(batch_in_words(answers, "scored.xlsx"))
    headers = {
        "content-disposition": 'attachment; filename="scored.xlsx"',
        "selcp-summary": quote(summary[:600]),
    }
    return Response(content, headers=headers, media_type=WORKBOOK)
