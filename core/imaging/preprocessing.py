"""The one path from a film to a network's input, for training and for serving."""

from collections.abc import Callable
from typing import Literal

import numpy as np
from PIL import Image
from pydantic import BaseModel, ConfigDict, Field

from core.imaging.levelling import levelled
from core.imaging.lung_field import LungField
from core.imaging.radiograph import Radiograph
from core.imaging.region import Region

Fit = Literal["stretch", "crop", "lungs"]


class Preprocessing(BaseModel):
    """Stretch the film, its middle or its lungs to a square, and normalise it."""

    model_config = ConfigDict(frozen=True, extra="forbid")

    size: int = Field(ge=32, le=1024)
    mean: tuple[float, float, float]
    std: tuple[float, float, float]
    fit: Fit = "stretch"
    level: bool = False

    def square(
        self, film: Radiograph, lungs: Callable[[], LungField], hide_lungs: bool = False
    ) -> tuple[Image.Image, Region]:
        """With the region of the film that it covers."""
        (width, height), region = film.picture.size, Region()
        if self.fit == "crop":
            across, down = ((1 - min(width, height) / side) / 2 for side in (width, height))
            region = Region(across, down, 1 - across, 1 - down)
        elif self.fit == "lungs":
            region = lungs().region or region
        square = whole = region.cut(film.picture, self.size)
        if hide_lungs:  # First, since levelling spreads what is in the lungs beyond their edge.
            square = lungs().or_middle().hidden(whole, region)
        if self.level:
            square = levelled(square, lungs().or_middle().within(region, self.size), whole)
        return square, region

    def normalised(self, square: Image.Image) -> np.ndarray:
        mean, std = np.array([self.mean, self.std], np.float32)[..., None, None]
        return (np.asarray(square, np.float32) / 255 - mean) / std
