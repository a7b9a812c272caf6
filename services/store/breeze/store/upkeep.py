"""What a store does unasked. Any number of stores can do it at once."""

import asyncio
import logging
from datetime import timedelta

from breeze.common.errors import Unavailable
from breeze.common.server import Server
from breeze.store.conversations import erasure, versions
from breeze.store.database import Database
from breeze.store.documents import now
from breeze.store.files import files
from breeze.store.turns.leases import Leases
from breeze.store.upgrade import upgrade

logger = logging.getLogger(__name__)

SWEEP_SECONDS = 0.5
FIRST_CLEANING_SECONDS = 10
CLEANING_SECONDS = 600


async def sweep(server: Server, database: Database, leases: Leases) -> None:
    """Watches MongoDB, and finishes what a writer or another store has left."""
    was_up = database.up
    while True:
        await asyncio.sleep(SWEEP_SECONDS)
        if (up := database.up) != was_up:
            logger.warning("MongoDB is up" if up else "MongoDB is down")
            await server.set_serving(was_up := up)
        try:
            if not database.indexed:
                await database.make_indexes(then=upgrade)
            with database.available():
                await leases.sweep()
                await versions.finish_all(database)
        except Unavailable:
            leases.renew_all()
        except Exception:
            logger.exception("upkeep failed")


async def clean(database: Database, retention_days: float | None) -> None:
    await asyncio.sleep(FIRST_CLEANING_SECONDS)
    while True:
        try:
            with database.available():
                await erasure.finish(database)
                await files.sweep(database)
                if retention_days:
                    await erasure.expire(database, now() - timedelta(days=retention_days))
        except Unavailable:
            logger.info("cleaning waits for MongoDB")
        except Exception:
            logger.exception("cleaning failed")
        await asyncio.sleep(CLEANING_SECONDS)
