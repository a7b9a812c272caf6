"""Saves a reply to the store while it grows."""

import asyncio
import logging

from breeze.common.errors import BreezeError, Unavailable
from breeze.orchestrator.chat.reply import Reply
from breeze.orchestrator.turns.stored.client import StoreClient
from breeze.orchestrator.turns.stored.tasks import failure
from breeze.v1.chat_pb2 import Done, Warning
from breeze.v1.turns_pb2 import SaveReplyRequest

logger = logging.getLogger(__name__)

CHECKPOINT_SECONDS = 0.3
# How long a finished reply is held for a store that is down.
OUTAGE_SECONDS = 300


class Checkpoints:
    def __init__(self, store: StoreClient, address: SaveReplyRequest, reply: Reply) -> None:
        self._store = store
        self._reply = reply
        # Its offsets say how much the store has acknowledged.
        self._saved = address
        self._saved_so_far = Done()
        self._refusal: BreezeError | None = None

    async def keep(self, turn: "asyncio.Task[None]") -> BreezeError | None:
        """Saves until `turn` has ended, stops it if the user asks to, and returns its failure."""
        stopped, patience = False, None
        try:
            while not (await asyncio.wait([turn], timeout=CHECKPOINT_SECONDS))[0]:
                if await self._save():
                    stopped = turn.cancel()
        except asyncio.CancelledError:
            # The grace period is over: save what there is, if the store is quick about it.
            turn.cancel()
            await asyncio.wait([turn])
            patience = 2
        error = failure(turn)
        if stopped and turn.cancelled():
            self._reply.done.finish_reason, error = "stopped", None
        try:
            await asyncio.wait_for(self._finish(error), patience)
        except (BreezeError, TimeoutError):
            return error or BreezeError("reply_not_saved", "The reply could not be saved.")
        return self._refusal or error

    async def _save(self) -> bool:
        """True if the turn must stop. What a failed save held goes out with the next."""
        try:
            return await self._send(self._unsaved())
        except BreezeError:
            return False

    async def _finish(self, error: BreezeError | None) -> None:
        request = self._unsaved()
        if error:
            request.failure.CopyFrom(
                Warning(code=error.code, message=error.message, hint=error.hint)
            )
        else:
            request.done.CopyFrom(self._reply.done)
        loop = asyncio.get_running_loop()
        deadline = loop.time() + OUTAGE_SECONDS
        while True:
            try:
                await self._send(request)
                return
            except Unavailable:
                if loop.time() > deadline:
                    logger.error("a reply could not be saved")
                    raise
                await asyncio.sleep(CHECKPOINT_SECONDS)

    def _unsaved(self) -> SaveReplyRequest:
        request = SaveReplyRequest(
            content=self._reply.text[self._saved.content_offset :],
            reasoning=self._reply.reasoning[self._saved.reasoning_offset :],
        )
        request.MergeFrom(self._saved)
        if self._reply.done != self._saved_so_far:
            request.so_far.CopyFrom(self._reply.done)
        return request

    async def _send(self, request: SaveReplyRequest) -> bool:
        answer = await self._store.call(self._store.turns.SaveReply, request, seconds=5)
        self._saved.content_offset += len(request.content)
        self._saved.reasoning_offset += len(request.reasoning)
        if request.HasField("so_far"):
            self._saved_so_far.CopyFrom(request.so_far)
        if answer.HasField("refusal"):
            self._refusal = BreezeError(answer.refusal.code, answer.refusal.message)
        return answer.stop
