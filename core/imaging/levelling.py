"""Giving every film the same contrast and sharpness, after Philipsen et al. 2015."""

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

# For each band of detail: the blur that takes it away, at 196 px, and the strength that it gets.
_BANDS = {0.87: 2.8, 1.74: 3.2, 3.48: 4.4, 6.96: 6.0, 13.92: 7.2}
_REST = 25


def levelled(square: Image.Image, lungs: np.ndarray, like: Image.Image) -> Image.Image:
    """Each band is scaled by what gives `like` a set strength within the lungs."""
    rests = np.array([square] if like is square else [square, like], np.float32)
    result, weights = np.full_like(rests[0], 128.5), lungs + 1e-6
    for blur, strength in _BANDS.items():
        coarser = gaussian_filter(rests, blur * square.width / 196, truncate=2.5, axes=(1, 2))
        bands, rests = rests - coarser, coarser
        result += bands[0] * strength / (np.average(abs(bands[-1]), weights=weights) + 0.16)
    result += (rests[0] - rests[-1].mean()) * _REST / (rests[-1].std() + 0.01)
    return Image.fromarray(result.clip(0, 255).astype(np.uint8))
