import json

import msgspec
import pytest
from hypothesis import given
from hypothesis import strategies as st

from breeze.common.large_json import LARGE_BYTES, decode_object

PADDING = b" " * LARGE_BYTES
VALUES = st.recursive(
    st.none() | st.booleans() | st.integers() | st.text(),
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(st.text(), inner, max_size=3),
    max_leaves=8,
)


@given(st.dictionaries(st.text(), VALUES, max_size=4), st.sampled_from([None, 2]))
def test_a_large_object_reads_as_a_small_one_does(value, indent):
    data = json.dumps(value, indent=indent, ensure_ascii=False).encode()
    assert decode_object(bytearray(data + PADDING)) == decode_object(data) == value


@pytest.mark.parametrize("data", [b"[1]", b'{"a": [1,]}', b'{"a": ["\\ud83d"]}', b'{"a": 1} x'])
def test_a_large_object_is_refused_as_a_small_one_is(data):
    for each in (data, data + PADDING):
        with pytest.raises(msgspec.DecodeError):
            decode_object(each)
