"""The key check."""

import hmac
from collections.abc import Sequence

from breeze.common.errors import Unauthenticated
from breeze.common.people import PERSONAL_KEY_PREFIX, not_for_personal_keys

# Files need an owner. For `breeze chat` with the service key it is this id, which is no account's.
TERMINAL_USER = b"breeze chat.".hex()


def _is_one_of(given: str, keys: Sequence[str]) -> bool:
    offered = given.strip().encode()
    return bool(sum(hmac.compare_digest(offered, key.encode()) for key in keys))


def is_personal(given: str, keys: Sequence[str]) -> bool:
    """By its form. Only the store knows whether it is anyone's."""
    return given.strip().startswith(PERSONAL_KEY_PREFIX) and not _is_one_of(given, keys)


def check_key(given: str, keys: Sequence[str]) -> None:
    """Passes only a service key."""
    if is_personal(given, keys):
        raise not_for_personal_keys()
    if not _is_one_of(given, keys):
        raise Unauthenticated(
            "invalid_api_key", "The API key is missing or wrong. Send API_KEY as X-API-Key."
        )
