"""The routes of stored turns."""

import secrets
import time
from collections.abc import AsyncGenerator
from contextlib import aclosing, suppress
from typing import Annotated

from msgspec import field
from msgspec.structs import asdict

from breeze.common.errors import Unavailable
from breeze.common.limits import DRAFT_CHARACTERS
from breeze.common.recent import remember
from breeze.common.roles import Role
from breeze.gateway.http.callers import IDEMPOTENCY_KEY, SESSION_ID, Access
from breeze.gateway.http.operations import Call, Routes, doc
from breeze.gateway.http.streams import EventStream
from breeze.gateway.replicas import failover
from breeze.gateway.replicas.replica import Replica
from breeze.gateway.replicas.routing import Need, conversation_key
from breeze.gateway.routes.about import Status
from breeze.gateway.routes.chat import Title
from breeze.gateway.routes.conversations import address, get_conversation
from breeze.gateway.routes.events import STORED_EVENTS, Ndjson
from breeze.gateway.routes.questions import Question, Upcoming
from breeze.v1 import orchestrator_pb2 as pb
from breeze.v1.chat_pb2 import Event
from breeze.v1.turns_pb2 import FollowReplyRequest, StopReplyRequest
from breeze.v1.turns_pb2_grpc import TurnServiceStub

routes = Routes()

TITLE_SECONDS = 900
PREPARE_SECONDS = 1


class TurnRequest(Question):
    from_id: Annotated[str, doc("A question to edit, or a reply to regenerate.")] | None = field(
        default=None, name="fromId"
    )


class PrepareRequest(Upcoming):
    message: Annotated[str, doc("What has been typed so far. It is not kept.")] | None = None


@routes.add(
    "POST /conversations/{id}/turns",
    Access.USER,
    rate="completion",
    headers=[SESSION_ID, IDEMPOTENCY_KEY],
    refusals=[409],
)
async def start_turn(call: Call, body: TurnRequest) -> Annotated[EventStream, STORED_EVENTS]:
    """Save a question, then stream and save its reply"""
    asked = {
        "turn": body.turn(call),
        "conversation_id": call.path["id"],
        "from_id": body.from_id,
        "replace_images": body.images is not None,
        "replace_files": body.files is not None,
        # With a key of our own, a move to another replica does not save the question twice.
        "idempotency_key": call.header(IDEMPOTENCY_KEY) or secrets.token_hex(16),
    }
    need = body.need(conversation_key(call.path["id"]))
    return EventStream(
        failover.stream(call.to.replicas, need, call.held, start_turn=asked), Ndjson()
    )


@routes.add("POST /conversations/{id}/prepare", Access.USER, status=202, optional_body=True)
async def prepare(call: Call, body: PrepareRequest) -> Status:
    """Say that the user is about to ask, so that the model reads the conversation ahead"""
    await get_conversation(call)
    body.message = body.message and body.message[:DRAFT_CHARACTERS]
    need = Question(**asdict(body)).need(conversation_key(call.path["id"]))
    asked = pb.PrepareRequest(**address(call), **asdict(body), conversation=need.key)

    async def tell(replica: Replica) -> None:
        await replica.stub.Prepare(asked, **call.to.options(PREPARE_SECONDS))
        remember(replica.served, need.key, time.monotonic())

    # Without it the turn only begins later.
    with suppress(Unavailable):
        await failover.call(call.to.replicas, need, tell)
    return Status("ok")


@routes.add("GET /conversations/{id}/messages/{messageId}/stream", Access.USER)
async def resume_turn(call: Call) -> Annotated[EventStream, STORED_EVENTS]:
    """Stream a reply from its first character to its end"""
    reply = FollowReplyRequest(**address(call), reply_id=call.path["messageId"])

    async def follow() -> AsyncGenerator[Event]:
        responses = call.to.read_store(TurnServiceStub(call.to.store).FollowReply, reply)
        async with aclosing(responses):
            async for response in responses:
                yield response.event

    return EventStream(follow(), Ndjson())


@routes.add("POST /conversations/{id}/messages/{messageId}/stop", Access.USER, finishes=True)
async def stop_turn(call: Call) -> Status:
    """Stop a reply"""
    reply = StopReplyRequest(**address(call), reply_id=call.path["messageId"])
    await call.to.ask_store(TurnServiceStub(call.to.store).StopReply, reply)
    return Status("ok")


@routes.add("POST /conversations/{id}/summarize", Access.USER, rate="summarize")
async def summarize_conversation(call: Call) -> Title:
    """Make and store a title"""
    asked = pb.SummarizeConversationRequest(**address(call))
    answer = await failover.call(
        call.to.replicas,
        Need(conversation_key(call.path["id"]), Role.SUMMARIZE),
        lambda replica: replica.stub.SummarizeConversation(asked, **call.to.options(TITLE_SECONDS)),
    )
    return Title(answer.title)
