"""What the service refuses, beyond the library's errors. `web/problems.py` gives each a status."""

from maxmargin.errors import MaxmarginError, Notice


class NotFoundError(MaxmarginError):
    code = "not_found"


class UnauthorizedError(MaxmarginError):
    code = "unauthorized"


class ForbiddenError(MaxmarginError):
    code = "forbidden"


class ConflictError(MaxmarginError):
    reasons: list[Notice] | None = None


class RequestTimeoutError(MaxmarginError):
    code = "request_timeout"


class ChildDiedError(MaxmarginError):
    code = "process_died"


class CallNotTakenError(ChildDiedError):
    """The child had died or frozen before the call, so another can take it."""


class UnavailableError(MaxmarginError):
    code = "unavailable"


class QueueFullError(MaxmarginError):
    code = "queue_full"


class StoredFileError(MaxmarginError):
    code = "file_missing"
