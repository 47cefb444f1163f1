"""What a model version says of itself: `manifest.json`."""

from datetime import date
from typing import Literal, Self

from pydantic import BaseModel, ConfigDict, Field, JsonValue, model_validator

from core.evaluation.scores import Scores
from core.imaging.preprocessing import Preprocessing

NAME_PATTERN = r"^[a-z0-9]([a-z0-9._-]{0,78}[a-z0-9])?$"
VERSION_PATTERN = r"^[0-9]+(\.[0-9]+)?$"
TRAINED_ON = "trained_on"
"""The tensor, beside the weights, that holds the training and validation films' fingerprints."""


class _Record(BaseModel):
    model_config = ConfigDict(frozen=True, extra="forbid")


class ModelRef(_Record):
    name: str = Field(pattern=NAME_PATTERN)
    version: str = Field(pattern=VERSION_PATTERN)

    @property
    def numbers(self) -> tuple[int, int]:
        major, _, minor = self.version.partition(".")
        return int(major), int(minor or 0)

    def __str__(self) -> str:
        return f"{self.name}@{self.version}"


class BackboneRef(_Record):
    name: str
    sha256: str
    size: int
    """Of the weights file, in bytes."""
    licence: str | None


class TrainingData(_Record):
    dataset: str
    snapshot: str
    """A hash of the training and validation films, with their labels and splits."""
    train: int
    validation: int
    by_source: dict[str, dict[str, int]]
    """Training and validation films by source and class."""


class Manifest(_Record):
    """A model with a backbone and a head, or an ensemble of such models."""

    format: Literal[1] = 1
    name: str = Field(pattern=NAME_PATTERN)
    version: str = Field(pattern=VERSION_PATTERN)
    title: str
    created: date
    classes: tuple[str, ...] = Field(min_length=2)
    recipe: str
    settings: dict[str, JsonValue] = {}
    backbone: BackboneRef | None = None
    preprocessing: Preprocessing | None = None
    head: Literal["pooled"] | None = None
    members: tuple[ModelRef, ...] = ()
    training: TrainingData
    test: Scores | None = None
    licence: str | None = None
    sha256: str = ""
    """Of `weights.safetensors`."""

    @model_validator(mode="after")
    def _is_a_network_or_an_ensemble(self) -> Self:
        parts = {part is None for part in (self.backbone, self.preprocessing, self.head)}
        if parts != {bool(self.members)}:
            raise ValueError("a model has either members, or a backbone, preprocessing and a head")
        return self

    @property
    def ref(self) -> ModelRef:
        return ModelRef(name=self.name, version=self.version)
