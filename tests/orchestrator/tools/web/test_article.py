import pytest

from breeze.common.workers.child import JobFailed
from breeze.orchestrator.tools.web.article import read

URL = "https://a.example/dir/"
LONG = "<p>A page that has something to say.</p>" * 20


def html(text, head=""):
    return f"<html><head>{head}<title>{text}</title></head><body><p>{text}</p></body></html>"


def page_of(source, content_type="text/html"):
    page, _ = read(source if isinstance(source, bytes) else source.encode(), URL, content_type)
    return page


@pytest.mark.parametrize(
    ("text", "encoding", "label", "head"),
    [
        ("Crème “brûlée”", "cp1252", "ISO-8859-1", ""),
        ("שלום עולם", "iso8859-8", "iso-8859-8-i", ""),
        ("สวัสดี €", "cp874", "windows-874", ""),
        ("똠방각하", "cp949", "ks_c_5601-1987", ""),
        ("①東京", "cp932", "x-sjis", ""),
        ("Привет, мир", "cp1251", "", "<META CHARSET='windows-1251'>"),
        (
            "東京の天気",
            "shift_jis",
            "nonsense",
            '<meta http-equiv=content-type content="text/html; charset=Shift_JIS">',
        ),
        ("Crème", "utf-8", "", '<!-- <meta charset="koi8-r"> --><meta charset="utf-16">'),
        ("北京天气", "utf-8", "", ""),
        ("北京天气", "utf-8-sig", "latin1", ""),
        ("北京天气", "utf-16", "utf-8", ""),
    ],
)
def test_a_page_is_read_in_its_own_encoding(text, encoding, label, head):
    page = page_of(html(text, head).encode(encoding), f"text/html; charset={label}")
    assert (page.title, page.text) == (text, text)


@pytest.mark.parametrize("end", ["北京".encode()[:-1], b"1,20"])
def test_text_that_was_cut_ends_in_no_half_character_or_number(end):
    page, whole = read("if é <b: ".encode() + end, URL, "text/plain", cut=True)
    assert (page.title, page.text, whole) == (URL, "if é <b:", False)


def test_html_is_read_as_a_fragment_and_under_a_wrong_media_type():
    assert page_of("<p>Only this.</p>").text == "Only this."
    assert page_of(html("Hello"), "application/octet-stream").text == "Hello"


def test_the_pages_own_content_comes_first_and_only_menus_are_dropped():
    menu = "<nav><a href=/>Home</a> | <a href=/b>Blog</a></nav>"
    page = page_of(f"<p>Open until 18:00</p>{menu}<main>Bread</main><footer>Call us</footer>")
    assert page.text == "Bread\nCall us\nOpen until 18:00"
    assert page_of("<nav><a href=/>Home</a><p>Never closed.").text == "Home\nNever closed."
    assert page_of("Call<nav><a href=tel:5550100>555 0100</a></nav>").text == "Call\n555 0100"


@pytest.mark.parametrize(
    "head",
    [
        '<meta property="article:published_time" content="2026-03-04T10:00:00Z">',
        '<script type="application/ld+json">{"datePublished": "2026-03-04"}</script>',
    ],
)
def test_a_page_has_the_date_that_it_states(head):
    assert page_of(html("News", head)).date == "2026-03-04"


@pytest.mark.parametrize(
    "source",
    [
        '<meta http-equiv="refresh" content="0; url=new?a=1&amp;b=2">Redirecting...',
        "<META HTTP-EQUIV=Refresh CONTENT=\"5;URL='/dir/new?a=1&b=2'\">Moved",
        '<noscript><meta http-equiv="refresh" content="0;url=new?a=1&b=2"></noscript>',
        f'<meta http-equiv="refresh" content="0;url=new?a=1&b=2">{LONG}',
    ],
)
def test_a_refresh_leads_on(source):
    assert read(source.encode(), URL, "text/html") == f"{URL}new?a=1&b=2"


def test_a_refresh_may_only_add_a_slash():
    assert (
        read(b'<meta http-equiv=refresh content="0;url=dir/">Moved', URL[:-1], "text/html") == URL
    )


@pytest.mark.parametrize(
    "head",
    [
        '<meta http-equiv="refresh" content="0">',
        '<meta http-equiv="refresh" content="0;url=#top">',
        '<meta http-equiv="refresh" content="900;url=/logout">',
        '<noscript><meta http-equiv="refresh" content="0;url=/enable"></noscript>',
        '<!-- <meta http-equiv="refresh" content="0;url=/old"> -->',
    ],
)
def test_a_page_that_only_reloads_or_times_out_is_read(head):
    assert page_of(head + LONG).text.startswith("A page")


@pytest.mark.parametrize(
    ("body", "reason"),
    [
        (b"%PDF-1.7 text", "damaged"),
        (b"\x89PNG\r\n\x1a\n\0\0\0\rIHDR\0\0\0\1", "neither"),
        (b"<html><body><script>draw()</script></body></html>", "JavaScript"),
        (b"<body><noscript>You need JavaScript to run this app.</noscript>", "JavaScript"),
        (b"Redirecting...<script>location.href = '/new'</script>", "JavaScript"),
        (b"", "no text"),
    ],
)
def test_what_has_no_readable_text_says_why(body, reason):
    with pytest.raises(JobFailed, match=reason):
        page_of(body)
