"""Takes a file in, reads it and stores it."""

import asyncio
import os
import unicodedata
from collections.abc import AsyncIterable
from contextlib import ExitStack

from breeze.common.errors import InvalidInput, TooLarge
from breeze.common.fairness import Shares
from breeze.common.limits import MAX_FILE_BYTES
from breeze.common.workers.child import JobFailed, JobTooLarge
from breeze.common.workers.pool import WorkerPool
from breeze.orchestrator.chat.page import printable
from breeze.orchestrator.files.library import Held, Library, unpacked
from breeze.orchestrator.files.parts import CONTENT
from breeze.v1.chat_pb2 import Warning
from breeze.v1.files_pb2 import File
from breeze.v1.orchestrator_pb2 import UploadFileRequest

DECODE_SECONDS = 120
SILENCE_SECONDS = 60
MAX_NAME = 255
KINDS = "PDF, DOCX, PPTX, XLSX, XLS, ODS, CSV, HTML, text and images can be read."


class Uploads:
    def __init__(self, library: Library) -> None:
        self._library = library
        # Their own, so that a long document never keeps a turn's images or queries waiting.
        self._workers = WorkerPool(min(max(os.cpu_count() or 2, 2), 4))
        self._bytes = Shares("uploads", 8 * MAX_FILE_BYTES, 3 * MAX_FILE_BYTES)

    async def close(self) -> None:
        await self._workers.close()

    async def take(self, requests: AsyncIterable[UploadFileRequest]) -> Held:
        stream = aiter(requests)

        async def following() -> UploadFileRequest:
            try:
                async with asyncio.timeout(SILENCE_SECONDS):
                    return await anext(stream)
            except (StopAsyncIteration, TimeoutError):
                raise InvalidInput("incomplete_file", "The upload broke off. Try again.") from None

        request = await following()
        user, name = request.user_id.strip(), file_name(request.name)
        if not user:
            raise InvalidInput("missing_user", "A file needs the id of the user who owns it.")
        chunks, size = list[bytes](), 0
        with ExitStack() as claims:
            while True:
                chunks.append(request.chunk)
                if (size := size + len(chunks[-1])) > MAX_FILE_BYTES:
                    raise TooLarge(
                        "file_too_large", f"{name} is larger than {MAX_FILE_BYTES >> 20} MiB."
                    )
                claims.callback(self._bytes.release, self._bytes.claim(user, len(chunks[-1]) + 512))
                if request.last:
                    return await self._read(user, name, chunks)
                request = await following()

    async def _read(self, user: str, name: str, chunks: list[bytes]) -> Held:
        job = "breeze.orchestrator.files.decoding:decode"
        try:
            media_type, pages, warnings, parts = await self._workers.run(
                job, chunks, name, user=user, seconds=DECODE_SECONDS
            )
        except JobTooLarge as error:
            raise TooLarge("file_too_large", f"{name} is too large: {error}.") from None
        except JobFailed as error:
            advice = f" {KINDS}" if "unknown kind" in str(error) else ""
            raise InvalidInput(
                "unreadable_file", f"{name} cannot be read: {error}.{advice}"
            ) from None
        file = File(name=name, media_type=media_type, pages=pages)
        file.warnings.extend(Warning(code=code, message=text) for code, text in warnings.items())
        pieces = {CONTENT: chunks} | {part: [data] for part, data in parts.items()}
        file = await self._library.put(user, file, pieces)
        return self._library.keep(await asyncio.to_thread(unpacked, user, file, parts))


def file_name(given: str) -> str:
    """One line, without the folders that some clients send."""
    last = printable(given).replace("\\", "/").rpartition("/")[2]
    name = unicodedata.normalize("NFC", " ".join(last.split()))
    if not 0 < len(name) <= MAX_NAME:
        raise InvalidInput("invalid_name", f"A file needs a name of 1 to {MAX_NAME} characters.")
    return name
