"""Stored turns: the question and the reply live in the store, and need no client."""

import asyncio
from contextlib import ExitStack, suppress
from dataclasses import dataclass

from breeze.common.errors import BreezeError, InvalidInput, stopped_without_text
from breeze.common.parts import Tails
from breeze.orchestrator.calls.queue import Place
from breeze.orchestrator.chat.message import Message
from breeze.orchestrator.chat.question import Question, is_blank, read_question
from breeze.orchestrator.chat.reply import Listener, Reply
from breeze.orchestrator.filters.title import clean_title
from breeze.orchestrator.media.images import prepare_images
from breeze.orchestrator.turns.checkpoints import Checkpoints
from breeze.orchestrator.turns.runner import HISTORY_TRIMMED, Turns
from breeze.orchestrator.turns.store_client import StoreClient
from breeze.orchestrator.turns.tasks import Tasks
from breeze.orchestrator.turns.titles import make_title
from breeze.v1 import turns_pb2 as pb
from breeze.v1.orchestrator_pb2 import StartTurnRequest

# No script's tokens average more bytes than this.
HISTORY_BYTES_PER_TOKEN = 8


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
        with ExitStack() as held:
            place = held.enter_context(self.turns.queue.enter(question.user_id))
            question.images = await prepare_images(question.images, self.turns.fetcher)
            # Once the store has been asked, the turn must go on whatever the caller does.
            keeping = self.tasks.start(self._keep(request, question, place, listener))
            keeping.add_done_callback(lambda _: place.leave())
            held.pop_all()
        outcome = await asyncio.shield(keeping)
        if isinstance(outcome, BreezeError):
            raise outcome
        if outcome:
            await self.store.follow(outcome, listener)

    async def retitle(self, user_id: str, conversation_id: str) -> str:
        if not (history := await self._history(user_id, conversation_id)):
            raise InvalidInput("empty_history", "The conversation has no text to make a title of.")
        title = await make_title(self.turns, history, user_id, conversation_id)
        offer = pb.OfferTitleRequest(
            user_id=user_id, conversation_id=conversation_id, title=title, replace=True
        )
        await self.store.call(self.store.turns.OfferTitle, offer)
        return title

    @property
    def _history_bytes(self) -> int:
        return self.turns.catalog.largest_window * HISTORY_BYTES_PER_TOKEN

    async def _keep(
        self, request: StartTurnRequest, question: Question, place: Place, listener: Listener
    ) -> BreezeError | pb.FollowReplyRequest | None:
        """Returns a failure, which may have no listener left, or another call's reply to follow."""
        user_id, conversation_id = question.user_id, request.conversation_id
        try:
            begun, tails = await self._begin(request, question)
        except BreezeError as error:
            return error
        if begun.follow:
            return pb.FollowReplyRequest(
                user_id=user_id, conversation_id=conversation_id, reply_id=begun.reply_id
            )
        reply = Reply(listener, begun.reply_id)
        turn = asyncio.create_task(self._answer(begun, tails, question, place, reply))
        turn.add_done_callback(lambda _: place.leave())
        address = pb.SaveReplyRequest(
            user_id=user_id,
            conversation_id=conversation_id,
            reply_id=begun.reply_id,
            writer=begun.writer,
        )
        failed = await Checkpoints(self.store, address, reply).keep(turn)
        if begun.untitled and reply.text and not (failed and turn.cancelled()):
            self.tasks.start(self._name(user_id, conversation_id))
        if failed or not reply.text.strip():
            return failed or stopped_without_text()
        # The caller hears `done` only once the reply is safe.
        reply.finish()
        return None

    async def _begin(
        self, request: StartTurnRequest, question: Question
    ) -> tuple[pb.BeginTurnResponse, Tails]:
        asked = pb.BeginTurnRequest(
            user_id=question.user_id,
            conversation_id=request.conversation_id,
            message=question.text,
            images=request.turn.images,
            model_images=question.images,
            from_id=request.from_id,
            idempotency_key=request.idempotency_key,
            take_over=request.take_over,
            history_bytes=self._history_bytes,
        )
        return await self.store.begin(asked, Tails())

    async def _answer(
        self,
        begun: pb.BeginTurnResponse,
        tails: Tails,
        question: Question,
        place: Place,
        reply: Reply,
    ) -> None:
        stored = begun.history
        question.history = _messages(stored, tails)
        if stored.skipped_bytes:
            reply.warn(*HISTORY_TRIMMED)
        if begun.HasField("question"):
            question.text = str(tails.whole("question", begun.question.content))
            question.images = list(
                map(str, tails.each_whole("question.0.images", begun.question.images))
            )
            if not begun.question.images_ready:
                question.images = await prepare_images(question.images, self.turns.fetcher)
        await self.turns.run(question, place, reply)

    async def _name(self, user_id: str, conversation_id: str) -> None:
        # On failure the conversation stays untitled, so its next turn tries again.
        with suppress(BreezeError):
            history = await self._history(user_id, conversation_id)
            try:
                title = await make_title(self.turns, history, user_id, conversation_id)
            except BreezeError:
                title = clean_title("", history)
            await self.store.call(
                self.store.turns.OfferTitle,
                pb.OfferTitleRequest(user_id=user_id, conversation_id=conversation_id, title=title),
            )

    async def _history(self, user_id: str, conversation_id: str) -> list[Message]:
        request = pb.ReadHistoryRequest(
            user_id=user_id, conversation_id=conversation_id, history_bytes=self._history_bytes
        )
        read, tails = await self.store.history(request)
        return _messages(read.history, tails)


def _messages(stored: pb.History, tails: Tails) -> list[Message]:
    history, offset = [], stored.skipped_bytes
    for index, given in enumerate(stored.messages):
        text = str(tails.whole("history", given.content, index))
        images = list(map(str, tails.each_whole(f"history.{index}.images", given.images)))
        if images or not is_blank(text):
            history.append(Message(given.role, text, offset, images, given.images_ready))
        offset += len(text.encode())
    return history
