import pytest
from hypothesis import given
from hypothesis import strategies as st

from breeze.orchestrator.chat.message import Message
from breeze.orchestrator.filters.title import clean_title

QUESTION = "How do I bake sourdough bread at home?"
FIRST_WORDS = "How do I bake"
HISTORY = [Message("user", QUESTION), Message("assistant", "Start with a starter.")]
SCRAPS = [
    "<think>",
    "</think>",
    '"',
    "**",
    "Title:",
    "\n",
    " ",
    "{",
    "word",
    "字" * 25,
    "\x00",
    "`",
]


@pytest.mark.parametrize(
    ("answer", "title"),
    [
        ("Baking Sourdough", "Baking Sourdough"),
        ('  "Baking Sourdough."\r\n', "Baking Sourdough"),
        ("« Pain au levain »", "Pain au levain"),
        ("「天然酵母のパン」", "天然酵母のパン"),
        ("Title: Baking Sourdough", "Baking Sourdough"),
        ("**Title:** Baking Sourdough", "Baking Sourdough"),
        ("TITLE - Baking Sourdough", "Baking Sourdough"),
        ("Título: Pan de masa madre", "Pan de masa madre"),
        ("The topic of our conversation is baking sourdough.", "baking sourdough"),
        ("Name the topic of our conversation\nBaking Sourdough", "Baking Sourdough"),
        ("标题：烤酸面包", "烤酸面包"),
        ("Sure! Here is a short title:\n\n## Baking Sourdough\n\nEnjoy!", "Baking Sourdough"),
        ("1. Baking Sourdough\n2. Home Bread", "Baking Sourdough"),
        ("<b>Baking</b> [Sourdough](http://example.org)", "Baking Sourdough"),
        ("Baking Sourdough<|im_end|>", "Baking Sourdough"),
        ('{"title": "Baking Sourdough"}', "Baking Sourdough"),
        ('```json\n{"language": "en", "title": "Baking Sourdough"}\n```', "Baking Sourdough"),
        ('{"title": "Caf\\u00e9 \\"Noir\\" tips"}', "Café Noir tips"),
        ('["Baking Sourdough"]', "Baking Sourdough"),
        ("<think>Bread, so...</think>\nBaking Sourdough", "Baking Sourdough"),
        ("Bread, so...</think>Baking Sourdough", "Baking Sourdough"),
        ("Baking sourdough bread slowly, at home, is easy.", "Baking sourdough bread slowly"),
        ("Reversing a string in Python", "Reversing a string"),
        ("Baking bread in the oven", "Baking bread"),
        ("Sources of vitamin A in food", "Sources of vitamin A"),
        ("Trouble signing in", "Trouble signing in"),
        ("Baker's C++ and C#", "Baker's C++ and C#"),
        ("Using snake_case names", "Using snake_case names"),
        ("Sourdough: first steps", "Sourdough: first steps"),
        ("", FIRST_WORDS),
        (' "..." \n', FIRST_WORDS),
        ("Title:", FIRST_WORDS),
        ('{"title": null}', FIRST_WORDS),
        ("<think>The user wants a title about", FIRST_WORDS),
    ],
)
def test_whatever_the_model_returns_becomes_a_clean_title(answer, title):
    assert clean_title(answer, HISTORY) == title


@pytest.mark.parametrize("grapheme", ["漢", "ที่", "👩‍👩‍👧‍👦", "e\u0301", "🇯🇵"])
def test_a_title_without_spaces_is_cut_between_graphemes(grapheme):
    assert clean_title("A" + grapheme * 80, HISTORY) == "A" + grapheme * (59 // len(grapheme))


@given(st.lists(st.sampled_from(SCRAPS) | st.text(max_size=20)).map("".join), st.text())
def test_a_title_is_always_short_plain_and_not_empty(answer, question):
    title = clean_title(answer, [Message("user", question)])
    assert 1 <= len(title.split()) <= 4
    assert len(title) <= 60
    assert title == " ".join(title.split())
    assert not set(title) & set('"*`<>{}\x00')


async def test_a_title_is_one_short_call_without_reasoning(stack, ollama):
    client = await stack.breeze(ollama, model_summarize="qwen3:8b")
    ollama.script("title", 'Title: "Baking Sourdough"')
    history = [{"role": "user", "content": QUESTION * 500}] * 200
    answer = await client.post("/summarize", {"history": history})
    assert answer.json == {"title": "Baking Sourdough"}
    (call,) = ollama.seen("title")
    assert (call.body["model"], call.body["reasoning_effort"]) == ("qwen3:8b", "none")
    assert call.prompt_tokens + call.body["max_tokens"] < 4096


async def test_a_model_that_gives_no_title_leaves_the_users_first_words(client, ollama):
    for fault in ({"text": []}, {"text": [], "reasoning": "Hmm"}, {"status": 400}):
        ollama.script("title", **fault)
        answer = await client.post(
            "/summarize", {"history": [{"role": "user", "content": QUESTION}]}
        )
        assert answer.json == {"title": FIRST_WORDS}, fault
