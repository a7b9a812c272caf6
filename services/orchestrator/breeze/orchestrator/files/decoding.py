"""Makes a file's parts from its bytes. Only workers import this."""

import base64

import msgspec

from breeze.common.workers.child import JobFailed
from breeze.orchestrator.files.parts import PICTURE, PREVIEW, TABLES, TEXT, Text, ranges
from breeze.orchestrator.media.document import doubts_of
from breeze.orchestrator.media.documents import read_document
from breeze.orchestrator.media.pictures import PREFIX
from breeze.orchestrator.prompts.passages import Index

# The media type, the number of pages, the warnings by their codes, and the parts by their names.
Decoded = tuple[str, int, dict[str, str], dict[str, bytes]]


def decode(data: bytes, name: str) -> Decoded:
    if not data:
        raise JobFailed("it is empty")
    if media_type := _image_type(data):
        return media_type, 0, {}, _image_parts(data)
    document, database = read_document(data, name)
    index = Index.of([section.text for section in document.sections])
    if not (len(index) or document.scans):
        raise JobFailed("it has no text")
    warnings = {}
    if document.scans:
        warnings["file_scanned"] = f"{name} has pictures but no text on {ranges(document.scans)}."
    if doubts := doubts_of(document.tables):
        warnings["file_unclear"] = doubts
    text = Text(document, index.rows.tobytes(), index.terms.tobytes())
    parts = {TEXT: msgspec.msgpack.encode(text)} | ({TABLES: database} if database else {})
    return document.media_type, document.pages, warnings, parts


def _image_type(data: bytes) -> str:
    # Every image format has a byte near its start that no UTF-8 text has.
    if data.startswith((b"%PDF", b"PK")) or (data[:64].isascii() and b"\0" not in data[:64]):
        return ""
    from breeze.orchestrator.media.image_decoder import media_type

    return media_type(data)


def _image_parts(data: bytes) -> dict[str, bytes]:
    from breeze.orchestrator.media.image_decoder import from_file, single

    urls = {PREVIEW: single(url := from_file(data))}
    if urls[PREVIEW] != url:
        urls[PICTURE] = url
    return {part: base64.b64decode(url.removeprefix(PREFIX)) for part, url in urls.items()}
