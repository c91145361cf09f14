"""Sends requests, tries them again where that is safe, and turns refusals into errors."""

import copy
import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, suppress
from email.utils import mktime_tz, parsedate_tz
from time import monotonic, sleep, time
from typing import Any, Self, TypeAlias, TypeVar
from urllib.parse import quote

import httpx
import orjson

from maxmargin.data.cell_values import plain_value
from maxmargin.errors import MaxmarginError, MaxmarginWarning, Notice, printable
from maxmargin.runtime.files import Target, replacing

Json: TypeAlias = dict[str, Any]
T = TypeVar("T")

CONNECT_TIMEOUT_S = 10
HURRIED_TIMEOUT_S = 5
READ_BYTES_PER_S = 1e6  # a low guess, since the service reads an upload before it answers
MAX_WAIT_S = 86_400  # that a request may ask the service to wait for a job
BUSY = 429  # for which nothing was done
UNAVAILABLE = (502, 503, 504)
UNSENT = (httpx.ConnectError, httpx.ConnectTimeout)
FIRST_PAUSE_S, MAX_PAUSE_S = 0.2, 5.0
PAGE_SIZE = 1000


class ServiceError(MaxmarginError):
    """`code` and `detail` are the service's. `status` is None if it gave no answer."""

    def __init__(self, detail: str, *, code: str | None = None, status: int | None = None) -> None:
        super().__init__(detail, code=code)
        self.status = status


class ServiceWarning(MaxmarginWarning):
    """One of the service's warnings, with its `code`."""

    def __init__(self, detail: str, code: str = "") -> None:
        super().__init__(printable(detail))
        self.code = code


def issue_warning(notice: Notice) -> None:
    warnings.warn(ServiceWarning(notice["detail"], notice["code"]), stacklevel=2)


def segment(text: object) -> str:
    """Quotes a user's text as one part of a path."""
    return quote(str(text), safe="@").replace(".", "%2E" if not str(text).strip(".") else ".")


def to_json(value: Any) -> bytes:
    return orjson.dumps(value, plain_value, orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS)


class Transport:
    def __init__(
        self,
        url: str,
        api_key: str | None,
        retry_s: float,
        timeout_s: float,
        on_warning: Callable[[Notice], None],
    ) -> None:
        headers = {"Authorization": f"Bearer {api_key.strip()}"} if api_key else {}
        self.url = url if "://" in url else f"http://{url}"
        try:
            self.http = httpx.Client(base_url=self.url, headers=headers, timeout=timeout_s)
        except (httpx.InvalidURL, UnicodeError) as error:
            raise ServiceError(
                f"The address or the key is wrong: {error}.", code="unreachable"
            ) from None
        self._retry_s, self._timeout_s = retry_s, timeout_s
        self._on_warning, self._was_reached = on_warning, False

    def hurried(self) -> Self:
        """Returns a transport that makes one short try, for a user who has pressed Ctrl-C."""
        hurried = copy.copy(self)
        hurried._retry_s, hurried._timeout_s = 0, min(self._timeout_s, HURRIED_TIMEOUT_S)
        return hurried

    def warn(self, notices: Iterable[Notice]) -> None:
        for notice in {notice["detail"]: notice for notice in notices}.values():
            self._on_warning(notice)

    def send(
        self,
        request: httpx.Request,
        read: Callable[[httpx.Response], T],
        *,
        may_repeat: bool = False,
    ) -> T:
        """Returns what `read` makes of the answer. With `may_repeat`, sending twice is safe."""
        may_repeat |= request.method in ("GET", "PUT")
        deadline, pause = None, FIRST_PAUSE_S
        while True:
            try:
                with closing(self.http.send(request, stream=True)) as response:
                    self._was_reached = True
                    if response.is_success:
                        return read(response)
                    error, status = _refusal(response), response.status_code
                may_retry = status == BUSY or (may_repeat and status in UNAVAILABLE)
                wait_s = max(pause, _retry_after_s(response.headers))
            except httpx.RequestError as cause:
                error, wait_s = self._unreachable(cause), pause
                may_retry = self._was_reached and (may_repeat or isinstance(cause, UNSENT))
            deadline = deadline or monotonic() + self._retry_s  # a long first try takes none of it
            if not may_retry or monotonic() + wait_s > deadline:
                raise error
            sleep(wait_s)
            pause = min(2 * pause, MAX_PAUSE_S)

    def request(
        self, method: str, path: str, query: Json | None = None, *, body: Any = None, **options: Any
    ) -> httpx.Request:
        """The options `content` and `files` must be what can be read again, for another try."""
        if body is not None:
            options["content"] = to_json(body)
            options["headers"] = {"Content-Type": "application/json", **options.get("headers", {})}
        given = {name: value for name, value in (query or {}).items() if value is not None}
        params = httpx.URL(path).params.merge(given)  # httpx would replace the path's own
        request = self.http.build_request(method, path, params=params, **options)
        timeout_s = (
            self._timeout_s + int(request.headers.get("Content-Length", 0)) / READ_BYTES_PER_S
        )
        with suppress(ValueError):  # the service words what is wrong with it
            timeout_s += max(0, min(float(params.get("wait", 0)), MAX_WAIT_S))
        connect_s = min(self._timeout_s, CONNECT_TIMEOUT_S)
        request.extensions["timeout"] = httpx.Timeout(timeout_s, connect=connect_s).as_dict()
        return request

    def json(self, *route: Any, may_repeat: bool = False, **options: Any) -> Any:
        """Returns the answer to the `request` of these arguments."""
        request = self.request(*route, **options)
        content = self.send(request, httpx.Response.read, may_repeat=may_repeat)
        try:
            return orjson.loads(content) if content else None
        except orjson.JSONDecodeError:
            detail = f"What answers at {self.url} is not Maxmargin. Check the address."
            raise ServiceError(detail, code="unreachable") from None

    def items(self, path: str, query: Json) -> list[Json]:
        """Returns all the pages of a list, or its first `limit` items."""
        most, items = query.get("limit") or float("inf"), list[Json]()
        while True:
            span = {
                "offset": query.get("offset", 0) + len(items),
                "limit": min(PAGE_SIZE, most - len(items)),
            }
            page = self.json("GET", path, query | span)
            items += page["items"]
            if not page["items"] or len(items) >= min(most, page["total"] - query.get("offset", 0)):
                return items

    def download(
        self, path: str, query: Json, target: Target, method: str = "GET", **options: Any
    ) -> None:
        """The target is written only once all of it has come."""

        def save(response: httpx.Response) -> None:
            with draft.open("wb") as file:
                file.writelines(response.iter_bytes())
            self.warn(orjson.loads(response.headers.get("Maxmargin-Warnings", "[]")))

        with replacing(target) as draft:
            self.send(self.request(method, path, query, **options), save, may_repeat=True)

    def lines(self, path: str) -> Iterator[str]:
        """Yields the lines of a stream, until it ends or is cut."""
        with suppress(httpx.RequestError), self.http.stream("GET", path) as response:
            yield from response.iter_lines()

    def _unreachable(self, cause: Exception) -> ServiceError:
        remedy = (
            "A job goes on without this client."
            if self._was_reached
            else "Start one with `maxmargin serve`, or give its address in MAXMARGIN_URL."
        )
        if isinstance(cause, httpx.ReadTimeout | httpx.WriteTimeout):
            remedy = "If it is only slow, raise the client's timeout_s."
        return ServiceError(
            f"No service answers at {self.url} ({cause}). {remedy}", code="unreachable"
        )


def _retry_after_s(headers: httpx.Headers) -> float:
    """The header has seconds or a date, which counts from the sender's own clock."""
    if (asked := headers.get("Retry-After", "")).isdecimal():
        return float(asked)
    then, now = parsedate_tz(asked), parsedate_tz(headers.get("Date"))
    with suppress(ValueError, OverflowError):  # of a year that no calendar has
        if then:
            return mktime_tz(then) - (mktime_tz(now) if now else time())
    return 0


def _refusal(response: httpx.Response) -> ServiceError:
    content, status = response.read(), response.status_code
    try:
        problem = orjson.loads(content)
        return ServiceError(
            problem.get("detail") or problem["error"], code=problem.get("code"), status=status
        )
    except (orjson.JSONDecodeError, AttributeError, KeyError):  # a proxy's page, say
        detail = f"{response.url.host} answered {status} {response.reason_phrase}."
        return ServiceError(detail, code="http_error", status=status)
