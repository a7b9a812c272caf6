"""A synchronous client for Ollama's own routes."""

import hashlib
import json
import urllib.request
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http.client import HTTPException, HTTPResponse
from pathlib import Path
from typing import IO, Any
from urllib.error import HTTPError
from urllib.parse import urlsplit

from breeze.cli.errors import CommandError

Json = dict[str, Any]

# Ollama is silent while it verifies, converts or loads many gigabytes.
WORK_SECONDS = 900


class OllamaError(CommandError):
    """Ollama answered, with an error."""


class Ollama:
    def __init__(self, root: str, headers: Mapping[str, str] | None = None) -> None:
        self.root = root
        self._headers = {"Content-Type": "application/json", **(headers or {})}
        self._opener = urllib.request.build_opener(urllib.request.ProxyHandler({}))

    @property
    def is_local(self) -> bool:
        return urlsplit(self.root).hostname in ("localhost", "127.0.0.1", "::1")

    def version(self) -> str | None:
        """None unless an Ollama answers."""
        try:
            return str(self._ask("/api/version", timeout=3)["version"])
        except (CommandError, KeyError, TypeError):
            return None

    def installed(self) -> dict[str, int]:
        """Bytes on disk, by model."""
        models = self._ask("/api/tags")["models"] or []
        return {model["name"].lower(): model["size"] for model in models}

    def loaded(self) -> list[Json]:
        return self._ask("/api/ps")["models"] or []

    def show(self, model: str) -> Json:
        return self._ask("/api/show", {"model": model})

    def load(self, model: str) -> None:
        self._ask("/api/generate", {"model": model, "stream": False}, WORK_SECONDS)

    def pull(self, model: str) -> Iterator[Json]:
        return self._follow("/api/pull", {"model": model})

    def create(self, request: Json) -> Iterator[Json]:
        return self._follow("/api/create", request)

    def upload(self, path: Path) -> str:
        """Returns the digest by which `create` names the file."""
        with path.open("rb") as file:
            digest = "sha256:" + hashlib.file_digest(file, "sha256").hexdigest()
            route = f"/api/blobs/{digest}"
            try:
                # Ollama hangs up on the upload of a file that it has.
                with self._open(route, None, 30, method="HEAD"):
                    return digest
            except OllamaError:
                file.seek(0)
                with self._open(route, file, WORK_SECONDS):
                    return digest

    def _ask(self, route: str, body: Json | None = None, timeout: float = 30) -> Json:
        with self._open(route, json.dumps(body).encode() if body else None, timeout) as response:
            answer: Json = json.load(response)
            return answer

    def _follow(self, route: str, body: Json) -> Iterator[Json]:
        with self._open(route, json.dumps(body).encode(), WORK_SECONDS) as response:
            for line in response:
                update = json.loads(line)
                if "error" in update:
                    raise OllamaError(update["error"])
                if update.get("status") == "success":
                    return
                yield update
        raise CommandError(f"The Ollama at {self.root} stopped before it had finished.")

    @contextmanager
    def _open(
        self, route: str, data: bytes | IO[bytes] | None, timeout: float, method: str | None = None
    ) -> Iterator[HTTPResponse]:
        request = urllib.request.Request(self.root + route, data, method=method)
        for name, value in self._headers.items():
            # A login must not follow a redirect to another host.
            request.add_unredirected_header(name, value)
        try:
            with self._opener.open(request, timeout=timeout) as response:
                yield response
        except HTTPError as error:
            with error:
                said = error.read(500).decode(errors="replace").strip()
            raise OllamaError(f"Ollama answered {error.code}: {said}") from None
        except (OSError, HTTPException, ValueError) as error:
            reason = getattr(error, "reason", error)
            raise CommandError(f"No Ollama answers at {self.root}: {reason}.") from None
