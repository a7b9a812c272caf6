"""The files in the store, and a bounded cache of what was read from them."""

import asyncio
import base64
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache
from typing import Any
from weakref import WeakValueDictionary

import grpc
import msgspec
import numpy as np
from cachetools import TTLCache
from numpy.typing import NDArray

from breeze.common.channels import call_options
from breeze.common.errors import NotFound, calling
from breeze.common.settings import ServiceSettings
from breeze.orchestrator.chat.page import Page
from breeze.orchestrator.files.parts import PICTURE, PREVIEW, TEXT, Text
from breeze.orchestrator.media.document import Document
from breeze.orchestrator.media.pictures import PREFIX
from breeze.orchestrator.prompts.passages import Index, Scores, Vectors
from breeze.v1 import files_pb2 as pb
from breeze.v1.files_pb2_grpc import FileServiceStub

CACHE_BYTES = 512 * 2**20
# Also how long the text of a deleted file can stay in memory, where no turn can reach it.
CACHE_SECONDS = 1800
CHUNK_BYTES = 2**20
STORE_SECONDS = 300


@dataclass(eq=False)
class Held:
    """A file in memory."""

    user: str
    file: pb.File
    document: Document
    index: Index
    # Of an image: a data URL.
    picture: str = ""
    vectors: Vectors | None = None
    # Its bytes as sent and its tables, once they have been needed.
    parts: dict[str, list[bytes]] = field(default_factory=dict)
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)

    @cached_property
    def characters(self) -> int:
        return sum(len(section.text) for section in self.document.sections)

    @cached_property
    def match(self) -> Callable[[str], tuple[Scores, NDArray[np.bool_]]]:
        """Each question comes back in the next turn, as the one before."""
        return lru_cache(3)(self.index.match)

    def page(self, place: int) -> Page:
        section = self.document.sections[place]
        title = ", sheet ".join(filter(None, (self.file.name, section.name)))
        return Page(title, "", section.text, self.file.id, section.number)

    def size(self) -> int:
        arrays = (self.index.rows, self.index.terms, self.vectors)
        size = sum(array.nbytes for array in arrays if array is not None) + len(self.picture)
        size += sum(len(chunk) for chunks in self.parts.values() for chunk in chunks)
        # One character outside Latin-1 doubles the size of its string.
        return min(CACHE_BYTES, 2000 + size + 2 * self.characters)


class Library:
    def __init__(self, channel: grpc.aio.Channel, settings: ServiceSettings) -> None:
        self._store: Any = FileServiceStub(channel)
        self._settings = settings
        self._cache: TTLCache[str, Held] = TTLCache(CACHE_BYTES, CACHE_SECONDS, getsizeof=Held.size)
        # A file that a turn still holds, though the cache may have let go of it.
        self._alive = WeakValueDictionary[str, Held]()
        self._loading = WeakValueDictionary[str, asyncio.Lock]()

    async def get(self, user: str, file_id: str) -> Held | None:
        """Asks the store every time, since only it knows whether the user still has the file."""
        try:
            with calling("store"):
                asked = pb.GetFileRequest(user_id=user, file_id=file_id)
                file = (await self._store.GetFile(asked, **self._options(30))).file
            async with self._loading.setdefault(file.id, asyncio.Lock()):
                held = self._alive.get(file.id) or await self._load(user, file)
                held.file = file
                return self.keep(held)
        except NotFound:
            if gone := self.opened(user, file_id):
                self._cache.pop(gone.file.id, None)
                del self._alive[gone.file.id]
            return None

    def opened(self, user: str, file_id: str) -> Held | None:
        """A file that `get` has given to a turn that is still running."""
        held = self._alive.get(file_id.strip().lower())
        return held if held and held.user == user else None

    def keep(self, held: Held) -> Held:
        """Call it again when `held` has grown."""
        self._cache[held.file.id] = self._alive[held.file.id] = held
        return held

    async def part(self, held: Held, name: str) -> list[bytes]:
        async with held.lock:
            if name not in held.parts:
                held.parts[name] = await self.read(held.user, held.file.id, name)
                self.keep(held)
        return held.parts[name]

    async def read(self, user: str, file_id: str, part: str) -> list[bytes]:
        asked = pb.ReadFileRequest(user_id=user, file_id=file_id, part=part)
        call = self._store.ReadFile(asked, **self._options(STORE_SECONDS))
        try:
            with calling("store"):
                return [response.chunk async for response in call]
        finally:
            call.cancel()

    async def put(self, user: str, file: pb.File, parts: Mapping[str, Sequence[bytes]]) -> pb.File:
        def requests() -> Iterator[pb.PutFileRequest]:
            yield pb.PutFileRequest(user_id=user, file=file)
            for name, pieces in parts.items():
                for piece in pieces:
                    for at in range(0, len(piece), CHUNK_BYTES):
                        yield pb.PutFileRequest(part=name, chunk=piece[at : at + CHUNK_BYTES])
            yield pb.PutFileRequest(last=True)

        with calling("store"):
            stored: pb.PutFileResponse = await self._store.PutFile(
                requests(), **self._options(STORE_SECONDS)
            )
        return stored.file

    async def _load(self, user: str, file: pb.File) -> Held:
        name = next((name for name in (TEXT, PICTURE) if name in file.parts), PREVIEW)
        chunks = await self.read(user, file.id, name)
        return await asyncio.to_thread(lambda: unpacked(user, file, {name: b"".join(chunks)}))

    def _options(self, seconds: float) -> dict[str, Any]:
        return call_options(self._settings, seconds)


def unpacked(user: str, file: pb.File, parts: Mapping[str, bytes]) -> Held:
    if TEXT in parts:
        text = msgspec.msgpack.decode(parts[TEXT], type=Text)
        return Held(user, file, text.document, Index.load(text.rows, text.terms))
    picture = PREFIX + base64.b64encode(parts.get(PICTURE) or parts[PREVIEW]).decode()
    return Held(user, file, Document(file.media_type), Index.of([]), picture)
