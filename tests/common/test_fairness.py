import asyncio
from collections import Counter

import pytest
from hypothesis import given
from hypothesis import strategies as st

from breeze.common.errors import Unavailable
from breeze.common.fairness import Shares


def granted(claims):
    return [claim for claim in claims if claim.granted.is_set()]


def test_a_flood_leaves_room_for_another_user():
    shares = Shares("searches", size=4, share=3, waiting=8)
    flood = [shares.claim("flood") for _ in range(5)]
    with pytest.raises(Unavailable, match="You have too many searches"):
        shares.claim("flood")
    assert len(granted(flood)) == 3
    assert shares.claim("ada").granted.is_set()


def test_a_caller_that_names_no_user_has_only_the_bounds():
    shares = Shares("searches", size=4, share=1, waiting=4)
    assert len(granted([shares.claim("") for _ in range(8)])) == 4
    with pytest.raises(Unavailable, match="busy with other searches"):
        shares.claim("")


def test_users_take_turns():
    shares = Shares("searches", size=1, share=1, waiting=40)
    claims = [shares.claim(user) for user in "aaaabbc"]
    order = ""
    while running := granted(claims):
        order += running[0].user
        shares.release(running[0])
    assert order == "abcabaa"


async def test_a_cancelled_caller_gives_back_its_units_and_its_place():
    shares = Shares("searches", size=1, share=1, waiting=4)

    async def work(user):
        async with shares.hold(user):
            await asyncio.Event().wait()

    tasks = [asyncio.create_task(work(user)) for user in "ab"]
    await asyncio.sleep(0)
    assert (shares.held, len(shares.waiting)) == (1, 1)
    for task in tasks:
        task.cancel()
    await asyncio.wait(tasks)
    assert (shares.held, shares.waiting) == (0, [])


@given(st.lists(st.tuples(st.sampled_from("abc"), st.integers(1, 4)) | st.integers(0, 20)))
def test_no_bound_is_passed_and_nothing_leaks(steps):
    shares, claims = Shares("bytes", size=10, share=6, waiting=8), []
    for step in steps:
        if isinstance(step, tuple):
            try:
                claims.append(shares.claim(*step))
            except Unavailable:
                assert shares.waiting
        elif claims:
            shares.release(claims[step % len(claims)])
        held = Counter()
        for claim in granted(claims):
            held[claim.user] += claim.amount
        assert held.total() == shares.held <= 10
        assert max(held.values(), default=0) <= 6
        assert len(shares.waiting) <= 8
    for claim in claims:
        shares.release(claim)
    assert (shares.held, shares.waiting) == (0, [])
