"""A request in OpenAI's form, for one installed model."""

import msgspec

from breeze.common.errors import InvalidInput, NotFound
from breeze.orchestrator.calls.calls import Calls
from breeze.orchestrator.calls.catalog import Catalog
from breeze.orchestrator.calls.counting import prompt_tokens
from breeze.orchestrator.calls.turn import Turn
from breeze.orchestrator.chat.question import Question
from breeze.orchestrator.chat.reply import Listener, Reply
from breeze.orchestrator.media.images import Images
from breeze.orchestrator.servers.protocol import Delta, Json, Model
from breeze.orchestrator.turns.answer import cut_short
from breeze.orchestrator.turns.planning import MODELS_HINT, blind, not_offered
from breeze.v1.chat_pb2 import Event
from breeze.v1.orchestrator_pb2 import ChatCompletionRequest, EmbedRequest, EmbedResponse

MAX_EMBED_INPUTS = 2048

# Servers have further fields, such as templates and slots, that would reach other users' calls.
_PASSED = (
    *("tools", "tool_choice", "parallel_tool_calls", "response_format", "reasoning_effort"),
    *("temperature", "top_p", "top_k", "min_p", "seed", "stop", "logit_bias"),
    *("frequency_penalty", "presence_penalty", "repeat_penalty", "repetition_penalty"),
)


class _Message(msgspec.Struct):
    role: str
    content: str | list[Json] | None = None


class _Body(msgspec.Struct):
    """The part of a body that is looked at."""

    messages: list[_Message]
    max_tokens: int | None = None
    max_completion_tokens: int | None = None
    n: int | None = None
    logprobs: bool | None = None


class Passthrough:
    def __init__(self, calls: Calls, images: Images, max_reply: int) -> None:
        self._calls, self._images, self._max_reply = calls, images, max_reply

    async def complete(self, request: ChatCompletionRequest, listener: Listener) -> None:
        model = _named(self._calls.catalog, request.model)
        if "completion" not in model.capabilities:
            raise InvalidInput("invalid_field", not_offered(request.model))
        body, wanted = _read(request.body_json, model)
        question = Question("", user_id=request.user_id, session_id=request.session_id or "/v1")
        del request
        with await self._calls.enter(question.user_id) as place:
            await self._prepare_images(body["messages"], model, question.user_id)
            with self._calls.turn("chat", question, place, reply := Reply(listener)) as turn:
                body["max_tokens"] = min(
                    wanted or self._max_reply, await self._room(turn, model, body)
                )

                def relay(delta: Delta) -> None:
                    reply.add(delta.reasoning, delta.text)
                    for call in delta.tool_calls:
                        listener(Event(tool_call=call))

                if not (reason := await turn.stream(model, body, relay)):
                    raise cut_short()
        reply.done.finish_reason = "length" if reason == "repetition" else reason
        reply.finish()

    async def embed(self, request: EmbedRequest) -> EmbedResponse:
        catalog = self._calls.catalog
        model = (None if request.model else catalog.embedder) or _named(catalog, request.model)
        if not 0 < len(request.input) <= MAX_EMBED_INPUTS or not all(request.input):
            raise InvalidInput(
                "invalid_field",
                f"input must be 1 to {MAX_EMBED_INPUTS:,} texts, none of them empty.",
            )
        vectors, usage = await self._calls.embed(
            model, request.input, request.user_id, request.dimensions
        )
        response = EmbedResponse(model=model.name, usage=usage)
        for vector in vectors:
            response.embeddings.add(values=vector)
        return response

    async def _room(self, turn: Turn, model: Model, body: Json) -> int:
        """Ollama would silently drop the oldest messages, or shift them out during the reply."""
        window = await turn.window(model)
        if (tokens := prompt_tokens(body, window)) >= window.tokens:
            raise InvalidInput(
                "context_length_exceeded",
                f"The messages need about {tokens:,} tokens, but this model's maximum context "
                f"length is {window.tokens:,} tokens. Send fewer or shorter messages.",
            )
        return min(window.tokens - tokens, self._max_reply)

    async def _prepare_images(self, messages: list[Json], model: Model, user: str) -> None:
        """A model without vision would invent what it saw, and a WebP crashes Ollama's runner."""
        for message in messages:
            content = message.get("content")
            for part in content if isinstance(content, list) else ():
                match part:
                    case {"type": "text", "text": str()}:
                        pass
                    case {"image_url": {"url": str(url)} | str(url)}:
                        if "vision" not in model.capabilities:
                            raise blind(model)
                        part["image_url"] = {"url": await self._images.passable(url, user)}
                    case _:
                        raise InvalidInput(
                            "invalid_field", "A part of a message must be text or image_url."
                        )


def _named(catalog: Catalog, name: str) -> Model:
    if (model := catalog.named(name)) is None:
        raise NotFound("model_not_found", not_offered(name), hint=MODELS_HINT)
    return model


def _read(data: bytes, model: Model) -> tuple[Json, int | None]:
    """The body for the server, and the reply's limit if the caller or the model has one."""
    try:
        given = msgspec.json.decode(data, type=Json)
        known = msgspec.convert(given, _Body)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InvalidInput("invalid_field", f"The request is not valid: {error}.") from None
    limit = known.max_tokens if known.max_completion_tokens is None else known.max_completion_tokens
    for wrong, message in (
        (not known.messages, "messages is empty. Send at least one."),
        (known.n not in (None, 1), "n must be 1."),
        (known.logprobs, "logprobs is not supported."),
        (limit is not None and limit < 1, "max_tokens must be at least 1."),
    ):
        if wrong:
            raise InvalidInput("invalid_field", message)
    # Chat templates skip a role that they do not know.
    messages = [
        m | {"role": "system"} if m["role"] == "developer" else m for m in given["messages"]
    ]
    passed = {name: given[name] for name in _PASSED if given.get(name) is not None}
    own = dict(model.parameters)
    own_limit = int(own.pop("max_tokens", 0))
    return own | passed | {"messages": messages}, limit or own_limit
