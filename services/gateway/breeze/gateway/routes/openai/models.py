"""The list of models, and embeddings."""

import asyncio
import base64
import struct
from typing import Annotated, Any, Literal

import msgspec
from msgspec import Struct

from breeze.common.errors import InvalidInput, NotFound
from breeze.common.roles import Role
from breeze.gateway.http.callers import Access
from breeze.gateway.http.operations import Answer, Call, Routes, doc
from breeze.gateway.http.responses import Later
from breeze.gateway.replicas import failover
from breeze.gateway.replicas.routing import Need, model_key
from breeze.gateway.routes.chat import list_models
from breeze.gateway.routes.openai.chat import WHOLE_TURN
from breeze.gateway.routes.questions import Count
from breeze.v1.orchestrator_pb2 import EmbedRequest, EmbedResponse

routes = Routes()

EMBED_SECONDS = 900


class OpenAiModel(Struct):
    id: str
    object: str = "model"
    created: int = 0
    owned_by: str = "breeze"


class OpenAiModels(Struct):
    data: list[OpenAiModel]
    object: str = "list"


class EmbeddingRequest(Struct):
    input: Annotated[str | list[Any], doc("A text, or a list of texts.")]
    model: Annotated[str, doc("Left out, MODEL_EMBED.")] | None = None
    encoding_format: Literal["float", "base64"] | None = None
    dimensions: Count | None = None


class Embedding(Struct):
    index: int
    embedding: list[float] | str
    object: str = "embedding"


class Embeddings(Struct):
    model: str
    data: Annotated[list[Any], doc("Each is {object, index, embedding}.")]
    usage: dict[str, int]
    object: str = "list"


@routes.add("GET /v1/models", Access.KEY)
async def list_openai_models(call: Call) -> OpenAiModels:
    """List the models, as OpenAI's API does"""
    names = [WHOLE_TURN, *(model.name for model in await list_models(call))]
    return OpenAiModels([OpenAiModel(name) for name in names])


@routes.add("GET /v1/models/{model}", Access.KEY, slashes=True)
async def get_openai_model(call: Call) -> OpenAiModel:
    """Get a model, as OpenAI's API does"""
    for model in (await list_openai_models(call)).data:
        if model_key(model.id) == model_key(call.path["model"]):
            return model
    raise NotFound("model_not_found", "There is no such model. /v1/models lists them.")


@routes.add("POST /v1/embeddings", Access.KEY, rate="embeddings", refusals=[404])
async def create_embeddings(
    call: Call, body: EmbeddingRequest
) -> Annotated[Later, Answer(Embeddings)]:
    """Embed texts, as OpenAI's API does"""
    texts = [body.input] if isinstance(body.input, str) else body.input
    if not all(isinstance(text, str) for text in texts):
        raise InvalidInput(
            "invalid_field",
            "input must be text, since the numbers of tokens mean other words to another model. "
            "With LangChain, set check_embedding_ctx_length=False.",
        )
    asked = EmbedRequest(
        model=body.model or "", input=texts, dimensions=body.dimensions or 0, user_id=call.user_id
    )
    return Later(_embed(call, asked, body.encoding_format == "base64"))


async def _embed(call: Call, asked: EmbedRequest, packed: bool) -> Embeddings:
    answer = await failover.call(
        call.to.replicas,
        Need("", Role.DEFAULT, cached=False, model=asked.model),
        lambda replica: replica.stub.Embed(asked, **call.to.options(EMBED_SECONDS)),
    )
    tokens = answer.usage.prompt_tokens
    data = await asyncio.to_thread(_encoded, answer, packed)
    return Embeddings(answer.model, data, {"prompt_tokens": tokens, "total_tokens": tokens})


def _encoded(answer: EmbedResponse, packed: bool) -> list[msgspec.Raw]:
    """One at a time, since all of them at once would hold up every stream."""
    encoded = []
    for index, each in enumerate(answer.embeddings):
        values = each.values[:]
        vector = (
            base64.b64encode(struct.pack(f"<{len(values)}f", *values)).decode()
            if packed
            else values
        )
        encoded.append(msgspec.Raw(msgspec.json.encode(Embedding(index, vector))))
    return encoded
