"""A provider's answer as pages. One odd entry does not spoil the others."""

import json
import re
from dataclasses import replace
from typing import Any

from breeze.orchestrator.chat.page import Page, clean_page
from breeze.orchestrator.media.html.text import html_text
from breeze.orchestrator.tools.web.dates import day_of
from breeze.orchestrator.tools.web.urls import is_web_url, page_key

MAX_RESULTS = 5
MAX_SNIPPET = 10_000
# Of SearXNG's answers, and of its infoboxes.
MAX_DIRECT = 2

_MARKUP = re.compile(r"</[a-z]+>|<br\b")


def pages_of(answer: dict[str, Any]) -> list[Page]:
    """Direct answers come first. Entries about the same page become one."""
    direct = _entries(answer, "answers") or _entries(answer, "infoboxes")
    listed = _entries(answer, "results") if direct else answer["results"]
    results = filter(None, map(_result, listed[: 10 * MAX_RESULTS]))
    found = [
        *map(_answer, _entries(answer, "answers")[:MAX_DIRECT]),
        *map(_infobox, _entries(answer, "infoboxes")[:MAX_DIRECT]),
        *list(results)[:MAX_RESULTS],
    ]
    pages: dict[str, Page] = {}
    for page in filter(lambda page: page.text, found):
        key = page_key(page.url) if page.url else page.text
        if (same := pages.get(key)) and page.text not in same.text:
            pages[key] = replace(page, text=f"{same.text}\n{page.text}")
        pages.setdefault(key, page)
    return list(pages.values())


def unresponsive(answer: dict[str, Any]) -> str:
    """SearXNG's engines that failed, each with its reason."""
    pairs = (each for each in _entries(answer, "unresponsive_engines") if isinstance(each, list))
    return ", ".join(": ".join(map(str, pair)) for pair in pairs)[:500]


def _result(result: object) -> Page | None:
    title, url, content = (_text(result, key) for key in ("title", "url", "content"))
    if not (is_web_url(url) and (title or content)):
        return None
    date = day_of(_text(result, "publishedDate") or _text(result, "published_date"))
    return replace(clean_page(title, url, content or title), date=date)


def _answer(answer: object) -> Page:
    """It is a string in older versions. Weather and translations have fields of their own."""
    text = answer if isinstance(answer, str) else _text(answer, "answer")
    if not text and isinstance(answer, dict):
        facts = {k: answer[k] for k in ("current", "forecasts", "translations") if answer.get(k)}
        text = json.dumps(facts, ensure_ascii=False) if facts else ""
    return clean_page("The search engine's answer", _url(_text(answer, "url")), text[:MAX_SNIPPET])


def _infobox(box: object) -> Page:
    content = _text(box, "content")
    lines = [html_text(content.encode(errors="replace"))[1] if _MARKUP.search(content) else content]
    for fact in _entries(box, "attributes")[:100]:
        if value := _text(fact, "value"):
            lines.append(f"{_text(fact, 'label')}: {value}")
    url = _url(_text(box, "id"), *(_text(link, "url") for link in _entries(box, "urls")[:10]))
    return clean_page(_text(box, "infobox") or "Facts", url, "\n".join(lines))


def _url(*candidates: str) -> str:
    return next(filter(is_web_url, candidates), "")


def _entries(entry: object, key: str) -> list[object]:
    value = entry.get(key) if isinstance(entry, dict) else None
    return value if isinstance(value, list) else []


def _text(entry: object, key: str) -> str:
    value = entry.get(key) if isinstance(entry, dict) else None
    return str(value).strip()[:MAX_SNIPPET] if type(value) in (str, int, float) else ""
