"""Makes an admin key for a service that listens beyond loopback and was given no keys."""

import fcntl
import ipaddress
import logging
import os
import secrets
from pathlib import Path

from maxmargin_service.settings import Settings

ONLY_HERE = (
    "Other machines on this database do not know that key. If several serve the API, give them "
    "all the same MAXMARGIN_API_KEYS."
)

logger = logging.getLogger(__name__)


def with_admin_key(settings: Settings, address: str) -> Settings:
    """Returns the settings for a socket that is bound to this IP address."""
    path = settings.home / "admin-key"
    if settings.has_keys:
        # An operator who adds predict keys must not lose the admin key that was made before.
        if settings.api_keys or not path.exists():
            return settings
    elif settings.open or ipaddress.ip_address(address).is_loopback:
        return settings
    key = _read_or_make(path)
    logger.info("The admin key is in %s", path)
    if settings.database_url is not None:
        logger.warning(ONLY_HERE)
    return settings.model_copy(update={"api_keys": (key,)})


def _read_or_make(path: Path) -> str:
    with os.fdopen(os.open(path, os.O_RDWR | os.O_CREAT, 0o600), "r+") as file:
        fcntl.flock(file, fcntl.LOCK_EX)  # two services may start in one home at once
        if key := file.read().strip():
            return key
        os.fchmod(file.fileno(), 0o600)  # it may have been there, empty
        print(key := secrets.token_hex(32), file=file, flush=True)
        os.fsync(file.fileno())
    # Standard output shows the key at any log level, and keeps it out of the log's JSON.
    print(
        "This service listens beyond loopback and had no keys, so it made an admin key:\n\n"
        f"    {key}\n\n"
        f"Send it as the header Authorization: Bearer KEY. It is kept in {path}.",
        flush=True,
    )
    return key
