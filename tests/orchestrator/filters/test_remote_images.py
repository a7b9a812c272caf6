import json
from html.parser import HTMLParser

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from breeze.orchestrator.filters.remote_images import ImageGuard

URL = "https://a.example/x"
IMAGES = [
    f"![a]({URL})",
    f"!![a [b]\nc](<{URL}>)",
    f"![a][r]\n\n[r]: {URL}",
    f"[r]: {URL}\n\n![r]",
    f"<IMG\nSRC={URL}>",
    f"> <img\n> src={URL}>",
    f"<div>\n<img/src={URL}>",
    f'<video {"muted " * 20}poster="{URL}">',
    f'<p style="background:url({URL})">',
    f"<style>@import '{URL}'</style>",
]
BLOCKS = ["```", "````", "```rust", "~~~", " ```", "   ~~~", "    ```", "- ```", "> ```", "``` `"]
BLOCKS += ["<div>", "<pre>", "<!--", "-->", "", "- a", "`", "a ```", "\t```", "```\f"]
BITS = [*'![]()<>\\`\n\r ="', "img", "src", "\\u0021", "\\u005B", "\\u003c", "\\u00", URL]

replies = st.builds(
    str.join,
    st.sampled_from(["\n", "\r\n", "\r", ""]),
    st.lists(
        st.sampled_from(BLOCKS) | st.sampled_from(IMAGES) | st.sampled_from(BITS), max_size=14
    ),
)


def guarded(*pieces):
    guard = ImageGuard()
    return "".join(map(guard.feed, pieces)) + guard.finish()


def loads_something(markdown):
    tags = []
    parser = HTMLParser()
    parser.handle_starttag = lambda tag, attributes: tags.append((tag, dict(attributes)))
    parser.feed(MarkdownIt("commonmark").render(markdown))
    return any(
        tag == "style" or any(URL in (named.get(key) or "") for key in ("src", "poster", "style"))
        for tag, named in tags
    )


@pytest.mark.parametrize("image", IMAGES)
def test_no_image_loads_wherever_the_reply_is_split(image):
    assert loads_something(image)
    outputs = {guarded(image[:cut], image[cut:]) for cut in range(len(image))}
    assert [loads_something(output) for output in outputs] == [False]


@settings(max_examples=500)
@given(replies, st.integers(1, 9))
def test_no_markdown_and_no_chunking_lets_an_image_through(reply, size):
    output = guarded(reply)
    assert not loads_something(output)
    assert guarded(*(reply[at : at + size] for at in range(0, len(reply), size))) == output
    assert output.replace(" ", "") == reply.replace(" ", "")


@pytest.mark.parametrize(
    "before",
    [" ```\n```", "<div>\n```", "$$\n```\n$$", "```a`", "````\n```", "```mermaid", "```\n```"],
)
def test_what_only_looks_like_code_is_guarded(before):
    assert "![" not in guarded(f"{before}\n{IMAGES[0]}")


@pytest.mark.parametrize(
    "text",
    [
        f"Yes! See [1] and [the page]({URL}). Hello!",
        "1 < 2, <3, `List<String>`, `Map<K, V>`, a<br>b, C:\\users\\u, x<y",
        f'Try:\r\n```rust\r\nvec![1]\r\n```\r\nand\n\n~~~html\n<img src="{URL}">\n~~~\n',
    ],
)
def test_prose_links_and_fenced_code_are_unchanged(text):
    assert guarded(*text) == text


def test_prose_is_not_held_back():
    guard = ImageGuard()
    assert [guard.feed(piece) for piece in ("Hello", " you!", " Bye")] == ["Hello", " you", "! Bye"]


@settings(max_examples=200)
@given(st.lists(st.sampled_from(IMAGES + BITS)).map("".join), st.sets(st.sampled_from("![<i")))
def test_a_widget_stays_json_of_the_same_lengths_without_images(text, escaped):
    literal = json.dumps(text)
    for character in escaped:
        literal = literal.replace(character, f"\\u{ord(character):04X}")
    output = guarded(*f'```breeze-ui\n{{"body": {literal}}}\n```')
    body = json.loads(output.removeprefix("```breeze-ui").removesuffix("```"))["body"]
    assert len(body) == len(text)
    assert not loads_something(body)
