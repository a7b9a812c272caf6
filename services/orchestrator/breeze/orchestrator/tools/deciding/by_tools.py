"""Asks with tool definitions, which suits a model that does not answer the turn."""

from collections.abc import Iterator, Sequence
from datetime import date

from breeze.common.history import clip
from breeze.orchestrator.chat.message import Message
from breeze.orchestrator.prompts.markers import inert
from breeze.orchestrator.servers.protocol import Json
from breeze.orchestrator.tools.deciding.grammar import shape_of
from breeze.orchestrator.tools.deciding.offer import FETCH, SEARCH, WIDGET, Call, Offer, fields

MESSAGE_BYTES = 2000
HISTORY_MESSAGES = 4
EARLIER_MESSAGE_BYTES = 375

# When to call each, and its one argument.
_BUILT_IN = {
    SEARCH: ("the answer needs recent or live facts, or the user asks for a search", "query"),
    WIDGET: ("the user wants a chart, a table, a comparison or a dashboard", ""),
    FETCH: ("the answer needs the page at a URL that the user wrote", "url"),
}


def request(
    offer: Offer, message: str, history: Sequence[Message], today: date, results: str = ""
) -> Json:
    """What seldom changes comes first, for the model's cache."""
    usable = {SEARCH: offer.search, WIDGET: offer.widget, FETCH: offer.readable}
    definitions = []
    # Some templates garble the definitions, so the prompt describes the tools too.
    rules = ["Do not answer the user. Call the tools that the answer to the last message needs."]
    for name, (when, argument) in _BUILT_IN.items():
        if usable[name]:
            given = {argument: {"type": "string"}} if argument else {}
            parameters = {"type": "object", "properties": given, "required": list(given)}
            definitions.append(_definition(name, f"Use if {when}.", parameters))
            arguments = f'the argument "{argument}"' if argument else "no arguments"
            rules.append(f"Call {name}, with {arguments}, if {when}.")
    if offer.search:
        rules.append("A query is a few keywords that make sense without the conversation.")
    if offer.tools:
        definitions += [
            _definition(tool.name, tool.description, shape_of(tool.parameters))
            for tool in offer.tools
        ]
        names = ", ".join(tool.name for tool in offer.tools)
        rules.append(f"These reach the user's own data, and come before the web: {names}.")
        rules += [f"{WIDGET} gets no data: call the tool that has it too."] * offer.widget
    rules.append(
        "Chat, writing, code, maths and well-known facts need no tool: then say only NONE."
    )
    rules.append(f"Today is {today.isoformat()}.")
    if offer.links:
        rules.append(f"{FETCH} can also read these pages from earlier in the conversation:")
        rules += [inert(f"{link.url} {link.title}") for link in offer.links]

    asked = clip(message, MESSAGE_BYTES)
    if offer.later:
        asked = (
            f"{results}\n\n{asked}\n\n---\nThe calls above have been made. "
            "Call a tool only for what is still missing. If nothing is, say only NONE."
        )
    return {
        "messages": [
            {"role": "system", "content": "\n".join(rules)},
            *recent(history),
            {"role": "user", "content": asked},
        ],
        "tools": definitions,
    }


def recent(history: Sequence[Message]) -> list[Json]:
    return [
        {"role": earlier.role, "content": clip(earlier.content, EARLIER_MESSAGE_BYTES)}
        for earlier in history[-HISTORY_MESSAGES:]
        if earlier.role != "system" and earlier.content.strip()
    ]


def calls_in(message: Json) -> Iterator[Call]:
    calls = message.get("tool_calls")
    for call in calls if isinstance(calls, list) else ():
        function = call.get("function") if isinstance(call, dict) else None
        if isinstance(function, dict) and isinstance(name := function.get("name"), str):
            arguments = fields(function.get("arguments") or {})
            if arguments is not None:
                yield Call(name, arguments)


def _definition(name: str, description: str, parameters: Json) -> Json:
    function = {"name": name, "description": description, "parameters": parameters}
    return {"type": "function", "function": function}
