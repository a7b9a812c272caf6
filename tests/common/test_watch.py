import asyncio

import pytest

from breeze.common import watch
from breeze.common.errors import not_answering
from tests.fakes.replies import Gate


class Source:
    def __init__(self, **values):
        self.values, self.asked, self.state = values, [], "up"
        self.gate = None

    async def fetch(self, names):
        self.asked.append(names)
        if self.state == "down":
            raise not_answering("store")
        if self.state == "hung":
            await asyncio.Event().wait()
        found = {name: self.values[name] for name in names if name in self.values}
        if self.gate:
            await self.gate.pass_through()
        return found


async def test_only_the_first_request_for_a_name_waits():
    source = Source(a=1)
    watched = watch.Watch(source.fetch)
    assert [await watched.guess(name) for name in "abab"] == [1, None, 1, None]
    source.values = {"b": 2}
    await watched.refresh()
    assert [await watched.guess(name) for name in "ab"] == [None, 2]
    assert source.asked == [["a"], ["b"], ["a", "b"]]


@pytest.mark.parametrize("state", ["down", "hung"])
async def test_an_outage_costs_one_wait_and_the_last_values_hold(monkeypatch, state):
    monkeypatch.setattr(watch, "PATIENCE_SECONDS", 0.01)
    source = Source(a=1, b=2, c=3)
    watched = watch.Watch(source.fetch)
    await watched.guess("a")
    source.state = state
    assert [await watched.guess(name) for name in "abc"] == [1, None, None]
    assert source.asked == [["a"], ["b"]]
    source.state = "up"
    await watched.refresh()
    assert [watched.known(name) for name in "abc"] == [1, 2, 3]


async def test_unknown_surplus_and_idle_names_are_not_followed(monkeypatch):
    monkeypatch.setattr(watch, "MOST_NAMES", 3)
    monkeypatch.setattr(watch, "NAMES_PER_FETCH", 2)
    source = Source(a=1, b=2, c=3, d=4)
    watched = watch.Watch(source.fetch)
    assert [await watched.look_up(name) for name in "abcadz"] == [1, 2, 3, 1, 4, None]
    source.asked.clear()
    await watched.refresh()
    monkeypatch.setattr(watch, "IDLE_SECONDS", -1)
    await watched.refresh()
    assert source.asked == [["c", "a"], ["d"]]
    assert watched.known("a") is None


@pytest.mark.parametrize("by_value", [False, True])
@pytest.mark.parametrize("how", ["refresh", "look_up", "guess"])
async def test_an_answer_from_before_a_change_does_not_bring_back_what_was_forgotten(how, by_value):
    source, gate = Source(a=1, b=2), Gate()
    watched = watch.Watch(source.fetch)
    await watched.guess("b")
    if how == "refresh":
        await watched.guess("a")
    source.values["b"], source.gate = 3, gate
    asking = asyncio.create_task(
        watched.refresh() if how == "refresh" else getattr(watched, how)("a")
    )
    await gate.reached()
    source.values["a"] = 4
    if by_value:
        watched.forget_where(lambda value: value == 1)
    else:
        watched.forget("a")
    gate.open()
    assert await asking == (None if how == "refresh" else 1)
    assert [await watched.guess(name) for name in "ab"] == [4, 3 if how == "refresh" else 2]
