"""The gateway's /admin routes, as whoever holds the service key."""

import getpass
import json
import os
import socket
from collections.abc import Iterator
from contextlib import AbstractContextManager, suppress
from http.client import HTTPResponse
from typing import Any
from urllib.parse import quote, urlencode

from breeze.cli.errors import CommandError
from breeze.cli.gateway_calls import call_gateway
from breeze.cli.inert import inert
from breeze.cli.settings import CliSettings

Record = dict[str, Any]

# Longer than the gateway waits for the store.
DEADLINE_SECONDS = 70


def _operator() -> str:
    name = str(os.getuid())
    # A container's user may have no name.
    with suppress(KeyError, OSError):
        name = os.environ.get("SUDO_USER") or getpass.getuser()
    return quote(f"{name}@{socket.gethostname()}", safe="@")[:200]


def with_query(path: str, **query: object) -> str:
    return f"{path}?{urlencode({name: value for name, value in query.items() if value})}"


class Admin:
    def __init__(self) -> None:
        settings = CliSettings.load()
        self._url = settings.gateway_url
        self._headers = {"X-API-Key": settings.key, "X-Operator": _operator()}

    def call(self, method: str, path: str, body: Record | None = None) -> Any:
        with self._answer(method, path, body) as response:
            return json.loads(response.read() or "null")

    def pages(self, path: str) -> Iterator[Record]:
        while path:
            with self._answer("GET", path) as response:
                records = json.load(response)
                path = response.getheader("Link", "").partition(">")[0].removeprefix("<")
            yield from records

    def download(self, path: str) -> Iterator[bytes]:
        with self._answer("GET", path) as response:
            while chunk := response.read(2**16):
                yield chunk

    def user(self, email: str) -> Record:
        found: list[Record] = self.call("GET", with_query("/admin/users", email=email))
        if not (found and email.strip()):
            raise CommandError(
                f"No account has the email {inert(email)!r}. `breeze users list` shows them."
            )
        return found[0]

    def _answer(
        self, method: str, path: str, body: Record | None = None
    ) -> AbstractContextManager[HTTPResponse]:
        sent = None if body is None else json.dumps(body).encode()
        return call_gateway(self._url, method, path, sent, self._headers, DEADLINE_SECONDS)
