"""What reading a file and training may use. Each is the environment variable MAXMARGIN_<NAME>."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field, PositiveFloat, PositiveInt
from pydantic_settings import BaseSettings, NoDecode, SettingsConfigDict

from maxmargin.runtime import PREFIX


def _split(given: Any) -> Any:
    if not isinstance(given, str):
        return given
    # A list of nothing but commas is a template's mistake, which must not open the service.
    if not (items := [item.strip() for item in given.split(",") if item.strip()]):
        raise ValueError("has no item between its commas")
    return items


CommaSeparated = Annotated[tuple[str, ...], NoDecode, BeforeValidator(_split)]


class Limits(BaseSettings):
    """The service's settings extend these."""

    model_config = SettingsConfigDict(env_prefix=PREFIX, env_ignore_empty=True, frozen=True)

    max_upload_mb: PositiveFloat = 4096
    max_columns: PositiveInt = 100_000
    max_features: int = Field(2**22, ge=1, lt=2**31 - 1)
    max_grid_size: PositiveInt = 1000
    max_classes: int = Field(500, ge=2)
    max_one_hot_width: PositiveInt = 100_000
    max_fit_memory_mb: PositiveFloat | None = None

    encoders: CommaSeparated = ("Xenova/all-MiniLM-L6-v2",)
    threads: PositiveInt | None = None

    def allows_encoder(self, name: str) -> bool:
        """A program may load any encoder that it names. A service holds its callers to the list."""
        return True
