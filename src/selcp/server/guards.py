"""What stands before every request: who may ask, and what is never kept."""

import logging
import traceback
from base64 import b64decode
from contextlib import suppress
from dataclasses import dataclass
from hmac import compare_digest
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import ClientDisconnect
from starlette.responses import JSONResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

LOOPBACK = ("127.0.0.1", "localhost", "::1")
MODEL_HEADER = "selcp-model"
_ALWAYS = {
    "cache-control": "no-store",
    "content-security-policy": "default-src 'none'; script-src 'self'; style-src 'self'; "
    "connect-src 'self'; img-src data:; form-action 'none'; frame-ancestors 'none'; "
    "base-uri 'none'",
    "referrer-policy": "same-origin",
    "x-content-type-options": "nosniff",
}


@dataclass(frozen=True)
class Access:
    """`host` is the address that is listened on, and `names` are those of a proxy before it."""

    host: str = LOOPBACK[0]
    names: tuple[str, ...] = ()
    token: str | None = None

    def refusal(self, headers: Headers) -> Response | None:
        # A page on another site can reach this port, directly or by rebinding its own name.
        host, origin = headers.get("host", "").lower(), headers.get("origin", "").lower()
        if host_name(f"//{host}") not in (*LOOPBACK, self.host, *self.names):
            return refused(403, "this Host is not the server's; name it with --allow-host")
        is_own = origin.partition("://")[2] == host or host_name(origin) in self.names
        if origin and not is_own:
            return refused(403, "requests from another Origin are refused")
        if self.token and not compare_digest(_token_in(headers), self.token.encode()):
            response = refused(401, "send the token as `Authorization: Bearer TOKEN`")
            # A browser then asks for it, as the password.
            response.headers["www-authenticate"] = 'Basic realm="selcp", charset="UTF-8"'
            return response
        return None


def host_name(address: str) -> str | None:
    with suppress(ValueError):
        return urlsplit(address).hostname
    return None


def _token_in(headers: Headers) -> bytes:
    scheme, _, given = headers.get("authorization", "").partition(" ")
    if scheme.lower() == "basic":
        with suppress(ValueError):
            return b64decode(given).partition(b":")[2]
    return given.encode("latin-1") if scheme.lower() == "bearer" else b""


def refused(status: int, message: str) -> Response:
    return JSONResponse({"detail": [{"loc": [], "msg": message}]}, status)


@dataclass(frozen=True)
class Guarded:
    app: ASGIApp
    access: Access
    model_id: str = ""

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_marked(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(_ALWAYS | {MODEL_HEADER: self.model_id})
            await send(message)

        respond = self.access.refusal(Headers(scope=scope)) or self.app
        try:
            with suppress(ClientDisconnect):
                await respond(scope, receive, send_marked)
        except Exception as error:  # its message may quote a patient, so only its place is logged
            place = "".join(traceback.format_tb(error.__traceback__))
            logging.getLogger(__name__).error("Unexpected %s at\n%s", type(error).__name__, place)
