"""The gateway's /admin routes, as whoever holds the service key."""

import getpass
import json
import os
import socket
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import Any
from urllib.parse import quote, urlencode, urlsplit

from breeze.cli.chat.text import inert
from breeze.cli.errors import CommandError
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

    @contextmanager
    def _answer(self, method: str, path: str, body: Record | None = None) -> Iterator[HTTPResponse]:
        parts = urlsplit(self._url)
        connect = HTTPSConnection if parts.scheme == "https" else HTTPConnection
        sent = None if body is None else json.dumps(body)
        try:
            with closing(connect(parts.netloc, timeout=DEADLINE_SECONDS)) as connection:
                connection.request(method, parts.path + path, sent, self._headers)
                with connection.getresponse() as response:
                    if response.status >= 300:
                        refusal = json.load(response)
                        raise CommandError(inert(f"{refusal['error']} {refusal.get('hint', '')}"))
                    yield response
        except (ValueError, LookupError, TypeError):
            raise CommandError(
                f"{self._url} does not answer as a Breeze gateway does. Check GATEWAY_URL."
            ) from None
        except (OSError, HTTPException) as error:
            reason = getattr(error, "strerror", None) or "the connection broke"
            raise CommandError(
                f"No answer from {self._url}: {reason}. "
                "Start Breeze with `breeze up`, or set GATEWAY_URL."
            ) from None
