"""The budget, and the points at which history is cut."""

import itertools
import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from breeze.common.errors import TooLarge
from breeze.common.history import MARK
from breeze.orchestrator.chat.message import Message
from breeze.orchestrator.chat.page import Page
from breeze.orchestrator.prompts.building import TEMPLATE_TOKENS, Budget, Material, build_prompt
from breeze.orchestrator.prompts.passages import Picker
from breeze.orchestrator.prompts.window import clipped, message_tokens, trim
from breeze.orchestrator.servers.tokens import TokenCounter

COUNTER = TokenCounter()
SCRIPTS = ["plain words here ", "1234567890", "if (a[i]) {\n    b++;\n}\n", "汉字很多", "🙂"]
TEXT = st.builds(lambda unit, times: unit * times, st.sampled_from(SCRIPTS), st.integers(1, 150))
ROLES = st.sampled_from(["user", "assistant"])


def conversation(pairs):
    offsets = itertools.accumulate((len(text.encode()) for _, text in pairs), initial=0)
    return [Message(*pair, offset) for pair, offset in zip(pairs, offsets, strict=False)]


def tokens(messages):
    return sum(message_tokens(message, COUNTER, 10**9) for message in messages)


HISTORIES = st.lists(st.tuples(ROLES, TEXT), max_size=40).map(conversation)


@given(HISTORIES, st.integers(-100, 6000))
def test_what_is_kept_is_an_end_of_the_history_that_fits(history, room):
    kept, cost = trim(history, room, 4096, COUNTER)
    assert list(kept) == history[len(history) - len(kept) :]
    assert cost == tokens(kept) <= max(room, 0)
    if tokens(history) <= room:
        assert kept == history


@given(
    HISTORIES,
    TEXT,
    st.lists(TEXT, max_size=4),
    st.sampled_from([2048, 4096, 32768]),
    st.sampled_from([1 / 4, 3 / 8, 1 / 2]),
    st.sampled_from([100, 8192]),
)
def test_a_prompt_and_its_reply_always_fit(history, question, texts, window, share, max_reply):
    pages = [Page("Title", f"https://example.org/{n}", text) for n, text in enumerate(texts)]
    budget = Budget(window, COUNTER, max_reply, share)
    try:
        prompt = build_prompt(
            "System.",
            [*history, Message("user", question)],
            budget,
            Material(pages=pages),
            Picker(),
        )
    except TooLarge:
        assert COUNTER.count(question) > window - 400
        return
    sent = [Message(message["role"], message["content"]) for message in prompt.messages()]
    # Half of the template's allowance may go to the blank lines that join the parts.
    assert tokens(sent) + TEMPLATE_TOKENS // 2 + prompt.max_tokens <= window
    assert 0 < prompt.max_tokens <= max_reply
    if COUNTER.count(question) < window // 8 and window > 2048:
        assert prompt.max_tokens >= min(window * share, max_reply)
    assert all(a.role != b.role for a, b in itertools.pairwise(sent))
    assert sent[0].content == "System."
    assert sent[-1].content.endswith(question)
    assert prompt.trimmed or all(any(m.content in s.content for s in sent) for m in history)


@pytest.mark.parametrize("unit", SCRIPTS)
def test_the_cut_moves_seldom_and_keeps_a_fair_part_of_the_window(unit):
    sizes = random.Random(1)
    pairs = [
        (role, unit * (sizes.randint(*span) // COUNTER.count(unit) + 1))
        for _ in range(200)
        for role, span in (("user", (10, 60)), ("assistant", (50, 300)))
    ]
    history, starts, costs = conversation(pairs), [], []
    for length in range(2, len(history), 2):
        # The room differs from turn to turn with the length of the question.
        room = 6000 - tokens([history[length]])
        kept, cost = trim(history[:length], room, 8192, COUNTER)
        assert kept[0].role == "user"
        starts.append(kept[0].offset)
        costs.append(cost)
    assert sum(before != after for before, after in itertools.pairwise(starts)) <= 25
    assert sum(costs[50:]) / len(costs[50:]) > 3000


@given(HISTORIES, st.integers(0, 3000), st.data())
def test_the_end_of_a_stored_history_is_cut_where_the_whole_is(history, room, data):
    whole = trim(history, room, 4096, COUNTER)
    overflowing = [
        start
        for start, message in enumerate(history)
        if message.role == "user" and tokens(history[start:]) > room
    ]
    start = data.draw(st.sampled_from([0, *overflowing]))
    assert trim(history[start:], room, 4096, COUNTER) == whole


@given(TEXT, st.integers(20, 400))
def test_a_clipped_text_fits_and_keeps_both_its_ends(text, most):
    start, end = clipped(text * 20, most, COUNTER).split(MARK)
    assert (text * 20).startswith(start)
    assert (text * 20).endswith(end)
    assert not (start or end) or most // 5 <= COUNTER.count(start + MARK + end) <= most


async def test_a_blank_first_message_costs_a_short_history_nothing(client, ollama):
    said = [" ", "Hello?", "Yes.", "One", "Two", "Three", "Four"]
    roles = ["assistant", *["user", "assistant"] * 3]
    history = [{"role": role, "content": text} for role, text in zip(roles, said, strict=True)]
    assert (await client.chat(history=history)).warnings == []
    assert "Hello?" in ollama.seen("answer")[0].prompt
