"""Puts the store together."""

import asyncio
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager, closing

from pymongo.errors import DuplicateKeyError, OperationFailure

from breeze.common.running.metrics import serve_metrics
from breeze.common.server import Server
from breeze.common.settings import SettingsError
from breeze.common.watch import repeating
from breeze.store import upkeep
from breeze.store.database import Database
from breeze.store.people import People
from breeze.store.quota import Quota
from breeze.store.rpc.conversations import ConversationService
from breeze.store.rpc.files import FileService
from breeze.store.rpc.people import PEOPLE_SERVICES, add_people_services
from breeze.store.rpc.turns import TurnService
from breeze.store.settings import StoreSettings
from breeze.store.turns.leases import Leases
from breeze.store.turns.replies import Replies
from breeze.store.upgrade import upgrade
from breeze.v1 import files_pb2_grpc, store_pb2_grpc, turns_pb2_grpc

SERVICES = (
    *PEOPLE_SERVICES,
    "breeze.v1.ConversationService",
    "breeze.v1.TurnService",
    "breeze.v1.FileService",
)
# Writers cannot save to a store that drains, so its followers would wait in vain.
DRAIN_SECONDS = 5


@asynccontextmanager
async def serving(settings: StoreSettings) -> AsyncIterator[int]:
    """Yields the port. If MongoDB is down, the store starts anyway and waits for it."""
    with closing(Database(settings.mongo_uri)) as database:
        people = People(database, settings.tokens_per_day)
        server = Server(settings, SERVICES, people.admit)
        add_people_services(server, people)
        leases = _add_services(server, database, settings)
        try:
            await database.make_indexes(then=upgrade)
        except DuplicateKeyError:
            raise SettingsError(
                "MONGO_URI: two documents in `users` have the same email. Change or remove one."
            ) from None
        except OperationFailure as error:
            reason = (error.details or {}).get("codeName", error.code)
            raise SettingsError(
                f"MONGO_URI: MongoDB refused to make the indexes ({reason}). "
                "Check the user, the password and the readWrite role."
            ) from None
        serve_metrics(settings)
        await server.set_serving(database.up)
        port = await server.start(settings.store_listen)
        chores = [
            asyncio.create_task(upkeep.sweep(server, database, leases)),
            asyncio.create_task(upkeep.clean(database, settings.retention_days)),
        ]
        try:
            async with repeating(people.callers.refresh):
                yield port
        finally:
            # While it drains, this store refuses saves: it must not take that for silence.
            for chore in chores:
                chore.cancel()
            await asyncio.wait(chores)
            await server.stop(min(settings.shutdown_grace_seconds, DRAIN_SECONDS))


def _add_services(server: Server, database: Database, settings: StoreSettings) -> Leases:
    replies, grpc = Replies(database), server.grpc
    quota = Quota(database, settings.storage_per_user_mb)
    store_pb2_grpc.add_ConversationServiceServicer_to_server(
        ConversationService(database, quota), grpc
    )
    turns_pb2_grpc.add_TurnServiceServicer_to_server(TurnService(database, quota, replies), grpc)
    files_pb2_grpc.add_FileServiceServicer_to_server(FileService(database, quota), grpc)
    return Leases(database, replies)
