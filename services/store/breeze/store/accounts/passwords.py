"""Password hashes, fair turns at making them, and the throttle on guessing."""

import asyncio
import math
import time
from collections.abc import Callable
from contextlib import suppress
from datetime import timedelta
from typing import TypeVar

import bcrypt
from pymongo import IndexModel

from breeze.common.errors import RateLimited, Unauthenticated
from breeze.common.fairness import Shares
from breeze.store.accounts.fields import MAX_PASSWORD_BYTES
from breeze.store.database import Database
from breeze.store.documents import digest, now

Result = TypeVar("Result")

COST = 12
MAX_GUESSES = 10
GUESS_WINDOW = timedelta(minutes=5)
MOST_WAITING = 1024


def wrong_password() -> Unauthenticated:
    return Unauthenticated("invalid_credentials", "The email or the password is wrong.")


def _hash(password: str, salt: bytes) -> str:
    return bcrypt.hashpw(password.encode(), salt).decode()


def _matches(password: str, hashed: str) -> bool:
    with suppress(ValueError):
        # bcryptjs, which made older hashes, cut a password here.
        return bcrypt.checkpw(password.encode()[:MAX_PASSWORD_BYTES], hashed.encode())
    return False


class Passwords:
    def __init__(self, database: Database) -> None:
        self._users = database.users
        self._guesses = database.collection("loginguesses")
        database.index(self._guesses, IndexModel("expiresAt", expireAfterSeconds=0))
        # One attempt at a time for an email, so that guesses sent all at once are counted too.
        self._attempts = Shares("log-ins", size=4096, share=1, waiting=MOST_WAITING)
        # A burst must leave processor time for replies, and a thread for anyone else's log-in.
        # Among equals the newest goes first, so nobody waits out a burst that came before.
        self._threads = Shares(
            "log-ins", size=2, share=1, waiting=MOST_WAITING, prefer=lambda claims: claims[::-1]
        )
        # As long as the last one took.
        self._hash_seconds = 0.25

    async def fields(self, password: str, client: str) -> dict[str, str]:
        """What a user's document keeps of a new password."""
        salt = bcrypt.gensalt(COST)
        async with self._threads.hold(client):
            hashed = await self._in_thread(lambda: _hash(password, salt))
        return {"password": hashed, "salt": salt.decode()}

    async def check(self, email: str, password: str, client: str) -> str:
        """The hash that the password matches. Nothing is read until it is this caller's turn."""
        async with self._attempts.hold(f"email {email}"):
            async with self._threads.hold(client or email):
                guessed = await self._refuse_guessing(email)
                user = await self._users.find_one({"email": email}) or {}
                hashed: str = user.get("password") or ""
                right = hashed != "" and await self._in_thread(lambda: _matches(password, hashed))
            if not hashed:
                # As slow as a wrong password, but invented emails keep no thread from anyone.
                await asyncio.sleep(self._hash_seconds)
            if not right:
                await asyncio.shield(self._count_guess(email))
                raise wrong_password()
            if guessed:
                await self.forget_guesses(email)
            return hashed

    async def forget_guesses(self, email: str) -> None:
        await self._guesses.delete_one({"_id": digest(email)})

    async def _in_thread(self, work: Callable[[], Result]) -> Result:
        started = time.monotonic()
        running = asyncio.ensure_future(asyncio.to_thread(work))
        try:
            return await asyncio.shield(running)
        finally:
            # A thread cannot be stopped, so it keeps its place when its caller has gone.
            await asyncio.wait([running])
            self._hash_seconds = time.monotonic() - started

    async def _refuse_guessing(self, email: str) -> bool:
        """Whether there have been wrong guesses."""
        moment = now()
        guesses = await self._guesses.find_one({"_id": digest(email), "expiresAt": {"$gt": moment}})
        if guesses and guesses["count"] >= MAX_GUESSES:
            wait = math.ceil((guesses["expiresAt"] - moment).total_seconds())
            raise RateLimited(
                "rate_limited",
                f"Too many wrong passwords for this account. Try again in {wait} s.",
                retry_after=wait,
            )
        return guesses is not None

    async def _count_guess(self, email: str) -> None:
        moment = now()
        running = {"$gt": ["$expiresAt", moment]}
        counted = {
            "count": {"$cond": [running, {"$add": ["$count", 1]}, 1]},
            "expiresAt": {"$cond": [running, "$expiresAt", moment + GUESS_WINDOW]},
        }
        await self._guesses.update_one({"_id": digest(email)}, [{"$set": counted}], upsert=True)
