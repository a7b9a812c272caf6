"""One JSON object per line. Pass facts as `extra`; never pass chat text or a secret."""

import json
import logging
import re
import secrets
import traceback
from contextvars import ContextVar
from datetime import UTC, datetime

request_id: ContextVar[str] = ContextVar("request_id", default="")

_STANDARD = {*vars(logging.makeLogRecord({})), "message", "color_message"}
_REQUEST_ID = re.compile(r"[A-Za-z0-9._-]{1,64}")
_encode = json.JSONEncoder(default=str, check_circular=False).encode


def adopt_request_id(offered: str) -> str:
    """Logs under the caller's id from here on, or under a new one if that is not a plain id."""
    adopted = offered if _REQUEST_ID.fullmatch(offered) else secrets.token_hex(8)
    request_id.set(adopted)
    return adopted


class JsonFormatter(logging.Formatter):
    def __init__(self, service: str) -> None:
        super().__init__()
        self.service = service

    def format(self, record: logging.LogRecord) -> str:
        line: dict[str, object] = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "service": self.service,
            "message": record.getMessage(),
        }
        if current := request_id.get():
            line["request_id"] = current
        line |= {key: value for key, value in vars(record).items() if key not in _STANDARD}
        if record.exc_info and record.exc_info[0]:
            # An exception's own text may quote what a user wrote.
            line["exception"] = record.exc_info[0].__name__
            line["stack"] = traceback.format_tb(record.exc_info[2])
        return _encode(line)


def configure_logging(service: str, level: str) -> None:
    logging.logThreads = logging.logProcesses = logging.logMultiprocessing = False
    handler = logging.StreamHandler()
    handler.setFormatter(JsonFormatter(service))
    # Libraries log URLs, queries and bodies at their lower levels.
    logging.basicConfig(handlers=[handler], level=logging.ERROR, force=True)
    logging.getLogger("breeze").setLevel(level.upper())
