"""Giving every film the same contrast and sharpness, after Philipsen et al. 2015."""

import numpy as np
from PIL import Image
from scipy.ndimage import gaussian_filter

# For each band of detail: the blur that takes it away, at 196 px, and the strength that it gets.
_BANDS = {0.87: 2.8, 1.74: 3.2, 3.48: 4.4, 6.96: 6.0, 13.92: 7.2}
_REST = 25


def levelled(square: Image.Image, lungs: np.ndarray) -> Image.Image:
    """Each band is scaled to a set strength within the lungs. `lungs` weighs the pixels."""
    rest, weights = np.asarray(square, np.float32), lungs + 1e-6
    result = np.full_like(rest, 128.5)
    for blur, strength in _BANDS.items():
        coarser = gaussian_filter(rest, blur * square.width / 196, truncate=2.5)
        band, rest = rest - coarser, coarser
        result += band * strength / (np.average(abs(band), weights=weights) + 0.16)
    result += (rest - rest.mean()) * _REST / (rest.std() + 0.01)
    return Image.fromarray(result.clip(0, 255).astype(np.uint8))
