"""All that a user has stored, beside the account."""

from collections.abc import AsyncIterator

from bson import ObjectId

from breeze.store.conversations import conversations, erasure, listing, versions
from breeze.store.conversations.order import anywhere
from breeze.store.conversations.records import conversation_proto
from breeze.store.database import Database
from breeze.store.files import files
from breeze.v1.store_pb2 import ExportUserResponse


async def erase(database: Database, user: ObjectId) -> None:
    """Safe to repeat."""
    await erasure.erase(database, user, {})
    await files.remove(database, {"user": user})


async def export(database: Database, user: ObjectId) -> AsyncIterator[ExportUserResponse]:
    async for listed in files.batches(database, user):
        if listed:
            yield ExportUserResponse(files=listed)
    for each in await conversations.of_user(database, user, {}):
        await versions.finish(database, each)
        yield ExportUserResponse(conversation=conversation_proto(each))
        async for batch in listing.batches(database, anywhere(each["_id"])):
            yield ExportUserResponse(messages=batch)
