"""`breeze.v1.FileService`."""

from collections.abc import AsyncIterator

from breeze.common.server import Context
from breeze.store.conversations import attachments
from breeze.store.database import Database
from breeze.store.documents import user_id
from breeze.store.files import files, uploads
from breeze.store.quota import Quota
from breeze.v1 import files_pb2 as pb
from breeze.v1.files_pb2_grpc import FileServiceServicer


class FileService(FileServiceServicer):
    def __init__(self, database: Database, quota: Quota) -> None:
        self._db = database
        self._quota = quota

    async def PutFile(
        self, requests: AsyncIterator[pb.PutFileRequest], context: Context
    ) -> pb.PutFileResponse:
        with self._db.available():
            file = await uploads.put(self._db, self._quota, requests)
        return pb.PutFileResponse(file=files.file_proto(file))

    async def ListFiles(self, request: pb.ListFilesRequest, context: Context) -> None:  # type: ignore[override]
        with self._db.available():
            async for batch in files.batches(self._db, user_id(request.user_id)):
                await context.write(pb.ListFilesResponse(files=batch))

    async def GetFile(self, request: pb.GetFileRequest, context: Context) -> pb.GetFileResponse:
        with self._db.available():
            file = await files.get(self._db, user_id(request.user_id), request.file_id)
        return pb.GetFileResponse(file=files.file_proto(file))

    async def DeleteFile(
        self, request: pb.DeleteFileRequest, context: Context
    ) -> pb.DeleteFileResponse:
        with self._db.available():
            file = await files.get(self._db, user_id(request.user_id), request.file_id)
            await attachments.delete(self._db, file)
        return pb.DeleteFileResponse()

    async def ReadFile(self, request: pb.ReadFileRequest, context: Context) -> None:  # type: ignore[override]
        with self._db.available():
            file = await files.get(self._db, user_id(request.user_id), request.file_id)
            chunks = files.read(self._db, file, request.part or "content")
            first = await anext(chunks, b"")
            await context.write(pb.ReadFileResponse(file=files.file_proto(file), chunk=first))
            async for chunk in chunks:
                await context.write(pb.ReadFileResponse(chunk=chunk))
