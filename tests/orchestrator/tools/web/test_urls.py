import pytest
from hypothesis import given
from hypothesis import strategies as st

from breeze.orchestrator.tools.web.urls import MAX_SCANNED, is_web_url, page_key, user_urls


@pytest.mark.parametrize(
    ("text", "urls"),
    [
        ("Read https://a.example/x.", ["https://a.example/x"]),
        ("HTTPS://A.example/X?q=1&r=2, please", ["HTTPS://A.example/X?q=1&r=2"]),
        ("(see http://a.example/Go_(game))", ["http://a.example/Go_(game)"]),
        ("[https://a.example](https://b.example)!", ["https://a.example", "https://b.example"]),
        ("<http://a.example> **http://b.example**", ["http://a.example", "http://b.example"]),
        ("请看https://a.example/北京。谢谢", ["https://a.example/北京"]),
        ("请总结https://a.example/post/1这篇文章", ["https://a.example/post/1"]),
        ("https://a.exampleを要約して", ["https://a.example"]),
        ("https://a.example/?id=7를 요약", ["https://a.example/?id=7"]),
        (
            "比较http://a.example/x和http://b.example/y的",
            ["http://a.example/x", "http://b.example/y"],
        ),
        ("https://a.example/wiki/2008年奥运会", ["https://a.example/wiki/2008年奥运会"]),
        ("<https://a.example/2008年>", ["https://a.example/2008年"]),
        ("https://a.example/Köln_Αθήνα", ["https://a.example/Köln_Αθήνα"]),
        (
            "`http://a.example/x`,http://b.example/y;http://c.example",
            ["http://a.example/x", "http://b.example/y", "http://c.example"],
        ),
        ("*http://a.example/x* “http://b.example/y”", ["http://a.example/x", "http://b.example/y"]),
        ("http://a.example/?to=http://b.example", ["http://a.example/?to=http://b.example"]),
        ("See www.a.example/x, main.py or ann@www.b.example", ["https://www.a.example/x"]),
        ("_http://a.example/x_ http://b.example/y_", ["http://a.example/x", "http://b.example/y_"]),
        ("https://my_blog.a.example/x😀", ["https://my_blog.a.example/x"]),
        ("http://[::1]:80/x\r\nnext", ["http://[::1]:80/x"]),
        ("https://a.example/ and https://a.example#top", ["https://a.example/"]),
        ("ftp://a.example file:///etc/hosts a.example http:// http://a:port http://[", []),
        ("https://a.example/" + "x" * 3000, []),
    ],
)
def test_urls_are_found_as_people_write_them(text, urls):
    assert user_urls(text) == urls


def test_both_ends_of_a_long_message_are_read_and_no_url_is_cut_short():
    start = "http://a.example ".ljust(MAX_SCANNED // 2 - 20) + "http://cut.example/in/the/middle"
    text = f"{start}{' word' * MAX_SCANNED} http://b.example"
    assert user_urls(text) == ["http://a.example", "http://b.example"]


@given(st.lists(st.sampled_from([*"[]():/@#?.% \n0a℀", "http://", "a.example"])).map("".join))
def test_every_url_found_is_valid_and_stands_in_the_text(text):
    assert all(url in text and is_web_url(url) for url in user_urls(text))


def test_the_key_of_a_page_ignores_only_what_does_not_change_it():
    key = page_key("https://a.example/é?id=1")
    assert page_key("HTTP://www.A.example:80/%C3%A9/?utm_source=x&id=1#top") == key
    others = ("https://a.example/É?id=1", "https://a.example/é?id=2", "https://a.example:8/é?id=1")
    assert key not in map(page_key, others)
