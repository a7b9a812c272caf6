"""What every service must read alike: a user's id, a personal key and the day of a quota."""

import hashlib
import re
from datetime import UTC, date, datetime, time, timedelta

from breeze.common.errors import Forbidden

PERSONAL_KEY_PREFIX = "bz_"
LONGEST_ID = 256
_ACCOUNT_ID = re.compile(r"[0-9a-fA-F]{24}")


def is_account_id(user_id: str) -> bool:
    return bool(_ACCOUNT_ID.fullmatch(user_id))


def plain_id(user_id: str) -> str:
    """MongoDB reads an id in any case, so a quota or a ban must too."""
    user_id = user_id.strip()[:LONGEST_ID]
    return user_id.lower() if is_account_id(user_id) else user_id


def secret_hash(secret: str) -> str:
    """Keys and sessions are long and random, so a fast hash is safe."""
    return hashlib.sha256(secret.encode()).hexdigest()


def today() -> date:
    return datetime.now(UTC).date()


def end_of(day: date) -> datetime:
    return datetime.combine(day + timedelta(days=1), time(), UTC)


def account_disabled() -> Forbidden:
    return Forbidden(
        "account_disabled",
        "This account is disabled. Ask an administrator.",
        hint="`breeze users enable EMAIL` lets it back in.",
    )


def not_for_personal_keys() -> Forbidden:
    return Forbidden(
        "forbidden", "A personal key cannot do this.", hint="It needs the service key, API_KEY."
    )
