"""Chat completions: a whole turn for the model `breeze`, and one model call for any other."""

from typing import Annotated, Any

from msgspec import Meta, Struct
from msgspec.json import encode
from starlette.responses import Response

from breeze.common.errors import InvalidInput
from breeze.common.limits import MAX_IMAGES
from breeze.common.roles import Role
from breeze.gateway.http.callers import SESSION_ID, Access
from breeze.gateway.http.operations import Answer, Call, Routes, doc
from breeze.gateway.http.responses import Later
from breeze.gateway.http.streams import EventStream
from breeze.gateway.replicas import failover
from breeze.gateway.replicas.routing import Need
from breeze.gateway.routes.chat import CompletionRequest
from breeze.gateway.routes.footer import WithFooter
from breeze.gateway.routes.openai.answers import ChatCompletion, Chunks, whole
from breeze.gateway.routes.questions import Count, HistoryMessage, chat_key

routes = Routes()

WHOLE_TURN = "breeze"
_INSTRUCTING = ("system", "developer")


class ImageUrl(Struct):
    url: str


class ContentPart(Struct):
    type: str
    text: str | None = None
    image_url: ImageUrl | str | None = None


class ChatMessage(Struct):
    role: str
    content: str | list[ContentPart] | None = None

    @property
    def parts(self) -> list[ContentPart]:
        return self.content if isinstance(self.content, list) else []

    @property
    def text(self) -> str:
        if isinstance(self.content, str):
            return self.content
        return "\n".join(part.text for part in self.parts if part.text)

    @property
    def images(self) -> list[str]:
        given = (part.image_url for part in self.parts if part.image_url)
        return [image if isinstance(image, str) else image.url for image in given]


class StreamOptions(Struct):
    include_usage: bool | None = None


class ChatRequest(Struct):
    """As in OpenAI's API. A named model also gets the other fields of sampling and tools."""

    model: str
    messages: list[ChatMessage]
    stream: bool | None = None
    stream_options: StreamOptions | None = None
    temperature: Annotated[float, Meta(ge=0, le=2)] | None = None
    max_tokens: Count | None = None
    max_completion_tokens: Count | None = None
    response_format: dict[str, Any] | None = None
    reasoning_effort: str | None = None
    web_search: Annotated[bool | str, doc("For breeze: as in /completion.")] | None = None
    timezone: Annotated[str, doc("For breeze: as in /completion.")] | None = None
    footer: Annotated[bool, doc("For breeze: as in /completion.")] | None = None


_ANSWERS = Answer(ChatCompletion), Answer(str, Chunks.media_type)


@routes.add(
    "POST /v1/chat/completions", Access.KEY, rate="completion", headers=[SESSION_ID], refusals=[404]
)
async def create_chat_completion(
    call: Call, body: ChatRequest, document: dict[str, Any]
) -> Annotated[Response, *_ANSWERS]:
    """Answer messages, as OpenAI's API does"""
    if body.model.strip().lower() == WHOLE_TURN:
        turn = _whole_turn(body, document)
        events, has_footer = await turn.events(call), turn.has_footer
    else:
        key = chat_key(call, (HistoryMessage(each.role, each.text) for each in body.messages))
        cached = any(each.role == "assistant" for each in body.messages)
        asked = {
            "model": body.model,
            "body_json": encode(document),
            "user_id": call.user_id,
            "session_id": call.header(SESSION_ID),
        }
        need, has_footer = Need(key, Role.DEFAULT, cached, body.model), False
        events = failover.stream(call.to.replicas, need, call.held, chat_completion=asked)
    if not body.stream:
        return Later(whole(events, body.model, has_footer))
    chunks = Chunks(body.model, bool(body.stream_options and body.stream_options.include_usage))
    return EventStream(events, WithFooter(chunks) if has_footer else chunks)


def _whole_turn(body: ChatRequest, document: dict[str, Any]) -> CompletionRequest:
    said = [each for each in body.messages if each.role not in _INSTRUCTING]
    unmet = [name for name in ("tools", "functions", "stop", "logprobs") if document.get(name)]
    if unmet or document.get("n") not in (None, 1):
        raise InvalidInput(
            "invalid_field",
            f"The model {WHOLE_TURN} does not take {(unmet or ['n'])[0]}. "
            "Leave it out, or name another model from /v1/models.",
        )
    if not said or said[-1].role != "user":
        raise InvalidInput("invalid_field", "The last of messages must be the user's.")
    if any(part.type not in ("text", "image_url") for each in said for part in each.parts):
        raise InvalidInput("invalid_field", "A part of a message must be text or image_url.")
    history = [HistoryMessage("system", m.text) for m in body.messages if m.role in _INSTRUCTING]
    message, images = _with_earlier_images(said)
    return CompletionRequest(
        message=message,
        images=images,
        history=history + [HistoryMessage(each.role, each.text) for each in said[:-1]],
        thinking=body.reasoning_effort not in (None, "none"),
        genui="off",
        temperature=body.temperature,
        max_tokens=body.max_completion_tokens or body.max_tokens,
        response_format=body.response_format,
        web_search=body.web_search,
        timezone=body.timezone,
        footer=body.footer,
    )


def _with_earlier_images(said: list[ChatMessage]) -> tuple[str, list[str]]:
    """A history holds no images, so the newest of them go before the question's own."""
    text, own = said[-1].text, said[-1].images
    earlier = [image for each in said[:-1] for image in each.images]
    earlier = earlier[max(len(earlier) + len(own) - MAX_IMAGES, 0) :]
    if earlier and own:
        text += f"\n\n[New images: the last {len(own)}. The others came with earlier messages.]"
    return text, earlier + own
