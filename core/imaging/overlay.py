"""Heatmaps as pictures."""

import numpy as np
from PIL import Image

from core.imaging.radiograph import Radiograph
from core.imaging.region import Region

OPACITY = 0.6
_LAYER_SIDE = 64
# Clear, through violet and red, to yellow. Lightness rises throughout, for colour-blind eyes.
_STOPS = {
    0.0: (60, 15, 110, 0),
    0.2: (90, 20, 125, 50),
    0.45: (190, 45, 95, 190),
    0.7: (245, 115, 30, 240),
    1.0: (252, 235, 90, 255),
}
_COLOURS = np.stack(
    [
        np.interp(np.linspace(0, 1, 256), list(_STOPS), channel)
        for channel in zip(*_STOPS.values(), strict=True)
    ],
    axis=1,
).astype(np.uint8)


def heat_layer(heatmap: np.ndarray, probability: float) -> Image.Image:
    """A small RGBA picture, to be stretched over the region that the model read.

    Grad-CAM scales every map to the same peak, so an unlikely class is drawn cooler here.
    """
    smooth = Image.fromarray(heatmap).resize((_LAYER_SIDE, _LAYER_SIDE), Image.Resampling.BICUBIC)
    strength = 0.35 + 0.65 * probability**0.5
    levels = np.clip(np.asarray(smooth) * strength, 0, 1) * 255
    return Image.fromarray(_COLOURS[levels.astype(np.uint8)])


def shown(film: Radiograph, side: int = 1024) -> Image.Image:
    picture = film.picture.copy()
    picture.thumbnail((side, side), Image.Resampling.BICUBIC)
    return picture


def overlay(picture: Image.Image, layer: Image.Image, region: Region) -> Image.Image:
    left, top, right, bottom = (
        round(edge * side) for edge, side in zip(region, picture.size * 2, strict=True)
    )
    stretched = layer.resize((right - left, bottom - top), Image.Resampling.BILINEAR)
    result = picture.convert("RGB")
    result.paste(
        stretched, (left, top), stretched.getchannel("A").point(lambda alpha: alpha * OPACITY)
    )
    return result
