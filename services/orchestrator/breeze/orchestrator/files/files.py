"""The entry to users' files: upload one, open a conversation's, and show them to a model."""

import asyncio
from collections.abc import AsyncIterable, Callable, Collection, Sequence
from dataclasses import dataclass, field

import grpc

from breeze.common.errors import InvalidInput, NotFound, TooLarge
from breeze.common.workers.child import JobFailed
from breeze.common.workers.pool import WorkerPool
from breeze.orchestrator.chat.reply import Reply
from breeze.orchestrator.files.choosing import whole_files
from breeze.orchestrator.files.embeddings import Embed, Embeddings
from breeze.orchestrator.files.library import Held, Library
from breeze.orchestrator.files.parts import CONTENT
from breeze.orchestrator.files.reading import Reader
from breeze.orchestrator.files.showing import Showing, Shown, is_scan
from breeze.orchestrator.files.uploads import DECODE_SECONDS, Uploads
from breeze.orchestrator.settings import OrchestratorSettings
from breeze.v1.files_pb2 import File
from breeze.v1.orchestrator_pb2 import UploadFileRequest

__all__ = ["Attached", "Files", "Reader", "Shown"]

MAX_FILES = 50


@dataclass
class Attached:
    """A conversation's files, oldest first."""

    documents: list[Held] = field(default_factory=list)
    # Data URLs, by the ids of their files.
    images: dict[str, str] = field(default_factory=dict)
    # Whether the question brings one of the documents.
    new: bool = False

    @property
    def scanned(self) -> bool:
        return any(map(is_scan, self.documents))


class Files:
    def __init__(
        self,
        store: grpc.aio.Channel,
        settings: OrchestratorSettings,
        workers: WorkerPool,
        embed: Embed | None = None,
    ) -> None:
        self.library = Library(store, settings)
        self.workers = workers
        self._uploads = Uploads(self.library)
        self._max_steps = settings.max_reading_steps
        model = settings.model_embed
        self._embeddings = Embeddings(self.library, embed, model) if embed and model else None

    async def close(self) -> None:
        if self._embeddings:
            await self._embeddings.close()
        await self._uploads.close()

    async def upload(self, requests: AsyncIterable[UploadFileRequest]) -> File:
        held = await self._uploads.take(requests)
        # Any window shows a shorter one whole.
        if self._embeddings and held.characters > 4000:
            self._embeddings.start(held)
        return held.file

    async def open(
        self, user: str, ids: Sequence[str], new: Collection[str], reply: Reply | None = None
    ) -> Attached:
        """`ids` are all files of the conversation, and `new` those that the question brings."""
        attached, reply, ids = Attached(), reply or Reply(), list(dict.fromkeys(ids))
        if ids and not user:
            raise InvalidInput("missing_user", "Files need the id of the user who owns them.")
        if len(new) > MAX_FILES:
            raise TooLarge("too_many_files", f"Attach at most {MAX_FILES} files.")
        if len(ids) > MAX_FILES:
            reply.warn("file_omitted", f"Only the newest {MAX_FILES} files were used.")
            ids = sorted(ids, key=lambda file_id: file_id in new)[-MAX_FILES:]
        found = await asyncio.gather(*(self.library.get(user, file_id) for file_id in ids))
        for file_id, held in zip(ids, found, strict=True):
            if held is None and file_id in new:
                raise NotFound("file_not_found", "An attached file no longer exists. Add it again.")
            if held is None:
                reply.warn("file_omitted", "An earlier file has been deleted, and was not used.")
            elif held.picture:
                attached.images[file_id] = held.picture
            else:
                attached.documents.append(held)
                attached.new |= file_id in new
        return attached

    async def opening(
        self, attached: Attached, question: str, window: int, count: Callable[[str], int]
    ) -> str:
        """What `show` will open the prompt with."""
        if not attached.documents:
            return ""
        return (await asyncio.to_thread(whole_files, attached.documents, question, window, count))[
            1
        ]

    async def show(
        self, attached: Attached, reader: Reader, question: str, previous: str, reply: Reply
    ) -> Shown:
        """`previous` is the question before. Call it after the tools have run."""
        showing = Showing(
            reader, question, previous, reply, self._max_steps, self._embeddings, self._pictures
        )
        return await showing.show(attached.documents, attached.new)

    async def _pictures(self, held: Held, pages: list[int]) -> list[str]:
        job = "breeze.orchestrator.media.pdf:page_pictures"
        data = await self.library.part(held, CONTENT)
        try:
            return list(
                await self.workers.run(job, data, pages, user=held.user, seconds=DECODE_SECONDS)
            )
        except JobFailed as error:
            message = f"{held.file.name} cannot be read: {error}."
            raise InvalidInput("unreadable_file", message) from None
