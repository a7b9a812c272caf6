import json

from hypothesis import given
from hypothesis import strategies as st

from breeze.orchestrator.servers.chunks import ChunkReader
from breeze.orchestrator.servers.protocol import Outcome
from tests.fakes.processes import ROOT


def read(data, size=None):
    reader, size = ChunkReader(outcome := Outcome()), size or len(data)
    deltas = [reader.feed(data[start : start + size]) for start in range(0, len(data), size)]
    deltas = list(filter(None, deltas))
    return outcome, "".join(d.reasoning for d in deltas), "".join(d.text for d in deltas)


def captured(name):
    return (ROOT / "tests/fakes/captures" / f"{name}.txt").read_bytes()


def test_ollamas_own_streams_are_read():
    reader, _, text = read(captured("stream_length_usage"))
    assert (text, reader.finish_reason, reader.usage.total_tokens) == (
        "The capital of",
        "length",
        19,
    )
    reader, _, text = read(captured("runner_killed_v1"))
    assert (text, reader.finish_reason) == ("[Singing", None)
    _, reasoning, text = read(captured("think_default_stream"))
    assert reasoning.startswith("I need to recall")
    assert text.endswith(" Paris.")


def test_other_servers_ways_are_read():
    lines = [
        ": keep-alive",
        'data: {"choices": [{"delta": {"role": "assistant", "content": null}}], "usage": null}',
        'data:{"choices": [{"delta": {"reasoning_content": "plan"}}]}',
        'data: {"choices": [{"delta": {"content": "Hi"}}]}',
        'data: {"choices": [{"delta": {}, "finish_reason": "stop"}]}',
        "data: [DONE]",
    ]
    reader, reasoning, text = read("".join(f"{line}\r\n\r\n" for line in lines).encode())
    assert (reasoning, text, reader.finish_reason) == ("plan", "Hi", "stop")


def test_a_broken_character_costs_only_itself():
    content = rb"\ud83d \ud83d\ude00 \\ud83d \uDC00 " + "é".encode()[:1]
    line = b'data: {"choices": [{"delta": {"content": "%s"}}]}\n' % content
    assert read(line)[2] == "\ufffd 😀 \\ud83d \ufffd \ufffd"


@given(st.lists(st.text() | st.just("\ndata: [DONE]\n"), min_size=1), st.integers(1, 90))
def test_text_survives_any_cut_of_the_bytes(tokens, size):
    chunks = ({"choices": [{"delta": {"content": token}}]} for token in tokens)
    lines = (f"data: {json.dumps(chunk, ensure_ascii=False)}\n\n" for chunk in chunks)
    assert read("".join(lines).encode(), size)[2] == "".join(tokens)


def test_a_tool_call_in_pieces_keeps_its_index():
    pieces = [
        {"index": 0, "id": "a", "function": {"name": "f", "arguments": ""}},
        {"index": 1, "id": "b", "function": {"name": "g"}},
        {"index": 0, "function": {"arguments": "{}"}},
        {"index": 1, "id": "b", "function": {"arguments": "[]"}},
    ]
    lines = (json.dumps({"choices": [{"delta": {"tool_calls": [piece]}}]}) for piece in pieces)
    delta = ChunkReader(Outcome()).feed("".join(f"data: {line}\n" for line in lines).encode())
    assert [(c.index, c.arguments) for c in delta.tool_calls] == [
        (0, ""),
        (1, ""),
        (0, "{}"),
        (1, "[]"),
    ]
