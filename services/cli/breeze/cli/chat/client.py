"""How `breeze chat` talks to the gateway."""

import base64
import json
import secrets
from collections.abc import Generator
from contextlib import AbstractContextManager
from http.client import HTTPResponse
from pathlib import Path
from typing import Any
from urllib.parse import urlencode

from breeze.cli.errors import CommandError
from breeze.cli.gateway_calls import call_gateway, said
from breeze.common.keys import TERMINAL_USER
from breeze.common.limits import MAX_BODY_BYTES, MAX_FILE_BYTES

Event = dict[str, Any]

# The gateway sends a heartbeat every 10 s.
_SILENCE_SECONDS = 60
_UPLOAD_SECONDS = 600
_MAX_IMAGE_BYTES = MAX_BODY_BYTES * 3 // 4


def attachment(name: str) -> str:
    """An image as the gateway takes it: a URL as it is, a file in base64."""
    if name.lower().startswith(("http://", "https://")):
        return name
    return base64.b64encode(_read(name, _MAX_IMAGE_BYTES)).decode()


class Gateway:
    def __init__(self, url: str, key: str) -> None:
        self._url = url
        self._headers = {
            "X-API-Key": key,
            # The turns of one session go to the replica that has their prompt in its cache.
            "X-Session-Id": f"terminal-{secrets.token_hex(8)}",
        }

    def completion(self, body: dict[str, Any]) -> Generator[Event, None, None]:
        """The events up to `done`. Closing the generator hangs up, which stops the model."""
        with self._call("POST", "/completion", json.dumps(body).encode()) as response:
            for event in map(json.loads, response):
                if event["type"] == "error":
                    raise CommandError(said(event, "content"))
                yield event
                if event["type"] == "done":
                    return
        raise CommandError("The connection closed before the reply ended. Try again.")

    def upload(self, name: str) -> dict[str, Any]:
        data = _read(name, MAX_FILE_BYTES)
        self._headers["X-User-Id"] = TERMINAL_USER
        query = urlencode({"name": Path(name).name}, errors="replace")
        kind = "application/octet-stream"
        with self._call("POST", f"/files?{query}", data, kind, _UPLOAD_SECONDS) as response:
            return dict(json.load(response))

    def delete(self, file_id: str) -> None:
        with self._call("DELETE", f"/files/{file_id}"):
            pass

    def _call(
        self,
        method: str,
        path: str,
        body: bytes | None = None,
        kind: str = "application/json",
        seconds: float = _SILENCE_SECONDS,
    ) -> AbstractContextManager[HTTPResponse]:
        headers = {"Content-Type": kind, **self._headers}
        return call_gateway(self._url, method, path, body, headers, seconds)


def _read(name: str, limit: int) -> bytes:
    try:
        with Path(name).expanduser().open("rb") as file:
            data = file.read(limit + 1)
    except (OSError, RuntimeError) as error:
        reason = getattr(error, "strerror", "No such folder")
        raise CommandError(f"Cannot read {name}: {reason}.") from None
    if len(data) > limit:
        raise CommandError(f"{name} is larger than {limit >> 20} MiB.")
    return data
