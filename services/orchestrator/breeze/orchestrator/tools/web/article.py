"""What a downloaded page says, or where it sends its reader. Only workers import this."""

import html
import re
from dataclasses import replace
from urllib.parse import urldefrag

from selectolax.lexbor import LexborHTMLParser
from w3lib.encoding import html_to_unicode
from w3lib.html import get_meta_refresh

from breeze.common.workers.child import JobFailed
from breeze.orchestrator.chat.page import Page, clean_page
from breeze.orchestrator.media.html.text import parsed, text_of, title_of
from breeze.orchestrator.media.pdf import page_texts
from breeze.orchestrator.tools.web.dates import day_of

MAX_TEXT = 1_000_000
# With less text than this, a page that leads elsewhere is only a signpost.
SIGNPOST = 300

_HTML = re.compile(r"\s*(text/html|application/xhtml\+xml)", re.IGNORECASE)
_HTML_START = re.compile(r"\s*<(!doctype html|html)", re.IGNORECASE)
_SCRIPT_REDIRECT = re.compile(r"\blocation(?:\.href)?\s*=[^=]|\blocation\.(?:replace|assign)\(")
_PUBLISHED = re.compile(r'"datePublished"\s*:\s*"([^"]*)"')
_NO_TEXT = "it has no text, or shows it only with JavaScript"


def read(
    body: bytes, url: str, content_type: str, refresh: str = "", cut: bool = False
) -> tuple[Page, bool] | str:
    """The page and whether that is all of it, or the URL to read instead. `refresh` is the header
    of that name, and a body that is `cut` is only the start."""
    if body.startswith(b"%PDF"):
        if cut:
            raise JobFailed("it is too large a PDF. Attach it as a file instead")
        if not (text := "\n\n".join(page_texts(body, MAX_TEXT + 1))).strip():
            raise JobFailed("it is a scanned PDF. Attach it as a file instead")
        return _page("", url, text, cut)
    if cut:
        # Half a character would make a page of UTF-8 look like another encoding.
        body = body.rstrip(bytes(range(128, 256))) or body
    source = html_to_unicode(content_type, body, url=url)[1]
    if "\0" in source[:1024]:
        raise JobFailed("it is neither a web page, a PDF nor plain text")
    if not (_HTML.match(content_type) or _HTML_START.match(source)):
        return _page("", url, source, cut)

    tree = parsed(source)
    _drop_menus(tree)
    text = text_of(tree, tree.css_first("main, [role=main]") or tree.css_first("h1"))
    short = len(text) < SIGNPOST
    if refresh:
        source = f'<meta http-equiv="refresh" content="{html.escape(refresh)}">'
    delay, target = get_meta_refresh(source, url, ignore_tags=() if short else ("noscript",))
    if target and urldefrag(target).url != urldefrag(url).url and (short or (delay or 0) <= 1):
        return target
    if short and _needs_scripts(tree, text):
        raise JobFailed(_NO_TEXT)
    page, whole = _page(title_of(tree), url, text, cut)
    return replace(page, date=_published(tree)), whole


def _page(title: str, url: str, text: str, cut: bool) -> tuple[Page, bool]:
    if cut := cut or len(text) > MAX_TEXT:
        # Not through a number.
        text = text[:MAX_TEXT].rstrip("0123456789.,")
    if not (page := clean_page(title, url, text)).text:
        raise JobFailed(_NO_TEXT)
    return page, not cut


def _drop_menus(tree: LexborHTMLParser) -> None:
    """Only those that are mostly links: a menu that is never closed holds the whole page."""
    content = "main, h1, table, a[href^='tel:'], a[href^='mailto:']"
    for menu in reversed(tree.css("nav, [role=navigation]")):
        links = sum(len(link.text(strip=True)) for link in menu.css("a"))
        if 4 * links > 3 * len(menu.text(strip=True)) and not menu.css_first(content):
            menu.decompose()


def _needs_scripts(tree: LexborHTMLParser, text: str) -> bool:
    redirects = any(_SCRIPT_REDIRECT.search(script.text()) for script in tree.css("script"))
    return redirects or ("javascript" in text.lower() and bool(tree.css_first("noscript")))


def _published(tree: LexborHTMLParser) -> str:
    tags = tree.css("meta[property='article:published_time'], meta[itemprop=datePublished]")
    written = [tag.attrs.sget("content") for tag in tags]
    for script in tree.css("script[type='application/ld+json']"):
        written += _PUBLISHED.findall(script.text())
    return next(filter(None, map(day_of, written)), "")
