"""Notices a file that `curl -d` has joined into one line, which can still read as a table."""

from pathlib import Path

from maxmargin.errors import Notice
from maxmargin_service.settings import MB

CURLS_DEFAULT_TYPE = "application/x-www-form-urlencoded"
HINT = (
    "The upload has no line break. With curl, send a file as --data-binary @FILE, since -d drops "
    "them."
)
NOTICE = Notice(code="no_line_breaks", detail=f"Read only one row. {HINT}")


def may_be_lost(path: Path, content_type: str) -> bool:
    if content_type != CURLS_DEFAULT_TYPE:
        return False
    with path.open("rb") as file:
        head = file.read(MB)
    # curl drops NUL bytes too, and JSON is whole without its line breaks.
    is_intact = any(mark in head for mark in b"\n\r\0") or head.lstrip().startswith((b"[", b"{"))
    return bool(head) and not is_intact
