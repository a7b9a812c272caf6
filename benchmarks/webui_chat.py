"""A chat in Open WebUI, driven as its own frontend does: by HTTP, with tokens over socket.io."""

import asyncio
import json
import time
import uuid
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass
from typing import Any

from aiohttp import ClientWebSocketResponse

from benchmarks.open_webui import OpenWebUi

# The types of socket.io's packets.
PING, PONG, CONNECT, EVENT = "2", "3", "40", "42"


@dataclass
class WebUiChat:
    peer: OpenWebUi
    model: str
    id: str
    last_message: str

    @classmethod
    async def saved(cls, peer: OpenWebUi, model: str, history: list[dict[str, str]]) -> "WebUiChat":
        ids = [str(uuid.uuid4()) for _ in history]
        messages = {
            own: message | {"id": own, "parentId": parent, "childrenIds": ids[n + 1 : n + 2]}
            for n, (message, own, parent) in enumerate(
                zip(history, ids, [None, *ids], strict=False)
            )
        }
        tree = {"messages": messages, "currentId": ids[-1]}
        chat = {"title": "Notes", "models": [model], "history": tree}
        made = await peer.call("POST", "/api/v1/chats/new", json={"chat": chat})
        return cls(peer, model, made["id"], ids[-1])

    async def ask(self, text: str, max_tokens: int, *, suggest: bool) -> float:
        """Seconds to the first token. `suggest`: follow-up questions are made, as by default."""
        asked, reply = str(uuid.uuid4()), str(uuid.uuid4())
        question = {"id": asked, "parentId": self.last_message, "role": "user", "content": text}
        async with _socket(self.peer) as (session, events):
            body = {
                "model": self.model,
                "stream": True,
                "params": {"max_tokens": max_tokens},
                "chat_id": self.id,
                "id": reply,
                "parent_id": self.last_message,
                "user_message": question,
                "session_id": session,
                "background_tasks": {"follow_up_generation": suggest},
            }
            self.last_message, sent, first = reply, time.monotonic(), None
            await self.peer.call("POST", "/api/chat/completions", json=body)
            while True:
                arrived, kind, data = await events.get()
                if kind == "chat:message:error" or data.get("error"):
                    raise RuntimeError(f"Open WebUI failed: {data}")
                if first is None and kind == "response:completion" and data.get("delta"):
                    first = arrived
                if kind == "chat:active" and not data["active"]:
                    break
        if first is None:
            raise RuntimeError("Open WebUI's reply had no text.")
        return first - sent


@asynccontextmanager
async def _socket(peer: OpenWebUi) -> AsyncIterator[tuple[str, asyncio.Queue[Any]]]:
    """The id of its session, and its events, each with the time at which it came."""
    events: asyncio.Queue[tuple[float, str, Any]] = asyncio.Queue()

    async def listen(socket: ClientWebSocketResponse) -> None:
        async for packet in socket:
            if packet.data == PING:
                await socket.send_str(PONG)
            elif packet.data.startswith(f'{EVENT}["events"'):
                event = json.loads(packet.data.removeprefix(EVENT))[1]["data"]
                events.put_nowait((time.monotonic(), event["type"], event.get("data") or {}))
        events.put_nowait((0, "chat:message:error", {"error": "Its socket closed."}))

    async with peer.session.ws_connect("/ws/socket.io/?EIO=4&transport=websocket") as socket:
        await socket.receive_str()
        await socket.send_str(CONNECT + json.dumps({"token": peer.token}))
        session = json.loads((await socket.receive_str()).removeprefix(CONNECT))["sid"]
        listening = asyncio.create_task(listen(socket))
        # The server says that it is connected before it has looked the user up.
        await asyncio.sleep(0.5)
        try:
            yield session, events
        finally:
            listening.cancel()
