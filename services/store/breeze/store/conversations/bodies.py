"""The text and images of a message. `overflow` has the bytes of each field that is in a blob."""

from collections.abc import Iterator

from breeze.common.errors import TooLarge
from breeze.common.history import byte_length
from breeze.common.limits import MAX_BODY_BYTES, MAX_IMAGES
from breeze.store.database import Database, Document
from breeze.store.files import blobs

# MongoDB's limit is 16 MiB. Whatever fits stays where Mongoose looks for it.
INLINE_BYTES = 16 * 2**20 - 2**16
PREVIEW_CHARACTERS = 10_000
# At most a megabyte of UTF-8.
SLICE_CHARACTERS = 2**18
# Spares a query the images themselves.
IMAGE_COUNT: Document = {
    "$subtract": [{"$size": {"$ifNull": [f, []]}} for f in ("$images", "$previewIds")]
}
_LISTS = ("images", "modelImages")


def slices(text: str) -> Iterator[str]:
    return (text[at : at + SLICE_CHARACTERS] for at in range(0, len(text), SLICE_CHARACTERS))


def blob(message: Document, field: str) -> Document:
    return blobs.address(
        message.get("hiddenIn") or message["conversationId"], message["_id"], field
    )


async def fill(database: Database, message: Document, body: dict[str, list[str]]) -> Document:
    """Returns `message` with its `body`, of which what does not fit is now in blobs."""
    if (count := len(body["images"])) > MAX_IMAGES:
        raise TooLarge("too_large", f"A message has at most {MAX_IMAGES} images, not {count}.")
    sizes = {field: sum(map(byte_length, items)) for field, items in body.items()}
    copies = sizes.pop("modelImages", 0)
    if (inline := sum(sizes.values())) > MAX_BODY_BYTES:
        raise TooLarge(
            "too_large", f"A message holds at most {MAX_BODY_BYTES:,} bytes, not {inline:,}."
        )
    previews = message["images"]
    inline += sum(map(len, previews))
    message, moved = {**message, "images": []}, {"modelImages": copies} if copies else {}
    for field in sorted(filter(sizes.get, sizes), key=sizes.__getitem__, reverse=True):
        if inline > INLINE_BYTES:
            moved[field], inline = sizes[field], inline - sizes[field]
            message[field] = [] if field in _LISTS else body[field][0][:PREVIEW_CHARACTERS] + "…"
        else:
            message[field] = body[field] if field in _LISTS else body[field][0]
    message["images"] = [*message["images"], *previews]
    for field in moved:
        items = enumerate(body[field])
        pieces = ((n, piece) for n, text in items for piece in (slices(text) if text else [""]))
        await blobs.write(database, blob(message, field), pieces)
    return {**message, "overflow": moved} if moved else message


def own_images(message: Document) -> list[str]:
    """Without the previews of its files."""
    images: list[str] = message.get("images") or []
    return images[: len(images) - len(message.get("previewIds", ()))]


async def load(database: Database, message: Document, field: str) -> list[str]:
    if field not in message.get("overflow", ()):
        if field == "images":
            return own_images(message)
        return [] if field in _LISTS else [message.get(field) or ""]
    items: dict[int, list[str]] = {}
    async for item, piece in blobs.read(database, blob(message, field)):
        items.setdefault(item, []).append(piece)
    return ["".join(pieces) for pieces in items.values()]


async def text(database: Database, message: Document, field: str = "content") -> str:
    return "".join(await load(database, message, field))


async def count_images(database: Database, message: Document) -> int:
    """Of a message that was read with `IMAGE_COUNT` as its `imageCount`."""
    if "images" in message.get("overflow", ()):
        return len(await database.chunks.distinct("item", blob(message, "images")))
    return int(message["imageCount"])
