"""The store of data sets, job inputs, model files and results: a folder, or a bucket of S3.

Callers read and write local paths either way. Keys are made from ids, never from names. A failure
of the store is an `OSError`.
"""

import errno

from maxmargin_service.outages import DISK_IS_FULL
from maxmargin_service.settings import Settings
from maxmargin_service.storage.folder import FolderStore
from maxmargin_service.storage.store import Store

__all__ = ["Store", "explain_store_failure", "is_in_bucket", "open_store"]


def is_in_bucket(settings: Settings) -> bool:
    return (settings.storage_url or "").startswith("s3:")


def open_store(settings: Settings, retry_s: float = 0) -> Store:
    """`retry_s` is how long reads and writes wait for a server that is down to come back."""
    if not is_in_bucket(settings):
        return FolderStore(settings.storage_folder)
    from maxmargin_service.storage.bucket import BucketStore  # needs the extra `s3`

    scratch = settings.home / "scratch"
    return BucketStore(str(settings.storage_url), scratch, settings.backend_timeout_s, retry_s)


def explain_store_failure(error: OSError) -> str:
    cause = error.strerror or str(error)  # polars gives only the text
    if error.errno in (errno.ENOSPC, errno.EDQUOT) or "No space left" in cause:
        return DISK_IS_FULL
    return f"The store cannot be used: {cause}."
