import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from breeze.orchestrator.prompts import passages
from breeze.orchestrator.prompts.passages import Index, Picker, ranked

CHAT = [
    "My name is Ada.",
    "What is the time in Lisbon?",
    "The code of my locker is 4711.",
    "Can you tell me how I should do that?",
    "Die Hunde heißen Rex und Bella.",
    "Моя собака любит морковь.",
    "我的航班号是CA981",
    "Ο γιατρός μένει στην Αθήνα.",
]


def picked(texts, question, picker=None):
    found = (picker or Picker()).bearing_on(texts, question)
    return [texts[page][start:end] for page, start, end in found]


@pytest.mark.parametrize("filler", [0, 2000])
@pytest.mark.parametrize(
    ("question", "number"),
    [
        ("What is my NAME?", 0),
        ("Which lockers' codes did I mention earlier?", 2),
        ("Wie heisst mein Hund?", 4),
        ("Что любят собаки?", 5),
        ("我的航班是什么？", 6),
        ("ΑΘΗΝΑ", 7),
    ],
)
def test_only_what_bears_on_the_question_is_picked(question, number, filler):
    texts = [*CHAT, *(f"What is the weather like on day {day}?" for day in range(filler))]
    assert picked(texts, question) == [CHAT[number]]


@pytest.mark.parametrize(
    "question", ["What is the capital of France?", "Can you do that?", "Thanks!", "", "?"]
)
def test_nothing_is_picked_when_only_common_words_are_shared(question):
    assert picked(CHAT, question) == []
    assert picked([], question) == []


def test_the_later_of_two_equal_passages_comes_first():
    assert picked(["The code is 1111.", "The code is 2222."], "code?")[0] == "The code is 2222."


def test_a_picker_that_remembers_and_forgets_picks_the_same(monkeypatch):
    monkeypatch.setattr(passages, "REMEMBERED_BYTES", 3000)
    picker = Picker()
    for turn in range(30):
        texts = [f"Note {number}" for number in range(turn)] + CHAT
        assert picked(texts, "my locker", picker) == [CHAT[2]]


def test_embeddings_find_what_shares_no_word():
    index = Index.of(["Cats purr.", "Fish swim.", "Boats sail.", "Cars are fast.", "Snow melts."])
    scores, _ = index.match("quick automobiles")
    assert ranked(scores, np.array([0.1, 0.1, 0.2, 0.9, 0.1], np.float32))[0] == 3


def test_the_closest_in_meaning_is_not_outscored_by_passages_that_share_a_rare_word():
    texts = ["Zebra crossing."] * 5 + ["Nothing."] * 200 + ["A striped horse."]
    similarity = np.linspace(0, 0.5, len(texts), dtype=np.float32)
    similarity[-1] = 0.9
    best = ranked(Index.of(texts).match("zebra")[0], similarity)[:2].tolist()
    assert {texts[number] for number in best} == {"Zebra crossing.", "A striped horse."}


@given(st.lists(st.text(max_size=300), max_size=5), st.text(), st.integers(4, 200))
def test_passages_hold_all_of_the_text_and_survive_storage(texts, question, size):
    index = Index.of(texts, size)
    kept = Index.load(index.rows.tobytes(), index.terms.tobytes())
    found = [kept.passage(number) for number in range(len(kept))]
    joined = "".join(texts[page][start:end] for page, start, end in found)
    assert "".join(joined.split()) == "".join("".join(texts).split())
    assert list(ranked(kept.match(question)[0])) == list(ranked(index.match(question)[0]))
