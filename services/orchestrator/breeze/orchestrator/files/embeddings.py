"""Embeds a file's passages in the background, once, and keeps the vectors with the file."""

import asyncio
import hashlib
import logging
import re
from collections.abc import Awaitable, Callable, Sequence
from contextlib import suppress

import numpy as np

from breeze.common.errors import BreezeError, TooLarge
from breeze.orchestrator.files.library import Held, Library
from breeze.orchestrator.prompts.passages import Vectors
from breeze.v1.files_pb2 import File

log = logging.getLogger(__name__)

# Takes texts and the user for whom they are embedded.
Embed = Callable[[list[str], str], Awaitable[Sequence[Sequence[float]]]]

# About 3,000 pages.
MAX_PASSAGES = 20_000
BATCH = 32
# How long a turn waits for a file's vectors, and then for its question's.
WAIT_SECONDS = 5

_FILLER = re.compile(r"[\W_]{4,}")


class Embeddings:
    def __init__(self, library: Library, embed: Embed, model: str) -> None:
        self._library, self._embed = library, embed
        self._part = f"vectors-{hashlib.sha256(model.encode()).hexdigest()[:12]}"
        self._tasks: dict[str, asyncio.Task[None]] = {}

    async def close(self) -> None:
        for task in self._tasks.values():
            task.cancel()
        await asyncio.gather(*self._tasks.values(), return_exceptions=True)

    def start(self, held: Held) -> None:
        """A table's rows are found by their words, or by SQL."""
        wanted = held.vectors is None and not held.document.tables
        if wanted and 0 < len(held.index) <= MAX_PASSAGES and held.file.id not in self._tasks:
            task = self._tasks[held.file.id] = asyncio.create_task(self._fill(held))
            task.add_done_callback(lambda _: self._tasks.pop(held.file.id))

    async def similarity(self, files: Sequence[Held], question: str) -> Vectors | None:
        """Of every passage of `files` in turn. None where words alone must do for now."""
        for held in files:
            self.start(held)
        if running := [self._tasks[held.file.id] for held in files if held.file.id in self._tasks]:
            await asyncio.wait(running, timeout=WAIT_SECONDS)
        if not question.strip() or all(held.vectors is None for held in files):
            return None
        try:
            async with asyncio.timeout(WAIT_SECONDS):
                (asked,) = await vectors_of([question[-1000:]], self._embed, files[0].user)
        except (BreezeError, TimeoutError) as error:
            log.warning("A question could not be embedded", extra={"reason": str(error)})
            return None
        known = {held: held.vectors @ asked for held in files if held.vectors is not None}
        usual = np.concatenate(list(known.values())).mean()
        return np.concatenate([known.get(held, np.full(len(held.index), usual)) for held in files])

    async def _fill(self, held: Held) -> None:
        try:
            if self._part in held.file.parts:
                data = b"".join(await self._library.read(held.user, held.file.id, self._part))
            else:
                data = await self._make(held)
        except BreezeError as error:
            log.warning("A file could not be embedded", extra={"reason": error.message})
            return
        held.vectors = np.frombuffer(data, "<f4").reshape(len(held.index), -1)
        self._library.keep(held)

    async def _make(self, held: Held) -> bytes:
        sections = held.document.sections
        texts = [sections[page].text[start:end] for page, start, end, _ in held.index.rows.tolist()]
        batches = [
            (await vectors_of(texts[at : at + BATCH], self._embed, held.user)).tobytes()
            for at in range(0, len(texts), BATCH)
        ]
        # A user whose storage is full still has them for as long as this replica does.
        with suppress(TooLarge):
            await self._library.put(held.user, File(id=held.file.id), {self._part: batches})
        return b"".join(batches)


async def vectors_of(texts: list[str], embed: Embed, user: str) -> Vectors:
    """Each of length one."""
    texts = [_FILLER.sub(" ", text).strip() or "-" for text in texts]
    while True:
        try:
            vectors = np.array(await embed(texts, user), "<f4")
        except BreezeError as error:
            longest = max(map(len, texts))
            if error.code != "context_length_exceeded" or longest < 100:
                raise
            texts = [text[: longest * 2 // 3] for text in texts]
        else:
            vectors /= np.maximum(np.linalg.norm(vectors, axis=1, keepdims=True), 1e-9)
            return vectors
