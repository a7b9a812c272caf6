"""One HTTP request of a command to the gateway."""

import json
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress
from http.client import HTTPConnection, HTTPException, HTTPResponse, HTTPSConnection
from typing import Any
from urllib.parse import urlsplit

from breeze.cli.errors import CommandError
from breeze.cli.inert import inert


def said(problem: Mapping[str, Any], key: str = "message") -> str:
    """With its hint, since whoever is at a terminal is often the operator."""
    return inert(f"{problem[key]} {problem.get('hint', '')}".strip())


@contextmanager
def call_gateway(
    url: str, method: str, path: str, body: bytes | None, headers: Mapping[str, str], seconds: float
) -> Iterator[HTTPResponse]:
    """A refusal, or a failure to read the answer inside the block, is a `CommandError`."""
    parts = urlsplit(url)
    connect = HTTPSConnection if parts.scheme == "https" else HTTPConnection
    try:
        with closing(connect(parts.netloc, timeout=seconds)) as connection:
            # A refusal can come before all of a large body is sent.
            with suppress(BrokenPipeError, ConnectionResetError):
                connection.request(method, parts.path + path, body, headers)
            with connection.getresponse() as response:
                if response.status >= 300:
                    raise CommandError(said(json.load(response), "error"))
                yield response
    except (ValueError, LookupError, TypeError):
        raise CommandError(
            f"{url} does not answer as a Breeze gateway does. Check GATEWAY_URL."
        ) from None
    except (OSError, HTTPException) as error:
        reason = getattr(error, "strerror", None) or "the connection broke"
        raise CommandError(
            f"No answer from {url}: {reason}. Start Breeze with `breeze up`, or set GATEWAY_URL."
        ) from None
