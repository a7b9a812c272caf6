"""The routes that need a model, and those that follow or stop a stored reply."""

import secrets
from collections.abc import AsyncGenerator

from starlette.requests import Request
from starlette.responses import Response
from starlette.routing import Route as Path

from breeze.common.errors import calling
from breeze.common.limits import MAX_STREAM_SECONDS
from breeze.common.parts import Tails
from breeze.common.roles import Role, answer_role
from breeze.gateway import failover
from breeze.gateway.backends import backends
from breeze.gateway.bodies import read_into
from breeze.gateway.callers import caller, header, named_user
from breeze.gateway.responses import Json
from breeze.gateway.routing import Route, conversation_key
from breeze.gateway.streams import EventStream, while_connected
from breeze.v1 import orchestrator_pb2 as pb
from breeze.v1.chat_pb2 import Event
from breeze.v1.turns_pb2 import FollowReplyRequest, StopReplyRequest
from breeze.v1.turns_pb2_grpc import TurnServiceStub

TURN_FIELDS = ("message", "thinking", "web_search", "images", "genui")
TITLE_SECONDS = 900


def _role(turn: pb.CompletionRequest) -> Role:
    widgets = turn.genui.strip().lower() == "on"
    return answer_role(
        images=len(turn.images) > 0, widgets=widgets, thinking=turn.thinking, evidence=False
    )


def _conversation(asked: pb.CompletionRequest | pb.SummarizeRequest, tails: Tails) -> str:
    """By its session id, or else by its opening message."""
    if asked.session_id:
        return conversation_key(asked.session_id)
    if asked.history:
        opening = tails.whole("history", asked.history[0].content)
    else:
        opening = tails.whole("message", getattr(asked, "message", ""))
    return conversation_key(opening.beginning(1000))


async def completion(request: Request) -> Response:
    to = backends(request)
    relayed = pb.RelayRequest()
    turn = relayed.actions.add().completion
    turn.user_id, turn.session_id = header(request, "X-User-Id"), header(request, "X-Session-Id")
    await to.rates.spend("completion", caller(request))
    tails = await read_into(request, turn, (*TURN_FIELDS, "history"))
    route = Route(_conversation(turn, tails), _role(turn), cached=len(turn.history) > 0)
    return EventStream(failover.stream(to.replicas, route, relayed, tails))


async def summarize(request: Request) -> Response:
    to = backends(request)
    relayed = pb.RelayRequest()
    asked = relayed.actions.add().summarize
    asked.user_id, asked.session_id = header(request, "X-User-Id"), header(request, "X-Session-Id")
    await to.rates.spend("summarize", caller(request))
    tails = await read_into(request, asked, ("history",))
    route = Route(_conversation(asked, tails), Role.SUMMARIZE)
    events = failover.stream(to.replicas, route, relayed, tails)

    async def title() -> str:
        return "".join([event.text async for event in events])

    return Json({"title": await while_connected(request.receive, title())})


async def start_turn(request: Request) -> Response:
    to = backends(request)
    relayed = pb.RelayRequest()
    asked = relayed.actions.add().start_turn
    asked.turn.user_id, asked.turn.session_id = named_user(request), header(request, "X-Session-Id")
    asked.conversation_id = request.path_params["id"]
    # With a key of our own, a move to another replica does not save the question twice.
    asked.idempotency_key = header(request, "Idempotency-Key") or secrets.token_hex(16)
    await to.rates.spend("completion", caller(request))
    tails = await read_into(request, asked, ("from_id", *(f"turn.{name}" for name in TURN_FIELDS)))
    route = Route(conversation_key(asked.conversation_id), _role(asked.turn))
    return EventStream(failover.stream(to.replicas, route, relayed, tails))


def _reply_address(request: Request) -> dict[str, str]:
    return {
        "user_id": named_user(request),
        "conversation_id": request.path_params["id"],
        "reply_id": request.path_params["messageId"],
    }


async def resume(request: Request) -> Response:
    to = backends(request)
    reply = FollowReplyRequest(**_reply_address(request))

    async def follow() -> AsyncGenerator[Event]:
        call = TurnServiceStub(to.store).FollowReply(reply, **to.options(MAX_STREAM_SECONDS))
        try:
            with calling("store"):
                async for response in call:
                    yield response.event
        finally:
            call.cancel()

    return EventStream(follow())


async def stop(request: Request) -> Response:
    to = backends(request)
    reply = StopReplyRequest(**_reply_address(request))
    await to.ask_store(TurnServiceStub(to.store).StopReply, reply)
    return Json({"status": "ok"})


async def summarize_conversation(request: Request) -> Response:
    to = backends(request)
    asked = pb.SummarizeConversationRequest(
        user_id=named_user(request), conversation_id=request.path_params["id"]
    )
    await to.rates.spend("summarize", caller(request))
    answer = await failover.call(
        to.replicas,
        Route(conversation_key(asked.conversation_id), Role.SUMMARIZE),
        lambda replica: replica.stub.SummarizeConversation(asked, **to.options(TITLE_SECONDS)),
    )
    return Json({"title": answer.title})


routes = [
    Path("/completion", completion, methods=["POST"]),
    Path("/summarize", summarize, methods=["POST"]),
    Path("/conversations/{id}/turns", start_turn, methods=["POST"]),
    Path("/conversations/{id}/summarize", summarize_conversation, methods=["POST"]),
    Path("/conversations/{id}/messages/{messageId}/stream", resume),
    Path("/conversations/{id}/messages/{messageId}/stop", stop, methods=["POST"]),
]
