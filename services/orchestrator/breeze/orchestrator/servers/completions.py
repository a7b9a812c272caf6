"""Chat completions on an OpenAI-compatible server: Ollama, or the hosted widget model."""

import asyncio
import io
import logging
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager, contextmanager
from typing import Any

import aiohttp
import httpx2
import msgspec
import openai

from breeze.common.errors import BreezeError, Unavailable

logger = logging.getLogger(__name__)

# A CPU can take this long over a full window, behind other turns, before the first token.
SILENCE_SECONDS = 900


def unreachable() -> Unavailable:
    return Unavailable(
        "model_unavailable",
        "The model server is not answering. Check that Ollama is running, or for widgets the "
        "server at UI_MODEL_BASE_URL if that is set.",
    )


def refusal(status: int) -> BreezeError:
    """The server's own text can hold paths, addresses and the prompt, so it is not passed on."""
    logger.warning("the model server refused a request", extra={"status": status})
    if status == 404:
        return Unavailable(
            "model_missing",
            "The model server lacks the model. Check its name, or run `breeze models pull`.",
        )
    if status in (429, 503):
        return Unavailable("model_busy", "The model server is overloaded. Try again in a moment.")
    if status >= 500:
        return Unavailable(
            "model_failed",
            "The model crashed or does not fit in memory. Its server's log says why.",
        )
    return BreezeError(
        "model_rejected",
        f"The model server rejected the request with status {status}. Check the model settings.",
    )


class _Body(httpx2.AsyncByteStream):
    def __init__(self, response: aiohttp.ClientResponse) -> None:
        self.response = response

    async def __aiter__(self) -> AsyncIterator[bytes]:
        yield await self.response.read()

    async def aclose(self) -> None:
        self.response.release()


class _Transport(httpx2.AsyncClient):
    """Unlike the SDK's own aiohttp transport, this hands out the socket, which the pacer pauses,
    and sends none of the headers that the SDK takes from OPENAI_* variables."""

    def __init__(self, api_key: str | None) -> None:
        super().__init__(transport=httpx2.AsyncBaseTransport(), trust_env=False)
        headers = {"Content-Type": "application/json", "Accept-Encoding": "identity"}
        if api_key:
            headers["Authorization"] = f"Bearer {api_key}"
        self.session = aiohttp.ClientSession(
            connector=aiohttp.TCPConnector(limit=0, keepalive_timeout=4),
            cookie_jar=aiohttp.DummyCookieJar(),
            headers=headers,
            timeout=aiohttp.ClientTimeout(sock_connect=5),
        )

    def build_request(self, method: str, url: httpx2.URL | str, **options: Any) -> httpx2.Request:
        return httpx2.Request(method, url, content=options["content"])

    async def send(self, request: httpx2.Request, **options: Any) -> httpx2.Response:
        # aiohttp wants a large body as a file, which it writes in pieces.
        body = request.content if len(request.content) < 2**20 else io.BytesIO(request.content)
        response = await self.session.post(str(request.url), data=body, allow_redirects=False)
        return httpx2.Response(
            response.status,
            request=request,
            stream=_Body(response),
            extensions={"aiohttp": response},
        )

    async def aclose(self) -> None:
        await self.session.close()


class _Sdk(openai.AsyncOpenAI):
    @property
    def default_headers(self) -> dict[str, str | openai.Omit]:
        """The transport would drop them, and building them is a fifth of a request's CPU."""
        return {}


@contextmanager
def _converted_errors() -> Iterator[None]:
    try:
        yield
    except openai.APIStatusError as error:
        raise refusal(error.status_code) from None
    except (openai.APIConnectionError, aiohttp.ClientError, msgspec.DecodeError):
        raise unreachable() from None


class ModelClient:
    def __init__(self, base_url: str, api_key: str | None = None) -> None:
        self._url = f"{base_url}/chat/completions"
        self._sdk = _Sdk(
            base_url=base_url,
            api_key="set by the transport",
            max_retries=0,
            http_client=_Transport(api_key),
        )

    @asynccontextmanager
    async def open(self, body: dict[str, Any]) -> AsyncIterator[aiohttp.ClientResponse]:
        """The raw answer. Leaving early closes the connection, which stops the model.

        The caller sets the deadline.
        """
        with _converted_errors():
            response = await self._sdk.post(
                self._url,
                cast_to=httpx2.Response,
                content=msgspec.json.encode(body),
                stream=True,
            )
            raw: aiohttp.ClientResponse = response.extensions["aiohttp"]
            try:
                yield raw
            finally:
                raw.close()

    async def complete(self, body: dict[str, Any]) -> dict[str, Any]:
        try:
            async with asyncio.timeout(SILENCE_SECONDS), self.open(body) as response:
                return msgspec.json.decode(await response.read(), type=dict[str, Any])
        except TimeoutError:
            raise unreachable() from None

    async def close(self) -> None:
        await self._sdk.close()
