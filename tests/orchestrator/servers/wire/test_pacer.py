"""Under load, tokens are merged, and none is lost."""

import asyncio
from contextlib import ExitStack

import pytest

from breeze.orchestrator.servers.wire.pacer import FREE_STREAMS, Pacer
from tests.fakes.replies import Gate

TOKENS = [f"é{number} " for number in range(60)]


@pytest.mark.parametrize("reset", [False, True], ids=["closed", "reset"])
async def test_many_replies_arrive_whole_and_a_cut_one_ends_in_error(stack, ollama, reset):
    count = 4 * FREE_STREAMS
    orchestrator = await stack.orchestrator(ollama, max_concurrent_turns=count)
    client = await stack.gateway(orchestrator, rate_limit_completion="100/minute")
    # The second round has the first one's connections to the model, which were paused.
    for _ in range(2):
        gates = [Gate() for _ in range(count)]
        for number, gate in enumerate(gates):
            ending = {} if number else {"finish": None, "reset": reset}
            ollama.script("answer", text=TOKENS, gates={1: gate}, write_size=150, **ending)
        chats = asyncio.gather(*(client.chat(genui="off") for _ in gates))
        await asyncio.gather(*(gate.reached() for gate in gates))
        for gate in gates:
            gate.open()
        cut, *whole = sorted(await chats, key=lambda reply: reply.events[-1]["type"] == "done")
        assert cut.error["code"] == "reply_cut"
        assert all(reply.done and reply.text == "".join(TOKENS) for reply in whole)


async def test_a_resting_socket_gives_all_its_bytes_in_order():
    async def write(_, writer):
        for token in TOKENS:
            writer.write(token.encode())
            await asyncio.sleep(0.002)
        writer.close()
        await writer.wait_closed()

    pacer, received = Pacer(), b""
    async with await asyncio.start_server(write, "127.0.0.1", port=0) as server:
        reader, writer = await asyncio.open_connection(*server.sockets[0].getsockname())
        with ExitStack() as streams:
            rest, *_ = [streams.enter_context(pacer.stream(writer.transport)) for _ in range(20)]
            while data := await reader.read(2**16):
                received += data
                rest()
        writer.close()
        await writer.wait_closed()
    assert received.decode() == "".join(TOKENS)
