"""Every setting, each of which is also the environment variable MAXMARGIN_<NAME>."""

import re
from pathlib import Path
from typing import Any, Literal
from urllib.parse import quote, unquote, urlsplit

from pydantic import Field, PositiveFloat, PositiveInt, ValidationInfo, field_validator

from maxmargin.runtime import PREFIX
from maxmargin.runtime.limits import CommaSeparated, Limits
from maxmargin.runtime.memory import MB, machine_memory
from maxmargin_service import defaults

PATH_PREFIX_PATTERN = r"^(/[A-Za-z0-9_~-][A-Za-z0-9._~-]*)*/?$"
ROUTE_PREFIXES = ("/v1", "/v2", "/console", "/docs", "/health", "/metrics")
# Kubernetes gives every pod these for each Service, whose name may begin as our prefix does.
SERVICE_LINK = re.compile(r".*_(SERVICE_HOST|SERVICE_PORT_.+|PORT|PORT_\d+_(TCP|UDP|SCTP).*)")
MAX_DEFAULT_BUDGET_MB = 2048
MAX_BUDGET_SHARE = 3 / 4  # of the memory, for all processes of one kind together


def _budget_mb(share: float) -> Any:
    """This default leaves room for the rest, also in a small container."""
    return Field(default_factory=lambda: min(MAX_DEFAULT_BUDGET_MB, share * machine_memory() / MB))


class Settings(Limits):
    host: str = defaults.HOST
    port: int = Field(defaults.PORT, ge=0, le=65535)
    workers: int = Field(defaults.WORKERS, ge=0)
    api_processes: PositiveInt = defaults.API_PROCESSES
    child_processes: PositiveInt = 2
    child_timeout_s: float = Field(10, ge=2, le=86_400)
    path_prefix: str = Field("", pattern=PATH_PREFIX_PATTERN)
    client_timeout_s: float = Field(60, gt=0, le=86_400)

    home: Path = defaults.HOME
    database_url: str | None = Field(None, repr=False)
    storage_url: str | None = None
    backend_timeout_s: float = Field(5, ge=1, le=3600)
    job_retention_days: float = Field(30, gt=0, le=36_500)
    prediction_log_days: float = Field(90, gt=0, le=36_500)
    prediction_log_mb: PositiveFloat = 1024
    max_tries: PositiveInt = 3

    api_keys: CommaSeparated = Field((), repr=False)
    predict_keys: CommaSeparated = Field((), repr=False)
    open: bool = False
    allowed_hosts: CommaSeparated = ()

    log_format: Literal["auto", "json", "text"] = "auto"
    log_level: Literal["debug", "info", "warning", "error"] = "info"

    memory_mb: PositiveFloat = _budget_mb(1 / 2)
    model_cache_mb: PositiveFloat = _budget_mb(1 / 4)
    worker_timeout_s: float = Field(30, gt=0, le=86_400)

    max_request_mb: PositiveFloat = 64
    max_json_depth: int = Field(32, ge=8, le=128)
    max_queued_jobs: PositiveInt = 1000
    max_waiting_requests: int = Field(256, ge=0)

    @field_validator("port", mode="before")
    @classmethod
    def _not_a_service_link(cls, given: Any) -> Any:
        """A Kubernetes Service named maxmargin sets this variable to its own address."""
        return defaults.PORT if str(given).startswith(("tcp://", "udp://", "sctp://")) else given

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().resolve()

    @field_validator("path_prefix")
    @classmethod
    def _distinct_prefix(cls, prefix: str) -> str:
        if "/".join(prefix.split("/")[:2]) in ROUTE_PREFIXES:
            raise ValueError(f"must not begin as a route does, with {', '.join(ROUTE_PREFIXES)}")
        return prefix.rstrip("/")

    @field_validator("memory_mb", "model_cache_mb")
    @classmethod
    def _within_memory(cls, budget_mb: float, info: ValidationInfo) -> float:
        """A smaller budget is only slower, and one that cannot be had gets its process killed."""
        kind = "workers" if info.field_name == "memory_mb" else "api_processes"
        n_processes: int = info.data.get(kind) or 1
        return min(budget_mb, MAX_BUDGET_SHARE * machine_memory() / MB / n_processes)

    @field_validator("storage_url")
    @classmethod
    def _known_store(cls, url: str | None) -> str | None:
        parts = urlsplit(url or "")
        if parts.scheme not in ("", "file") and not (parts.scheme == "s3" and parts.netloc):
            raise ValueError("must be a folder, a file:// URL, or s3://bucket/prefix")
        return url

    @field_validator("database_url")
    @classmethod
    def _known_database(cls, url: str | None) -> str | None:
        if url is None or url.startswith("sqlite:///"):
            return url
        scheme, _, rest = url.partition("://")
        if scheme not in ("postgres", "postgresql", "postgresql+psycopg"):
            raise ValueError("must be postgresql://user:password@host/name, or sqlite:///path")
        # Only the last @ before the path ends the password.
        rest = re.sub(r"@(?=[^/?]*@)", "%40", rest)
        return f"postgresql+psycopg://{rest}"

    @field_validator("log_format", "log_level", mode="before")
    @classmethod
    def _any_case(cls, given: str) -> str:
        return given.lower()

    @property
    def has_keys(self) -> bool:
        return bool(self.api_keys or self.predict_keys)

    @property
    def database(self) -> str:
        return self.database_url or f"sqlite:///{quote(str(self.database_file))}"

    @property
    def database_file(self) -> Path:
        return self.home / "maxmargin.db"

    @property
    def storage_folder(self) -> Path:
        if self.storage_url is None:
            return self.home / "store"
        parts = urlsplit(self.storage_url)
        return Path(unquote(parts.path) if parts.scheme else self.storage_url)

    def allows_encoder(self, name: str) -> bool:
        return name in self.encoders

    def as_environment(self) -> dict[str, str]:
        values = self.model_dump(exclude_none=True)
        return {
            PREFIX + name.upper(): ",".join(value) if isinstance(value, tuple) else str(value)
            for name, value in values.items()
        }
