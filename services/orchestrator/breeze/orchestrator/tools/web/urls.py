"""Finding URLs in a message, and telling when two name the same page."""

import re
from functools import cache
from itertools import islice
from urllib.parse import unquote, urlsplit

import regex
from linkify_it import LinkifyIt

MAX_URL = 2048
MAX_USER_URLS = 10
# People put a link before or after what they paste, so of a longer message only the ends are read.
MAX_SCANNED = 100_000

_START = re.compile(r"https?://|(?<![a-z0-9@./-])www\.", re.IGNORECASE)
_UNSPACED = r"[\p{Han}\p{Hiragana}\p{Katakana}\p{Hangul}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}]"
# In these scripts the next word follows a URL with no space. A browser escapes them in the URLs
# that it copies, so they are taken for a part of one only where they begin a name.
_NEXT_WORD = regex.compile(rf"(?<=[a-zA-Z0-9][.,!?]?)(?:{_UNSPACED}|\p{{Extended_Pictographic}})")
_LAST_NAME = regex.compile(rf"(?<=//.+[/=#_-]){_UNSPACED}[^/]*$")
_NEXT_URL = re.compile(r"`|(?<=[,;])https?://|[“”‘’«»…]", re.IGNORECASE)
_HOST = re.compile(r"//[\w.-]+\.")
_PORT = re.compile(r":\w")
_TRACKING = ("utm_", "fbclid=", "gclid=")


def user_urls(text: str) -> list[str]:
    """The first few distinct http(s) URLs, without the punctuation around them."""
    if len(text) > MAX_SCANNED:
        half = MAX_SCANNED // 2
        # The padding makes a URL that the cut went through too long to be taken.
        text = f"{text[:half]}{'x' * MAX_URL} {text[-half:]}"
    found: dict[str, str] = {}
    end = 0
    for start in islice(_START.finditer(text), 20 * MAX_USER_URLS):
        if start.start() >= end:
            scheme = "https://" * start[0].endswith(".")
            enclosed = text.endswith(("<", "](", "`"), 0, start.start())
            url = _url_at_start(scheme + text[start.start() :][: 2 * MAX_URL], enclosed)
            if text.endswith("_", 0, start.start()):
                url = url.rstrip("_")
            end = start.start() + len(url) - len(scheme)
            if is_web_url(url):
                found.setdefault(page_key(url), url)
    return list(found.values())[:MAX_USER_URLS]


def without_next_words(url: str) -> str:
    """The other reading of a URL whose last name may be the words that follow it."""
    return url if _names_an_article(url) else _LAST_NAME.sub("", url)


def _url_at_start(text: str, enclosed: bool) -> str:
    text = _NEXT_URL.split(text, maxsplit=1)[0]
    if not enclosed and (word := _NEXT_WORD.search(text)):
        before = text[: word.start()]
        text = text if _names_an_article(before) else before
    # Browsers take an underscore in a host's name, and the library does not.
    link = _linkify().match_at_start(_HOST.sub(lambda host: host[0].replace("_", "x"), text, 1))
    if link is None or _PORT.match(text, link.last_index):
        return ""
    return text[: link.last_index].rstrip("*|")


def _names_an_article(url: str) -> bool:
    """A wiki's titles mix scripts freely, and a part of one is often another article."""
    return "/wiki/" in url


@cache
def _linkify() -> LinkifyIt:
    return LinkifyIt()


def is_web_url(url: str) -> bool:
    if len(url) > MAX_URL or not url.isprintable():
        return False
    try:
        parts = urlsplit(url)
        return parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0
    except ValueError:
        return False


def host_of(url: str) -> str:
    return urlsplit(url).hostname or ""


def page_key(url: str) -> str:
    """Equal for URLs that differ only in scheme, `www.`, a last slash, fragment or tracking."""
    parts = urlsplit(url)
    host = (parts.hostname or "").removeprefix("www.")
    port = "" if parts.port in (None, 80, 443) else parts.port
    query = "&".join(pair for pair in parts.query.split("&") if not pair.startswith(_TRACKING))
    return f"{host}:{port}{unquote(parts.path).rstrip('/')}?{query}"
