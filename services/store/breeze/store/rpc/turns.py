"""`breeze.v1.TurnService`."""

from collections.abc import AsyncIterator

from breeze.common.errors import NotFound
from breeze.common.limits import MAX_BODY_BYTES
from breeze.common.parts import gather, scatter
from breeze.common.server import Context
from breeze.store.conversations import Conversations
from breeze.store.database import Database
from breeze.store.followers import Followers
from breeze.store.history import Histories
from breeze.store.replies import Replies
from breeze.store.turns import Turns
from breeze.v1 import turns_pb2 as pb
from breeze.v1.turns_pb2_grpc import TurnServiceServicer


class TurnService(TurnServiceServicer):
    def __init__(
        self,
        database: Database,
        conversations: Conversations,
        histories: Histories,
        turns: Turns,
        replies: Replies,
        followers: Followers,
    ) -> None:
        self._available = database.available
        self._conversations = conversations
        self._histories = histories
        self._turns = turns
        self._replies = replies
        self._followers = followers

    async def BeginTurn(  # type: ignore[override]
        self, requests: AsyncIterator[pb.BeginTurnRequest], context: Context
    ) -> None:
        request, tails = await gather(requests)
        with self._available():
            begun = await self._turns.begin(request, tails)
        for response in scatter(*begun):
            await context.write(response)

    async def SaveReply(
        self, request: pb.SaveReplyRequest, context: Context
    ) -> pb.SaveReplyResponse:
        with self._available():
            try:
                # A hidden conversation can come back, so its reply is kept whole.
                found = await self._conversations.get(
                    request.user_id, request.conversation_id, deleted_too=True
                )
            except NotFound:
                return pb.SaveReplyResponse(stop=True)
            return pb.SaveReplyResponse(stop=await self._replies.save(found["_id"], request))

    async def FollowReply(  # type: ignore[override]
        self, request: pb.FollowReplyRequest, context: Context
    ) -> None:
        with self._available():
            found = await self._conversations.get(request.user_id, request.conversation_id)
            async for event in self._followers.follow(found["_id"], request.reply_id):
                await context.write(pb.FollowReplyResponse(event=event))

    async def StopReply(
        self, request: pb.StopReplyRequest, context: Context
    ) -> pb.StopReplyResponse:
        with self._available():
            found = await self._conversations.get(request.user_id, request.conversation_id)
            await self._followers.stop(found["_id"], request.reply_id)
        return pb.StopReplyResponse()

    async def ReadHistory(  # type: ignore[override]
        self, request: pb.ReadHistoryRequest, context: Context
    ) -> None:
        with self._available():
            found = await self._conversations.get(request.user_id, request.conversation_id)
            tail = await self._histories.tail(
                found["_id"], request.history_bytes, room=MAX_BODY_BYTES, images=False
            )
        for response in scatter(pb.ReadHistoryResponse(history=tail.history), tail.tails):
            await context.write(response)

    async def OfferTitle(
        self, request: pb.OfferTitleRequest, context: Context
    ) -> pb.OfferTitleResponse:
        with self._available():
            await self._conversations.offer_title(
                request.user_id, request.conversation_id, request.title, request.replace
            )
        return pb.OfferTitleResponse()
