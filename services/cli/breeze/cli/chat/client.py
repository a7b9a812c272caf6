"""How `breeze chat` talks to the gateway."""

import base64
import json
import secrets
from collections.abc import Generator
from contextlib import closing
from http.client import HTTPConnection, HTTPException, HTTPSConnection
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from breeze.cli.chat.text import inert
from breeze.cli.errors import CommandError
from breeze.common.limits import MAX_BODY_BYTES

Event = dict[str, Any]

# The gateway sends a heartbeat every 10 s.
_SILENCE_SECONDS = 60
_MAX_IMAGE_BYTES = MAX_BODY_BYTES * 3 // 4


def attachment(name: str) -> str:
    """An image as the gateway takes it: a URL as it is, a file in base64."""
    if name.lower().startswith(("http://", "https://")):
        return name
    try:
        with Path(name).expanduser().open("rb") as file:
            data = file.read(_MAX_IMAGE_BYTES + 1)
    except (OSError, RuntimeError) as error:
        reason = getattr(error, "strerror", "No such folder")
        raise CommandError(f"Cannot read the image {name}: {reason}.") from None
    if len(data) > _MAX_IMAGE_BYTES:
        raise CommandError(f"{name} is larger than {_MAX_IMAGE_BYTES >> 20} MiB. Scale it down.")
    return base64.b64encode(data).decode()


class Gateway:
    def __init__(self, url: str, key: str) -> None:
        self._url = url
        self._headers = {
            "Content-Type": "application/json",
            "X-API-Key": key,
            # The turns of one session go to the replica that has their prompt in its cache.
            "X-Session-Id": f"terminal-{secrets.token_hex(8)}",
        }

    def completion(self, body: dict[str, Any]) -> Generator[Event, None, None]:
        """The events up to `done`. Closing the generator hangs up, which stops the model."""
        parts = urlsplit(self._url)
        connect = HTTPSConnection if parts.scheme == "https" else HTTPConnection
        try:
            with closing(connect(parts.netloc, timeout=_SILENCE_SECONDS)) as connection:
                path = f"{parts.path}/completion"
                connection.request("POST", path, json.dumps(body), self._headers)
                with connection.getresponse() as response:
                    if response.status != 200:
                        raise CommandError(inert(json.load(response)["error"]))
                    for event in map(json.loads, response):
                        if event["type"] == "error":
                            raise CommandError(inert(event["content"]))
                        yield event
                        if event["type"] == "done":
                            return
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
        raise CommandError("The connection closed before the reply ended. Try again.")
