"""What a turn asks, and where in the conversation."""

from dataclasses import dataclass, field, replace

from bson import ObjectId

from breeze.store.conversations import attachments, bodies, messages, order, versions
from breeze.store.database import Database, Document
from breeze.store.documents import invalid
from breeze.v1.turns_pb2 import BeginTurnRequest

WHOLE = {"reasoning": 0}


class Changed(Exception):
    """The conversation is no longer as it was read."""


@dataclass(frozen=True)
class Asked:
    body: dict[str, list[str]]
    files: list[ObjectId]
    # The files are those of the turn that is replaced, and may have been deleted since.
    reused_files: bool = False


@dataclass(frozen=True)
class Version:
    """Of an edit or a regeneration."""

    # A new question, or the stored one that is answered again.
    question: Asked | Document
    # The shown message before the question, and for a stored question the one before its reply.
    fork: Document | None
    parent: Document | None = None
    switches: Document = field(default_factory=dict)


async def shown_parent(database: Database, holder: ObjectId, message: Document) -> Document | None:
    """A window that is behind the times may ask from a hidden line, which is then shown again."""
    if "hiddenIn" not in message:
        return await messages.last(database, holder, order.earlier(message))
    if message["parent"] == holder:
        return None
    parent = await messages.get(database, holder, message["parent"])
    if "hiddenIn" in parent:
        await versions.show(database, holder, parent["_id"])
        raise Changed
    return parent


async def new_version(
    database: Database, holder: ObjectId, request: BeginTurnRequest, asked: Asked
) -> Version:
    old = await messages.get(database, holder, request.from_id, WHOLE)
    editing = old.get("role") == "user"
    if not editing and (old.get("role") != "assistant" or asked.body["content"][0].strip()):
        raise invalid(
            "fromId must name a user message, to edit it, "
            "or a reply and come with no message, to regenerate it."
        )
    parent = await shown_parent(database, holder, old)
    if editing:
        question, fork, reply = old, parent, await _reply_to(database, holder, old)
    elif found := await messages.last(database, holder, order.through(parent), {"role": "user"}):
        question, reply = await messages.get(database, holder, found["_id"], WHOLE), old
        fork = await shown_parent(database, holder, question)
    else:
        raise invalid("This reply has no question before it. Send a message instead.")
    kept = [] if editing else ["content"]
    if not (asked.body["images"] or request.replace_images):
        kept += ["images", "modelImages"]
    if not (asked.files or request.replace_files):
        asked = replace(asked, files=attachments.ids_on(question), reused_files=True)
    switches = reply.get("switches", {})
    if len(kept) == len(asked.body) and asked.files == attachments.ids_on(question):
        return Version(question, fork, parent, switches)
    reused = {name: await bodies.load(database, question, name) for name in kept}
    return Version(replace(asked, body=asked.body | reused), fork, switches=switches)


async def _reply_to(database: Database, holder: ObjectId, question: Document) -> Document:
    query = {"hiddenIn": holder, "parent": question["_id"]}
    if "hiddenIn" not in question:
        query = order.within(holder, order.later(question))
    return await database.messages.find_one(query, ["switches"], sort=order.OLDEST_FIRST) or {}
