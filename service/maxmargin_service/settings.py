"""Every setting, each of which is also the environment variable MAXMARGIN_<NAME>."""

from pathlib import Path
from urllib.parse import unquote, urlsplit

from pydantic import Field, PositiveFloat, PositiveInt, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict

PREFIX = "MAXMARGIN_"
MB = 2**20


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True)

    host: str = "127.0.0.1"
    port: int = Field(8000, ge=0, le=65535)
    workers: int = Field(1, ge=0)
    api_processes: PositiveInt = 1

    home: Path = Path("maxmargin-data")
    database_url: str | None = None
    storage_url: str | None = None

    threads: PositiveInt | None = None
    memory_mb: PositiveFloat = 2048
    model_cache_mb: PositiveFloat = 2048
    worker_timeout_s: PositiveFloat = 30

    max_upload_mb: PositiveFloat = 4096
    max_request_mb: PositiveFloat = 64
    max_queued_jobs: PositiveInt = 1000
    max_columns: PositiveInt = 20_000
    max_features: int = Field(2**22, ge=1, lt=2**31 - 1)
    max_grid_size: PositiveInt = 1000
    max_classes: int = Field(500, ge=2)

    @field_validator("home")
    @classmethod
    def _absolute(cls, home: Path) -> Path:
        return home.expanduser().resolve()

    @field_validator("storage_url")
    @classmethod
    def _local(cls, url: str | None) -> str | None:
        if url is not None and urlsplit(url).scheme not in ("", "file"):
            raise ValueError("must be a folder, or a file:// URL")
        return url

    @property
    def database(self) -> str:
        return self.database_url or f"sqlite:///{self.home / 'maxmargin.db'}"

    @property
    def storage_folder(self) -> Path:
        if self.storage_url is None:
            return self.home / "store"
        parts = urlsplit(self.storage_url)
        return Path(unquote(parts.path) if parts.scheme else self.storage_url)

    def as_environment(self) -> dict[str, str]:
        values = self.model_dump(exclude_none=True)
        return {PREFIX + name.upper(): str(value) for name, value in values.items()}
