"""Chat completions on any OpenAI-compatible server."""

import asyncio
import logging
from collections.abc import AsyncIterator, Callable
from contextlib import aclosing, asynccontextmanager

import aiohttp
import httpx2
import msgspec
import openai

from breeze.common.errors import BreezeError, Unavailable
from breeze.orchestrator.servers.chunks import ChunkReader, read_usage
from breeze.orchestrator.servers.protocol import Delta, Json, Outcome
from breeze.orchestrator.servers.transport import Next, Transport

logger = logging.getLogger(__name__)

# A CPU can take this long over a full window, behind other turns, before the first token.
SILENCE_SECONDS = 900
# Once tokens flow, a pause this long means that the model hangs.
STALL_SECONDS = 120


def unreachable() -> Unavailable:
    hint = "Check OLLAMA_BASE_URL, or for widgets UI_MODEL_BASE_URL if that is set."
    return Unavailable("model_unavailable", "The model server is not answering.", hint=hint)


def refusal(status: int) -> BreezeError:
    """The server's own text can hold paths, addresses and the prompt, so it is not passed on."""
    logger.warning("the model server refused a request", extra={"status": status})
    if status == 404:
        hint = "Check its name, or run `breeze models pull`."
        return Unavailable("model_missing", "The model server lacks the model.", hint=hint)
    if status in (429, 503):
        return Unavailable("model_busy", "The model server is overloaded. Try again in a moment.")
    hint = f"It answered with status {status}, and its log says why."
    if status >= 500:
        return Unavailable(
            "model_failed", "The model crashed or does not fit in memory.", hint=hint
        )
    return BreezeError("model_rejected", "The model server rejected the request.", hint=hint)


class Completions:
    def __init__(self, base_url: str, api_key: str | None = None) -> None:
        self._url = f"{base_url}/chat/completions"
        self._sdk = openai.AsyncOpenAI(
            base_url=base_url,
            api_key="set by the transport",
            max_retries=0,
            http_client=httpx2.AsyncClient(transport=Transport(api_key), trust_env=False),
        )

    async def stream(
        self, request: Json, outcome: Outcome, on_delta: Callable[[Delta], None]
    ) -> None:
        reader, clock, renew_at = ChunkReader(outcome), asyncio.get_running_loop().time, 0.0

        def take(data: bytes) -> Next:
            nonlocal renew_at
            if delta := reader.feed(data):
                on_delta(delta)
                # Moving the deadline for every token would cost more than relaying it.
                if (now := clock()) > renew_at:
                    renew_at = now + 10
                    deadline.reschedule(now + STALL_SECONDS)
            if reader.ended:
                return Next.NEVER
            return Next.PACED if renew_at and not outcome.finish_reason else Next.AT_ONCE

        streamed = request | {"stream": True, "stream_options": {"include_usage": True}}
        async with self._post(streamed) as (response, deadline):
            # In a task of its own, since every wake-up resumes all the coroutines of its task.
            await asyncio.create_task(response.extensions["body"].pour(take))

    async def complete(self, request: Json, outcome: Outcome) -> Json:
        async with self._post(request) as (response, _):
            answer = msgspec.json.decode(await response.aread(), type=Json)
        choice = (answer.get("choices") or [{}])[0]
        outcome.finish_reason = choice.get("finish_reason")
        outcome.usage = read_usage(answer.get("usage"))
        return choice.get("message") or {}

    @asynccontextmanager
    async def _post(self, body: Json) -> AsyncIterator[tuple[httpx2.Response, asyncio.Timeout]]:
        try:
            async with asyncio.timeout(SILENCE_SECONDS) as deadline:
                response = await self._sdk.post(
                    self._url,
                    cast_to=httpx2.Response,
                    content=msgspec.json.encode(body),
                    stream=True,
                )
                async with aclosing(response):
                    yield response, deadline
        except openai.APIStatusError as error:
            raise refusal(error.status_code) from None
        except (openai.APIConnectionError, aiohttp.ClientError, msgspec.DecodeError):
            raise unreachable() from None
        except TimeoutError:
            raise Unavailable("model_timeout", "The model stopped answering. Try again.") from None

    async def close(self) -> None:
        await self._sdk.close()
