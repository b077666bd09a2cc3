"""`selcp serve`: a form for one patient, and an interface for the hospital's systems."""

import os
import socket
from argparse import Namespace
from contextlib import suppress

import uvicorn

from selcp.api.saved_model import load
from selcp.errors import InputError
from selcp.server.app import application
from selcp.server.guards import LOOPBACK, Access, host_name

SHORTEST_TOKEN = 16
LAST_SECONDS = 5  # for requests to finish after Ctrl+C, which a stalled upload never would


def main(arguments: Namespace) -> None:
    access, saved = _access(arguments), load(arguments.model)
    config = uvicorn.Config(
        application(saved, access),
        access_log=False,
        log_level="warning",
        lifespan="off",
        ws="none",
        server_header=False,
        timeout_graceful_shutdown=LAST_SECONDS,
    )
    with _listen(access.host, arguments.port) as listener, suppress(KeyboardInterrupt):
        host = f"[{access.host}]" if ":" in access.host else access.host
        address = f"http://{host}:{listener.getsockname()[1]}/"
        print(f"Model {saved.model_id} is at {address} until you press Ctrl+C.", flush=True)
        uvicorn.Server(config).run([listener])


def _access(arguments: Namespace) -> Access:
    """The token is not an argument, since other users of the machine can read those."""
    host, token = arguments.host.lower(), os.environ.get("SELCP_TOKEN")
    token = token and token.strip()  # as from a file, whose line end no header can hold
    needs_token = host not in LOOPBACK or arguments.allow_host or token is not None
    if needs_token and len(token or "") < SHORTEST_TOKEN:
        raise InputError(
            f"another --host, or --allow-host, needs a token of {SHORTEST_TOKEN} or more "
            "characters in SELCP_TOKEN; make one with: export SELCP_TOKEN=$(openssl rand -hex 24)"
        )
    names = [host_name(name if "//" in name else f"//{name}") for name in arguments.allow_host]
    if None in names:
        raise InputError("--allow-host takes the proxy's name, such as risk.hospital.example")
    return Access(host, tuple(filter(None, names)), token)


def _listen(host: str, port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, OverflowError) as error:
        raise InputError(
            f"cannot listen there ({error}); choose another --port or --host"
        ) from None
    # Otherwise each reply's body waits 40 ms for its headers to be acknowledged.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener
