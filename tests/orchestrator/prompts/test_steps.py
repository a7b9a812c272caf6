from hypothesis import given
from hypothesis import strategies as st

from breeze.orchestrator.chat.message import Message
from breeze.orchestrator.prompts.building import as_json
from breeze.orchestrator.prompts.steps import next_step
from breeze.orchestrator.servers.tokens import TokenCounter
from tests.fakes.replies import text_of

COUNTER = TokenCounter()
UNIT = st.sampled_from(["plain words here ", "1234567890", "汉字很多", " ", "."])
TEXT = st.lists(st.builds(str.__mul__, UNIT, st.integers(1, 60)), min_size=1, max_size=3).map(
    "".join
)


@st.composite
def prompts(draw):
    roles = ["system", *["user", "assistant"] * draw(st.integers(0, 3)), "user"]
    images = st.sampled_from([(), (), ("data:a",), ("data:b",)])
    return [
        as_json(Message(role, draw(TEXT), images=draw(images) if role == "user" else ()))
        for role in roles
    ]


def tokens(messages):
    return sum(COUNTER.count(text_of(message)) for message in messages)


@given(prompts(), prompts(), st.integers(0, 8))
def test_short_steps_reach_the_prompt_from_whatever_is_held(wanted, other, shared):
    held, steps = [*wanted[:shared], *other[shared:]], []
    while held != wanted:
        held, _ = next_step(wanted, held, 128, COUNTER)
        assert held[-1]["role"] == "user"
        assert held[: len(held) - 2] == wanted[: len(held) - 2]
        assert not steps or tokens(held) - tokens(steps[-1]) <= 140
        assert len(steps) < tokens(wanted) // 30 + 3 * len(wanted)
        steps.append(held)
