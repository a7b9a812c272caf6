"""Random use of one conversation, with a store that dies between any two writes."""

import itertools
import random
from contextlib import closing, suppress
from datetime import timedelta
from types import SimpleNamespace

import pytest
from bson import ObjectId
from motor.motor_asyncio import AsyncIOMotorCollection
from pymongo.errors import ConnectionFailure

from breeze.common.errors import Conflict, NotFound, Unavailable
from breeze.store.conversations import versions
from breeze.store.database import Database
from breeze.store.documents import now
from breeze.store.turns.leases import Leases
from breeze.store.turns.replies import Replies

STEPS = 120
WRITES = ("insert_one", "insert_many", "update_one", "update_many", "find_one_and_update")
WRITES += ("delete_one", "delete_many", "bulk_write")


class Model:
    """What the store has acknowledged."""

    def __init__(self):
        self.line, self.parents, self.texts, self.roles, self.shown_at = [], {}, {}, {}, {}
        self.clock = itertools.count(1)

    def add(self, message, role, text, parent):
        self.parents[message], self.roles[message], self.texts[message] = parent, role, text

    def append(self, message, role, text):
        self.add(message, role, text, self.line[-1] if self.line else None)
        self.line.append(message)
        self.shown_at[message] = next(self.clock)

    def path(self, message):
        return [*self.path(self.parents[message]), message] if message else []

    def children(self, parent):
        return [child for child, its in self.parents.items() if its == parent]

    def show(self, message):
        if message is None or message in self.line:
            return
        while children := self.children(message):
            message = max(reversed(children), key=lambda child: self.shown_at.get(child, 0))
        self.line = self.path(message)
        self.shown_at |= dict.fromkeys(self.line, next(self.clock))

    def remove_below(self, parent):
        for child in self.children(parent):
            self.remove_below(child)
            del self.parents[child]
        self.line = [message for message in self.line if message in self.parents]


class Use:
    def __init__(self, rng, rpc, database, upkeep):
        self.rng, self.rpc, self.stored, self.upkeep = rng, rpc, database.chatmessages, upkeep
        self.holder = {"conversationId": ObjectId(rpc.ids["conversation_id"])}
        self.model, self.turn = Model(), None
        self.writes_left, self.crashes, self.seen = None, 0, []
        self.names = map("m{}".format, itertools.count())

    def as_mongoose(self):
        return list(self.stored.find(self.holder).sort("createdAt"))

    def dying(self, write, name):
        async def step(collection, *arguments, **options):
            if self.writes_left == 0:
                raise ConnectionFailure("The store is dead.")
            self.writes_left = self.writes_left and self.writes_left - 1
            result = await write(collection, *arguments, **options)
            self.seen.append([str(message["_id"]) for message in self.as_mongoose()])
            return result

        async def one_by_one(collection, steps, **options):
            for each in steps:
                await step(collection, [each], **options)

        return one_by_one if name == "bulk_write" else step

    async def attempt(self, call):
        """If the store dies in it, the line must mend itself, and a repeat must work."""
        self.writes_left = self.rng.choice([None, None, 0, 1, 1, 2, 2, 3, 4, 6])
        try:
            return await call()
        except Unavailable:
            self.writes_left, self.crashes = None, self.crashes + 1
            if self.rng.random() < 0.5:
                await versions.finish_all(self.upkeep)
                mended = [str(message["_id"]) for message in self.as_mongoose()]
                assert mended == [message.id for message in await self.rpc.messages()]
            return await call()
        finally:
            self.writes_left = None

    @property
    def running(self):
        return self.turn and self.turn.state == "running" and self.turn.id in self.model.parents

    def any_message(self):
        pool = self.model.line if self.rng.random() < 0.6 else list(self.model.parents)
        return self.rng.choice(pool) if pool else None

    async def begin(self):
        model, text = self.model, next(self.names)
        old = self.any_message() if self.rng.random() < 0.65 else None
        again = old and model.roles[old] == "assistant"
        request = {"message": "" if again else text, "from_id": old, "idempotency_key": text}
        if self.running:
            with pytest.raises(Conflict):
                await self.rpc.begin(**request)
            return
        begun = await self.attempt(lambda: self.rpc.begin(**request, take_over=True))
        question = str(self.stored.find_one(ObjectId(begun.reply_id))["questionId"])
        if old:
            model.show(model.parents[old])
            if not again:
                model.add(question, "user", text, model.parents[old])
            model.add(begun.reply_id, "assistant", "", question)
        else:
            model.append(question, "user", text)
            model.append(begun.reply_id, "assistant", "")
        history = [model.texts[message] for message in model.path(question)[:-1]]
        assert [message.content for message in begun.history.messages] == history
        self.turn = SimpleNamespace(
            id=begun.reply_id, begun=begun, request=request, state="running"
        )

    async def write(self):
        if not self.turn:
            return
        model, turn = self.model, self.turn
        if turn.state not in ("running", "stopped"):
            return
        text = self.rng.choice(["", "\n", "word ", "word "])
        ends = [{}, {}, {"done": {"finish_reason": "stop"}}, {"failure": {"code": "model_failed"}}]
        end, offset = self.rng.choice(ends), len(model.texts[turn.id])
        stop = await self.attempt(lambda: self.rpc.save(turn.begun, text, offset, **end))
        assert stop == (not self.running)
        if self.running:
            model.texts[turn.id] += text
            if model.texts[turn.id].strip() and turn.id not in model.shown_at:
                model.show(turn.id)
            turn.state = next(iter(end), "running")

    async def stop(self):
        if self.running:
            await self.attempt(lambda: self.rpc.call("StopReply", reply_id=self.turn.id))
            self.turn.state = "stopped"

    async def lose_the_writer(self):
        if self.running:
            leases = Leases(self.upkeep, Replies(self.upkeep))
            await leases.sweep()
            self.turn.state = "failure"

    async def retry(self):
        model, turn = self.model, self.turn
        if not turn or turn.id not in model.parents:
            return
        afresh = turn.state == "failure" and not model.texts[turn.id].strip()
        begun = await self.attempt(lambda: self.rpc.begin(**turn.request, take_over=afresh))
        assert (begun.reply_id, begun.follow) == (turn.id, not afresh)
        if afresh:
            model.show(model.parents[model.parents[turn.id]])
            turn.begun, turn.state, model.texts[turn.id] = begun, "running", ""
            if turn.id not in model.line:
                model.shown_at.pop(turn.id, None)

    async def switch(self):
        if self.model.parents:
            message = self.rng.choice(list(self.model.parents))
            await self.attempt(lambda: self.rpc.call("ShowMessage", message_id=message))
            self.model.show(message)

    async def append(self):
        text = next(self.names)
        if self.rng.random() < 0.5:
            message = (await self.attempt(lambda: self.rpc.append(text, idempotency_key=text))).id
        else:
            moment = max([now(), *(each["createdAt"] for each in self.as_mongoose())])
            written = {
                "role": "user",
                "content": text,
                "createdAt": moment + timedelta(milliseconds=1),
            }
            message = str(self.stored.insert_one(self.holder | written).inserted_id)
        self.model.append(message, "user", text)

    async def delete(self):
        async def call():
            # A repeat finds that the first call's work has been finished.
            with suppress(NotFound):
                await self.rpc.call("DeleteMessages", from_id=message)

        if len(self.model.line) > 3:
            message = self.rng.choice(self.model.line[-2:])
            await self.attempt(call)
            self.model.remove_below(self.model.parents[message])

    async def step(self):
        before, self.seen = list(self.model.line), []
        steps = [self.begin, self.write, self.switch, self.retry, self.append]
        steps += [self.stop, self.lose_the_writer, self.delete]
        await self.rng.choices(steps, [8, 12, 5, 3, 2, 2, 2, 1])[0]()
        after = self.model.line
        for line in self.seen:
            assert line in (before[: len(line)], after[: len(line)])
        expected = [(message, self.model.texts[message]) for message in after]
        assert [(str(each["_id"]), each["content"]) for each in self.as_mongoose()] == expected
        assert [(each.id, each.content) for each in await self.rpc.messages()] == expected

    async def reachable(self):
        """The texts of all that a user can get to, by showing the versions that are listed."""
        found, listed = {}, set()
        while True:
            for message in await self.rpc.messages():
                found[message.id] = message.content
                listed.update(message.versions)
            if not (unseen := sorted(listed - found.keys())):
                return found
            await self.rpc.call("ShowMessage", message_id=unseen[0])


@pytest.fixture
def no_waiting(monkeypatch):
    """The test sweeps by itself. Name it before `rpc`."""
    monkeypatch.setattr("breeze.store.upkeep.SWEEP_SECONDS", 3600)
    monkeypatch.setattr("breeze.store.upkeep.FIRST_CLEANING_SECONDS", 3600)
    monkeypatch.setattr("breeze.store.turns.leases.SILENT_SWEEPS", 0)
    monkeypatch.setattr("breeze.store.turns.followers.STOP_SECONDS", 0)


@pytest.mark.parametrize("seed", range(3))
async def test_nothing_is_lost_and_mongoose_sees_the_shown_line(
    no_waiting, rpc, uri, database, monkeypatch, seed
):
    with closing(Database(uri)) as upkeep:
        use = Use(random.Random(seed), rpc, database, upkeep)
        for name in WRITES:
            write = getattr(AsyncIOMotorCollection, name)
            monkeypatch.setattr(AsyncIOMotorCollection, name, use.dying(write, name))
        for _ in range(STEPS):
            await use.step()

    found, model = await use.reachable(), use.model
    acknowledged = {each: model.texts[each] for each in model.parents if model.texts[each]}
    assert {message: text for message, text in found.items() if text} == acknowledged
    assert use.crashes > 10
    assert len(model.parents) > len(model.line)
