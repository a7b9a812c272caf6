"""Where a model server is, kept apart from the secret that opens it."""

import re
from base64 import b64encode
from dataclasses import dataclass, field
from typing import Self
from urllib.parse import unquote_to_bytes, urlsplit


@dataclass(frozen=True)
class Endpoint:
    # The base of the OpenAI routes. It holds no login, so it may be shown.
    url: str
    headers: dict[str, str] = field(default_factory=dict, repr=False)

    @classmethod
    def parse(cls, url: str, key: str | None = None) -> Self:
        parts = urlsplit(url)
        login, _, host = parts.netloc.rpartition("@")
        headers = {}
        if key:
            headers["Authorization"] = f"Bearer {key}"
        elif login:
            pair = unquote_to_bytes(login if ":" in login else f"{login}:")
            headers["Authorization"] = f"Basic {b64encode(pair).decode()}"
        path = parts.path.rstrip("/").removesuffix("/chat/completions")
        return cls(f"{parts.scheme}://{host}{path}", headers)

    def versioned(self) -> Self:
        """With `/v1`, unless the path names a version, such as `/v1beta/openai`."""
        named = re.search(r"/v\d\w*(/|$)", urlsplit(self.url).path)
        return self if named else type(self)(f"{self.url}/v1", self.headers)

    @property
    def root(self) -> str:
        """Where a server's own routes are."""
        return self.url.removesuffix("/v1")
