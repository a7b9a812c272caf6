"""The gRPC methods."""

import asyncio
import secrets
import time
from collections.abc import AsyncIterator, Callable, Coroutine
from dataclasses import dataclass, field
from functools import partial
from typing import Any

from breeze.common.errors import BreezeError, Unavailable
from breeze.common.mailbox import Mailbox
from breeze.common.recent import remember
from breeze.common.server import Context
from breeze.orchestrator.chat.question import Question, read_history, read_question
from breeze.orchestrator.chat.reply import Listener
from breeze.orchestrator.rpc.relay import RelayedTurns
from breeze.orchestrator.turns.passthrough import Passthrough
from breeze.orchestrator.turns.planning import choices_for
from breeze.orchestrator.turns.runner import Turns
from breeze.orchestrator.turns.stored.tasks import failure
from breeze.orchestrator.turns.stored.turns import StoredTurns
from breeze.orchestrator.turns.unstored import UnstoredTurns
from breeze.v1 import orchestrator_pb2 as pb
from breeze.v1.chat_pb2 import Done, Event
from breeze.v1.turns_pb2 import FollowReplyRequest, StopReplyRequest

# What gives one is no coroutine itself, which would hold the request while the turn waits.
Work = Coroutine[Any, Any, None]


@dataclass
class OrchestratorService:
    turns: Turns
    unstored: UnstoredTurns
    stored: StoredTurns
    passthrough: Passthrough
    search_providers: list[str]
    draining: bool = False
    served: dict[str, float] = field(default_factory=dict)
    relays: set[RelayedTurns] = field(default_factory=set)
    replica_id: str = field(default_factory=lambda: secrets.token_hex(8))

    @property
    def problem(self) -> BreezeError | None:
        if self.draining:
            return Unavailable("shutting_down", "The server is restarting. Try again in a moment.")
        return self.turns.calls.catalog.problem

    def _check_ready(self) -> None:
        if problem := self.problem:
            raise Unavailable(problem.code, problem.message, hint=problem.hint)

    def drain(self) -> None:
        self.draining = True
        for relay in self.relays:
            relay.close_when_idle()

    def _complete(self, request: pb.CompletionRequest, listener: Listener) -> Work:
        question = read_question(request)
        self._check_ready()
        return self.unstored.run(question, listener)

    def _start_turn(self, request: pb.StartTurnRequest, listener: Listener) -> Work:
        self._check_ready()
        return self.stored.run(request, listener)

    def _pass(self, request: pb.ChatCompletionRequest, listener: Listener) -> Work:
        self._check_ready()
        return self.passthrough.complete(request, listener)

    async def _title(self, request: pb.SummarizeRequest) -> str:
        instructions, history = read_history(request.history)
        like = Question("", history=history, instructions=instructions)
        like.user_id, like.session_id = request.user_id, request.session_id
        self._check_ready()
        return await self.unstored.title(like)

    async def _relayed_title(self, request: pb.SummarizeRequest, listener: Listener) -> None:
        listener(Event(text=await self._title(request)))
        listener(Event(done=Done()))

    def _relayed(self, action: pb.RelayAction, listener: Listener) -> Work:
        self._serves(action.conversation)
        match action.WhichOneof("kind"):
            case "completion":
                return self._complete(action.completion, listener)
            case "chat_completion":
                return self._pass(action.chat_completion, listener)
            case "summarize":
                return self._relayed_title(action.summarize, listener)
        return self._start_turn(action.start_turn, listener)

    def _serves(self, conversation: str) -> None:
        if conversation:
            remember(self.served, conversation[:64], time.monotonic())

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

    async def Prepare(self, request: pb.PrepareRequest, _: Context) -> pb.PrepareResponse:
        self._check_ready()
        fields = {field.name: value for field, value in request.ListFields()}
        conversation, conversation_id = (
            fields.pop("conversation", ""),
            fields.pop("conversation_id", ""),
        )
        upcoming = pb.CompletionRequest(**fields)
        choices_for(read_question(upcoming, may_be_empty=True), self.turns.calls.catalog)
        self._serves(conversation)
        self.stored.prepare(upcoming, conversation_id, asked=True)
        return pb.PrepareResponse()

    async def UploadFile(
        self, requests: AsyncIterator[pb.UploadFileRequest], _: Context
    ) -> pb.UploadFileResponse:
        return pb.UploadFileResponse(file=await self.turns.prompts.files.upload(requests))

    async def ChatCompletion(self, request: pb.ChatCompletionRequest, context: Context) -> None:
        await _stream(partial(self._pass, request), pb.ChatCompletionResponse, context)

    async def Embed(self, request: pb.EmbedRequest, _: Context) -> pb.EmbedResponse:
        self._check_ready()
        return await self.passthrough.embed(request)

    async def GetStatus(self, request: pb.GetStatusRequest, _: Context) -> pb.GetStatusResponse:
        calls = self.turns.calls
        queue = calls.queue
        status = pb.GetStatusResponse(
            replica_id=self.replica_id,
            problem=self.problem.message if self.problem else "",
            problem_hint=self.problem.hint if self.problem else "",
            running_turns=queue.slots.held,
            queued_turns=len(queue.slots.waiting),
            max_concurrent_turns=queue.slots.size,
            max_queued_turns=queue.most_waiting,
            search_providers=self.search_providers,
            tracing=calls.tracer.enabled,
            tool_servers=self.turns.acquirer.tool_servers(),
            conversations={key: time.monotonic() - at for key, at in self.served.items()},
        )
        status.MergeFrom(calls.catalog.describe())
        return status


async def _stream(
    work: Callable[[Listener], Work],
    response: Callable[..., object],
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
