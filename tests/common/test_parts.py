"""Long strings, cut off a message and put back."""

import pytest
from hypothesis import given
from hypothesis import strategies as st

from breeze.common.errors import InvalidInput, TooLarge
from breeze.common.parts import Tails, message_texts, scatter
from breeze.common.text import SLICE_CHARACTERS, Text
from breeze.v1.chat_pb2 import TextPart
from breeze.v1.store_pb2 import AppendMessageRequest

TIMES = st.sampled_from([0, 1, SLICE_CHARACTERS // 2, SLICE_CHARACTERS, SLICE_CHARACTERS + 1])
STRINGS = st.builds(str.__mul__, st.text("a é日🥧", max_size=3), TIMES)


@given(st.lists(st.text()), st.integers(0, 20))
def test_a_text_is_its_pieces_joined(pieces, count):
    text, joined = Text(), "".join(pieces)
    for piece in pieces[1:]:
        text.add(piece)
    text = text.after("".join(pieces[:1]))
    assert str(text) == "".join(text.slices()) == joined
    assert (len(text), text.size) == (len(joined), len(joined.encode()))
    assert (text.beginning(count), text.blank) == (joined[:count], not joined.strip())


@given(STRINGS, st.lists(STRINGS, max_size=3))
def test_any_strings_cross_whole_in_messages_of_grpcs_default_size(content, images):
    sent, received = Tails(), Tails()
    head = AppendMessageRequest(
        content=sent.cut("content", content), images=sent.cut_each("images", map(Text, images))
    )
    for message in scatter(head, sent):
        assert message.ByteSize() < 4 * 2**20
        received.receive(message.parts)
    received.check(content=1, images=len(images))
    texts = message_texts(head, received)
    assert (list(map(str, texts["content"] + texts["images"])) == [content, *images]) is True


@pytest.mark.parametrize(("field", "item"), [("role", 0), ("images", 2), ("images", -1)])
def test_a_part_that_belongs_nowhere_is_refused(field, item):
    tails = Tails()
    tails.receive([TextPart(field=field, item=item, text="lost")])
    with pytest.raises(InvalidInput, match=field):
        tails.check(content=1, images=2)


def test_parts_past_the_limit_are_refused():
    tails = Tails()
    tails.receive([TextPart(field="content", text="x" * 2**20)] * 96)
    tails.check(content=1)
    tails.receive([TextPart(field="content", text="x")])
    with pytest.raises(TooLarge, match="96 MiB"):
        tails.check(content=1)
