"""The order of messages, and tokens that mark a place in a list."""

import base64
import struct
from datetime import datetime, timedelta

from bson import ObjectId

from breeze.store.database import Document
from breeze.store.documents import invalid

OLDEST_FIRST = [("createdAt", 1), ("_id", 1)]
NEWEST_FIRST = [("createdAt", -1), ("_id", -1)]
MILLISECOND = timedelta(milliseconds=1)

_EPOCH = datetime.fromisoformat("1970-01-01")
_TOKEN = struct.Struct(">?q12s")


def rank(message: Document) -> tuple[datetime, ObjectId]:
    return message["createdAt"], message["_id"]


def through(message: Document | None) -> Document:
    return earlier(message, inclusive=True) if message else {"createdAt": {"$lt": _EPOCH}}


def later(message: Document, *, inclusive: bool = False) -> Document:
    return _beyond(message, "$gte", "$lt" if inclusive else "$lte")


def earlier(message: Document, *, inclusive: bool = False) -> Document:
    return _beyond(message, "$lte", "$gt" if inclusive else "$gte")


def _beyond(message: Document, times: str, ties_left_out: str) -> Document:
    # Unlike the usual `$or`, this gives the index one range to walk.
    moment = message["createdAt"]
    return {
        "createdAt": {times: moment},
        "$nor": [{"createdAt": moment, "_id": {ties_left_out: message["_id"]}}],
    }


def within(conversation_id: ObjectId, *bounds: Document) -> Document:
    return {"$and": [{"conversationId": conversation_id}, *bounds]}


def anywhere(conversation_id: ObjectId | Document) -> Document:
    """Shown or hidden."""
    return {"$or": [{"conversationId": conversation_id}, {"hiddenIn": conversation_id}]}


def page_token(moment: datetime, last_id: ObjectId, pinned: bool = False) -> str:
    packed = _TOKEN.pack(pinned, (moment - _EPOCH) // MILLISECOND, last_id.binary)
    return base64.urlsafe_b64encode(packed).decode()


def read_page_token(token: str) -> tuple[datetime, ObjectId, bool]:
    try:
        pinned, milliseconds, last_id = _TOKEN.unpack(base64.urlsafe_b64decode(token))
        return _EPOCH + milliseconds * MILLISECOND, ObjectId(last_id), pinned
    except (ValueError, OverflowError, struct.error):
        raise invalid("The page token is not valid. Use the one from the last page.") from None


def read_place(token: str) -> Document:
    return dict(zip(("createdAt", "_id"), read_page_token(token), strict=False))


def check_page_size(size: int) -> None:
    if size < 0:
        raise invalid(f"The page size is {size}. It cannot be negative.")
