"""The title and readable text of a downloaded page. Only workers import this."""

import codecs
import contextlib
import re

import trafilatura
from trafilatura.utils import decode_file, load_html

from breeze.common.worker import JobFailed
from breeze.orchestrator.chat.page import Page, clean_page

MAX_TEXT = 300_000

_HTML = ("text/html", "application/xhtml+xml")
_META_CHARSET = re.compile(rb"""<meta[^>]{0,200}charset=["']?([\w-]+)""", re.IGNORECASE)
# What pages mean when they name these.
_SUPERSETS = {"iso8859-1": "cp1252", "ascii": "cp1252", "gb2312": "gb18030", "shift_jis": "cp932"}


def read(body: bytes, url: str, media_type: str, charset: str | None) -> Page:
    if body.startswith(b"%PDF"):
        raise JobFailed("it is a PDF, and only web pages and plain text can be read")
    source = _decode(body, charset)
    if "\0" in source[:1024]:
        raise JobFailed("it is neither a web page nor plain text")
    is_html = media_type in _HTML or source.lstrip().lower().startswith(("<!doctype html", "<html"))
    title, text = _extract(source) if is_html else ("", source)
    page = clean_page(title, url, text[:MAX_TEXT])
    if not page.text:
        raise JobFailed("it has no text, or shows it only with JavaScript")
    return page


def _decode(body: bytes, charset: str | None) -> str:
    """In a browser's order: byte order mark, header, meta tag, guess."""
    if body.startswith((codecs.BOM_UTF16_LE, codecs.BOM_UTF16_BE)):
        return body.decode("utf-16", errors="replace")
    meta = _META_CHARSET.search(body, 0, 4096)
    for name in filter(None, (charset, meta and meta[1].decode())):
        with contextlib.suppress(LookupError, ValueError):
            codec = codecs.lookup(name).name
            return body.decode(_SUPERSETS.get(codec, codec), errors="replace")
    try:
        # Not final: the size limit may have cut through the last character.
        return codecs.getincrementaldecoder("utf-8-sig")().decode(body, final=False)
    except UnicodeDecodeError:
        return decode_file(body)


def _extract(source: str) -> tuple[str, str]:
    tree = load_html(source)
    if tree is None:
        # trafilatura refuses a fragment.
        tree = load_html(f"<html><body>{source}</body></html>")
    if tree is None:
        return "", ""
    # On a short page, trafilatura would keep the menu.
    for menu in tree.findall(".//nav"):
        menu.drop_tree()
    title = tree.findtext(".//title") or ""
    return title, trafilatura.extract(tree, fast=True, include_comments=False) or ""
