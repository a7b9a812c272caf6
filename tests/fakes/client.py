"""A client of the gateway that holds every answer to the rules of the HTTP API."""

import asyncio
import inspect
import io
import json
from contextlib import asynccontextmanager
from dataclasses import dataclass

import aiohttp

KEY = "test-key-0123456789"


async def eventually(condition, seconds=20):
    """Polls a plain or async function until it returns something true, and returns that."""
    deadline = asyncio.get_running_loop().time() + seconds
    while True:
        value = condition()
        if value := (await value if inspect.isawaitable(value) else value):
            return value
        assert asyncio.get_running_loop().time() < deadline, f"never true: {condition}"
        await asyncio.sleep(0.01)


class Stream:
    """The events of one reply, checked as they are read."""

    def __init__(self, response):
        assert response.content_type == "application/x-ndjson"
        self.response = response
        self.headers = response.headers
        self.events = []

    async def next(self):
        raw = await asyncio.wait_for(self.response.content.readline(), 30)
        assert raw.endswith(b"\n"), f"the stream ended in neither done nor error: {self.events}"
        (line,) = raw.decode().splitlines()
        event = json.loads(line)
        assert event["type"] in ("text", "reasoning", "done", "error")
        assert isinstance(event["content"], str)
        if "status" in event:
            assert (event["type"], event["content"]) == ("text", "")
        if event["type"] == "done":
            assert event["content"] == ""
            assert event["finish_reason"] in ("stop", "length", "stopped", "content_filter")
            assert {"model", "usage", "sources", "warnings"} <= event.keys()
        if event["type"] == "error":
            assert event["code"]
            assert event["message"] == event["content"] != ""
        self.events.append(event)
        return event

    async def until(self, condition):
        """Reads until `condition(stream)` holds."""
        while not condition(self):
            assert not self.ended, self.events
            await self.next()
        return self

    async def finish(self):
        await self.until(lambda stream: stream.ended)
        assert await self.response.content.read() == b""
        return self

    def hang_up(self):
        self.response.close()

    @property
    def ended(self):
        return bool(self.events) and self.events[-1]["type"] in ("done", "error")

    @property
    def text(self):
        return "".join(event["content"] for event in self.events if event["type"] == "text")

    @property
    def reasoning(self):
        return "".join(event["content"] for event in self.events if event["type"] == "reasoning")

    @property
    def statuses(self):
        return [event["status"] for event in self.events if "status" in event]

    @property
    def done(self):
        assert self.events[-1]["type"] == "done", self.events[-1]
        return self.events[-1]

    @property
    def error(self):
        assert self.events[-1]["type"] == "error", self.events[-1]
        return self.events[-1]

    @property
    def warnings(self):
        return [warning["code"] for warning in self.done["warnings"]]


@dataclass
class Answer:
    status: int
    headers: object
    text: str

    @property
    def json(self):
        return json.loads(self.text)

    def refusal(self, status):
        """The body of a refusal that has this status."""
        assert self.status == status, self.text
        assert self.json.keys() - {"hint"} == {"error", "code"}
        assert all(self.json.values())
        assert "Traceback" not in self.text
        if status in (429, 503):
            assert int(self.headers["Retry-After"]) > 0
        return self.json


class Client:
    def __init__(self, url, key=KEY):
        self.url = url
        self.key = key
        self.session = aiohttp.ClientSession(
            url,
            connector=aiohttp.TCPConnector(limit=0),
            read_bufsize=2**22,
            timeout=aiohttp.ClientTimeout(sock_read=90),
        )

    async def __aenter__(self):
        return self

    async def __aexit__(self, *_):
        await self.session.close()

    def _send(self, method, path, *, user=None, session=None, headers=None, **options):
        named = {"X-API-Key": self.key, "X-User-Id": user, "X-Session-Id": session}
        sent = {name: value for name, value in (named | (headers or {})).items() if value}
        if (body := options.pop("json", None)) is not None:
            # As a file, since aiohttp warns of a large body that is not one.
            options["data"] = io.BytesIO(json.dumps(body).encode())
            sent.setdefault("Content-Type", "application/json")
        return self.session.request(method, path, headers=sent, **options)

    async def request(self, method, path, **options):
        """Takes `user`, `session`, `headers` (None removes one) and aiohttp's own options."""
        async with self._send(method, path, **options) as response:
            return Answer(response.status, response.headers, await response.text(errors="replace"))

    async def get(self, path, **options):
        return await self.request("GET", path, **options)

    async def post(self, path, body=None, **options):
        return await self.request("POST", path, json=body, **options)

    @asynccontextmanager
    async def open_stream(self, method, path, **options):
        """Leaving the block before the stream's end hangs up."""
        async with self._send(method, path, **options) as response:
            assert response.status == 200, (response.status, await response.text())
            yield Stream(response)

    def stream(self, message="What is the capital of France?", *, path="/completion", **fields):
        """With no footer, unless it is asked for."""
        fields.setdefault("footer", False)
        options = {name: fields.pop(name, None) for name in ("user", "session", "headers")}
        return self.open_stream("POST", path, json={"message": message, **fields}, **options)

    async def chat(self, *args, **fields):
        """A whole reply."""
        async with self.stream(*args, **fields) as stream:
            return await stream.finish()

    async def is_ready(self):
        try:
            return (await self.get("/ready")).status == 200
        except aiohttp.ClientConnectionError:
            return False
