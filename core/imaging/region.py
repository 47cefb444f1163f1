"""A part of a film."""

from typing import NamedTuple

from PIL import Image


class Region(NamedTuple):
    """A rectangle, in fractions of the film's width and height."""

    left: float = 0.0
    top: float = 0.0
    right: float = 1.0
    bottom: float = 1.0

    @property
    def area(self) -> float:
        return (self.right - self.left) * (self.bottom - self.top)

    def cut(
        self, picture: Image.Image, side: int, how: Image.Resampling = Image.Resampling.BICUBIC
    ) -> Image.Image:
        """Stretched to a square."""
        width, height = picture.size
        box = self.left * width, self.top * height, self.right * width, self.bottom * height
        return picture.resize((side, side), how, box)
