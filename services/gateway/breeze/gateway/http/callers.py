"""Who is calling, and what they may call.

Whoever holds the service key is trusted to name the user. A personal key names its owner.
"""

from dataclasses import dataclass
from enum import Enum, auto

from starlette.datastructures import Headers

from breeze.common.errors import InvalidInput
from breeze.common.keys import check_key, is_personal
from breeze.common.people import LONGEST_ID, not_for_personal_keys, plain_id
from breeze.gateway.backends import Backends


@dataclass(frozen=True)
class Header:
    name: str
    description: str

    def read(self, headers: Headers) -> str:
        value = headers.get(self.name, "").strip()
        if len(value) > LONGEST_ID:
            raise InvalidInput(
                "invalid_header", f"{self.name} is longer than {LONGEST_ID} characters."
            )
        return value


USER_ID = Header("X-User-Id", "Whose data, rate limit and place in the queue the request uses.")
SESSION_ID = Header("X-Session-Id", "Keeps a conversation on one replica; for traces.")
IDEMPOTENCY_KEY = Header("Idempotency-Key", "A repeat with the same key stores nothing twice.")


class Access(Enum):
    # Needs no key.
    OPEN = auto()
    # A key, with or without a user.
    KEY = auto()
    # A key and a user.
    USER = auto()
    # The service key, for what is no one user's.
    SERVICE = auto()
    # The service key and a user, for changes to the account.
    ACCOUNT = auto()
    # The service key, alone or with an admin. The store checks the role.
    ADMIN = auto()

    @property
    def needs_user(self) -> bool:
        return self in (Access.USER, Access.ACCOUNT)


@dataclass(frozen=True)
class Caller:
    user_id: str = ""
    address: str = ""
    has_personal_key: bool = False

    @property
    def allowance(self) -> str:
        """Whose rate limit a request uses. X-Forwarded-For is not read: anyone can write it."""
        return f"user:{self.user_id}" if self.user_id else f"address:{self.address}"


async def identify(headers: Headers, address: str, to: Backends) -> Caller:
    """The middleware calls this once, for every request but those to an open route."""
    scheme, _, token = headers.get("authorization", "").partition(" ")
    key = headers.get("x-api-key") or (token if scheme.lower() == "bearer" else "")
    if is_personal(key, to.settings.api_key):
        return Caller(await to.accounts.owner(key.strip(), address), address, has_personal_key=True)
    check_key(key, to.settings.api_key)
    await to.accounts.refuse_disabled(user_id := plain_id(USER_ID.read(headers)))
    return Caller(user_id, address)


def permit(caller: Caller, access: Access) -> None:
    if caller.has_personal_key and access not in (Access.KEY, Access.USER):
        raise not_for_personal_keys()
    if access.needs_user and not caller.user_id:
        raise InvalidInput("missing_user", "This route needs the user's id in X-User-Id.")
