"""The one path from a film to a network's input, for training and for serving."""

from typing import Literal, NamedTuple

import numpy as np
from PIL import Image
from pydantic import BaseModel, ConfigDict, Field

from core.imaging.radiograph import Radiograph


class Region(NamedTuple):
    """A rectangle, in fractions of the film's width and height."""

    left: float = 0.0
    top: float = 0.0
    right: float = 1.0
    bottom: float = 1.0


class Preprocessing(BaseModel):
    """Stretch the film to a square, or cut one from its middle, and normalise it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    size: int = Field(ge=32, le=1024)
    mean: tuple[float, float, float]
    std: tuple[float, float, float]
    fit: Literal["stretch", "crop"] = "stretch"

    def __call__(self, film: Radiograph) -> tuple[np.ndarray, Region]:
        """The (3, size, size) input, and the region of the film that it covers."""
        square, region = self.square(film)
        return self.normalised(square), region

    def square(self, film: Radiograph) -> tuple[Image.Image, Region]:
        (width, height), region = film.picture.size, Region()
        if self.fit == "crop":
            across, down = ((1 - min(width, height) / side) / 2 for side in (width, height))
            region = Region(across, down, 1 - across, 1 - down)
        box = region.left * width, region.top * height, region.right * width, region.bottom * height
        return film.picture.resize((self.size, self.size), Image.Resampling.BICUBIC, box), region

    def normalised(self, square: Image.Image) -> np.ndarray:
        mean, std = np.array([self.mean, self.std], np.float32)[..., None, None]
        return (np.asarray(square, np.float32) / 255 - mean) / std
