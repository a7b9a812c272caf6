"""The sources and notes at the end of a reply's text."""

import pytest
from hypothesis import given
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from breeze.gateway.routes.footer import for_done, take_off
from breeze.v1.chat_pb2 import Done, Source, Warning
from tests.fakes.replies import DEFAULT_TEXT, text_of

MARKUP = st.sampled_from(
    [
        *"\n\r\t []()<>\\`*_!&#|\u202e\u2028\x00é",
        "](http://evil.test)",
        "<img src=x>",
        "\n\n---\n\n",
    ]
)
HOSTILE = st.lists(MARKUP | st.text(max_size=3), max_size=10).map("".join)
SOURCES = st.lists(
    st.builds(Source, title=HOSTILE, url=HOSTILE.map("https://example.org/{}".format))
    | st.builds(Source, title=HOSTILE, url=st.sampled_from(["", "javascript:alert(1)"])),
    min_size=1,
    max_size=12,
)
LINES = ["Text", "", "```", "````py", "~~~", "- item", "  ```js", "> ```", "    code", "---", "`"]
REPLIES = st.lists(st.sampled_from(LINES), max_size=8).map(lambda lines: "\n".join(["A", *lines]))


def footer_tokens(markdown):
    tokens = MarkdownIt().parse(markdown)
    rule = max(place for place, token in enumerate(tokens) if token.type == "hr")
    assert tokens[rule].level == 0
    return [each for token in tokens[rule + 1 :] for each in token.children or [token]]


@given(REPLIES, SOURCES, HOSTILE)
def test_a_footer_renders_as_its_links_and_comes_off_whole(reply, sources, note):
    done = Done(sources=sources, warnings=[Warning(code="fetch_failed", message=f"No: {note}")])
    sent = reply + for_done(reply, done)
    tokens = footer_tokens(sent)
    kinds = [token.type for token in tokens]
    assert kinds.count("list_item_open") == len(sources)
    assert not {"image", "html_inline", "html_block", "fence", "code_inline"} & {*kinds}
    links = [token.attrs["href"] for token in tokens if token.type == "link_open"]
    assert len(links) == sum(source.url.startswith("https:") for source in sources)
    assert all(link.startswith("https://example.org/") for link in links)
    assert "\u202e" not in sent
    for returned in (sent, sent + "\n"):
        text, listed = take_off(returned)
        assert (text, len(listed)) == (reply, len(sources))


@given(REPLIES)
def test_a_reply_with_no_footer_is_left_alone(reply):
    assert for_done(reply, Done(warnings=[Warning(code="model_fallback", message="Other.")])) == ""
    for text in (reply, f"{reply}\n\n---\n\n**Sources**\n\n1. A book", f"{reply}\n\n---\n\n"):
        assert take_off(text) == (text, [])


def test_a_source_comes_back_as_it_was():
    source = Source(title="C_3 *and* <more>", url="https://example.org/wiki/São_(city)?a=1&b=2")
    assert take_off("A" + for_done("A", Done(sources=[source]))) == ("A", [source])


async def test_a_plain_reply_has_none(client):
    assert (await client.chat(footer=None)).text == DEFAULT_TEXT


async def test_a_searched_reply_lists_its_sources_and_the_model_never_sees_that(
    stack, ollama, searxng
):
    client = await stack.breeze(ollama, **searxng.settings)
    ollama.script("acquire", tool_calls=[("web_search", {"query": "news"})])
    reply = await client.chat("What is the latest news today?", footer=None)
    first = reply.done["sources"][0]
    assert reply.text.startswith(f"{DEFAULT_TEXT}\n\n---\n\n**Sources**\n\n")
    assert f"1. [{first['title']}](<{first['url']}>)" in reply.text

    question = {"role": "user", "content": "What is the latest news today?"}
    with_footer = {"role": "assistant", "content": reply.text}
    without = {"role": "assistant", "content": DEFAULT_TEXT, "sources": reply.done["sources"]}
    for earlier in (with_footer, without):
        await client.chat("Why?", history=[question, earlier], web_search=False)
    _, one, other = ollama.seen("answer")
    assert one.body == other.body
    assert "**Sources**" not in one.prompt
    assert first["url"] in one.prompt
    assert DEFAULT_TEXT in map(text_of, one.body["messages"])


@pytest.mark.parametrize(("finish", "last"), [("length", "done"), (None, "error")])
async def test_a_reply_that_is_cut_inside_code_says_so_outside_it(client, ollama, finish, last):
    ollama.script("answer", "```python\nprint(1", finish=finish)
    reply = await client.chat(footer=None, genui="off")
    assert reply.events[-1]["type"] == last
    code, _rule, _paragraph, note, _end = MarkdownIt().parse(reply.text)
    assert code.content == "print(1\n"
    assert note.content.startswith("⚠")
    assert take_off(reply.text)[0] == "```python\nprint(1"


async def test_a_failure_with_no_text_has_none(client, ollama):
    ollama.script("answer", status=500)
    reply = await client.chat(footer=None)
    assert (reply.text, bool(reply.error)) == ("", True)


@pytest.mark.parametrize(
    "fields", [{"footer": False}, {"footer": None, "response_format": {"type": "json_object"}}]
)
async def test_it_is_left_out_on_request_and_from_json(client, ollama, fields):
    ollama.script("answer", '{"a": 1', finish="length")
    assert (await client.chat(**fields)).text == '{"a": 1'
