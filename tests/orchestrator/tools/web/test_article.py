import warnings

import pytest

from breeze.common.worker import JobFailed

with warnings.catch_warnings():
    # trafilatura probes for an optional proxy library as it is imported.
    warnings.filterwarnings("ignore", "SOCKS support")
    from breeze.orchestrator.tools.web.article import read

URL = "https://a.example/"


def html(text, head=""):
    return f"<html><head>{head}<title>{text}</title></head><body><p>{text}</p></body></html>"


@pytest.mark.parametrize(
    ("text", "encoding", "header", "head"),
    [
        ("Crème “brûlée”", "cp1252", "ISO-8859-1", ""),
        ("Привет, мир", "cp1251", None, "<META CHARSET='windows-1251'>"),
        ("東京の天気", "shift_jis", "nonsense", '<meta content="text/html; charset=Shift_JIS">'),
        ("北京天气", "utf-8", None, ""),
        ("北京天气", "utf-8-sig", None, ""),
        ("北京天气", "utf-16", "utf-8", ""),
    ],
)
def test_a_page_is_read_in_its_own_encoding(text, encoding, header, head):
    page = read(html(text, head).encode(encoding), URL, "text/html", header)
    assert (page.title, page.text) == (text, text)


def test_plain_text_is_kept_though_its_last_character_was_cut():
    page = read("if a <b: 北京".encode()[:-1], URL, "text/plain", None)
    assert (page.title, page.text) == (URL, "if a <b: 北")


def test_html_is_read_as_a_fragment_and_under_a_wrong_media_type():
    assert read(b"<p>Only this.</p>", URL, "text/html", None).text == "Only this."
    assert read(html("Hello").encode(), URL, "application/octet-stream", None).text == "Hello"


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (b"%PDF-1.7 text", "PDF"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1", "neither"),
        (b"<html><body><script>draw()</script></body></html>", "JavaScript"),
        (b"", "no text"),
    ],
)
def test_what_has_no_readable_text_says_why(body, reason):
    with pytest.raises(JobFailed, match=reason):
        read(body, URL, "text/html", None)
