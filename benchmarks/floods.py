"""What one user can throw at a gateway, sent from a process of its own over bare sockets."""

import asyncio
import re
import socket
import time
from collections import Counter
from collections.abc import Callable
from contextlib import suppress
from dataclasses import dataclass
from functools import partial

import uvloop

from benchmarks import largest, scripts
from benchmarks.deployment import PASSWORD
from benchmarks.rig import breeze_request

_CODE = re.compile(rb'"code": ?"(\w+)"')
_PLAIN = {"genui": "off", "web_search": False}
# The address of the user's browser, as a frontend passes it on with a log-in.
_CLIENT = "192.0.2.1"


@dataclass(frozen=True)
class User:
    id: str
    email: str
    # Empty conversations.
    chats: list[str]

    def post(self, path: str, body: object = None, method: str = "POST") -> bytes:
        return breeze_request(path, body, method=method, user=self.id, connection="close")

    def get(self, path: str) -> bytes:
        return self.post(path, method="GET")

    def silent_turns(self, count: int) -> list[bytes]:
        body = {"message": scripts.SILENT, **_PLAIN}
        return [self.post(f"/conversations/{chat}/turns", body) for chat in self.chats[:count]]


@dataclass(frozen=True)
class Wave:
    """Each request has a connection of its own, and is sent again `pause` seconds after its end."""

    requests: list[bytes]
    # Seconds after which the client hangs up.
    patience: float = 3600
    reads: bool = True
    pause: float = 2
    delay: float = 0


def _abandoned(requests: list[bytes]) -> Wave:
    return Wave(requests, patience=1)


def _long_history(user: User) -> bytes:
    return user.post("/completion", largest.history() | _PLAIN | {"message": scripts.SILENT})


def _large_posts(user: User) -> list[bytes]:
    turn = largest.history()
    return [user.post("/completion", turn), user.post(largest.OPENAI, largest.for_openai(turn))]


def _large_message(user: User) -> bytes:
    body = {"role": "user", "content": largest.long_text(largest.NEARLY_ALL)}
    return user.post(f"/conversations/{user.chats[0]}/messages", body)


def _log_in(user: User, email: str) -> bytes:
    return user.post("/users/verify", {"email": email, "password": PASSWORD, "client": _CLIENT})


def _titles(user: User) -> list[bytes]:
    return [
        user.post("/summarize", {"history": [{"role": "user", "content": scripts.SILENT}]})
    ] * 20


def _searches(user: User) -> list[bytes]:
    return [user.get(f"/conversations/search?q={'bridge' if n % 2 else n}") for n in range(150)]


_HEADER = b"GET /health HTTP/1.1\r\nHost: 127.0.0.1\r\nX-Padding: "

# Each gets the user, and the path of the stream of a reply of theirs where FOLLOWS names it.
FLOODS: dict[str, Callable[[User, str], list[Wave]]] = {
    "large_posts": lambda user, _: [Wave(_large_posts(user) * 10)],
    "large_messages": lambda user, _: [Wave([_large_message(user)] * 20)],
    "stalled_uploads": lambda user, _: [Wave([_large_message(user)[:-1000]] * 20)],
    "queued_turns": lambda user, _: [Wave([_long_history(user)] * 8)],
    "large_headers": lambda *_: [
        Wave([_HEADER + b"x" * 2**20 + b"\r\n\r\n"] * 600),
        Wave([_HEADER] * 100),
    ],
    "unread_exports": lambda user, _: [Wave([user.get("/users/me/export")] * 20, reads=False)],
    "abandoned_turns": lambda user, _: [_abandoned(user.silent_turns(10) + _titles(user))],
    "abandoned_logins": lambda user, _: [
        _abandoned([_log_in(user, f"nobody-{n}@example.com") for n in range(300)])
    ],
    "abandoned_searches": lambda user, _: [_abandoned(_searches(user))],
    "followers": lambda user, stream: [Wave([user.get(stream)] * 100)],
    "large_images": lambda user, _: [Wave([user.post("/completion", largest.photos())] * 10)],
    "long_messages": lambda user, _: [
        Wave(user.silent_turns(4)),
        Wave([user.post("/completion", {"message": largest.long_text(5_000_000)})] * 6, delay=1),
    ],
    "correct_logins": lambda user, _: [Wave([_log_in(user, user.email)] * 16)],
    "endless_line": lambda user, _: [
        Wave([user.post("/completion", {"message": scripts.ENDLESS, **_PLAIN})] * 3)
    ],
}
# These need a user with many messages, and one whose reply is running.
READS = ("unread_exports", "abandoned_searches")
FOLLOWS = ("followers",)

_prepared: list[Wave] = []


def prepare(name: str, user: User, stream: str) -> None:
    """Building the requests takes seconds, which are no part of the flood."""
    _prepared[:] = FLOODS[name](user, stream)


def flood(port: int, seconds: float) -> Counter[str]:
    """Sends what was prepared, and counts how the requests ended."""
    outcomes = Counter[str]()

    async def client(wave: Wave, request: bytes, end: float) -> None:
        await asyncio.sleep(wave.delay)
        while (left := end - time.monotonic()) > 0:
            answer = bytearray()
            try:
                async with asyncio.timeout(min(wave.patience, left)):
                    await _exchange(port, request, answer, wave.reads)
                outcomes[_outcome(answer)] += 1
            except TimeoutError:
                outcomes["hung up" if wave.patience < left else "open"] += 1
            await asyncio.sleep(min(wave.pause, end - time.monotonic()))

    async def everyone() -> None:
        send = partial(client, end=time.monotonic() + seconds)
        await asyncio.gather(*(send(wave, each) for wave in _prepared for each in wave.requests))

    uvloop.run(everyone())
    return outcomes


async def _exchange(port: int, request: bytes, answer: bytearray, reads: bool) -> None:
    loop = asyncio.get_running_loop()
    with socket.socket() as connection:
        connection.setblocking(False)
        # A server that refuses a request may close before all of it is sent.
        with suppress(ConnectionError):
            await loop.sock_connect(connection, ("127.0.0.1", port))
            await loop.sock_sendall(connection, memoryview(request))
        if not reads:
            await asyncio.Event().wait()
        with suppress(OSError):
            while piece := await loop.sock_recv(connection, 2**20):
                answer += piece
                del answer[12:-1000]


def _outcome(answer: bytearray) -> str:
    if not answer:
        return "closed"
    status, code = answer[9:12].decode(), _CODE.search(answer)
    failed = code and (status >= "300" or b'"type":"error"' in answer)
    return f"{status} {code[1].decode()}" if failed else status
