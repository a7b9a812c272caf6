"""The parts of a stored file, in which an orchestrator keeps what it has read."""

from msgspec import Struct

from breeze.orchestrator.media.document import Document

CONTENT = "content"
# A JPEG of an image, and a larger one of a long image.
PREVIEW = "preview"
PICTURE = "picture"
# A `Text`, as MessagePack.
TEXT = "text"
# An SQLite database.
TABLES = "tables"


class Text(Struct):
    """A document with the index of its passages."""

    document: Document
    rows: bytes
    terms: bytes


def ranges(numbers: list[int], most: int = 12) -> str:
    """Such as "pages 1–3, 7"."""
    known = set(numbers)
    firsts = sorted(number for number in known if number - 1 not in known)
    lasts = sorted(number for number in known if number + 1 not in known)
    runs = [f"{a}–{b}" if a < b else str(a) for a, b in zip(firsts, lasts, strict=True)]
    listed = ", ".join(runs[:most]) + " and more" * (len(runs) > most)
    return f"page{'s' * (len(known) > 1)} {listed}"
