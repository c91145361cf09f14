"""Sends requests, tries them again where that is safe, and turns refusals into errors."""

import warnings
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from pathlib import Path
from time import monotonic, sleep
from typing import Any, BinaryIO, TypeAlias
from urllib.parse import quote

import httpx
import orjson

from maxmargin.errors import MaxmarginError, MaxmarginWarning, Notice

Json: TypeAlias = dict[str, Any]

TIMEOUT = httpx.Timeout(None, connect=10)  # reading a large upload can take the service minutes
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
        super().__init__(detail)
        self.code = code


def issue_warning(notice: Notice) -> None:
    warnings.warn(ServiceWarning(notice["detail"], notice["code"]), stacklevel=2)


def segment(text: object) -> str:
    """A user's text as one part of a path."""
    return quote(str(text), safe="@").replace(".", "%2E" if not str(text).strip(".") else ".")


class Transport:
    def __init__(
        self, url: str, api_key: str | None, retry_s: float, on_warning: Callable[[Notice], None]
    ) -> None:
        headers = {"Authorization": f"Bearer {api_key.strip()}"} if api_key else {}
        self.url = url if "://" in url else f"http://{url}"
        try:
            self.http = httpx.Client(base_url=self.url, headers=headers, timeout=TIMEOUT)
        except (httpx.InvalidURL, UnicodeError) as error:
            raise ServiceError(
                f"The address or the key is wrong: {error}.", code="unreachable"
            ) from None
        self._retry_s, self._on_warning, self._was_reached = retry_s, on_warning, False

    def warn(self, notices: Iterable[Notice]) -> None:
        for notice in {notice["detail"]: notice for notice in notices}.values():
            self._on_warning(notice)

    def open(
        self,
        method: str,
        path: str,
        query: Json | None = None,
        *,
        body: Any = None,
        may_repeat: bool = False,
        **options: Any,
    ) -> "closing[httpx.Response]":
        """The answer, with its body unread. `may_repeat` says that sending it twice does no harm.

        A request for `content` or `files` must give them as what can be read again.
        """
        if body is not None:
            options["content"] = orjson.dumps(
                body, _plain, orjson.OPT_SERIALIZE_NUMPY | orjson.OPT_NON_STR_KEYS
            )
            options["headers"] = {"Content-Type": "application/json", **options.get("headers", {})}
        query = {name: value for name, value in (query or {}).items() if value is not None}
        may_repeat |= method in ("GET", "PUT")
        deadline, pause = monotonic() + self._retry_s, FIRST_PAUSE_S
        while True:
            try:
                request = self.http.build_request(method, path, params=query, **options)
                response = self.http.send(request, stream=True)
                self._was_reached = True
                if response.is_success:
                    return closing(response)
                error, status = _refusal(response), response.status_code
                may_retry = status == BUSY or (may_repeat and status in UNAVAILABLE)
                asked = response.headers.get("Retry-After", "")
                wait_s = float(asked) if asked.isdecimal() else pause
            except httpx.TransportError as cause:
                error, wait_s = self._unreachable(cause), pause
                may_retry = self._was_reached and (may_repeat or isinstance(cause, UNSENT))
            if not may_retry or monotonic() + wait_s > deadline:
                raise error
            sleep(wait_s)
            pause = min(2 * pause, MAX_PAUSE_S)

    def json(self, method: str, path: str, query: Json | None = None, **options: Any) -> Any:
        with self.open(method, path, query, **options) as response:
            content = b"".join(self.chunks(response))
        try:
            return orjson.loads(content) if content else None
        except orjson.JSONDecodeError:
            detail = f"What answers at {self.url} is not Maxmargin. Check the address."
            raise ServiceError(detail, code="unreachable") from None

    def items(self, path: str, query: Json) -> list[Json]:
        """All the pages of a list, or its first `limit` items."""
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

    def download(self, path: str, query: Json, target: str | Path | BinaryIO) -> None:
        """A file is replaced only once all of it has come."""
        if not isinstance(target, str | Path):
            with self.open("GET", path, query) as response:
                target.writelines(self.chunks(response))
            return None
        if Path(target).exists() and not Path(target).is_file():  # such as a pipe
            with Path(target).open("wb") as file:
                return self.download(path, query, file)
        partial = Path(target).with_name(f"{Path(target).name}.part")
        try:
            with partial.open("wb") as file:
                self.download(path, query, file)
            partial.replace(target)
        finally:
            partial.unlink(missing_ok=True)

    def chunks(self, response: httpx.Response) -> Iterator[bytes]:
        try:
            yield from response.iter_bytes()
        except httpx.TransportError as cause:
            raise self._unreachable(cause) from None

    def _unreachable(self, cause: Exception) -> ServiceError:
        remedy = (
            "A job goes on without this client."
            if self._was_reached
            else "Start one with `maxmargin serve`, or give its address in MAXMARGIN_URL."
        )
        return ServiceError(
            f"No service answers at {self.url} ({cause}). {remedy}", code="unreachable"
        )


def _plain(value: Any) -> Any:
    """What orjson does not know: other arrays, pandas' timestamps and decimals."""
    if hasattr(value, "isoformat"):
        return value.isoformat()
    return value.tolist() if hasattr(value, "tolist") else float(value)


def _refusal(response: httpx.Response) -> ServiceError:
    with closing(response):
        content, status = response.read(), response.status_code
    try:
        problem = orjson.loads(content)
        return ServiceError(
            problem.get("detail") or problem["error"], code=problem.get("code"), status=status
        )
    except (orjson.JSONDecodeError, AttributeError, KeyError):  # a proxy's page, say
        detail = f"{response.url.host} answered {status} {response.reason_phrase}."
        return ServiceError(detail, code="http_error", status=status)
