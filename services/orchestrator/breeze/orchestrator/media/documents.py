"""Tells a file's kind from its bytes and its name, and reads it. Only workers import this.

Each decoder is imported when it is needed, since together they take most of a second.
"""

import io
import re
import zipfile
from pathlib import PurePosixPath

from breeze.common.workers.child import JobFailed, JobTooLarge
from breeze.orchestrator.media.document import Document, Section

MAX_UNPACKED_BYTES = 2**30
# Real documents unpack to less than fifty times their size.
MAX_UNPACKED_RATIO = 200
XLSX = "application/vnd.openxmlformats-officedocument.spreadsheetml.sheet"
ODS = "application/vnd.oasis.opendocument.spreadsheet"
UNKNOWN = "it is of an unknown kind"
ENCODING = "its text is in an unknown encoding, and needs saving as UTF-8"

_PDF = re.compile(rb"(?:\xef\xbb\xbf)?\s*%PDF-")
_HTML = re.compile(rb"(?:\xef\xbb\xbf)?\s*<(?:!doctype html|html)", re.IGNORECASE)
_OLD_OFFICE = b"\xd0\xcf\x11\xe0\xa1\xb1\x1a\xe1"
_NEVER_TEXT = {"pdf", "docx", "pptx", "xlsx", "ods", "png", "jpg", "jpeg", "gif", "webp", "heic"}
# Libraries write formulas but do not work them out. An empty result of one is typed as text.
_UNCALCULATED = re.compile(rb'<c (?![^<>]*t="str")[^<>]*><f[^<]*</f>(?:<v ?/>|<v></v>)?</c>')
# An XLS file's first record, and then the one that says how the others are encrypted.
_LOCKED_XLS = re.compile(rb"\x09\x08\x10\0\0\x06\x05\0.{12}(?:\x86\0\0\0)?\x2f\0", re.DOTALL)
_CONTROL = re.compile("[\x00-\x08\x0e-\x1a]")
# Another script than Latin, in one of its own old encodings.
_GARBLED = re.compile(r"[\xa1-\xff]{6}|\ufffd")


def read_document(data: bytes, name: str) -> tuple[Document, bytes]:
    """What the file says, and the database of its tables if it has any."""
    extension = PurePosixPath(name.lower()).suffix[1:]
    try:
        if _PDF.match(data) or (extension == "pdf" and b"%PDF-" in data[:1024]):
            from breeze.orchestrator.media.pdf import read_pdf

            return read_pdf(data), b""
        if data.startswith(b"PK\x03\x04"):
            return _archive(data)
        if data.startswith(_OLD_OFFICE):
            return _old_office(data, extension)
        if extension in _NEVER_TEXT:
            raise JobFailed(f"it is damaged, or is no {extension.upper()} file")
        return _text(data, extension)
    except (JobFailed, MemoryError):
        raise
    except Exception:  # Each decoder reports damage in its own way.
        raise JobFailed("it is damaged or cut short") from None


def _archive(data: bytes) -> tuple[Document, bytes]:
    with zipfile.ZipFile(io.BytesIO(data)) as archive:
        unpacked = sum(entry.file_size for entry in archive.infolist())
        if unpacked > min(MAX_UNPACKED_BYTES, max(MAX_UNPACKED_RATIO * len(data), 2**24)):
            raise JobTooLarge(f"it would unpack to {unpacked >> 20:,} MiB")
        if any(entry.flag_bits & 1 for entry in archive.infolist()):
            raise JobFailed("it is protected by a password")
        if _beginning(archive, "mimetype").strip() == ODS.encode():
            if b":encryption-data" in _beginning(archive, "META-INF/manifest.xml"):
                raise JobFailed("it is protected by a password")
            return _workbook(data, ODS)
        if "_rels/.rels" in archive.namelist():
            from breeze.orchestrator.media import office

            match office.main_part(archive).partition("/")[0]:
                case "word":
                    return office.read_docx(archive), b""
                case "ppt":
                    return office.read_pptx(archive), b""
                case "xl":
                    return _xlsx(data, archive)
    raise JobFailed(UNKNOWN)


def _xlsx(data: bytes, archive: zipfile.ZipFile) -> tuple[Document, bytes]:
    document, database = _workbook(data, XLSX)
    sheets = (path for path in archive.namelist() if path.startswith("xl/worksheets/"))
    if any(_UNCALCULATED.search(_beginning(archive, path)) for path in sheets):
        for table in document.tables:
            table.doubts.append(
                "Formulas that were saved without their results count as empty. "
                "Open the workbook in a spreadsheet program, and save it again."
            )
    return document, database


def _beginning(archive: zipfile.ZipFile, path: str) -> bytes:
    if path not in archive.namelist():
        return b""
    with archive.open(path) as part:
        return part.read(2**16)


def _old_office(data: bytes, extension: str) -> tuple[Document, bytes]:
    """Today's formats use this container too, once they are encrypted."""

    def holds(stream: str) -> bool:
        return f"{stream}\0".encode("utf-16-le") in data

    if holds("EncryptedPackage") or _LOCKED_XLS.search(data):
        raise JobFailed("it is protected by a password")
    if holds("WordDocument") or holds("PowerPoint Document"):
        raise JobFailed("it is in the format of Office 2003, and needs saving as DOCX or PPTX")
    if holds("Workbook") or extension == "xls":
        return _workbook(data, "application/vnd.ms-excel")
    raise JobFailed(UNKNOWN)


def _workbook(data: bytes, media_type: str) -> tuple[Document, bytes]:
    from breeze.orchestrator.media.tables.sheets import read_workbook

    return read_workbook(data, media_type)


def _text(data: bytes, extension: str) -> tuple[Document, bytes]:
    if extension in ("html", "htm", "xhtml") or (extension in ("", "xls") and _HTML.match(data)):
        from breeze.orchestrator.media.html.text import html_text

        return Document("text/html", [Section("\n".join(html_text(data)).strip())]), b""

    text = _decoded(data, extension)
    if text.startswith("{\\rtf"):
        raise JobFailed("it is in Rich Text Format, and needs saving as DOCX or PDF")
    text = text.replace("\r\n", "\n").replace("\r", "\n").removesuffix("\x1a")
    # Excel saves "Unicode text" as .txt, with tabs between the cells.
    tabs = {line.count("\t") for line in text[: 2**16].split("\n")[:-1] if line[:1] != "\t"}
    if extension in ("csv", "tsv", "tab", "xls") or (
        extension == "txt" and len(tabs) == 1 and tabs != {0}
    ):
        from breeze.orchestrator.media.tables.sheets import read_separated

        return read_separated(text)
    media_type = "text/markdown" if extension in ("md", "markdown") else "text/plain"
    return Document(media_type, [Section(text.strip("\n"))]), b""


def _decoded(data: bytes, extension: str) -> str:
    """As a byte order mark says, else UTF-8, else as Excel and Notepad long saved Western text."""
    from w3lib.encoding import html_to_unicode

    encoding, text = html_to_unicode("text/plain; charset=utf-8", data)
    if (
        20 * text.count("\0", 0, 4096) > len(text[:4096])
        or len(_CONTROL.findall(text, 0, 4096)) > 40
    ):
        raise JobFailed(ENCODING if extension in ("txt", "csv", "tsv") else UNKNOWN)
    # A log with a few damaged bytes is still UTF-8.
    beyond_ascii = len(text) - len(text.encode("ascii", "ignore"))
    if encoding != "utf-8" or 2 * text.count("\ufffd") <= beyond_ascii:
        return text
    if _GARBLED.search(text := data.decode("cp1252", "replace")):
        raise JobFailed(ENCODING)
    return text
