"""Pictures for the lung finder and the gate to learn from, made out of real ones."""

import numpy as np
from PIL import Image, ImageDraw, ImageFilter, ImageOps
from torchvision.transforms.v2 import InterpolationMode, functional

from core.imaging.region import Region
from core.training.machines import from_another_machine, smooth_noise

SIDE = 160
_SIGNS = np.array([[-1, -1], [1, -1], [1, 1], [-1, 1]])


def grey(shades):
    return Image.fromarray(np.clip(shades, 0, 255).astype(np.uint8))


def laid_on(ground, picture, rng, size, turn, skew):
    """`size` is a share of the ground's side, and `turn` and `skew` are deviations."""
    angle, side = rng.normal(0, turn), picture.width
    turning = np.array([[np.cos(angle), np.sin(angle)], [-np.sin(angle), np.cos(angle)]])
    corners = (_SIGNS * size * rng.normal(1, skew, (4, 2))) @ turning + rng.normal(1, 0.05, 2)
    points = ((_SIGNS + 1) * side / 2).tolist(), (corners * side / 2).tolist()
    inside, moved = (
        functional.perspective(each, *points, InterpolationMode.BILINEAR)
        for each in (Image.new("L", picture.size, 255), picture)
    )
    return Image.composite(moved, ground, inside)


def varied(picture, rng):
    """Trimmed, or padded as some exports are, and from another machine."""
    if rng.random() < 0.25:
        ground = Image.new("L", picture.size, int(rng.choice([0, 0, 0, 255])))
        picture = laid_on(ground, picture, rng, rng.uniform(0.7, 1.05, 2), 0.03, 0)
    else:
        picture = Region(*rng.uniform(0, 0.08, 2), *rng.uniform(0.9, 1, 2)).cut(picture, SIDE)
    picture = ImageOps.mirror(picture) if rng.random() < 0.3 else picture
    return ImageOps.autocontrast(from_another_machine(picture, rng), 0.1)


def photographed(film, room, rng):
    """Simulated: at an angle, in a frame, before a wall or a room, and with glare."""
    wall = grey(rng.uniform(0, 255) + 25 * smooth_noise(SIDE, 3, rng))
    ground = Image.blend(wall, room.filter(ImageFilter.BoxBlur(rng.uniform(0, 3))), rng.random())
    frame = int(rng.integers(0, 14)), int(rng.choice([10, 30, 230, 255]))
    framed = ImageOps.expand(from_another_machine(film, rng), *frame).resize(film.size)
    shades = np.asarray(laid_on(ground, framed, rng, rng.uniform(0.55, 0.95, 2), 0.08, 0.08), float)
    y, x = np.indices(shades.shape) / SIDE
    for _ in range(rng.integers(3)):
        (across, down), (wide, tall) = rng.uniform(0.15, 0.85, 2), rng.uniform(0.05, 0.3, 2)
        glare = np.exp(-(((x - across) / wide) ** 2) - ((y - down) / tall) ** 2)
        shades += rng.uniform(60, 220) * glare
    return ImageOps.autocontrast(grey(shades), 0.1)


def without_lungs(film, lungs, rng):
    """A belly, a shoulder or one side of a chest: radiographs that show no pair of lungs."""
    left, top, right, bottom = lungs
    middle, height = (left + right) / 2, bottom - top
    parts = [
        Region(rng.uniform(0, 0.2), bottom - rng.uniform(0.15, 0.3) * height, rng.uniform(0.8, 1)),
        Region(0, 0, middle * rng.uniform(0.5, 0.9), top + rng.uniform(0.3, 0.6) * height),
        Region(middle * rng.uniform(0.9, 1.1), top, 1, rng.uniform(bottom, 1)),
        Region(middle * 0.7, rng.uniform(0, 0.4), min(1, middle * 1.3), rng.uniform(0.7, 1)),
    ]
    return varied(parts[rng.integers(len(parts))].cut(film, SIDE), rng)


def drawn(rng):
    """Noise of any grain, or shapes."""
    picture = grey(
        128 + rng.choice([0, 60]) * smooth_noise(SIDE, int(2 ** rng.uniform(1, 7.3)), rng)
    )
    pen = ImageDraw.Draw(picture)
    for _ in range(rng.integers(12)):
        box = np.sort(rng.uniform(0, SIDE, (2, 2)), axis=0).ravel().tolist()
        (pen.ellipse, pen.rectangle, pen.line)[rng.integers(3)](box, int(rng.integers(256)))
    return varied(picture, rng)
