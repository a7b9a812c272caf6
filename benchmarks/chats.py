"""Stored chats in Breeze before a real model server, and the wait for their first tokens."""

import asyncio
import json
import time
from dataclasses import dataclass
from typing import Any

import aiohttp

from benchmarks import scripts
from benchmarks.deployment import Deployment
from benchmarks.rig import breeze_request, cpu_seconds
from tests.fakes.client import KEY
from tests.fakes.processes import Process

# Of `scripts.english`, with what a template adds to a message.
MESSAGE_BYTES, MESSAGE_TOKENS = 220, 52
# No acquire pass.
BARE = {"web_search": False, "genui": "off"}
QUIET_SECONDS = 0.6


@dataclass
class Turn:
    wait: float
    # Of the model server during the wait. Other programs disturb it less than the clock.
    cpu: float
    # For how long the model server worked while the user typed.
    typed: float
    done: dict[str, Any]

    @property
    def tokens(self) -> int:
        return self.done["usage"]["prompt_tokens"]


def history(tokens: int, seed: object) -> list[dict[str, str]]:
    """No two seeds give the same beginning."""
    messages = scripts.history(2 * max(1, round(tokens / MESSAGE_TOKENS / 2)), MESSAGE_BYTES, seed)
    messages[0]["content"] = f"Notes {seed}. {messages[0]['content']}"
    return messages


async def until_idle(server: Process) -> float:
    """Stands for typing, which lasts as long as the server has work. Returns those seconds."""
    began = worked = time.monotonic()
    while time.monotonic() - worked < QUIET_SECONDS:
        before = cpu_seconds(server)
        await asyncio.sleep(0.2)
        if cpu_seconds(server) - before > 0.015:
            worked = time.monotonic()
        if worked - began > 600:
            raise RuntimeError("The model server does not come to rest.")
    return worked - began


@dataclass
class Chat:
    site: Deployment
    server: Process
    session: aiohttp.ClientSession
    user: str
    path: str

    @classmethod
    async def saved(
        cls, site: Deployment, server: Process, session: aiohttp.ClientSession, messages: list[Any]
    ) -> "Chat":
        user, _ = await site.user()
        chat = cls(
            site, server, session, user, f"/conversations/{await site.conversation(user, 0)}"
        )
        for message in messages:
            await site.send(breeze_request(f"{chat.path}/messages", message, user=user))
        return chat

    async def prepare(self, **body: str) -> None:
        await self.site.send(breeze_request(f"{self.path}/prepare", body, user=self.user))

    async def turn(
        self, text: str, fields: dict[str, Any] = BARE, *, prepare: bool = False
    ) -> Turn:
        if prepare:
            await self.prepare()
        typed = await until_idle(self.server)
        return Turn(typed=typed, **await self.ask(text, fields))

    async def ask(self, text: str, fields: dict[str, Any] = BARE) -> dict[str, Any]:
        url = f"http://{self.site.breeze.gateway.address}{self.path}/turns"
        cpu = -cpu_seconds(self.server)
        headers, sent, first = {"X-API-Key": KEY, "X-User-Id": self.user}, time.monotonic(), None
        async with self.session.post(
            url, json={"message": text} | fields, headers=headers
        ) as reply:
            async for line in reply.content:
                event = json.loads(line)
                if event.get("type", "error") == "error":
                    raise RuntimeError(event)
                if event["type"] == "text" and event["content"] and first is None:
                    first = time.monotonic()
                    cpu += cpu_seconds(self.server)
        if first is None:
            raise RuntimeError("The reply has no text.")
        return {"wait": first - sent, "cpu": cpu, "done": event}
