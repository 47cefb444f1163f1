"""A film as another X-ray machine, scanner or publisher might have given it."""

import numpy as np
from PIL import Image, ImageFilter


def from_another_machine(square: Image.Image, rng: np.random.Generator) -> Image.Image:
    """Sharpness, local contrast, unevenness, tone and grain are each changed, or not, by chance."""
    side = square.width
    if (chance := rng.random()) < 0.3:
        smaller = round(side * rng.uniform(0.55, 0.95))
        square = square.resize((smaller, smaller)).resize(square.size)
    elif chance < 0.6:
        sharpen = ImageFilter.UnsharpMask(rng.uniform(0.6, 2), int(rng.integers(30, 150)), 0)
        square = square.filter(sharpen)
    shades = np.asarray(square, np.float32) / 255
    if rng.random() < 0.6:
        coarse = square.filter(ImageFilter.GaussianBlur(side * rng.uniform(0.015, 0.1)))
        shades += rng.uniform(-0.4, 0.9) * (shades - np.asarray(coarse, np.float32) / 255)
    if rng.random() < 0.5:
        shades += 0.05 * smooth_noise(side, 3, rng)
    if rng.random() < 0.8:
        steps = np.exp(rng.normal(0, 0.3, 5) + rng.normal(0, 0.2) * np.arange(5))
        curve = np.r_[0, steps.cumsum()] / steps.sum()
        black, white = rng.uniform(-0.05, 0.15), rng.uniform(0.85, 1.05)
        shades = np.interp(shades, np.linspace(0, 1, 6), black + (white - black) * curve)
    if rng.random() < 0.4:
        shades += rng.uniform(0, 0.025) * rng.standard_normal(shades.shape, np.float32)
    return Image.fromarray((shades.clip(0, 1) * 255 + 0.5).astype(np.uint8))


def smooth_noise(side: int, cells: int, rng: np.random.Generator) -> np.ndarray:
    coarse = Image.fromarray(rng.standard_normal((cells, cells), np.float32))
    return np.asarray(coarse.resize((side, side)))
