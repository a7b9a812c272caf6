"""The routes of files, through all three services."""

import asyncio
import io
import random

import grpc
import pytest
from bson import ObjectId
from PIL import Image

from breeze.v1 import orchestrator_pb2
from tests.fakes.client import KEY
from tests.fakes.documents import pdf
from tests.fakes.files import Owner
from tests.fakes.rpc import METADATA, Rpc


async def download(owner, path):
    headers = {"X-API-Key": KEY, "X-User-Id": owner.user}
    async with owner.client.session.get(path, headers=headers) as response:
        return response.headers, await response.read()


async def test_a_file_is_its_owners_alone_until_it_is_deleted(owner):
    client, data = owner.client, pdf("One", None)
    file = (await owner.send("C:\\Users\\ada\\Report.PDF", data)).json
    assert [file[key] for key in ("name", "mediaType", "bytes", "pages")] == [
        *("Report.PDF", "application/pdf", len(data), 2)
    ]
    assert "no text on page 2" in file["warnings"][0]["message"]
    path = f"/files/{file['id']}"
    assert (await client.get("/files", user=owner.user)).json == [file]
    assert (await client.get(path, user=owner.user)).json == file
    (await client.get(f"{path}/preview", user=owner.user)).refusal(404)

    other = str(ObjectId())
    assert (await client.get("/files", user=other)).json == []
    for method, end in (("GET", ""), ("GET", "/content"), ("DELETE", "")):
        (await client.request(method, path + end, user=other)).refusal(404)
    assert (await client.request("DELETE", path, user=owner.user)).status == 204
    (await client.get(f"{path}/content", user=owner.user)).refusal(404)


async def test_a_download_is_the_bytes_as_sent_and_never_a_page(owner):
    data = b"<html><p>Text</p><!--" + random.Random(1).randbytes(2**20).hex().encode()
    file_id = await owner.upload('é"; x\r\n.html', data)
    headers, body = await download(owner, f"/files/{file_id}/content")
    assert body == data
    assert headers["Content-Type"] == "application/octet-stream"
    assert headers["Content-Disposition"] == "attachment; filename*=UTF-8''%C3%A9%22%3B%20x%20.html"
    assert headers["X-Content-Type-Options"] == "nosniff"


async def test_an_image_is_known_by_its_bytes_and_has_a_preview(owner):
    Image.new("RGB", (1000, 5000)).save(image := io.BytesIO(), "TIFF", compression="tiff_lzw")
    file = (await owner.send("scan.txt", image.getvalue())).json
    headers, body = await download(owner, f"/files/{file['id']}/preview")
    assert (file["mediaType"], headers["Content-Type"]) == ("image/tiff", "image/jpeg")
    assert Image.open(io.BytesIO(body)).size == (457, 2289)


async def test_a_refusal_names_its_cause_and_stores_nothing(owner):
    async def endless():
        for _ in range(101):
            yield bytes(2**20)

    form = {"headers": {"Content-Type": "multipart/form-data; boundary=x"}}
    for answer, status, cause in [
        (await owner.send("a.pdf", pdf("Text", encrypt="word")), 422, "password"),
        (await owner.send("a.bin", bytes(3 * 2**20)), 422, "unknown kind"),
        (await owner.send("a.txt", ""), 422, "empty"),
        (await owner.send("a.txt", "--x", **form), 422, "not in a form"),
        (await owner.send("a/", "Text"), 422, "needs a name"),
        (await owner.send("a.txt", "Text", user=None), 422, "X-User-Id"),
        (await Owner(owner.client, "nobody").send("a.txt", "Text"), 404, "user"),
        (
            await owner.client.request("POST", "/files?name=a", data=endless(), user=owner.user),
            413,
            "100",
        ),
    ]:
        assert cause in answer.refusal(status)["error"]
    assert (await owner.client.get("/files", user=owner.user)).json == []


async def test_a_file_goes_up_in_chunks_over_grpc_and_is_asked_about(owner, ollama):
    data, request = pdf("The code is 4711."), orchestrator_pb2.UploadFileRequest
    chunks = [request(user_id=owner.user, name="a.pdf", chunk=data[:99]), request(chunk=data[99:])]
    async with Rpc(owner.client.orchestrator) as rpc:
        with pytest.raises(grpc.RpcError, match="broke off"):
            await rpc.stub.UploadFile(chunks, metadata=METADATA)
        file = (await rpc.stub.UploadFile([*chunks, request(last=True)], metadata=METADATA)).file
        *_, last = [each async for each in rpc.complete(user_id=owner.user, files=[file.id])]
    assert [(each.file_id, each.page) for each in last.event.done.sources] == [(file.id, 1)]
    assert "The code is 4711." in ollama.seen("answer")[0].prompt


async def test_an_upload_that_breaks_off_stores_nothing(owner):
    _, writer = await asyncio.open_connection("127.0.0.1", owner.client.service.port)
    head = f"POST /files?name=a.txt HTTP/1.1\r\nHost: a\r\nX-API-Key: {KEY}\r\n"
    head += f"X-User-Id: {owner.user}\r\nContent-Length: {2**23}\r\n\r\n"
    writer.write(head.encode() + b"word " * 2**20)
    await writer.drain()
    writer.close()
    await owner.upload("whole.txt", "Text")
    listed = (await owner.client.get("/files", user=owner.user)).json
    assert [file["name"] for file in listed] == ["whole.txt"]
