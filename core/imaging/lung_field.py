"""Where the lungs lie in a picture."""

from typing import NamedTuple, Self

import numpy as np
from PIL import Image
from scipy import ndimage

from core.imaging.region import Region

_MARGIN = 0.08  # Of the lungs' width and height, on each side.
_EDGE = 1  # Cells of the mask.
_LEAST_AREA, _LEAST_ASPECT = 0.03, 0.5


class LungField(NamedTuple):
    mask: np.ndarray
    """True on lung, stretched over the whole picture."""

    @classmethod
    def of(cls, mask: np.ndarray) -> Self:
        """The two largest patches, and the second only if it is more than a speck."""
        patches, _ = ndimage.label(mask)
        sizes = np.bincount(patches.ravel())[1:]
        kept = [at + 1 for at in np.argsort(-sizes)[:2] if sizes[at] >= 0.1 * sizes.max()]
        return cls(np.isin(patches, kept))

    @property
    def region(self) -> Region | None:
        """Both lungs with a margin. None if what was found cannot be a pair of them."""
        if self.mask.mean() < _LEAST_AREA:
            return None
        rows, columns = (np.flatnonzero(self.mask.any(axis)) for axis in (1, 0))
        start = np.array([columns[0], rows[0]]) / len(self.mask)
        end = np.array([columns[-1] + 1, rows[-1] + 1]) / len(self.mask)
        width, height = size = end - start
        if not _LEAST_ASPECT < width / height < 1.5 / _LEAST_ASPECT:
            return None
        return Region(*np.r_[start - _MARGIN * size, end + _MARGIN * size].clip(0, 1).tolist())

    def within(self, region: Region, side: int) -> np.ndarray:
        """How much of each cell is lung, on a square grid over the region."""
        shades = Image.fromarray(self.mask.astype(np.float32))
        return np.asarray(region.cut(shades, side, Image.Resampling.BILINEAR))

    def or_middle(self) -> "LungField":
        """Where no lungs were found, the middle of the picture stands in for them."""
        return self if self.region else LungField(np.pad(np.ones((44, 44), bool), 10))

    def hidden(self, square: Image.Image, region: Region) -> Image.Image:
        """The region's square, with the lungs smoothly filled in from around them.

        A flat patch with an edge upsets a network so much that it misses even a corner mark.
        """
        side, shades = square.width, np.asarray(square, np.float32)
        wider = LungField(ndimage.binary_dilation(self.mask, iterations=_EDGE))
        cover = wider.within(region, side)
        cover = np.minimum(1, 2 * ndimage.gaussian_filter(cover, side / 80))
        around, weight = (
            ndimage.gaussian_filter(each * (1.001 - cover), side / 12) for each in (shades, 1)
        )
        return Image.fromarray(
            np.rint(shades + cover * (around / weight - shades)).astype(np.uint8)
        )
