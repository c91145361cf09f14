"""Keeps a page on another site from driving a service that has no keys, through a user's browser.

Such a page can send a request across sites, which the browser marks as such. Or it can point its
own DNS name at this machine, and then the request bears that name as its host.
"""

import ipaddress
import socket
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from functools import lru_cache

from maxmargin.errors import quoted
from maxmargin_service.errors import ForbiddenError

PRIVATE_NAMES = ("*.localhost", "*.internal", "*.local", "*.home.arpa")  # nobody can register one


class SiteCheck:
    def __init__(self, allowed_hosts: Iterable[str]) -> None:
        names = map(_name_of, (socket.gethostname(), *allowed_hosts))
        self._patterns = (*PRIVATE_NAMES, *names)

    def check(self, method: str, headers: Mapping[bytes, bytes]) -> None:
        host = headers.get(b"host", b"")
        if not _is_ours(host, self._patterns):
            raise ForbiddenError(
                f"This service has no keys, so it does not answer to the name "
                f"{quoted(host.decode('latin-1'))}. Set MAXMARGIN_API_KEYS, or add the name to "
                "MAXMARGIN_ALLOWED_HOSTS.",
                code="unknown_host",
            )
        if _is_cross_site(method, host, headers):
            raise ForbiddenError(
                "This service has no keys, so it takes no requests from pages of other sites. Set "
                "MAXMARGIN_API_KEYS, or use its own pages.",
                code="cross_site",
            )


def _is_cross_site(method: str, host: bytes, headers: Mapping[bytes, bytes]) -> bool:
    if (site := headers.get(b"sec-fetch-site")) is not None:
        follows_a_link = method == "GET" and headers.get(b"sec-fetch-dest") == b"document"
        return site not in (b"same-origin", b"none") and not follows_a_link
    # Browsers send that header only to loopback and over HTTPS, but this one with every write.
    origin = headers.get(b"origin")
    return origin is not None and origin.partition(b"://")[2].lower() != host.lower()


@lru_cache(maxsize=64)
def _is_ours(host: bytes, patterns: tuple[str, ...]) -> bool:
    """A name with no dot, such as a Compose service's, cannot come from the public DNS."""
    name = _name_of(host.decode("latin-1"))
    try:
        ipaddress.ip_address(name)
    except ValueError:
        return "." not in name or any(fnmatchcase(name, pattern) for pattern in patterns)
    return True


def _name_of(host: str) -> str:
    name = host[1:].partition("]")[0] if host.startswith("[") else host.partition(":")[0]
    return name.lower().removesuffix(".")
