import numpy as np
from PIL import Image

from core.imaging.overlay import heat_layer, overlay
from core.imaging.region import Region

PEAK = np.zeros((7, 7), np.float32)
PEAK[1, 5] = 1


def test_heat_lands_inside_the_region_that_was_read():
    picture = overlay(Image.new("L", (400, 200)), heat_layer(PEAK, 1), Region(0.5, 0.25, 1, 0.75))
    heat = np.asarray(picture, int).sum(axis=2)
    row, column = np.unravel_index(heat.argmax(), heat.shape)
    assert abs(column - (200 + 200 * 5.5 / 7)) < 6
    assert abs(row - (50 + 100 * 1.5 / 7)) < 6
    assert not heat[:, :200].any()


def test_an_unlikely_class_is_drawn_cooler():
    likely, unlikely = (np.asarray(heat_layer(PEAK, p))[..., 3].sum() for p in (0.95, 0.01))
    assert unlikely < likely / 2
