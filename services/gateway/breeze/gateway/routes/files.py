"""The routes of files."""

from asyncio import InvalidStateError
from collections.abc import AsyncGenerator, AsyncIterable
from contextlib import aclosing, suppress
from typing import Annotated, Any
from urllib.parse import quote

import grpc
from msgspec import Struct

from breeze.common.errors import BreezeError, InvalidInput, calling
from breeze.common.limits import MAX_FILE_BYTES, MAX_STREAM_SECONDS
from breeze.common.roles import Role
from breeze.gateway.http.callers import Access
from breeze.gateway.http.listings import Pieces, listing
from breeze.gateway.http.operations import Answer, Call, Routes, doc
from breeze.gateway.replicas import failover
from breeze.gateway.replicas.replica import Replica
from breeze.gateway.replicas.routing import Need
from breeze.gateway.routes.records import File, file
from breeze.v1 import files_pb2 as pb
from breeze.v1.files_pb2_grpc import FileServiceStub
from breeze.v1.orchestrator_pb2 import UploadFileRequest

routes = Routes()

BYTES = "application/octet-stream"
CHUNK_BYTES = 2**20
# Whatever a file holds, a browser neither shows it as a page nor runs anything in it.
INERT = {
    "x-content-type-options": "nosniff",
    "content-security-policy": "default-src 'none'; sandbox",
    "cache-control": "private, no-cache",
}


class Naming(Struct):
    name: Annotated[str, doc("The file's name, whose extension helps to tell its kind.")]


def address(call: Call) -> dict[str, Any]:
    return {"user_id": call.user_id, "file_id": call.path["id"]}


def store(call: Call) -> Any:
    return FileServiceStub(call.to.store)


@routes.add("POST /files", Access.USER, status=201, upload=BYTES, refusals=[413, 422])
async def upload_file(call: Call, query: Naming) -> File:
    """Add a file, which is then ready to be asked about"""
    if call.request.headers.get("content-type", "").lower().startswith("multipart/form-data"):
        raise InvalidInput("unreadable_file", "Send the file's bytes as the body, not in a form.")
    async with aclosing(_requests(call.chunks(MAX_FILE_BYTES))) as requests:
        first = await anext(requests)
        first.user_id, first.name = call.user_id, query.name

        async def send(replica: Replica) -> pb.File | BreezeError:
            """Returns the error of a call that cannot be repeated, as the body has been spent."""
            upload: Any = replica.stub.UploadFile(**call.to.options(MAX_STREAM_SECONDS))
            try:
                with calling("orchestrator"):
                    # A call that has ended takes no more, and its answer says why.
                    with suppress(InvalidStateError, grpc.RpcError):
                        await upload.write(first)
                        async for request in requests:
                            await upload.write(request)
                        await upload.done_writing()
                    stored: pb.File = (await upload).file
                    return stored
            except BreezeError as error:
                if not first.last:
                    return error
                raise
            finally:
                upload.cancel()

        answer = await failover.call(call.to.replicas, Need("", Role.DEFAULT), send)
    if isinstance(answer, BreezeError):
        raise answer
    return file(answer)


@routes.add("GET /files", Access.USER)
async def list_files(call: Call) -> Annotated[Pieces, Answer(list[File])]:
    """List files, newest first"""
    batches = call.to.read_store(store(call).ListFiles, pb.ListFilesRequest(user_id=call.user_id))
    return listing(call.request, batches, lambda batch: map(file, batch.files))


@routes.add("GET /files/{id}", Access.USER)
async def get_file(call: Call) -> File:
    """Get what is known of a file"""
    answer = await call.to.ask_store(store(call).GetFile, pb.GetFileRequest(**address(call)))
    return file(answer.file)


@routes.add("DELETE /files/{id}", Access.USER)
async def delete_file(call: Call) -> None:
    """Erase a file"""
    await call.to.ask_store(store(call).DeleteFile, pb.DeleteFileRequest(**address(call)))


@routes.add("GET /files/{id}/content", Access.USER)
async def download_file(call: Call) -> Annotated[Pieces, Answer(bytes, BYTES)]:
    """Download a file as it was sent"""
    return _part(call, "content", BYTES)


@routes.add("GET /files/{id}/preview", Access.USER)
async def preview_file(call: Call) -> Annotated[Pieces, Answer(bytes, "image/jpeg")]:
    """Get an image as a JPEG of at most a megapixel"""
    return _part(call, "preview", "image/jpeg")


def _part(call: Call, part: str, media_type: str) -> Pieces:
    headers = {"content-type": media_type, **INERT}
    asked = pb.ReadFileRequest(**address(call), part=part)

    async def pieces() -> AsyncGenerator[bytes]:
        async with aclosing(call.to.read_store(store(call).ReadFile, asked)) as responses:
            async for response in responses:
                if part == "content" and response.HasField("file"):
                    name = quote(response.file.name, safe="")
                    headers["content-disposition"] = f"attachment; filename*=UTF-8''{name}"
                    headers["content-length"] = str(response.file.bytes)
                yield response.chunk

    return Pieces(pieces(), headers)


async def _requests(chunks: AsyncIterable[bytes]) -> AsyncGenerator[UploadFileRequest]:
    waiting = bytearray()
    async for chunk in chunks:
        waiting += chunk
        while len(waiting) > CHUNK_BYTES:
            yield UploadFileRequest(chunk=bytes(waiting[:CHUNK_BYTES]))
            del waiting[:CHUNK_BYTES]
    yield UploadFileRequest(chunk=bytes(waiting), last=True)
