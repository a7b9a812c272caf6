import itertools

import pytest
from hypothesis import given
from hypothesis import strategies as st

from breeze.orchestrator.filters.reasoning import ReasoningSplitter

FRAGMENTS = ["<think>", "</think>", "<", "</", "<thi", "nk>", ">", " ", "\n", "a", "é"]
FRAGMENTS += ["[THINK]", "[/THINK]", "[", "[/TH", "INK]"]
PIECES = st.lists(st.sampled_from(FRAGMENTS), max_size=12)


def split(pieces):
    splitter = ReasoningSplitter()
    parts = [*map(splitter.feed, pieces), splitter.finish()]
    return tuple("".join(column) for column in zip(*parts, strict=True))


@pytest.mark.parametrize(
    ("reply", "reasoning", "text"),
    [
        ("<think>plan</think>Hi <", "plan", "Hi <"),
        ("\n<think>a < b</think>\n\nHi", "a < b", "Hi"),
        ("<think></think>Hi", "", "Hi"),
        ("<think>never closed</thi", "never closed</thi", ""),
        ("<think>a</think>Write <think>b</think>.", "a", "Write <think>b</think>."),
        ("Models write `<think>` first.", "", "Models write `<think>` first."),
        ("```\n<think>x</think>\n```", "", "```\n<think>x</think>\n```"),
        ("</think> closes it", "", "</think> closes it"),
        ("<thinker> is a tag", "", "<thinker> is a tag"),
        ("    indented code", "", "    indented code"),
        ("<thi", "", "<thi"),
        ("[THINK]a[1] </think>[/THINK]\nHi", "a[1] </think>", "Hi"),
        ("◁think▷plan◁/think▷Hi", "plan", "Hi"),
        ("<thinking>plan</thinking>Hi", "plan", "Hi"),
        ("[THIS](https://a.example) [THINK]", "", "[THIS](https://a.example) [THINK]"),
    ],
)
def test_a_reply_splits_the_same_wherever_it_is_cut(reply, reasoning, text):
    for first, second in itertools.combinations_with_replacement(range(len(reply) + 1), 2):
        assert split([reply[:first], reply[first:second], reply[second:]]) == (reasoning, text)
    assert split(reply) == (reasoning, text)


@given(PIECES)
def test_pieces_give_what_the_whole_gives(pieces):
    for opening in ([], ["<think>"], ["[THINK]"]):
        assert split(opening + pieces) == split(["".join(opening + pieces)])


@given(PIECES)
def test_a_reply_that_opens_with_text_is_unchanged_and_never_held(pieces):
    splitter = ReasoningSplitter()
    assert all(splitter.feed(piece) == ("", piece) for piece in ["A", *pieces])


async def test_reasoning_comes_from_the_delta_or_from_an_opening_block(client, ollama):
    ollama.script("answer", "Hi <", reasoning="plan")
    ollama.script("answer", list("<think>plan</think>Hi <"), write_size=200)
    for _ in range(2):
        reply = await client.chat(thinking=True)
        assert (reply.reasoning, reply.text, reply.warnings) == ("plan", "Hi <", [])


async def test_a_budget_spent_on_reasoning_is_an_error_that_says_so(stack, ollama):
    client = await stack.breeze(ollama, max_reply_tokens=4)
    ollama.script("answer", reasoning="I need to recall the capital")
    ollama.script("answer", "<think>I need to recall the capital")
    for _ in range(2):
        reply = await client.chat(thinking=True)
        assert (reply.reasoning, reply.text) == ("I need to recall", "")
        assert reply.error["code"] == "reasoning_exhausted"
