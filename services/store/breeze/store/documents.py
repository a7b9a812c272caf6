"""Ids and times of stored documents."""

import hashlib
from datetime import UTC, datetime

from bson import ObjectId

from breeze.common.errors import Conflict, InvalidInput, NotFound
from breeze.store.database import Document

ATTEMPTS = 100


def not_found(kind: str) -> NotFound:
    return NotFound("not_found", f"There is no such {kind}.", hint="Check the id and the user.")


def invalid(message: str) -> InvalidInput:
    return InvalidInput("invalid_request", message)


def contended() -> Conflict:
    return Conflict("conflict", "Too many writes to this conversation at once. Try again.")


def object_id(text: str, kind: str) -> ObjectId:
    if not ObjectId.is_valid(text := text.strip()):
        raise not_found(kind)
    return ObjectId(text)


def user_id(text: str) -> ObjectId:
    if not text.strip():
        raise InvalidInput("missing_user", "No user is named. Send the user's id as X-User-Id.")
    return object_id(text, "user")


def digest(*texts: str) -> bytes:
    hashed = hashlib.sha256()
    for text in texts:
        hashed.update(b"%d:" % len(text))
        for start in range(0, len(text), 2**18):
            hashed.update(text[start : start + 2**18].encode())
    return hashed.digest()[:16]


def now() -> datetime:
    """As BSON keeps it and the driver returns it: whole milliseconds of UTC, with no zone."""
    moment = datetime.now(UTC)
    return moment.replace(microsecond=moment.microsecond // 1000 * 1000, tzinfo=None)


def stamped(fields: Document) -> Document:
    """A new document with the keys that Mongoose adds."""
    moment = now()
    return {"_id": ObjectId(), **fields, "createdAt": moment, "updatedAt": moment, "__v": 0}


def times(document: Document) -> Document:
    created = document.get("createdAt") or document["_id"].generation_time
    return {"created_at": created, "updated_at": document.get("updatedAt") or created}
