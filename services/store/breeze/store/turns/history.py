"""What a model needs of a conversation."""

import asyncio

from breeze.common.history import HISTORY_BYTES
from breeze.common.limits import MAX_BODY_BYTES, MAX_IMAGES
from breeze.store.conversations import attachments, bodies
from breeze.store.database import Database, Document
from breeze.store.files import files
from breeze.store.turns.tails import Tail, Tails
from breeze.v1.store_pb2 import Message


class Histories:
    def __init__(self, database: Database) -> None:
        self._database = database
        self._tails = Tails(database)

    async def tail(
        self,
        conversation: Document,
        wanted: int,
        *bounds: Document,
        image_bytes: int = MAX_BODY_BYTES,
    ) -> Tail:
        tail, user, attached = await asyncio.gather(
            self._tails.read(conversation["_id"], min(max(wanted, 0), HISTORY_BYTES), *bounds),
            self._database.users.find_one(conversation["user"], {"instructions": 1}),
            attachments.on_line(self._database, conversation, *bounds),
        )
        await self._illustrate(tail, image_bytes)
        tail.history.files.extend(attached)
        tail.history.user_instructions = (user or {}).get("instructions") or ""
        tail.history.conversation_instructions = conversation.get("instructions", "")
        return tail

    async def question(self, conversation: Document, stored: Document) -> Message:
        database, ready = self._database, "modelImages" in stored.get("overflow", ())
        attached = await files.existing(database, conversation["user"], attachments.ids_on(stored))
        return Message(
            role="user",
            content=await bodies.text(database, stored),
            images=await bodies.load(database, stored, "modelImages" if ready else "images"),
            images_ready=ready,
            files=map(files.file_proto, attached),
        )

    async def _illustrate(self, tail: Tail, room: int) -> None:
        """With the newest images, as far as they fit in `room` bytes."""
        left = MAX_IMAGES
        for index, stored in reversed(tail.illustrated.items()):
            message = tail.history.messages[index]
            count = await bodies.count_images(self._database, stored)
            if count and left and room > 0:
                message.images_ready = "modelImages" in stored.get("overflow", ())
                images = (await self._images(stored, message.images_ready))[-left:]
                if (room := room - sum(map(len, images))) >= 0:
                    message.images.extend(images)
                    left -= len(images)
            message.omitted_images = count - len(message.images)

    async def _images(self, stored: Document, ready: bool) -> list[str]:
        """The model's copies where there are some, since an original can be many megabytes."""
        if ready:
            return await bodies.load(self._database, stored, "modelImages")
        originals = await self._database.messages.find_one(stored["_id"], ["images", "previewIds"])
        return await bodies.load(self._database, stored | (originals or {}), "images")
