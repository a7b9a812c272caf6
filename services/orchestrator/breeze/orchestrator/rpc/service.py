"""The gRPC methods."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from dataclasses import dataclass, field
from functools import partial
from typing import Any

import grpc

from breeze.common.errors import BreezeError, InvalidInput, Unavailable
from breeze.common.mailbox import Mailbox
from breeze.common.recent import remember
from breeze.common.server import Context
from breeze.orchestrator.chat.question import read_history, read_question
from breeze.orchestrator.chat.reply import Listener, Reply
from breeze.orchestrator.media.images import prepare_images
from breeze.orchestrator.rpc.relay import RelayedTurns
from breeze.orchestrator.settings import OrchestratorSettings
from breeze.orchestrator.turns.runner import Turns
from breeze.orchestrator.turns.stored import StoredTurns
from breeze.orchestrator.turns.tasks import failure
from breeze.orchestrator.turns.titles import make_title
from breeze.v1 import orchestrator_pb2 as pb
from breeze.v1.chat_pb2 import Done, Event
from breeze.v1.turns_pb2 import FollowReplyRequest, StopReplyRequest


@dataclass
class OrchestratorService:
    settings: OrchestratorSettings
    turns: Turns
    stored: StoredTurns
    search_providers: list[str]
    draining: bool = False
    served: dict[str, float] = field(default_factory=dict)
    relays: set[RelayedTurns] = field(default_factory=set)
    replica_id: str = field(default_factory=lambda: secrets.token_hex(8))

    @property
    def problem(self) -> BreezeError | None:
        if self.draining:
            return Unavailable("shutting_down", "The server is restarting. Try again in a moment.")
        return self.turns.catalog.problem

    def _check_ready(self) -> None:
        if problem := self.problem:
            raise Unavailable(problem.code, problem.message, hint=problem.hint)

    def drain(self) -> None:
        self.draining = True
        for relay in self.relays:
            relay.close_when_idle()

    async def _complete(self, request: pb.CompletionRequest, listener: Listener) -> None:
        question = read_question(request)
        self._check_ready()
        with self.turns.queue.enter(question.user_id) as place:
            question.images = await prepare_images(question.images, self.turns.fetcher)
            await self.turns.run(question, place, reply := Reply(listener))
        reply.finish()

    async def _start_turn(self, request: pb.StartTurnRequest, listener: Listener) -> None:
        self._check_ready()
        await self.stored.run(request, listener)

    async def _title(self, request: pb.SummarizeRequest) -> str:
        if not (history := read_history(request.history)):
            raise InvalidInput("empty_history", "history is empty. Send at least one message.")
        self._check_ready()
        return await make_title(self.turns, history, request.user_id, request.session_id)

    async def _relayed(self, action: pb.RelayAction, listener: Listener) -> None:
        if action.conversation:
            remember(self.served, action.conversation[:64], time.monotonic())
        if action.HasField("completion"):
            await self._complete(action.completion, listener)
        elif action.HasField("summarize"):
            listener(Event(text=await self._title(action.summarize)))
            listener(Event(done=Done()))
        else:
            await self._start_turn(action.start_turn, listener)

    async def Completion(self, request: pb.CompletionRequest, context: Context) -> None:
        await _stream(partial(self._complete, request), pb.CompletionResponse, context)

    async def Relay(self, requests: AsyncIterator[pb.RelayRequest], context: Context) -> None:
        relay = RelayedTurns(self._relayed)
        self.relays.add(relay)
        if self.draining:
            relay.close_when_idle()
        try:
            await relay.serve(requests, context)
        finally:
            self.relays.remove(relay)

    async def Summarize(self, request: pb.SummarizeRequest, context: Context) -> None:
        await context.write(pb.SummarizeResponse(title=await self._title(request)))

    async def StartTurn(self, request: pb.StartTurnRequest, context: Context) -> None:
        await _stream(partial(self._start_turn, request), pb.StartTurnResponse, context)

    async def ResumeTurn(self, request: pb.ResumeTurnRequest, context: Context) -> None:
        reply = FollowReplyRequest(
            user_id=request.user_id,
            conversation_id=request.conversation_id,
            reply_id=request.message_id,
        )
        await _stream(partial(self.stored.store.follow, reply), pb.ResumeTurnResponse, context)

    async def StopTurn(self, request: pb.StopTurnRequest, _: Context) -> pb.StopTurnResponse:
        reply = StopReplyRequest(
            user_id=request.user_id,
            conversation_id=request.conversation_id,
            reply_id=request.message_id,
        )
        await self.stored.store.call(self.stored.store.turns.StopReply, reply)
        return pb.StopTurnResponse()

    async def SummarizeConversation(
        self, request: pb.SummarizeConversationRequest, _: Context
    ) -> pb.SummarizeConversationResponse:
        self._check_ready()
        title = await self.stored.retitle(request.user_id, request.conversation_id)
        return pb.SummarizeConversationResponse(title=title)

    async def Prepare(self, request: object, context: Context) -> None:
        await context.abort(grpc.StatusCode.UNIMPLEMENTED)

    UploadFile = ChatCompletion = Embed = Prepare

    async def GetStatus(self, request: pb.GetStatusRequest, _: Context) -> pb.GetStatusResponse:
        queue = self.turns.queue
        status = pb.GetStatusResponse(
            replica_id=self.replica_id,
            problem=self.problem.message if self.problem else "",
            problem_hint=self.problem.hint if self.problem else "",
            running_turns=queue.slots.held,
            queued_turns=len(queue.slots.waiting),
            max_concurrent_turns=queue.slots.size,
            max_queued_turns=queue.most_waiting,
            search_providers=self.search_providers,
            tracing=self.turns.tracer.enabled,
            tool_servers=self.turns.acquirer.tool_servers(),
            conversations={key: time.monotonic() - at for key, at in self.served.items()},
        )
        status.MergeFrom(self.turns.catalog.describe())
        return status


async def _stream(
    work: Callable[[Listener], Coroutine[Any, Any, None]],
    response: type[pb.CompletionResponse | pb.StartTurnResponse | pb.ResumeTurnResponse],
    context: Context,
) -> None:
    mailbox = Mailbox()
    working = asyncio.create_task(work(mailbox.put))
    working.add_done_callback(lambda _: mailbox.close(failure(working)))
    try:
        async for event in mailbox:
            await context.write(response(event=event))
    finally:
        working.cancel()
