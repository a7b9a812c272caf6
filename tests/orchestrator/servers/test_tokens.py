"""tests/e2e holds these counts to a real tokenizer's."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from breeze.orchestrator.servers.tokens import TokenCounter
from tests.fakes.ollama import Model

BYTE_LEVEL = ["the", "Ġthe", "Ġriver", "Ġriv", "er", "s", "æ±ī", "12"]
SENTENCE_PIECE = ["the", "▁the", "▁river", "s", "汉", "1", "2"]
VOCABULARIES = [[], BYTE_LEVEL, SENTENCE_PIECE]


@pytest.mark.parametrize("vocabulary", [BYTE_LEVEL, SENTENCE_PIECE])
@pytest.mark.parametrize(
    ("text", "tokens"), [(" the river", 2), (" rivers", 2), ("汉", 1), ("🙂", 4), ("12", 2)]
)
def test_a_count_follows_the_vocabulary_with_a_small_margin(vocabulary, text, tokens):
    assert 100 * tokens < TokenCounter(vocabulary).count(text * 100) <= 112 * tokens


def test_without_a_vocabulary_other_scripts_and_digits_count_by_the_byte():
    for text in ("汉字", "🙂", "привет", "2027"):
        assert TokenCounter().count(text) == len(text.encode())


@given(st.sampled_from(VOCABULARIES), st.text())
def test_any_text_costs_something_and_little_more_than_its_bytes(vocabulary, text):
    counter = TokenCounter(vocabulary)
    assert bool(text) <= counter.count(text) <= 1.1 * len(text.replace(" ", "▁").encode()) + 1


@given(st.text(min_size=1, max_size=8), st.integers(1, 3000), st.integers(0, 500))
def test_a_quick_count_is_exact_unless_it_is_past_the_limit(unit, times, limit):
    counter = TokenCounter()
    quick = counter.count_up_to(unit * times, limit)
    assert quick > limit or quick == counter.count(unit * times)


async def test_the_models_vocabulary_lets_more_text_fit(stack):
    known = Model("phi4-mini:3.8b", verbose_info={"tokenizer.ggml.tokens": BYTE_LEVEL})
    client = await stack.breeze(await stack.ollama([known, Model("qwen3-vl:8b-instruct")]))
    assert (await client.chat("汉" * 2000, genui="off")).done
    assert (await client.chat("汉" * 2000, genui="on")).error["code"] == "context_overflow"
