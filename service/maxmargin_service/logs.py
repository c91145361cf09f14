"""One line of JSON for each event, or plain text on a terminal."""

import json
import logging
import os
import sys
from contextvars import ContextVar
from datetime import UTC, datetime
from typing import Any

from maxmargin.errors import printable
from maxmargin_service.settings import Settings

REQUEST_ID: ContextVar[str | None] = ContextVar("request_id", default=None)
JOB_ID: ContextVar[str | None] = ContextVar("job_id", default=None)
COLOURS = {"WARNING": "\x1b[1;33m", "ERROR": "\x1b[1;31m", "CRITICAL": "\x1b[1;31m"}


def configure(settings: Settings) -> None:
    os.environ.setdefault("HF_HUB_DISABLE_PROGRESS_BARS", "1")  # they would garble the log
    on_terminal = sys.stderr.isatty()
    as_text = on_terminal if settings.log_format == "auto" else settings.log_format == "text"
    handler = logging.StreamHandler()
    handler.setFormatter(_Text(coloured=on_terminal) if as_text else _Json())
    level = logging.getLevelNamesMapping()[settings.log_level.upper()]
    logging.basicConfig(handlers=[handler], level=max(level, logging.WARNING))
    logging.getLogger("maxmargin_service").setLevel(level)
    logging.captureWarnings(True)
    # DBOS prints in a format of its own, unless its logger already has a handler.
    queue_logger = logging.getLogger("dbos")
    queue_logger.handlers, queue_logger.propagate = [handler], False


def fields(**values: Any) -> dict[str, Any]:
    """Returns a logging call's `extra`, which adds these fields to its JSON line."""
    return {"fields": values}


def _ids() -> dict[str, str]:
    return {variable.name: value for variable in (REQUEST_ID, JOB_ID) if (value := variable.get())}


class _Json(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        line = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "message": record.getMessage(),
            "logger": record.name,
            "pid": record.process,
            **_ids(),
            **getattr(record, "fields", {}),
        }
        if record.exc_info:
            line["exception"] = self.formatException(record.exc_info)
        return json.dumps(line, default=str)


class _Text(logging.Formatter):
    def __init__(self, *, coloured: bool) -> None:
        super().__init__("%(asctime)s %(levelname)-7s [%(process)d] %(message)s", "%H:%M:%S")
        self._colours = COLOURS if coloured else {}

    def formatMessage(self, record: logging.LogRecord) -> str:  # noqa: N802
        line = super().formatMessage(record)
        line += "".join(f" {name}={value}" for name, value in _ids().items() if value not in line)
        line = printable(line, keep="\n")  # it may hold a user's text, such as a label
        colour = self._colours.get(record.levelname)
        return f"{colour}{line}\x1b[0m" if colour else line

    def formatException(self, ei: Any) -> str:  # noqa: N802
        return printable(super().formatException(ei), keep="\n")
