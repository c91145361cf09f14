"""A store in S3, or in a server that speaks its protocol. Files pass through local scratch."""

import errno
import logging
import os
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager, suppress
from datetime import timedelta
from pathlib import Path
from typing import TypeVar

from obstore import exceptions
from obstore.store import S3Store

from maxmargin.runtime.memory import MB
from maxmargin_service.outages import CircuitBreaker, retry
from maxmargin_service.storage import s3_errors
from maxmargin_service.storage.store import Store, StoredFile

ENDPOINT_VARIABLES = ("AWS_ENDPOINT_URL_S3", "AWS_ENDPOINT_URL", "AWS_ENDPOINT")
CREDENTIAL_VARIABLES = (
    "AWS_ACCESS_KEY_ID",
    "AWS_WEB_IDENTITY_TOKEN_FILE",
    "AWS_CONTAINER_CREDENTIALS_RELATIVE_URI",
    "AWS_CONTAINER_CREDENTIALS_FULL_URI",
)
PART_BYTES = 8 * MB
PARTS_AT_ONCE = 4
PART_TIMEOUT_S = 120

Result = TypeVar("Result")
logger = logging.getLogger(__name__)


class BucketStore(Store):
    def __init__(self, url: str, scratch: Path, timeout_s: float, retry_s: float) -> None:
        super().__init__(scratch)
        self._bucket = _client(url, timeout_s)
        self._for_large_files = _client(url, max(timeout_s, PART_TIMEOUT_S))
        self._retry_s = retry_s
        self._breaker = CircuitBreaker(s3_errors.unreachable)

    def check(self) -> None:
        super().check()
        self.files("absent")

    def files(self, folder: str) -> list[StoredFile]:
        found = self._call(lambda: self._bucket.list(folder).collect())
        return [StoredFile(entry["path"], entry["last_modified"].timestamp()) for entry in found]

    def _publish(self, draft: Path, key: str) -> None:
        bucket = self._bucket
        if draft.stat().st_size > MB:
            # A hang must show sooner than the long timeout would show it.
            self._call_with_retries(lambda: bucket.list("absent").collect())
            bucket = self._for_large_files
        self._call_with_retries(
            lambda: bucket.put(key, draft, chunk_size=PART_BYTES, max_concurrency=PARTS_AT_ONCE)
        )

    @contextmanager
    def _local_copy(self, key: str) -> Iterator[Path]:
        def download(path: Path) -> None:
            with path.open("wb") as file:
                file.writelines(self._bucket.get(key).stream(MB))

        with self.scratch() as folder:
            path = folder / Path(key).name
            self._call_with_retries(lambda: download(path))
            yield path

    def _size(self, key: str) -> int:
        """Reads one byte, since the answer to HEAD could not hold an error's code."""
        return self._call(lambda: self._bucket.get(key, options={"range": (0, 1)}).meta["size"])

    def _remove(self, key: str) -> None:
        with suppress(FileNotFoundError):
            self._call(lambda: self._bucket.delete(key))

    def _call_with_retries(self, action: Callable[[], Result]) -> Result:
        return retry(lambda: self._call(action), self._retry_s)

    def _call(self, action: Callable[[], Result]) -> Result:
        """The library's messages hold addresses, so they go to the log and not to clients."""
        with self._breaker.guard():
            try:
                return action()
            except (FileNotFoundError, exceptions.BaseError) as error:
                cause = str(error).partition("\n\nDebug source")[0]
                is_not_found = isinstance(error, FileNotFoundError | exceptions.NotFoundError)
                failure = s3_errors.as_os_error(cause, is_not_found=is_not_found)
                if not isinstance(failure, FileNotFoundError):
                    logger.warning("The S3 server failed: %s", cause)
                raise failure from None


def endpoint_of(environment: Mapping[str, str]) -> str | None:
    """Raises if a client would have no credentials, and so ask EC2's metadata service in vain."""
    endpoint = next(filter(None, map(environment.get, ENDPOINT_VARIABLES)), None)
    unless_told = "true" if endpoint else "false"
    has_no_role = environment.get("AWS_EC2_METADATA_DISABLED", unless_told).lower() == "true"
    if has_no_role and not any(map(environment.get, CREDENTIAL_VARIABLES)):
        raise OSError(errno.EACCES, "S3 needs AWS_ACCESS_KEY_ID and AWS_SECRET_ACCESS_KEY")
    return endpoint


def _client(url: str, timeout_s: float) -> S3Store:
    """obstore reads the other AWS_* variables itself."""
    endpoint, timeout = endpoint_of(os.environ), timedelta(seconds=timeout_s)
    return S3Store.from_url(
        url.rstrip("/"),
        config={"endpoint": endpoint.rstrip("/")} if endpoint else {},
        client_options={
            "allow_http": (endpoint or "").startswith("http:"),
            "connect_timeout": timeout,
            "read_timeout": timeout,
            "timeout": timedelta(days=1),  # a download may take long, so long as it moves
        },
        retry_config={"max_retries": 3, "retry_timeout": timeout},
    )
