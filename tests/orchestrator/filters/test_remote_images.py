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
BLOCKS += ["``", "|", "-|-", "| `a | ", "[^1]: a", "    ", "> ", "1. ", "[a][", "[`]: /", "```\t"]
BITS = [*'![]()<>\\`\n\r ="', "img", "src", "\\u0021", "\\u005B", "\\u003c", "\\u00", URL]
RENDERERS = [
    MarkdownIt("commonmark"),
    MarkdownIt("commonmark").enable("table"),
    MarkdownIt("commonmark", {"html": False}).enable("table"),
]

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
    for renderer in RENDERERS:
        parser.reset()
        parser.feed(renderer.render(markdown))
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
    "reply",
    [
        " ```\n```\nIMAGE",
        "<div>\n```\nIMAGE",
        "<div>\n```\n\n```\nIMAGE",
        "$$\n```\n$$\nIMAGE",
        "```a`\nIMAGE",
        "```mermaid\nIMAGE",
        "- ```\nIMAGE",
        "[^1]: a\n\n    IMAGE",
        "`a\n\nIMAGE`",
        "\\`IMAGE`",
        "`a | IMAGE`\n-|-",
        "`|` `IMAGE`\n-|-",
        "[a][`] IMAGE `\n\n[`]: /",
        "https://a.example/` IMAGE `",
        "$ `$ IMAGE `",
        "> `\n<b>\nIMAGE`",
        "```a|\n---\nIMAGE",
        "a\n`b | IMAGE`\n-|-",
        "a <? `<b>IMAGE` ?>",
        "```\n```\t\nIMAGE",
    ],
)
def test_what_is_code_only_to_some_renderers_is_guarded(reply):
    assert "![" not in guarded(*reply.replace("IMAGE", IMAGES[0]))


CODE = [f'<script src="{URL}"></script>', "<Foo on={a || b} />", "vec![1]", IMAGES[0], "\\u003c"]
PLACES = [
    "Use `CODE` here.",
    "Put `` `CODE` `` and `CODE` in **`CODE`**, for $5.",
    "Get `https://a.example/x.js` by `CODE`",
    "A span `CODE\nand CODE` of two lines.",
    "1. Add this:\n\n   ```html\n   CODE\n\n   CODE\n   ```\n2. Done: `CODE`",
    "- a\n  - b\n    ~~~\n    CODE\n    ~~~",
    "> ```jsx title=a.jsx\n> CODE\n> ```",
    "````md\n```\nCODE\n```\n````",
    "```svg\nCODE\n```",
    "Indented:\n\n    CODE",
    "# 見出し `CODE`",
    "```CODE```",
    "$$\na < b\n$$\n\n```\nCODE\n```",
    "<details>\n\n```\nCODE\n```\n\n</details>",
]


@settings(max_examples=200)
@given(
    st.lists(st.tuples(st.sampled_from(PLACES), st.sampled_from(CODE)), min_size=1, max_size=5),
    st.sampled_from(["\n", "\r\n"]),
)
def test_code_is_never_altered_and_an_image_beside_it_is(blocks, newline):
    reply = "".join(f"{place.replace('CODE', code)}\n\nIMAGE\n\n" for place, code in blocks)
    reply = reply.replace("\n", newline)
    output = guarded(*reply.replace("IMAGE", "![a](b)"))
    assert output == reply.replace("IMAGE", "! [a](b)")


def test_code_in_a_table_is_unchanged():
    table = '| Tag | Use |\n|-|-|\n| `<img src="a">` | `<a b={c \\| d}>` |\n'
    assert guarded(*table) == table


@pytest.mark.parametrize(
    "reply",
    [
        "```html\n" + '<a href="b">c</a>\n' * 3000,
        "```html\n" + '<a href="b">c</a>' * 3000,
        '- Use `<a href="b">`.\n' * 1000,
        'Use `<a href="b">`.\n\n' * 1000,
    ],
    ids=["lines", "one line", "list", "paragraphs"],
)
def test_long_code_is_unchanged_to_its_end(reply):
    assert guarded(reply) == reply


def test_code_streams():
    guard = ImageGuard()
    pieces = ["Use `", "<a b=", "c>", "` and", "\n- ```\n  ", "<a b=", "c>"]
    expected = ["Use `", "", "", "<a b=c>` and", "\n- ```\n  ", "<a b=", "c>"]
    assert list(map(guard.feed, pieces)) == expected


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
