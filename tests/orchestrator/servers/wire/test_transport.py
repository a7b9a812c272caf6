"""The ways in which a server, or a proxy before it, may frame an answer or end a connection."""

import asyncio
import json
import random
import re
import ssl
from contextlib import asynccontextmanager, suppress
from contextvars import ContextVar
from types import SimpleNamespace

import pytest

from breeze.common.errors import BreezeError
from breeze.orchestrator.endpoint import Endpoint
from breeze.orchestrator.servers.completions import Completions
from breeze.orchestrator.servers.protocol import Outcome
from tests.fakes.certificates import certificate
from tests.fakes.client import eventually
from tests.fakes.ports import free_port

WORDS = [f"wö{number} " for number in range(40)]
CHOICES = [*({"delta": {"content": word}} for word in WORDS), {"finish_reason": "stop"}]
EVENTS = [b"data: %b\n\n" % json.dumps({"choices": [each]}).encode() for each in CHOICES]
EVENTS.append(b"data: [DONE]\n\n")
BODY = b"".join(EVENTS)
CHUNKS = [b"%x\r\n%b\r\n" % (len(event), event) for event in EVENTS]
HEAD = b"HTTP/1.1 200 OK\r\nTransfer-Encoding: chunked\r\n\r\n"
CHUNKED = HEAD + b"".join(CHUNKS) + b"0\r\n\r\n"
FRAMINGS = {
    "chunked": CHUNKED,
    "sized": b"HTTP/1.1 200 OK\r\nContent-Length: %d\r\n\r\n%b" % (len(BODY), BODY),
    "closed": b"HTTP/1.0 200 OK\r\n\r\n" + BODY,
    "hinted": b"HTTP/1.1 103 Early Hints\r\n\r\n" + CHUNKED,
    "trailers": CHUNKED[:-2] + b"X-Time: 1\r\n\r\n",
}


@asynccontextmanager
async def serving(answer, tls=None, host="127.0.0.1"):
    """`answer` writes the answer to one request."""
    seen = SimpleNamespace(writers=[], requests=[], ended=0)

    async def serve(reader, writer):
        seen.writers.append(writer)
        with suppress(asyncio.IncompleteReadError, OSError):
            while not writer.is_closing():
                head = await reader.readuntil(b"\r\n\r\n")
                length = int(re.search(rb"Content-Length: (\d+)", head)[1])
                seen.requests.append((head, await reader.readexactly(length)))
                await answer(writer)
        writer.transport.abort()
        seen.ended += 1

    async with await asyncio.start_server(serve, "127.0.0.1", 0, ssl=tls) as server:
        url = f"http{'s' if tls else ''}://{host}:{server.sockets[0].getsockname()[1]}/v1"
        seen.client = Completions(Endpoint.parse(url, "secret"))
        try:
            yield seen
        finally:
            await seen.client.close()
            await eventually(lambda: seen.ended == len(seen.writers))


def writing(data, *, close=False):
    async def answer(writer):
        writer.write(data)
        if close:
            writer.close()

    return answer


async def reply(client, **request):
    outcome, deltas = Outcome(), []
    await client.stream(request, outcome, deltas.append)
    return "".join(delta.text for delta in deltas), outcome.finish_reason


WHOLE = "".join(WORDS), "stop"


@pytest.fixture
def tls(tmp_path, monkeypatch):
    context, (cert, key) = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER), certificate(tmp_path, "model")
    context.load_cert_chain(cert, key)
    monkeypatch.setenv("SSL_CERT_FILE", str(cert))
    return context


@pytest.mark.parametrize("secure", [False, True], ids=["plain", "tls"])
async def test_no_reply_loses_its_end_when_the_server_closes_at_once(tls, secure):
    async def answer(writer):
        writer.write(HEAD.replace(b"OK\r\n", b"OK\r\nConnection: close\r\n"))
        for chunk in CHUNKS[:-3]:
            writer.write(chunk)
            await asyncio.sleep(0.002)
        writer.write(b"".join(CHUNKS[-3:]) + b"0\r\n\r\n")
        writer.transport.abort()

    async with serving(answer, tls if secure else None) as server:
        assert await asyncio.gather(*(reply(server.client) for _ in range(20))) == [WHOLE] * 20


@pytest.mark.parametrize("framing", FRAMINGS)
async def test_an_answer_is_whole_however_it_is_framed_and_cut(framing):
    data, chance = FRAMINGS[framing], random.Random(framing)

    async def answer(writer):
        cuts = sorted(chance.sample(range(len(data)), 12))
        for start, end in zip([0, *cuts], [*cuts, None], strict=True):
            if not writer.is_closing():
                writer.write(data[start:end])
            await asyncio.sleep(0.002)
        if framing == "closed":
            writer.close()

    async with serving(answer) as server:
        for _ in range(3):
            # So many that they are paced.
            assert await asyncio.gather(*(reply(server.client) for _ in range(20))) == [WHOLE] * 20
    assert len(server.requests) == 60


async def test_a_connection_is_used_again_and_a_large_request_arrives_whole():
    async with serving(writing(CHUNKED), host="localhost") as server:
        for text in ("short", "é" * 5_000_000, "short"):
            assert await reply(server.client, text=text) == WHOLE
            head, body = server.requests[-1]
            assert json.loads(body)["text"] == text
    assert head.startswith(b"POST /v1/chat/completions HTTP/1.1\r\nHost: localhost:")
    assert b"\r\nAuthorization: Bearer secret\r\n" in head
    assert len(server.writers) == 1


async def test_what_an_idle_connection_is_sent_is_no_answer():
    async with serving(writing(CHUNKED)) as server:
        await reply(server.client)
        server.writers[0].write(b"HTTP/1.1 408 Request Timeout\r\nContent-Length: 0\r\n\r\n")
        await eventually(lambda: server.ended)
        assert await reply(server.client) == WHOLE


async def test_an_idle_connection_is_closed(monkeypatch):
    monkeypatch.setattr("breeze.orchestrator.servers.wire.transport.IDLE_SECONDS", 0.01)
    async with serving(writing(CHUNKED)) as server:
        await reply(server.client)
        await eventually(lambda: server.ended)
        assert await reply(server.client) == WHOLE


@pytest.mark.parametrize("rest", [b"", b"not a chunk\r\n"], ids=["closed", "garbled"])
async def test_a_broken_answer_keeps_its_text_and_has_no_finish_reason(rest):
    async with serving(writing(HEAD + b"".join(CHUNKS[:3]) + rest, close=not rest)) as server:
        assert await reply(server.client) == ("".join(WORDS[:3]), None)
    assert len(server.requests) == 1


@pytest.mark.parametrize("failure", [asyncio.CancelledError, ZeroDivisionError])
async def test_a_reader_that_ends_hangs_up_on_the_model(failure):
    def read(delta):
        if WORDS[1] not in delta.text:
            server.writers[0].write(CHUNKS[1])
        elif failure is ZeroDivisionError:
            raise failure
        else:
            reading.cancel()

    async with serving(writing(HEAD + CHUNKS[0])) as server:
        reading = asyncio.create_task(server.client.stream({}, Outcome(), read))
        with pytest.raises(failure):
            await reading
        await eventually(lambda: server.ended)


async def test_a_reader_runs_in_its_own_context_on_another_readers_connection():
    name, heard = ContextVar("name"), []

    async def answer(writer):
        writer.write(HEAD + CHUNKS[0])

    def read(delta):
        heard.append(name.get())
        if delta.text == WORDS[0]:
            server.writers[-1].write(CHUNKED.removeprefix(HEAD + CHUNKS[0]))

    async with serving(answer) as server:
        for each in "ab":
            name.set(each)
            await server.client.stream({}, Outcome(), read)
    assert (heard, len(server.writers)) == (["a", "a", "b", "b"], 1)


@pytest.mark.parametrize("trusted", [True, False])
async def test_https_is_verified(tls, tmp_path, monkeypatch, trusted):
    if not trusted:
        monkeypatch.setenv("SSL_CERT_FILE", str(certificate(tmp_path, "other")[0]))
    async with serving(writing(CHUNKED), tls) as server:
        if trusted:
            assert [await reply(server.client) for _ in range(2)] == [WHOLE] * 2
        else:
            with pytest.raises(BreezeError, match="not answering"):
                await reply(server.client)
    assert len(server.requests) == 2 * trusted


async def test_a_port_that_is_closed_or_speaks_no_http_is_unavailable():
    closed = Completions(Endpoint(f"http://127.0.0.1:{free_port()}/v1"))
    async with serving(writing(b"SSH-2.0-OpenSSH_9.2\r\n")) as server:
        for client in (closed, server.client):
            with pytest.raises(BreezeError, match="not answering"):
                await reply(client)
    await closed.close()
