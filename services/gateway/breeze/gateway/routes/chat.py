"""The routes that need a model and no store."""

from collections.abc import AsyncGenerator
from typing import Annotated

from msgspec import Struct

from breeze.common.limits import MAX_SHOWN_CHARACTERS
from breeze.common.roles import Role
from breeze.gateway.http.callers import SESSION_ID, Access
from breeze.gateway.http.operations import Answer, Call, Routes, doc
from breeze.gateway.http.responses import Later
from breeze.gateway.http.streams import EventStream
from breeze.gateway.replicas import failover
from breeze.gateway.replicas.routing import Need
from breeze.gateway.routes.events import EVENTS, Ndjson
from breeze.gateway.routes.footer import WithFooter
from breeze.gateway.routes.questions import (
    History,
    HistoryMessage,
    Question,
    chat_key,
    for_the_model,
)
from breeze.gateway.routes.records import Record
from breeze.v1 import orchestrator_pb2 as pb
from breeze.v1.chat_pb2 import Event

routes = Routes()


class CompletionRequest(Question):
    history: History | None = None
    footer: Annotated[bool, doc("false leaves the sources and notes out of the text.")] | None = (
        None
    )

    @property
    def has_footer(self) -> bool:
        return self.footer is not False and (self.response_format or {}).get("type") in (
            None,
            "text",
        )

    async def events(self, call: Call) -> AsyncGenerator[Event]:
        # One character past the limit is enough for the orchestrator to refuse it.
        self.message = self.message and self.message[: MAX_SHOWN_CHARACTERS + 1]
        key = chat_key(call, [*(self.history or ()), HistoryMessage("user", self.message)])
        turn = self.turn(call) | {"history": await for_the_model(self.history)}
        need = self.need(key, cached=any(each.role != "system" for each in self.history or ()))
        return failover.stream(call.to.replicas, need, call.held, completion=turn)


class SummarizeRequest(Struct):
    history: History | None = None


class Title(Struct):
    title: Annotated[str, doc("At most four words.", maxLength=60)]


class Model(Record):
    name: str
    capabilities: list[str]
    context_length: Annotated[int, doc("The window in tokens. 0 until the model was loaded.")]
    loaded: bool
    roles: Annotated[list[str], doc("The roles that it serves.")]


@routes.add("POST /completion", Access.KEY, rate="completion", headers=[SESSION_ID], refusals=[404])
async def complete(call: Call, body: CompletionRequest) -> Annotated[EventStream, EVENTS]:
    """Stream the reply to a message"""
    events = await body.events(call)
    return EventStream(events, WithFooter(Ndjson()) if body.has_footer else Ndjson())


@routes.add("POST /summarize", Access.KEY, rate="summarize", headers=[SESSION_ID])
async def summarize(call: Call, body: SummarizeRequest) -> Annotated[Later, Answer(Title)]:
    """Make a title for a history"""
    asked = pb.SummarizeRequest(
        history=await for_the_model(body.history),
        user_id=call.user_id,
        session_id=call.header(SESSION_ID),
    )
    need = Need(chat_key(call, body.history or ()), Role.SUMMARIZE)
    return Later(_title(failover.stream(call.to.replicas, need, call.held, summarize=asked)))


async def _title(events: AsyncGenerator[Event]) -> Title:
    return Title("".join([event.text async for event in events]))


@routes.add("GET /models", Access.KEY)
async def list_models(call: Call) -> list[Model]:
    """List the models that a turn may name"""
    if not (replicas := call.to.replicas.ready()):
        raise call.to.replicas.problem()
    models: dict[str, Model] = {}
    for status in (replica.status for replica in replicas):
        for each in (each for each in status.models if each.allowed):
            model = models.setdefault(
                each.name, Model(each.name, [*each.capabilities], 0, False, [])
            )
            windows = filter(None, (model.context_length, each.context_length))
            roles = (role.role for role in status.roles if role.serving == each.name)
            model.context_length, model.loaded = (
                min(windows, default=0),
                model.loaded or each.loaded,
            )
            model.roles = sorted({*model.roles, *roles})
    return [models[name] for name in sorted(models)]
