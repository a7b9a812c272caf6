"""`breeze.v1.TurnService`."""

from breeze.common.errors import NotFound
from breeze.common.server import Context
from breeze.store.conversations import conversations, messages, versions
from breeze.store.conversations.records import fields
from breeze.store.database import Database
from breeze.store.quota import Quota
from breeze.store.turns.beginning import Turns
from breeze.store.turns.followers import Followers
from breeze.store.turns.history import Histories
from breeze.store.turns.replies import Replies, refusal
from breeze.v1 import turns_pb2 as pb
from breeze.v1.turns_pb2_grpc import TurnServiceServicer


class TurnService(TurnServiceServicer):
    def __init__(self, database: Database, quota: Quota, replies: Replies) -> None:
        self._db = database
        self._quota = quota
        self._replies = replies
        self._histories = Histories(database)
        self._turns = Turns(database, quota, self._histories, replies)
        self._followers = Followers(database, replies)

    async def BeginTurn(
        self, request: pb.BeginTurnRequest, context: Context
    ) -> pb.BeginTurnResponse:
        with self._db.available():
            return await self._turns.begin(request)

    async def SaveReply(
        self, request: pb.SaveReplyRequest, context: Context
    ) -> pb.SaveReplyResponse:
        with self._db.available():
            try:
                # A hidden conversation can come back, so its reply is kept whole.
                found = await conversations.get(
                    self._db, request.user_id, request.conversation_id, deleted_too=True
                )
            except NotFound:
                return refusal("reply_deleted")
            self._quota.spend(found["user"], request.ByteSize())
            return await self._replies.save(found["_id"], request)

    async def FollowReply(self, request: pb.FollowReplyRequest, context: Context) -> None:  # type: ignore[override]
        with self._db.available():
            found = await conversations.get(self._db, request.user_id, request.conversation_id)
            async for event in self._followers.follow(found["_id"], request.reply_id):
                await context.write(pb.FollowReplyResponse(event=event))

    async def StopReply(
        self, request: pb.StopReplyRequest, context: Context
    ) -> pb.StopReplyResponse:
        with self._db.available():
            found = await conversations.get(self._db, request.user_id, request.conversation_id)
            await self._followers.stop(found["_id"], request.reply_id)
        return pb.StopReplyResponse()

    async def ReadHistory(
        self, request: pb.ReadHistoryRequest, context: Context
    ) -> pb.ReadHistoryResponse:
        with self._db.available():
            found = await versions.settled(self._db, request.user_id, request.conversation_id)
            tail = await self._histories.tail(found, request.history_bytes)
            reply = await messages.last(self._db, found["_id"], {"role": "assistant"}) or {}
        return pb.ReadHistoryResponse(
            history=tail.history, switches=fields(reply.get("switches", {}))
        )

    async def OfferTitle(
        self, request: pb.OfferTitleRequest, context: Context
    ) -> pb.OfferTitleResponse:
        with self._db.available():
            found = await conversations.get(self._db, request.user_id, request.conversation_id)
            await conversations.offer_title(self._db, found, request.title, request.replace)
        return pb.OfferTitleResponse()
