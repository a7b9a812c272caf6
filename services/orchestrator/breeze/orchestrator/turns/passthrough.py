"""A request in OpenAI's form, for one installed model."""

import asyncio
from itertools import takewhile

import msgspec

from breeze.common.errors import BreezeError, InvalidInput, NotFound
from breeze.common.large_json import LARGE_BYTES, decode_object
from breeze.orchestrator.calls.calls import Calls
from breeze.orchestrator.calls.catalog import Catalog
from breeze.orchestrator.calls.turn import Turn
from breeze.orchestrator.chat.question import Question
from breeze.orchestrator.chat.reply import Listener, Reply
from breeze.orchestrator.media.images import Images
from breeze.orchestrator.servers.counting import prompt_tokens
from breeze.orchestrator.servers.protocol import Delta, Json, Model, Window
from breeze.orchestrator.turns.answer import cut_short
from breeze.orchestrator.turns.planning import MODELS_HINT, blind, not_offered
from breeze.orchestrator.turns.prompter import THREAD_CHARACTERS
from breeze.orchestrator.turns.runner import MOST_CHARACTERS_PER_TOKEN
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
    functions: list[Json] | None = None


class Passthrough:
    def __init__(self, calls: Calls, images: Images, max_reply: int) -> None:
        self._calls, self._images, self._max_reply = calls, images, max_reply

    async def complete(self, request: ChatCompletionRequest, listener: Listener) -> None:
        model = _named(self._calls.catalog, request.model)
        if "completion" not in model.capabilities:
            raise InvalidInput("invalid_field", not_offered(request.model))
        body, wanted = await _read_aside(request.body_json, model)
        question = Question("", user_id=request.user_id, session_id=request.session_id or "/v1")
        del request
        place = await self._calls.enter(question.user_id)
        with self._calls.turn("chat", question, place, reply := Reply(listener)) as turn:
            room = await _room(await turn.window(model), model, body)
            body["max_tokens"] = min(wanted or room, room, self._max_reply)
            for image in _images(body):
                place.free_slot()
                # A WebP crashes Ollama's runner.
                image["url"] = await self._images.passable(image["url"], question.user_id)
            reason = await _relay(turn, model, body, listener)
        reply.done.finish_reason = "length" if reason == "repetition" else reason
        reply.finish()

    async def embed(self, request: EmbedRequest) -> EmbedResponse:
        catalog = self._calls.catalog
        model = _named(catalog, request.model) if request.model else catalog.embedder
        if model is None:
            hint = "MODEL_EMBED names the one to use otherwise. It is not set, or not installed."
            raise NotFound("model_not_found", "Name a model that makes embeddings.", hint=hint)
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


async def _relay(turn: Turn, model: Model, body: Json, listener: Listener) -> str:
    def relay(delta: Delta) -> None:
        turn.reply.add(delta.reasoning, delta.text)
        for call in delta.tool_calls:
            listener(Event(tool_call=call))

    try:
        reason = await turn.stream(model, body, relay)
    except BreezeError as error:
        if error.code != "model_rejected":
            raise
        # The caller wrote this request, so to send it again would not help.
        raise InvalidInput(error.code, _objection(model, body), hint=error.hint) from None
    if not reason:
        raise cut_short()
    return reason


def _objection(model: Model, body: Json) -> str:
    if body.get("tools") and "tools" not in model.capabilities:
        return f"{model.name} cannot call tools. Leave out tools, or choose another model."
    if body.get("reasoning_effort", "none") != "none" and "thinking" not in model.capabilities:
        return f"{model.name} cannot think. Leave out reasoning_effort, or choose another model."
    return "The model server rejected the request. Check its messages, tools and sampling."


async def _room(window: Window, model: Model, body: Json) -> int:
    """Ollama would silently drop the oldest messages, or shift them out during the reply."""
    size = len(msgspec.json.encode(body)) - sum(len(image["url"]) for image in _images(body))
    if size > MOST_CHARACTERS_PER_TOKEN * window.tokens:
        # To count so much would take seconds.
        tokens = size // 4
    elif size > THREAD_CHARACTERS:
        tokens = await asyncio.to_thread(_tokens, window, model, body)
    else:
        tokens = _tokens(window, model, body)
    if tokens >= window.tokens:
        raise InvalidInput(
            "context_length_exceeded",
            f"The messages need about {tokens:,} tokens, but this model's maximum context "
            f"length is {window.tokens:,} tokens. Send fewer or shorter messages.",
        )
    return window.tokens - tokens


def _tokens(window: Window, model: Model, body: Json) -> int:
    """A template also shows the reasoning since the last question, and the model's own prompt."""
    messages = body["messages"]
    latest = takewhile(lambda message: message["role"] != "user", reversed(messages))
    added = [str(each.get("reasoning") or each.get("reasoning_content") or "") for each in latest]
    if messages[0]["role"] != "system":
        added.append(model.system)
    return prompt_tokens(body, window) + sum(map(window.counter.count, filter(None, added)))


def _images(body: Json) -> list[Json]:
    lists = (each["content"] for each in body["messages"] if isinstance(each.get("content"), list))
    return [part["image_url"] for parts in lists for part in parts if "image_url" in part]


def _named(catalog: Catalog, name: str) -> Model:
    if (model := catalog.named(name)) is None:
        raise NotFound("model_not_found", not_offered(name), hint=MODELS_HINT)
    return model


async def _read_aside(data: bytes, model: Model) -> tuple[Json, int | None]:
    if len(data) < LARGE_BYTES:
        return _read(data, model)
    return await asyncio.to_thread(_read, data, model)


def _read(data: bytes, model: Model) -> tuple[Json, int | None]:
    """The body for the server, and the reply's limit if the caller or the model has one."""
    try:
        given = decode_object(data)
        known = msgspec.convert(given, _Body)
    except (msgspec.DecodeError, RecursionError) as error:
        raise InvalidInput("invalid_field", f"The request is not valid: {error}.") from None
    limit = known.max_tokens if known.max_completion_tokens is None else known.max_completion_tokens
    for wrong, message in (
        (not known.messages, "messages is empty. Send at least one."),
        (known.n not in (None, 1), "n must be 1."),
        (known.logprobs, "logprobs is not supported."),
        (known.functions, "functions is not supported. Send them as tools."),
        (limit is not None and limit < 1, "max_tokens must be at least 1."),
    ):
        if wrong:
            raise InvalidInput("invalid_field", message)
    messages = [_message(each, model) for each in given["messages"]]
    passed = {name: given[name] for name in _PASSED if given.get(name) is not None}
    own = dict(model.parameters)
    own_limit = int(own.pop("max_tokens", 0))
    return own | passed | {"messages": messages}, limit or own_limit


def _message(given: Json, model: Model) -> Json:
    if isinstance(parts := given.get("content"), list):
        given["content"] = [_part(each, model) for each in parts]
    # Chat templates skip a role that they do not know.
    return given | {"role": "system"} if given["role"] == "developer" else given


def _part(given: Json, model: Model) -> Json:
    """With no further key, since a server would fetch its URL past our address check."""
    match given:
        case {"type": "text", "text": str(text)}:
            return {"type": "text", "text": text}
        case {"type": "image_url", "image_url": {"url": str(url)} | str(url)}:
            # A model without vision would invent what it saw.
            if "vision" not in model.capabilities:
                raise blind(model)
            return {"type": "image_url", "image_url": {"url": url}}
    raise InvalidInput("invalid_field", "A part of a message must be text or image_url.")
