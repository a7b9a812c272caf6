"""Stored turns: the question and the reply live in the store, and need no client."""

import asyncio
from contextlib import suppress
from dataclasses import dataclass

from breeze.common.errors import (
    BreezeError,
    InvalidInput,
    NotFound,
    RateLimited,
    Unavailable,
    stopped_without_text,
)
from breeze.common.history import HISTORY_BYTES
from breeze.common.limits import DRAFT_CHARACTERS
from breeze.orchestrator.calls.queue import Place
from breeze.orchestrator.chat.question import Question, read_question
from breeze.orchestrator.chat.reply import Listener, Reply
from breeze.orchestrator.filters.title import clean_title
from breeze.orchestrator.turns.foresight import foresee
from breeze.orchestrator.turns.read_ahead import Foreseen
from breeze.orchestrator.turns.runner import HISTORY_TRIMMED, Turns
from breeze.orchestrator.turns.stored.checkpoints import Checkpoints
from breeze.orchestrator.turns.stored.client import StoreClient
from breeze.orchestrator.turns.stored.question import add_history, stored_question, switches_of
from breeze.orchestrator.turns.stored.tasks import Tasks
from breeze.orchestrator.turns.titles import make_title
from breeze.v1 import turns_pb2 as pb
from breeze.v1.files_pb2 import File
from breeze.v1.orchestrator_pb2 import CompletionRequest, StartTurnRequest
from breeze.v1.store_pb2 import Message


@dataclass
class StoredTurns:
    turns: Turns
    store: StoreClient
    tasks: Tasks

    async def run(self, request: StartTurnRequest, listener: Listener) -> None:
        """Cancelling this only stops the listening."""
        if request.turn.history:
            raise InvalidInput("unexpected_history", "A stored turn reads its history itself.")
        question = read_question(request.turn, may_be_empty=bool(request.from_id))
        question.session_id = question.session_id or request.conversation_id
        question.conversation_id = request.conversation_id
        asked = _asked(request, question)
        try:
            place = await self.turns.admit(question)
        except (Unavailable, RateLimited) as refusal:
            await self.store.follow(await self._begun_before(asked, refusal), listener)
            return
        asked.model_images.extend(question.images)
        # Once the store has been asked, the turn must go on whatever the caller does.
        keeping = self.tasks.start(self._keep(asked, question, place, listener))
        keeping.add_done_callback(lambda _: place.leave())
        # A turn that waits does not hold the images as they were sent.
        del request, asked
        outcome = await asyncio.shield(keeping)
        if isinstance(outcome, BreezeError):
            raise outcome
        if outcome:
            await self.store.follow(outcome, listener)

    def prepare(self, upcoming: CompletionRequest, conversation_id: str, *, asked: bool) -> None:
        """`upcoming` has what is known of the next question: its switches, files and draft."""
        user_id = upcoming.user_id
        question = Message(
            content=upcoming.message[:DRAFT_CHARACTERS],
            switches=switches_of(upcoming),
            files=[File(id=file) for file in upcoming.files],
        )

        async def next_turn() -> Foreseen:
            like = await self._next_question(user_id, conversation_id, question)
            return await foresee(self.turns.prompts, like)

        self.turns.read_ahead.add((user_id, conversation_id), next_turn, asked=asked)

    async def _next_question(self, user_id: str, conversation_id: str, known: Message) -> Question:
        """`known`, with all that a question in the conversation would have."""
        request = pb.ReadHistoryRequest(
            user_id=user_id,
            conversation_id=conversation_id,
            history_bytes=HISTORY_BYTES,
        )
        read = await self.store.call(self.store.turns.ReadHistory, request)
        (asked := Message(switches=read.switches)).MergeFrom(known)
        question = stored_question(asked, user_id, conversation_id, conversation_id)
        add_history(question, read.history)
        return question

    async def retitle(self, user_id: str, conversation_id: str) -> str:
        like = await self._next_question(user_id, conversation_id, Message())
        if not like.history:
            raise InvalidInput("empty_history", "The conversation has no text to make a title of.")
        title = await make_title(self.turns, like)
        await self._offer(user_id, conversation_id, title, replace=True)
        return title

    async def _begun_before(
        self, asked: pb.BeginTurnRequest, refusal: BreezeError
    ) -> pb.FollowReplyRequest:
        """A retry needs no place in the queue to follow its first call's reply."""
        asked.follow_only = True
        if asked.idempotency_key:
            with suppress(NotFound, Unavailable):
                return _to_follow(asked, await self.store.call(self.store.turns.BeginTurn, asked))
        raise refusal

    async def _keep(
        self, asked: pb.BeginTurnRequest, question: Question, place: Place, listener: Listener
    ) -> BreezeError | pb.FollowReplyRequest | None:
        """Returns a failure, which may have no listener left, or another call's reply to follow."""
        try:
            begun = await self.store.call(self.store.turns.BeginTurn, asked)
        except BreezeError as error:
            return error
        if begun.follow:
            return _to_follow(asked, begun)
        user_id, conversation_id = asked.user_id, asked.conversation_id
        address = pb.SaveReplyRequest(
            user_id=user_id,
            conversation_id=conversation_id,
            reply_id=begun.reply_id,
            writer=begun.writer,
        )
        del asked
        reply = Reply(listener, begun.reply_id)
        turn = asyncio.create_task(self._answer(begun, question, place, reply))
        turn.add_done_callback(lambda _: place.leave())
        failed = await Checkpoints(self.store, address, reply).keep(turn)
        if begun.untitled and reply.text and not (failed and turn.cancelled()):
            self.tasks.start(self._name(user_id, conversation_id))
        if failed or not reply.text.strip():
            return failed or stopped_without_text()
        # The caller hears `done` only once the reply is safe.
        reply.finish()
        self.prepare(CompletionRequest(user_id=user_id), conversation_id, asked=False)
        return None

    async def _answer(
        self, begun: pb.BeginTurnResponse, question: Question, place: Place, reply: Reply
    ) -> None:
        if begun.HasField("question"):
            ids = question.user_id, question.session_id, question.conversation_id
            question = stored_question(begun.question, *ids)
            if not begun.question.images_ready:
                question.images = await self.turns.prompts.images.prepare(question.images, ids[0])
        question.repeated = begun.repeated
        add_history(question, begun.history)
        if begun.history.skipped_bytes:
            reply.warn(*HISTORY_TRIMMED)
        await self.turns.run(question, place, reply)

    async def _name(self, user_id: str, conversation_id: str) -> None:
        # On failure the conversation stays untitled, so its next turn tries again.
        with suppress(BreezeError):
            like = await self._next_question(user_id, conversation_id, Message())
            try:
                title = await make_title(self.turns, like)
            except BreezeError:
                title = clean_title("", like.history)
            await self._offer(user_id, conversation_id, title, replace=False)

    async def _offer(self, user_id: str, conversation_id: str, title: str, replace: bool) -> None:
        offer = pb.OfferTitleRequest(
            user_id=user_id, conversation_id=conversation_id, title=title, replace=replace
        )
        await self.store.call(self.store.turns.OfferTitle, offer)


def _asked(request: StartTurnRequest, question: Question) -> pb.BeginTurnRequest:
    return pb.BeginTurnRequest(
        user_id=request.turn.user_id,
        conversation_id=request.conversation_id,
        message=question.text,
        images=question.images,
        files=request.turn.files,
        switches=switches_of(request.turn),
        from_id=request.from_id,
        replace_images=request.replace_images,
        replace_files=request.replace_files,
        idempotency_key=request.idempotency_key,
        take_over=request.take_over,
        history_bytes=HISTORY_BYTES,
    )


def _to_follow(asked: pb.BeginTurnRequest, begun: pb.BeginTurnResponse) -> pb.FollowReplyRequest:
    return pb.FollowReplyRequest(
        user_id=asked.user_id, conversation_id=asked.conversation_id, reply_id=begun.reply_id
    )
