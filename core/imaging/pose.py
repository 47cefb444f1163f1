"""The ways in which a film can be sideways, upside down or a negative."""

from dataclasses import replace
from typing import NamedTuple

import numpy as np

from core.imaging.radiograph import Radiograph


class Pose(NamedTuple):
    turns: int = 0
    """Quarter turns, clockwise."""
    negative: bool = False

    def righted(self, film: Radiograph) -> Radiograph:
        """No pixel is lost. A film that is upright already is returned as it is."""
        if self == Pose():
            return film
        pixels, (low, high) = np.rot90(film.pixels, self.turns), film.window
        if self.negative:
            top = np.iinfo(pixels.dtype).max
            pixels, low, high = top - pixels, top - high, top - low
        return replace(film, pixels=pixels, window=(low, high))

    @property
    def words(self) -> str:
        turned = ("", "sideways", "upside down", "sideways")[self.turns]
        return " and ".join(filter(None, ["inverted" * self.negative, turned]))
