"""The key check."""

import hmac
from collections.abc import Sequence

from breeze.common.errors import Unauthenticated

# In the initial metadata of a call that takes a stream, sent before any of it is read.
KEY_ACCEPTED = "x-key-accepted"


def check_key(given: str, keys: Sequence[str]) -> None:
    offered = given.strip().encode()
    if not sum(hmac.compare_digest(offered, key.encode()) for key in keys):
        raise Unauthenticated(
            "invalid_api_key", "The API key is missing or wrong. Send API_KEY as X-API-Key."
        )
