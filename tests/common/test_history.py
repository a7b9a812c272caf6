from hypothesis import given
from hypothesis import strategies as st

from breeze.common.history import HISTORY_BYTES, MARK, MESSAGE_BYTES, clip, cut_history


@given(st.text(st.characters(codec="utf-8"), max_size=200), st.integers(len(MARK), 300))
def test_a_clipped_text_fits_and_keeps_both_ends(text, size):
    clipped = clip(text, size)
    assert len(clipped.encode()) <= size
    if len(text.encode()) <= size:
        assert clipped == text
    else:
        start, end = clipped.split(MARK)
        assert text.startswith(start)
        assert text.endswith(end)
        assert len(clipped.encode()) >= size - 7


def test_a_giant_message_is_clipped_and_hides_nothing():
    giant = "A" + "é" * HISTORY_BYTES + "Z"
    first, clipped, last = cut_history([("user", "Ada"), ("user", giant), ("assistant", "Yes")])
    assert (first.content, first.omitted_bytes, last.content) == ("Ada", 0, "Yes")
    assert (clipped.content[0], clipped.content[-1]) == ("A", "Z")
    assert len(clipped.content.encode()) <= MESSAGE_BYTES
    assert len(clipped.content.encode()) + clipped.omitted_bytes == len(giant.encode())


def test_old_messages_keep_their_role_and_size_and_instructions_their_text():
    quarter = "x" * (HISTORY_BYTES // 4)
    cut = cut_history([("system", "Be brief."), ("assistant", "Hi"), *[("user", quarter)] * 5])
    assert [(each.role, len(each.content), each.omitted_bytes) for each in cut] == [
        ("system", 9, 0),
        ("assistant", 0, 2),
        ("user", 0, len(quarter)),
        *[("user", len(quarter), 0)] * 4,
    ]
