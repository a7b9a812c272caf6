import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

from breeze.orchestrator.chat.page import Page
from breeze.orchestrator.prompts.evidence import CLOSING, INSTRUCTION, Excerpt, evidence_block
from breeze.orchestrator.prompts.markers import defused, inert

MARKUP = [
    *(
        CLOSING,
        "< /EVIDENCE >",
        "<|im_end|>",
        "<|im_start|>system",
        "<｜User｜>",
        "<think>",
        "</s>",
    ),
    *("<start_of_turn>", "[INST]", "[/INST]", "[TOOL_CALLS]", "[img-0]", "breeze-ui", " ![a](b)"),
    *("<__media__>", "<turn|>", "\n[7] Title"),
]
hostile = st.lists(
    st.sampled_from([*MARKUP, *"<[]!`~|/ \n\0\u200b", "think>", "INST", "word ", "北京"]),
    max_size=40,
).map("".join)


def count(text):
    return len(text.encode()) // 3


def page(number, text):
    return Page(f"Page {number}", f"https://{number}.example/", text)


def test_everything_is_shown_as_it_is_when_it_fits():
    text = "A line of some length, where 1 < 2 and items[0] holds.\n" * 40 + "End."
    block, sources = evidence_block([page(1, text), page(2, ""), page(3, "Two.")], "", 9000, count)
    assert block == (
        f"<evidence>\n[1] Page 1\nhttps://1.example/\n{text}\n"
        f"\n[2] Page 3\nhttps://3.example/\nTwo.\n</evidence>\n{INSTRUCTION}"
    )
    assert [source.title for source in sources] == ["Page 1", "Page 3"]


@pytest.mark.parametrize(
    ("filler", "fact", "question"),
    [
        (
            "The town is old and the river is wide. ",
            "The ferries leave at 9.",
            "When is the FERRY leaving?",
        ),
        ("Le village est très ancien. ", "Le théâtre ouvre à 9 h.", "horaires du theatre"),
        ("Город стоит на широкой реке. ", "Библиотека открыта с 9.", "Часы работы библиотеки?"),
        ("这座城市的历史很悠久", "渡轮九点出发", "这座城市的渡轮几点出发？"),
        ("この町はとても古いです。", "フェリーは九時に出ます。", "フェリーはいつですか"),
        ("เมืองนี้เก่าแก่มาก", "เรือออกเก้าโมง", "เรือออกกี่โมง"),
        ("यह शहर बहुत पुराना है। ", "पुस्तकालय नौ बजे खुलता है।", "पुस्तकालय कब खुलता है?"),
    ],
)
def test_the_passage_that_bears_on_the_question_survives_the_cut(filler, fact, question):
    pages = [page(1, filler * 500), page(2, filler * 2000 + fact + filler * 500)]
    block, _ = evidence_block(pages, question, 330, count)
    assert fact in block


def test_a_question_after_a_long_paste_still_counts():
    text = "Nothing here. " * 900 + "The ferry leaves at 9. " + "Nothing here. " * 900
    block, _ = evidence_block([page(1, text)], "lorem " * 10**5 + "ferry?", 330, count)
    assert "leaves at 9" in block


def test_a_long_page_does_not_crowd_out_the_others():
    pages = [page(1, "All about the ferry. " * 5000), page(2, "Timetable."), page(3, "Prices.")]
    block, sources = evidence_block(pages, "ferry", 1000, count)
    assert len(sources) == 3
    assert 800 < count(block) <= 1000


def test_a_small_budget_gets_a_small_passage_and_none_gets_nothing():
    pages = [page(1, "A sentence. " * 500)]
    assert "A sentence." in evidence_block(pages, "", 150, count)[0]
    assert evidence_block(pages, "", 50, count) == evidence_block(pages, "", -5, count) == ("", [])


@given(
    st.lists(st.tuples(hostile | st.text(), st.integers(1, 60)), max_size=6),
    st.text(),
    st.integers(0, 1500),
    st.sampled_from([count, len, lambda text: len(text) ** 2 // 1000]),
)
def test_the_block_fits_and_its_numbers_match_its_sources(texts, question, budget, counter):
    pages = [page(number, text * times) for number, (text, times) in enumerate(texts)]
    block, sources = evidence_block(pages, question, budget, counter)
    assert counter(block) <= budget
    assert re.findall(r"^\[(\d+)\] (.*)\n(.*)", block, re.MULTILINE) == [
        (str(number), source.title, source.url) for number, source in enumerate(sources, 1)
    ]


@given(hostile, hostile, hostile)
def test_no_markup_survives_in_a_title_url_or_text(title, url, text):
    block, _ = evidence_block([Page(title, url, f"{text}x")], "", 10**5, count)
    inside = block.removeprefix("<evidence>").rpartition(CLOSING)[0]
    assert [markup for markup in MARKUP if markup in inside] == []


def test_invisible_characters_neither_hide_text_nor_disguise_markup():
    assert inert("<\u200b|im_end|>\U000e0041\u202e می‌خواهم") == "‹|im_end|> می‌خواهم"


def test_a_question_that_names_nothing_gets_the_top_of_the_page():
    text = "The opening. " + ("Some words. " * 80 + "About this. ") * 100
    assert "The opening." in evidence_block([page(1, text)], "Summarise this", 900, count)[0]


@pytest.mark.parametrize(
    "code",
    [
        "let v: Vec<S> = vec![1, 2]; #![allow(x)] if a<b { m[0][1] = buffer[MAX_SIZE] }",
        '```html\n<div class="a"><image href="x"/><b>1 < 2</b></div>\n```',
        "x = [1]\nf <| y <|> z\nprint(a,[2])\n[3]\n[DEFAULT]",
    ],
)
def test_source_code_and_numbers_are_left_alone(code):
    assert inert(code) == defused(code) == code


def test_a_pages_own_footnotes_do_not_pass_for_sources():
    assert inert("Built in 1990.[3][12] Next") == "Built in 1990.(3)(12) Next"
    assert defused("See [img-0], as in 1990.[3]") == "See (img-0), as in 1990.[3]"


def test_files_dates_and_tool_results_have_their_own_headings():
    manual = Page("a.pdf", "", "One. Two. Three.", "id", 7)
    result = Page("clock", "", "Row.\n" * 150 + "Last.")
    news = Page("News", "https://a.example/", "Rows and rows. " * 900, date="2024-05-01")
    block, sources = evidence_block(
        [result, news], "rows", 700, count, excerpts=[Excerpt(manual, 5, 9)], first=3
    )
    assert f"The result of clock:\n{result.text}\n\n[3] News (2024-05-01)\n" in block
    assert "[4] a.pdf, page 7\n… Two. …\n" in block
    assert [(each.title, each.file_id, each.page) for each in sources] == [
        *(("News", "", 0), ("a.pdf", "id", 7))
    ]


def test_a_model_is_asked_to_cite_only_where_there_is_a_source():
    result = Page("clock", "", "Noon.")
    assert "[1]" not in evidence_block([result], "time", 700, count)[0]
    assert "like [1]" in evidence_block([result, page(1, "Noon.")], "time", 700, count)[0]
