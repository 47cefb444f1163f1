"""A decoded film."""

import hashlib
from dataclasses import dataclass, field
from functools import cached_property

import numpy as np
from PIL import Image

from core.imaging.limits import UnreadableFilm

Window = tuple[int, int]

# A few hot pixels would otherwise set the contrast of the whole film.
_CLIPPED_SHARE = 0.001
_LEAST_SPAN = 128  # An 8-bit film has no strays.
_PICTURE_SIDE = 1024


@dataclass(frozen=True, eq=False)
class Radiograph:
    """An upright grey film, bone bright, at the depth that its file had.

    `window` gives the pixel values shown as black and as white.
    """

    pixels: np.ndarray
    window: Window
    tags: dict[str, str] = field(default_factory=dict)
    patient: tuple[str, str] | None = field(default=None, repr=False)
    """Issuer and id from a DICOM. Only their keyed hash is ever stored."""

    @cached_property
    def digest(self) -> str:
        """The film's identity: equal for files that decode to the same film."""
        digest = hashlib.sha256(f"{self.pixels.shape}{self.window}".encode())
        digest.update(np.ascontiguousarray(self.pixels).data)
        return digest.hexdigest()

    @cached_property
    def picture(self) -> Image.Image:
        """The windowed film in 8 bits, shrunk by a whole factor to under 2,048 pixels a side."""
        low, high = self.window
        levels = np.arange(np.iinfo(self.pixels.dtype).max + 1)
        table = np.rint(np.clip((levels - low) / (high - low), 0, 1) * 255).astype(np.uint8)
        picture = Image.fromarray(table[self.pixels])
        return picture.reduce(max(1, max(picture.size) // _PICTURE_SIDE))


def fit_window(pixels: np.ndarray, asked: tuple[float, float] | None = None) -> Window:
    """The range that the pixels fill, narrowed to the file's own window where they overlap."""
    step = max(1, min(pixels.shape) // 512)
    counts = np.bincount(pixels[::step, ::step].ravel())
    low, high = _central(_without_strays(counts), _CLIPPED_SHARE)
    if low == high:
        raise UnreadableFilm("The picture is blank: it is one constant shade.")
    if asked is not None:
        narrowed = max(low, round(asked[0])), min(high, round(asked[1]))
        if narrowed[0] < narrowed[1]:
            return narrowed
    return low, high


def _central(counts: np.ndarray, share: float) -> Window:
    total = counts.cumsum()
    low, high = np.searchsorted(total, np.array([share, 1 - share]) * total[-1])
    return int(low), int(high)


def _without_strays(counts: np.ndarray) -> np.ndarray:
    """Drop levels far from the anatomy's: padding, or text at 65,535 on a 12-bit film."""
    inner = counts.copy()
    inner[np.flatnonzero(counts)[[0, -1]]] = 0  # Padding and text may be a large share of all.
    low, high = _central(inner, 0.02)
    if high - low < _LEAST_SPAN:
        return counts
    levels, reach = np.arange(len(counts)), 2 * (high - low)
    return np.where((low - reach <= levels) & (levels <= high + reach), counts, 0)


def to_levels(values: np.ndarray) -> tuple[np.ndarray, float, float]:
    """Map any numbers to 16 bits as `(values - offset) * scale`; return levels, offset and scale.

    Whole numbers that span at most 16 bits keep their steps.
    """
    finite = np.isfinite(values)
    if not finite.any():
        raise UnreadableFilm("The picture is blank: none of its pixels is a number.")
    offset = float(values[finite].min())
    shifted = np.where(finite, values.astype(np.float64) - offset, 0)
    span = float(shifted.max())
    scale = 1.0 if span <= 65535 and (shifted == np.rint(shifted)).all() else 65535 / span
    return np.rint(shifted * scale).astype(np.uint16), offset, scale


def to_grey(samples: np.ndarray) -> np.ndarray:
    """Luma of (height, width, channels) samples, with any alpha laid over black."""
    if samples.ndim == 2:
        return samples
    channels = samples.shape[2]
    weights = (0.299, 0.587, 0.114) if channels >= 3 else (1.0,)
    grey = np.zeros(samples.shape[:2], np.float32)
    for channel, weight in enumerate(weights):
        grey += np.float32(weight) * samples[..., channel]
    whole = samples.dtype.kind in "iu"
    if channels in (2, 4):
        grey *= samples[..., -1] / np.float32(np.iinfo(samples.dtype).max if whole else 1)
    return np.rint(grey).astype(samples.dtype) if whole else grey
