"""Ends the replies whose writers have fallen silent."""

import logging

from bson import ObjectId

from breeze.store.database import Database
from breeze.store.turns.replies import RUNNING, STATE, STOPPED, Replies

logger = logging.getLogger(__name__)

# Sweeps are counted, not seconds, so clocks may differ and the store's own pauses cost nothing.
SILENT_SWEEPS = 10
_GONE = "The server that was writing this reply went away. Regenerate it."
INTERRUPTED = {"status": "interrupted", "failure": {"code": "reply_interrupted", "message": _GONE}}


class Leases:
    def __init__(self, database: Database, replies: Replies) -> None:
        self._messages = database.messages
        self._replies = replies
        self._silences: dict[tuple[ObjectId, int], int] = {}

    def renew_all(self) -> None:
        """No writer can save during an outage, so it counts against none."""
        self._silences = {}

    async def sweep(self) -> None:
        found = await self._messages.find({"openIn": {"$exists": True}}, STATE).to_list()
        replies = {(reply["_id"], reply["beat"]): reply for reply in found}
        self._silences = {key: self._silences.get(key, -1) + 1 for key in replies}
        for key, reply in replies.items():
            if reply["status"] not in RUNNING:
                # A store may have died between ending this reply and settling it.
                await self._replies.settle(reply)
            elif self._silences[key] >= SILENT_SWEEPS:
                logger.warning("reply lost its writer", extra={"reply_id": str(reply["_id"])})
                silent = {name: reply[name] for name in ("_id", "beat", "status")}
                stopping = reply["status"] == "stopping"
                await self._replies.end(
                    silent, STOPPED if stopping else INTERRUPTED, final=stopping
                )
