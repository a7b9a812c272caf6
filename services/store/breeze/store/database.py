"""The connection, the collections and their indexes. No other module names Motor."""

import asyncio
import logging
from collections.abc import AsyncIterator, Awaitable, Callable, Iterator
from contextlib import asynccontextmanager, contextmanager, suppress
from typing import Any, Self
from weakref import WeakValueDictionary

from bson import ObjectId
from motor.motor_asyncio import AsyncIOMotorClient, AsyncIOMotorCollection
from pymongo import IndexModel, WriteConcern
from pymongo.errors import (
    ConfigurationError,
    ConnectionFailure,
    ExecutionTimeout,
    OperationFailure,
    PyMongoError,
)

from breeze.common.errors import Unavailable
from breeze.common.settings import SettingsError

logger = logging.getLogger(__name__)

Document = dict[str, Any]
Collection = AsyncIOMotorCollection[Document]

MESSAGE_ORDER = "conversationId_1_createdAt_1__id_1"
ATTACHED = "attached"
SCAN_SECONDS = 20
# InterruptedAtShutdown, InterruptedDueToReplStateChange and ShutdownInProgress.
_GOING_DOWN = {11600, 11602, 91}


def where_present(key: str, name: str, unique: bool = False) -> IndexModel:
    present = {key: {"$exists": True}}
    return IndexModel(key, name=name, unique=unique, partialFilterExpression=present)


def _unavailable() -> Unavailable:
    return Unavailable(
        "store_unavailable", "The store cannot reach MongoDB. Try again in a moment."
    )


class Database:
    def __init__(self, uri: str) -> None:
        try:
            self._client: AsyncIOMotorClient[Document] = AsyncIOMotorClient(
                uri,
                appname="breeze-store",
                serverSelectionTimeoutMS=2_000,
                connectTimeoutMS=3_000,
                socketTimeoutMS=60_000,
                heartbeatFrequencyMS=500,
                unicode_decode_error_handler="replace",
            )
        except (ConfigurationError, ValueError):
            raise SettingsError(
                "MONGO_URI: is malformed, or names an unknown host. Percent-encode the password."
            ) from None
        concern = self._client.write_concern.document
        journaled = WriteConcern(concern.get("w") or None, concern.get("wtimeout"), j=True)
        # Mongoose also falls back on `test`.
        self._data = data = self._client.get_default_database("test", write_concern=journaled)
        self.users: Collection = data.users
        self.conversations: Collection = data.conversations
        self.messages: Collection = data.chatmessages
        self.files: Collection = data.files
        self.chunks: Collection = data.messagechunks
        # The journal is sequential, so a journaled write also secures those made before it.
        self.unjournaled_messages: Collection = self.messages.with_options(
            write_concern=WriteConcern(w=1, j=False)
        )
        self.indexed = False
        self._locks: WeakValueDictionary[ObjectId, asyncio.Lock] = WeakValueDictionary()
        self._indexes: list[tuple[Collection, list[IndexModel]]] = []
        self.index(self.chunks, IndexModel(["conversationId", "messageId", "field", "n"]))
        latest = IndexModel([("user", 1), ("updatedAt", -1)])
        self.index(
            self.conversations,
            latest,
            where_present("plan.at", "planned"),
            where_present("erasing", "erasing"),
        )
        newest = IndexModel(["user", "createdAt", "_id"])
        self.index(self.files, newest, where_present("unfinished", "unfinished"))
        self.index(
            self.messages,
            IndexModel(["conversationId", "createdAt", "_id"], name=MESSAGE_ORDER),
            IndexModel(
                ["conversationId", "createdAt", "_id"],
                name=ATTACHED,
                partialFilterExpression={"files": {"$exists": True}},
            ),
            where_present("hiddenIn", "hidden"),
            # These three stand in for transactions, between any number of stores.
            where_present("after", "successor", unique=True),
            where_present("requestKey", "request", unique=True),
            where_present("openIn", "running", unique=True),
        )

    def collection(self, name: str) -> Collection:
        return self._data[name]

    def index(self, collection: Collection, *indexes: IndexModel) -> None:
        """For `make_indexes`."""
        self._indexes.append((collection, list(indexes)))

    def lock(self, conversation_id: ObjectId) -> asyncio.Lock:
        """Spares this store's writers from retrying. Between stores, the indexes decide."""
        return self._locks.setdefault(conversation_id, asyncio.Lock())

    @property
    def up(self) -> bool:
        """As the driver's monitor last saw it, which costs no round trip."""
        return self.indexed and self._client.delegate.topology_description.has_writable_server()

    @contextmanager
    def available(self) -> Iterator[None]:
        """Raises `Unavailable`: at once if MongoDB is down, or when it fails inside the block."""
        if not self.up:
            raise _unavailable()
        try:
            yield
        except ConnectionFailure:
            raise _unavailable() from None
        except ExecutionTimeout:
            raise Unavailable(
                "store_busy", "MongoDB took too long to answer. Try again in a moment."
            ) from None
        except OperationFailure as error:
            if error.code in _GOING_DOWN:
                raise _unavailable() from None
            if "hint provided does not correspond to an existing index" in str(error):
                # A restore has replaced a collection. The indexes are made again.
                self.indexed = False
                raise _unavailable() from None
            raise

    async def make_indexes(self, then: Callable[[Self], Awaitable[None]]) -> None:
        """Leaves `indexed` false if MongoDB does not answer; a repeat joins an unfinished build."""
        try:
            for collection, indexes in self._indexes:
                await collection.create_indexes(indexes)
            await then(self)
        except ConnectionFailure:
            logger.warning("waiting for MongoDB")
        except ConfigurationError:
            logger.warning("waiting for MongoDB: the DNS look-up of MONGO_URI's host failed")
        else:
            self.indexed = True

    async def scan(self, query: Document, projection: Document, **options: Any) -> list[Document]:
        """A slow query of messages. If its caller is cancelled, MongoDB stops work on it too."""
        tag, admin = str(ObjectId()), self._client.admin
        options |= {"comment": tag, "max_time_ms": SCAN_SECONDS * 1000}
        work = asyncio.ensure_future(self.messages.find(query, projection, **options).to_list())
        work.add_done_callback(lambda work: work.cancelled() or work.exception())
        try:
            return await asyncio.shield(work)
        except asyncio.CancelledError:
            mine: list[Document] = [{"$currentOp": {}}, {"$match": {"command.comment": tag}}]
            while not (await asyncio.wait([work], timeout=0.05))[0]:
                with suppress(PyMongoError):
                    for running in await admin.aggregate(mine).to_list():
                        await admin.command("killOp", op=running["opid"])
            raise

    def close(self) -> None:
        self._client.close()


@asynccontextmanager
async def reading(
    collection: Collection, query: Document, projection: Document | None = None, **options: Any
) -> AsyncIterator[AsyncIterator[Document]]:
    """A cursor that holds one batch at a time, and is closed if the reader leaves early."""
    cursor = collection.find(query, projection, **options)
    try:
        yield cursor
    finally:
        # Closing costs a trip to a thread, which a cursor that is used up can be spared.
        if cursor.cursor_id:  # type: ignore[truthy-function]
            await cursor.close()
