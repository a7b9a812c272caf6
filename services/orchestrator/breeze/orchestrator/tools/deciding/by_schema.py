"""Asks for JSON under a schema. That needs no tool support, and keeps the answer's prompt cache.

A small model gives one answer to every yes-or-no question, but it can sort requests into kinds.
"""

from collections.abc import Iterator, Sequence

from breeze.orchestrator.prompts.markers import inert
from breeze.orchestrator.servers.protocol import Json
from breeze.orchestrator.tools.deciding.grammar import closed, in_words, shape_of
from breeze.orchestrator.tools.deciding.offer import (
    FETCH,
    MAX_QUERY_CHARACTERS,
    SEARCH,
    WIDGET,
    Call,
    Offer,
)

PLAIN = ("chat", "knowledge", "writing")
LIVE = ("current events", "web search")
CHART = "chart or table"
GIVEN = ("given", "knowledge")
PAGE = "about a linked page"
ENOUGH = "nothing more"

_QUERY = {"query": {"type": "string", "minLength": 1, "maxLength": MAX_QUERY_CHARACTERS}}


def request(offer: Offer, prefix: Sequence[Json], message: str, results: str = "") -> Json:
    """`prefix` and `message` are those of the answer, so that one reading serves both."""
    asked = "\n\n".join(filter(None, (message, results, f"---\n{_instruction(offer)}")))
    return _constrained(prefix, asked, {"anyOf": _forms(offer)})


def query_request(prefix: Sequence[Json], message: str) -> Json:
    instruction = (
        'Do not answer yet. Reply as {"query": ...} with the keywords of a web search for that. '
        "Name its subject, so that they make sense without the conversation."
    )
    return _constrained(prefix, f"{message}\n\n---\n{instruction}", closed(_QUERY))


def calls_in(offer: Offer, decided: Json) -> Iterator[Call]:
    need = decided.get("kind")
    if need == CHART:
        yield Call(WIDGET, {})
        need = decided.get("data")
    if need in LIVE:
        yield Call(SEARCH, decided)
    elif need == PAGE:
        numbered = enumerate(offer.links, 1)
        yield from (Call(FETCH, {"url": at.url}) for n, at in numbered if n == decided.get("page"))
    elif isinstance(need, str) and isinstance(arguments := decided.get("arguments"), dict):
        yield Call(need, arguments)
    if decided.get("read") is True:
        yield from (Call(FETCH, {"url": url}) for url in offer.urls)


def _kinds(offer: Offer) -> tuple[list[str], list[tuple[list[str], Json]]]:
    """The kinds that need nothing, and the others with the fields that each must add."""
    sources: list[tuple[list[str], Json]] = []
    if offer.search:
        sources.append((list(LIVE[-1:] if offer.later else LIVE), _QUERY))
    if offer.links:
        sources.append(([PAGE], {"page": {"enum": list(range(1, len(offer.links) + 1))}}))
    sources += [([tool.name], {"arguments": shape_of(tool.parameters)}) for tool in offer.tools]
    return [ENOUGH] if offer.later else list(PLAIN), sources


def _forms(offer: Offer) -> list[Json]:
    plain, sources = _kinds(offer)
    read: Json = {"read": {"type": "boolean"}} if offer.urls else {}
    forms = [{"kind": {"enum": names}, **read, **more} for names, more in [(plain, {}), *sources]]
    if offer.widget:
        chart = {"kind": {"enum": [CHART]}}
        data = [(list(GIVEN), {}), *sources] if sources else []
        forms += [chart | {"data": {"enum": names}} | read | more for names, more in data]
        forms += [] if sources else [chart | read]
    return [closed(form) for form in forms]


def _instruction(offer: Offer) -> str:
    """The schema is not shown to the model, so this names every choice."""
    plain, sources = _kinds(offer)
    kinds = [*plain, *(name for names, _ in sources for name in names), *[CHART] * offer.widget]
    lines = [f"Page {n}: {inert(at.title or at.url[:80])}" for n, at in enumerate(offer.links, 1)]
    for tool in offer.tools:
        arguments = in_words(shape_of(tool.parameters))
        lines.append(f'Tool "{tool.name}": {tool.description} Arguments: {arguments}')
    question = "Which kind of request is that?"
    if offer.later:
        question = "The calls above have been made. What else does the answer need?"
    else:
        # Named last, a tool loses to "knowledge" and to the web.
        kinds = list(dict.fromkeys([*(tool.name for tool in offer.tools), *kinds]))
    names = ", ".join(f'"{kind}"' for kind in kinds)
    # Naming the web here too would make a small model search instead of drawing.
    data = "given, known or live" if offer.search else "given or known"
    data += "".join(f', or "{each[0]}"' for each, _ in sources if each[0] not in LIVE)
    sentences = {
        "The tools know the user's own data.": offer.tools,
        f'Do not answer yet. {question} Reply as {{"kind": ...}} with one of: {names}.': True,
        'Add "read": whether the answer needs the linked page.': offer.urls,
        'For the web, add a "query" of keywords.': offer.search,
        'For a linked page, add the number of the "page".': offer.links,
        'For a tool, add its "arguments".': offer.tools,
        f'For a chart or table, add whether its "data" is {data}.': offer.widget and sources,
    }
    return "\n".join([*lines, " ".join(sentence for sentence, due in sentences.items() if due)])


def _constrained(prefix: Sequence[Json], asked: str, schema: Json) -> Json:
    return {
        "messages": [*prefix, {"role": "user", "content": asked}],
        "response_format": {
            "type": "json_schema",
            "json_schema": {"name": "decision", "schema": schema},
        },
    }
