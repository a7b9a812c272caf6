"""Chat completions and embeddings on any OpenAI-compatible server."""

import asyncio
import logging
import math
import re
from collections.abc import AsyncIterator, Callable, Sequence
from contextlib import aclosing, asynccontextmanager

import httpx2
import msgspec
import openai

from breeze.common.errors import Unavailable
from breeze.orchestrator.endpoint import Endpoint
from breeze.orchestrator.servers.api import SILENCE_SECONDS, Api
from breeze.orchestrator.servers.chunks import REPEATS, ChunkReader, read_reason, read_usage
from breeze.orchestrator.servers.protocol import Delta, Json, Model, Outcome
from breeze.orchestrator.servers.refusals import refusal, unreachable
from breeze.orchestrator.servers.wire.connection import Next
from breeze.orchestrator.servers.wire.transport import Transport

logger = logging.getLogger(__name__)

# Once tokens flow, a pause this long means that the model hangs.
STALL_SECONDS = 120
# How long a finished reply waits for its usage.
USAGE_SECONDS = 2
# Matches a reversed text that ends in a run of one token.
_REPEATING = re.compile(rf"(.{{1,32}}?)\1{{{REPEATS - 2}}}", re.DOTALL)


class _Vector(msgspec.Struct):
    embedding: list[float]
    index: int = 0


class _Vectors(msgspec.Struct):
    data: list[_Vector]
    usage: object = None


class Completions:
    def __init__(self, endpoint: Endpoint) -> None:
        self.api = Api(endpoint)
        self.url = endpoint.url
        self._sdk = openai.AsyncOpenAI(
            base_url=endpoint.url,
            api_key="set by the transport",
            max_retries=0,
            http_client=httpx2.AsyncClient(transport=Transport(endpoint), trust_env=False),
        )

    def translate(self, request: Json) -> Json:
        """The request as this kind of server needs it."""
        return request

    def learn(self, sent: Json, said: str) -> bool:
        """After a refusal: whether `translate` will now make a request that may be taken."""
        return False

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
            if outcome.finish_reason:
                deadline.reschedule(clock() + USAGE_SECONDS)
                return Next.AT_ONCE
            return Next.PACED if renew_at else Next.AT_ONCE

        streamed = request | {"stream": True, "stream_options": {"include_usage": True}}
        async with self._post(streamed, outcome) as (response, deadline):
            await response.extensions["body"].pour(take)
        if not (outcome.finish_reason or reader.ended) and reader.repeats:
            outcome.finish_reason = "repetition"

    async def complete(self, request: Json, outcome: Outcome) -> Json:
        async with self._post(request, outcome) as (response, _):
            answer = msgspec.json.decode(await response.aread(), type=Json)
            outcome.usage = read_usage(answer.get("usage"))
        choice = (answer.get("choices") or [{}])[0]
        message: Json = choice.get("message") or {}
        outcome.finish_reason = read_reason(choice.get("finish_reason"))
        if not outcome.finish_reason and _REPEATING.match(str(message.get("content"))[:-1024:-1]):
            outcome.finish_reason = "repetition"
        return message

    async def embed(
        self, model: Model, texts: Sequence[str], dimensions: int, outcome: Outcome
    ) -> list[list[float]]:
        body: Json = {"model": model.name, "input": list(texts), "encoding_format": "float"}
        if dimensions:
            body["dimensions"] = dimensions
        answer = await self.api.call(f"{self.url}/embeddings", _Vectors, body, SILENCE_SECONDS)
        outcome.finish_reason, outcome.usage = "stop", read_usage(answer.usage)
        vectors = [each.embedding for each in sorted(answer.data, key=lambda each: each.index)]
        return [_shortened(vector, dimensions) for vector in vectors]

    @asynccontextmanager
    async def _post(
        self, request: Json, outcome: Outcome
    ) -> AsyncIterator[tuple[httpx2.Response, asyncio.Timeout]]:
        try:
            async with (
                asyncio.timeout(SILENCE_SECONDS) as deadline,
                aclosing(await self.send(request)) as response,
            ):
                yield response, deadline
        except (openai.APIConnectionError, msgspec.DecodeError):
            raise unreachable() from None
        except TimeoutError:
            if not outcome.finish_reason:
                message = "The model stopped answering. Try again."
                raise Unavailable("model_timeout", message) from None

    async def send(self, request: Json) -> httpx2.Response:
        while True:
            body = self.translate(request)
            try:
                return await self._sdk.post(
                    f"{self.url}/chat/completions",
                    cast_to=httpx2.Response,
                    content=msgspec.json.encode(body),
                    stream=True,
                )
            except openai.APIStatusError as error:
                status, said = error.status_code, error.response.text
            if not (status in (400, 422) and self.learn(body, said)):
                logger.warning("the model server refused a request", extra={"status": status})
                raise refusal(status, said)

    async def close(self) -> None:
        await self._sdk.close()
        await self.api.close()


def _shortened(vector: list[float], dimensions: int) -> list[float]:
    """llama-server ignores `dimensions`. This is what the others do with it."""
    if not 0 < dimensions < len(vector):
        return vector
    length = math.hypot(*vector[:dimensions]) or 1
    return [value / length for value in vector[:dimensions]]
