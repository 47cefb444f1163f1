"""The `LIGHTBOX_*` variables."""

from pathlib import Path

from platformdirs import user_data_path
from pydantic import Field, SecretStr, field_validator
from pydantic_settings import BaseSettings, SettingsConfigDict


class Settings(BaseSettings):
    model_config = SettingsConfigDict(env_prefix="LIGHTBOX_", env_ignore_empty=True)

    home: Path = Field(default_factory=lambda: user_data_path("lightbox", appauthor=False))
    examples: Path | None = None
    admin_name: str = "admin"
    admin_password: SecretStr | None = None
    worker: bool = True

    @field_validator("home", "examples")
    @classmethod
    def _absolute(cls, path: Path | None) -> Path | None:
        return path and path.expanduser().resolve()
