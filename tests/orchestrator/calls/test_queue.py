import asyncio

import pytest

from breeze.common.errors import Unavailable
from breeze.orchestrator.calls.queue import MOST_PASSED_OVER, Queue


class Line:
    """Requests that each want a slot, and the order in which they get it."""

    def __init__(self, slots=1, waiting=1000):
        self.queue = Queue(slots, waiting, lambda: {"warm"})
        self.running, self.tasks = [], []

    async def add(self, user, model="warm", title=False):
        place = self.queue.enter(user, title=title)

        async def work():
            await place.take_slot(model, lambda: None)
            self.running.append((user, place))

        self.tasks.append(asyncio.create_task(work()))
        await asyncio.sleep(0)
        return place

    async def finish(self, count=1):
        users = ""
        for _ in range(count):
            user, place = self.running.pop(0)
            place.leave()
            users += user
            await asyncio.sleep(0)
        return users


async def test_users_take_turns_however_much_each_has_queued():
    line = Line()
    for user in "aaaabbbcc":
        await line.add(user)
    assert await line.finish(9) == "abcabcaba"


async def test_a_newcomer_neither_waits_for_a_backlog_nor_takes_over():
    line = Line()
    for _ in range(30):
        await line.add("a")
    await line.finish(20)
    for _ in range(5):
        await line.add("b")
    assert await line.finish(15) == "abababababaaaaa"


@pytest.mark.parametrize("unloved", [{"model": "cold"}, {"title": True}])
async def test_nobody_is_passed_over_without_end(unloved):
    line = Line()
    await line.add("a")
    await line.add("b", **unloved)
    for _ in range(MOST_PASSED_OVER + 1):
        await line.add("a")
        assert await line.finish() == "a"
    assert await line.finish(2) == "ba"


async def test_one_user_gets_only_a_share_of_the_places_and_the_slots():
    line = Line(slots=4, waiting=64)
    for _ in range(17):
        await line.add("a")
    with pytest.raises(Unavailable, match="You have too many replies"):
        await line.add("a")
    await line.add("b")
    assert [user for user, _ in line.running] == ["a", "a", "a", "b"]
    await line.finish(18)


async def test_a_slot_is_kept_from_call_to_call_until_it_is_freed():
    line = Line()
    first = await line.add("a")
    await line.add("b")
    await first.take_slot("warm", on_wait=pytest.fail)
    first.free_slot()
    first.free_slot()
    await asyncio.sleep(0)
    assert [user for user, _ in line.running] == ["a", "b"]
    assert (line.queue.slots.held, line.queue.places.held) == (1, 2)
