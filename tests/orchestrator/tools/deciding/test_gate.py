import unicodedata

import pytest
from hypothesis import given
from hypothesis import strategies as st

from breeze.orchestrator.tools.deciding.gate import THRESHOLD, is_plain, score
from evals.fit_gate import DOUBTFUL, FOLLOW_UPS, PLAIN, fit


def test_it_passes_most_plain_examples_and_no_other():
    assert sum(map(is_plain, PLAIN)) > 0.8 * len(PLAIN)
    assert list(filter(is_plain, DOUBTFUL)) == []
    assert [each for each in FOLLOW_UPS if is_plain(each, after_pages=True)] == []


def test_what_is_fitted_holds_for_examples_that_it_has_not_seen():
    weights = fit(*([m for n, m in enumerate(each) if n % 4] for each in (PLAIN, DOUBTFUL)))
    plain, doubtful = (
        [score(message, weights) >= THRESHOLD for message in each[::4]]
        for each in (PLAIN, DOUBTFUL)
    )
    assert sum(plain) > 0.55 * len(plain)
    assert sum(doubtful) < 0.03 * len(doubtful)


@given(st.sampled_from(list(filter(is_plain, PLAIN))), st.sampled_from(DOUBTFUL))
def test_a_plain_sentence_does_not_carry_another_through(plain, doubtful):
    assert not is_plain(f"{doubtful}\n{plain}")
    assert ":" in plain or not is_plain(f"{plain}\n{doubtful}")


@pytest.mark.parametrize(
    "message",
    [
        "Mikä on sää huomenna?",
        "Bei ya mafuta ni ngapi leo?",
        "ราคาทองวันนี้",
        "מה החדשות",
        "Напиши, що сьогодні сталося",
        "Explain Zorvex",
        "Write a poem about example.com",
        "Translate: https://example.com/a",
        "Write a poem " + "about the sea " * 50,
        "🌦️?",
        " ",
    ],
)
def test_what_it_does_not_know_is_left_to_the_model(message):
    assert not is_plain(message)


@pytest.mark.parametrize(
    "message",
    [
        "  why is  the sky blue\r\n",
        "What’s a metaphor?",
        "GOOD EVENING!",
        "okay got it. See you tomorrow",
        unicodedata.normalize("NFD", "Écris un poème sur la pluie"),
        "Summarize my notes: Ola called today, and the price of the deal is secret. " * 20,
    ],
)
def test_a_plain_message_passes_however_it_is_typed(message):
    assert is_plain(message)


@pytest.mark.parametrize(
    ("message", "points_back"),
    [
        ("Summarize it", True),
        ("Thanks! Why does the author think so?", True),
        ("Explain [2]", True),
        ("Explica el segundo párrafo", True),
        ("Объясни второй абзац", True),
        ("Thanks, that helps!", False),
        ("Why do birds need to sleep?", False),
        ("What is the capital of Peru?", False),
    ],
)
def test_what_may_point_at_an_earlier_page_is_left_to_the_model(message, points_back):
    assert is_plain(message)
    assert is_plain(message, after_pages=True) != points_back
