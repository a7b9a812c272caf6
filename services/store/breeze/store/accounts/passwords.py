"""Password hashes, and the throttle on guessing."""

import asyncio
import math
from datetime import timedelta

import bcrypt

from breeze.common.errors import InvalidInput, RateLimited, Unauthenticated
from breeze.store.database import Collection
from breeze.store.documents import digest, now

COST = 12
MIN_CHARACTERS = 8
MAX_GUESSES = 10
GUESS_WINDOW = timedelta(minutes=5)


def _secret(password: str) -> bytes:
    # bcryptjs, which shares these hashes, cuts here; this library would raise.
    return password.encode()[:72]


def _matches(password: str, hashed: str) -> bool:
    try:
        return bcrypt.checkpw(_secret(password), hashed.encode())
    except ValueError:
        # No account, or one with no hash: take as long as a wrong password does.
        bcrypt.hashpw(b"", bcrypt.gensalt(COST))
        return False


class Passwords:
    def __init__(self, guesses: Collection) -> None:
        self._guesses = guesses
        # A burst of logins must leave processor time for replies.
        self._hashing = asyncio.Semaphore(2)

    async def fields(self, password: str) -> dict[str, str]:
        """What a user's document keeps of a new password."""
        if len(password) < MIN_CHARACTERS:
            raise InvalidInput(
                "invalid_request", f"password must have at least {MIN_CHARACTERS} characters."
            )
        salt = bcrypt.gensalt(COST)
        async with self._hashing:
            hashed = await asyncio.to_thread(bcrypt.hashpw, _secret(password), salt)
        return {"password": hashed.decode(), "salt": salt.decode()}

    async def check(self, email: str, password: str, hashed: str) -> None:
        await self._count_guess(email)
        async with self._hashing:
            matches = await asyncio.to_thread(_matches, password, hashed)
        if not matches:
            raise Unauthenticated("invalid_credentials", "The email or the password is wrong.")
        await self.forget_guesses(email)

    async def forget_guesses(self, email: str) -> None:
        await self._guesses.delete_one({"_id": digest(email)})

    async def _count_guess(self, email: str) -> None:
        """Counts before the check, so that guesses sent all at once are throttled too."""
        moment = now()
        running = {"$gt": ["$expiresAt", moment]}
        counted = {
            "count": {"$cond": [running, {"$add": ["$count", 1]}, 1]},
            "expiresAt": {"$cond": [running, "$expiresAt", moment + GUESS_WINDOW]},
        }
        guesses = await self._guesses.find_one_and_update(
            {"_id": digest(email)}, [{"$set": counted}], upsert=True, return_document=True
        )
        if guesses["count"] > MAX_GUESSES:
            wait = math.ceil((guesses["expiresAt"] - moment).total_seconds())
            raise RateLimited(
                "rate_limited",
                f"Too many wrong passwords for this account. Try again in {wait} s.",
                retry_after=wait,
            )
