"""The routes that need a model and no store."""

from typing import Annotated

from msgspec import Struct

from breeze.common.history import cut_history
from breeze.common.limits import MAX_HISTORY_MESSAGES, MAX_IMAGES
from breeze.common.roles import Role, answer_role
from breeze.gateway.http.callers import SESSION_ID, Access
from breeze.gateway.http.operations import Call, Routes, doc
from breeze.gateway.http.streams import EventStream
from breeze.gateway.replicas import failover
from breeze.gateway.replicas.routing import Need, conversation_key
from breeze.gateway.routes.events import EVENTS, Ndjson
from breeze.v1 import chat_pb2
from breeze.v1 import orchestrator_pb2 as pb

routes = Routes()


class HistoryMessage(Struct):
    role: Annotated[str, doc("user or assistant.")] | None = None
    content: str | None = None


History = Annotated[list[HistoryMessage], doc("Oldest first.", maxItems=MAX_HISTORY_MESSAGES)]
Images = Annotated[list[str], doc("Bare base64, data URLs or http(s) URLs.", maxItems=MAX_IMAGES)]


class Question(Struct):
    message: Annotated[str, doc("May be empty only beside an image.")] | None = None
    thinking: Annotated[bool, doc("Reason before answering.")] | None = None
    web_search: Annotated[bool, doc("Let the turn search, and read links.")] | None = None
    images: Images | None = None
    genui: Annotated[str, doc("Widgets: auto, on or off.")] | None = None

    def turn(self, call: Call) -> dict[str, object]:
        """The fields of a `CompletionRequest`."""
        given = {name: getattr(self, name) for name in Question.__struct_fields__}
        return given | {"user_id": call.user_id, "session_id": call.header(SESSION_ID)}

    @property
    def role(self) -> Role:
        widgets = (self.genui or "").strip().lower() == "on"
        return answer_role(
            images=bool(self.images), widgets=widgets, thinking=bool(self.thinking), evidence=False
        )


class CompletionRequest(Question):
    history: History | None = None


class SummarizeRequest(Struct):
    history: History | None = None


class Title(Struct):
    title: Annotated[str, doc("At most four words.", maxLength=60)]


def _cut(history: list[HistoryMessage] | None) -> list[chat_pb2.HistoryMessage]:
    # One message past the limit is enough for the orchestrator to refuse it.
    allowed = (history or [])[: MAX_HISTORY_MESSAGES + 1]
    return cut_history([(each.role or "", each.content or "") for each in allowed])


def _conversation(call: Call, history: list[HistoryMessage] | None, message: str | None) -> str:
    """By its session id, or else by its opening message."""
    opening = history[0].content if history else message
    return conversation_key(call.header(SESSION_ID) or (opening or "")[:1000])


@routes.add("POST /completion", Access.KEY, rate="completion", headers=[SESSION_ID])
async def complete(call: Call, body: CompletionRequest) -> Annotated[EventStream, EVENTS]:
    """Stream the reply to a message"""
    turn = body.turn(call) | {"history": _cut(body.history)}
    need = Need(_conversation(call, body.history, body.message), body.role, bool(body.history))
    return EventStream(failover.stream(call.to.replicas, need, completion=turn), Ndjson())


@routes.add("POST /summarize", Access.KEY, rate="summarize", headers=[SESSION_ID])
async def summarize(call: Call, body: SummarizeRequest) -> Title:
    """Make a title for a history"""
    asked = pb.SummarizeRequest(
        history=_cut(body.history), user_id=call.user_id, session_id=call.header(SESSION_ID)
    )
    need = Need(_conversation(call, body.history, ""), Role.SUMMARIZE)
    events = failover.stream(call.to.replicas, need, summarize=asked)
    return Title("".join([event.text async for event in events]))
