"""A stand-in for Ollama that costs very little, since it shares the machine with what is measured.

It writes Ollama's chunks, one write per token, at the pace that the last message orders. It also
answers as SearXNG, and serves the pages that it finds.
"""

import argparse
import asyncio
import time
from contextlib import nullcontext
from typing import Any, cast

import httptools
import msgspec
import uvloop

from benchmarks import scripts, tokens
from benchmarks.gpu import BYTES_PER_TOKEN, TOKEN_SECONDS, Gpu
from breeze.orchestrator.settings import ModelSettings

CAPABILITIES = {
    "phi4-mini:3.8b": ["completion", "tools"],
    "qwen2.5:7b": ["completion", "tools"],
    "qwen3:8b": ["completion", "tools", "thinking"],
    "qwen3-vl:8b-instruct": ["completion", "tools", "vision"],
}
DEFAULT_MODEL = ModelSettings.model_fields["model_default"].default
DETAILS = {"format": "gguf", "family": "llama", "parameter_size": "7.6B"}
STREAM_HEAD = (
    b"HTTP/1.1 200 OK\r\nContent-Type: text/event-stream\r\nTransfer-Encoding: chunked\r\n\r\n"
)
encode = msgspec.json.encode


def chunk(data: bytes) -> bytes:
    return b"%x\r\ndata: %b\n\n\r\n" % (len(data) + 8, data)


def text_of(message: dict[str, Any]) -> str:
    content = message["content"]
    return content if isinstance(content, str) else "".join(p.get("text", "") for p in content)


def envelope(kind: str, model: str) -> dict[str, Any]:
    return {
        "id": "chatcmpl-723",
        "object": kind,
        "created": int(time.time()),
        "model": model,
        "system_fingerprint": "fp_ollama",
    }


def usage(prompt: str, written: int) -> dict[str, int]:
    read = len(prompt) // BYTES_PER_TOKEN
    return {"prompt_tokens": read, "completion_tokens": written, "total_tokens": read + written}


class Connection(asyncio.Protocol):
    def __init__(self, gpu: Gpu | None, window: int) -> None:
        self.gpu, self.window = gpu, window
        self.parser = httptools.HttpRequestParser(self)
        self.data_received = self.parser.feed_data
        self.task: asyncio.Task[None] | None = None

    def connection_made(self, transport: asyncio.BaseTransport) -> None:
        self.transport = cast(asyncio.Transport, transport)

    def connection_lost(self, exc: Exception | None) -> None:
        if self.task:
            self.task.cancel()

    def on_url(self, url: bytes) -> None:
        self.url, self.body = url.decode(), bytearray()

    def on_body(self, body: bytes) -> None:
        self.body += body

    def on_message_complete(self) -> None:
        self.task = asyncio.create_task(self.answer(msgspec.json.decode(self.body or b"{}")))

    def send(self, value: object, kind: bytes = b"application/json") -> None:
        body = value if isinstance(value, bytes) else encode(value)
        head = b"HTTP/1.1 200 OK\r\nContent-Type: %b\r\nContent-Length: %d\r\n\r\n"
        self.transport.write(head % (kind, len(body)) + body)

    def listing(self, names: list[str]) -> dict[str, Any]:
        facts = {"size": 5 * 10**9, "details": DETAILS, "context_length": self.window}
        return {"models": [{"name": n, "model": n, "digest": n, **facts} for n in names]}

    def holding(self, model: str, prompt: str) -> Any:
        return self.gpu.holding(model, prompt) if self.gpu else nullcontext([])

    async def answer(self, body: dict[str, Any]) -> None:
        match self.url.partition("?")[0]:
            case "/v1/chat/completions":
                await self.chat(body)
            case "/api/version":
                self.send({"version": "0.24.0"})
            case "/api/tags":
                self.send(self.listing(list(CAPABILITIES)))
            case "/api/ps":
                loaded = [n for n in CAPABILITIES if not self.gpu or n == self.gpu.model]
                self.send(self.listing(loaded))
            case "/api/show":
                info = {"general.architecture": "llama", "llama.context_length": 131072}
                info["general.parameter_count"] = 7_600_000_000
                abilities = CAPABILITIES[body["model"]]
                self.send({"capabilities": abilities, "details": DETAILS, "model_info": info})
            case "/api/generate":
                async with self.holding(body["model"], ""):
                    self.send({"model": body["model"], "done": True, "done_reason": "load"})
            case "/loads":
                self.send(self.gpu.loads if self.gpu else 0)
            case "/search":
                self.send(scripts.search_results(self.transport.get_extra_info("sockname")[1]))
            case path:
                self.send(scripts.page(path), b"text/html; charset=utf-8")

    async def chat(self, body: dict[str, Any]) -> None:
        model, last = body["model"], text_of(body["messages"][-1])
        prompt = "".join(f"<{m['role']}>{text_of(m)}" for m in body["messages"]) + "<assistant>"
        async with self.holding(model, prompt) as context:
            if scripts.ENDLESS in last and body.get("stream"):
                return await self.write_endless_line()
            silent = scripts.SILENT in prompt
            if not body.get("stream"):
                if silent:
                    await asyncio.Event().wait()
                message = scripts.side_answer(body, last)
                if self.gpu:
                    await asyncio.sleep(len(encode(message)) / BYTES_PER_TOKEN * TOKEN_SECONDS)
                choice = {"index": 0, "message": message, "finish_reason": "stop"}
                whole = {"choices": [choice], "usage": usage(prompt, 8)}
                return self.send(envelope("chat.completion", model) | whole)
            count, rate = tokens.read_order(last)
            script = scripts.reply(last, count) or (scripts.prose(count) if self.gpu else None)
            context.extend(script or ())
            head = envelope("chat.completion.chunk", model)
            delta = {"role": "assistant", "content": "%b"}
            choice = {"index": 0, "delta": delta, "finish_reason": None}
            template = encode(head | {"choices": [choice]})
            self.transport.write(STREAM_HEAD)
            await self.write_tokens(template, script, len(script) if script else count, rate)
            if silent:
                await asyncio.Event().wait()
            self.transport.write(
                chunk((template % b"").replace(b"null", b'"stop"'))
                + chunk(encode(head | {"choices": [], "usage": usage(prompt, count)}))
                + chunk(b"[DONE]")
                + b"0\r\n\r\n"
            )
        return None

    async def write_endless_line(self) -> None:
        self.transport.write(STREAM_HEAD + b"6\r\ndata: \r\n")
        for _ in range(100):
            self.transport.write(b"%x\r\n%b\r\n" % (10**6, b"x" * 10**6))
            await asyncio.sleep(0.01)
        self.transport.write(b"0\r\n\r\n")

    async def write_tokens(
        self, template: bytes, script: list[str] | None, count: int, rate: int
    ) -> None:
        """Keeps to the clock, so a late token does not delay the next."""
        gap = TOKEN_SECONDS if self.gpu else 1 / rate if rate else 0
        loop = asyncio.get_running_loop()
        finished, start, index = loop.create_future(), time.monotonic(), 0

        def step() -> None:
            nonlocal index
            if finished.done() or self.transport.is_closing():
                return
            now = time.monotonic()
            while index < count and start + index * gap <= now + 0.001:
                text = encode(script[index])[1:-1] if script else tokens.stamped(index).encode()
                self.transport.write(chunk(template % text))
                index += 1
            if index == count:
                finished.set_result(None)
            else:
                loop.call_later(start + index * gap - now, step)

        step()
        await finished


async def serve(port: int, cached_prompts: int | None, window: int) -> None:
    gpu = Gpu(cached_prompts) if cached_prompts else None
    server = await asyncio.get_running_loop().create_server(
        lambda: Connection(gpu, window), "127.0.0.1", port, backlog=4096
    )
    await server.serve_forever()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("port", type=int)
    parser.add_argument("--gpu", type=int, metavar="CACHED_PROMPTS", help="simulate a GPU")
    parser.add_argument("--window", type=int, default=4096)
    options = parser.parse_args()
    uvloop.run(serve(options.port, options.gpu, options.window))
