"""Finding URLs in a message, and telling when two name the same page."""

import re
from itertools import islice
from urllib.parse import unquote, urlsplit

MAX_URL = 2048
MAX_USER_URLS = 10
# People put a link before or after what they paste, so of a longer message only the ends are read.
MAX_SCANNED = 100_000

# Scripts without spaces end a URL with their own punctuation.
_URL = re.compile(
    r"https?://[^\s<>\"`\x00-\x1f\x7f“”‘’«»…、。，；：！？（）「」『』【】《》]+", re.IGNORECASE
)
_BRACKET = re.compile(r"[()\[\]{}]")
_TRACKING = ("utm_", "fbclid=", "gclid=")


def user_urls(text: str) -> list[str]:
    """The first few distinct http(s) URLs, without the punctuation around them."""
    if len(text) > MAX_SCANNED:
        half = MAX_SCANNED // 2
        # The padding makes a URL that the cut went through too long to be taken.
        text = f"{text[:half]}{'x' * MAX_URL} {text[-half:]}"
    found: dict[str, str] = {}
    # In a Markdown link whose label is a URL too, the two would run together.
    for match in islice(_URL.finditer(text.replace("](", "] (")), 20 * MAX_USER_URLS):
        url = _before_closing_bracket(match[0][: 2 * MAX_URL]).rstrip(".,;:!?'*|")
        if is_web_url(url):
            found.setdefault(page_key(url), url)
    return list(found.values())[:MAX_USER_URLS]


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


def _before_closing_bracket(url: str) -> str:
    depth = 0
    for bracket in _BRACKET.finditer(url):
        depth += 1 if bracket[0] in "([{" else -1
        if depth < 0:
            return url[: bracket.start()]
    return url
