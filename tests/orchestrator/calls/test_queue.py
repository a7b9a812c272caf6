import pytest
from hypothesis import given
from hypothesis import strategies as st

from breeze.common.errors import Unavailable
from breeze.orchestrator.calls.queue import MOST_PASSED_OVER, Admission

ARRIVAL = st.tuples(st.sampled_from("abc"), st.sampled_from(["warm", "cold"]), st.booleans())


def admission(slots=1, places=1000):
    return Admission(slots, places, lambda: {"warm"})


def enter(queue, user, model, title=False):
    ticket = queue.reserve(user)
    queue.join(ticket, model, title=title)
    return ticket


def finish_one(queue):
    (ticket,) = queue.running
    queue.leave(ticket)
    return ticket


def users_served(queue, count):
    return "".join(finish_one(queue).user for _ in range(count))


def test_users_take_turns_however_much_each_has_queued():
    queue = admission()
    for user in "aaaabbbcc":
        enter(queue, user, "warm")
    assert users_served(queue, 9) == "abcabcaba"


def test_a_newcomer_neither_waits_for_a_backlog_nor_takes_over():
    queue = admission()
    for _ in range(30):
        enter(queue, "a", "warm")
    users_served(queue, 20)
    for _ in range(5):
        enter(queue, "b", "warm")
    order = users_served(queue, 8)
    assert order.startswith("ab")
    assert "bbb" not in order


@pytest.mark.parametrize("unloved", [{"model": "cold"}, {"model": "warm", "title": True}])
def test_nobody_is_passed_over_without_end(unloved):
    queue = admission()
    enter(queue, "a", "warm")
    waiting = enter(queue, "b", **unloved)
    for _ in range(MOST_PASSED_OVER + 1):
        assert not waiting.started.is_set()
        enter(queue, "a", "warm")
        finish_one(queue)
    assert waiting.started.is_set()


def test_leaving_twice_frees_one_slot():
    queue = admission()
    first, second, third = (enter(queue, user, "warm") for user in "abc")
    queue.leave(first)
    queue.leave(first)
    assert (second.started.is_set(), third.started.is_set()) == (True, False)


@given(st.lists(ARRIVAL | st.integers(0, 9), max_size=60), st.integers(1, 3), st.integers(0, 4))
def test_no_slot_idles_and_no_bound_is_passed_whoever_comes_and_goes(steps, slots, places):
    queue, present = admission(slots, places), []
    for step in steps:
        if isinstance(step, int):
            if present:
                queue.leave(present.pop(step % len(present)))
        elif len(present) == slots + places:
            with pytest.raises(Unavailable):
                enter(queue, *step[:2])
        else:
            present.append(enter(queue, *step[:2], title=step[2]))
        started = {ticket for ticket in present if ticket.started.is_set()}
        assert started == queue.running
        assert len(started) == min(len(present), slots)
        assert len(queue.queued) == len(present) - len(started)
