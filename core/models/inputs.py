"""A film as a model is given it. The lung finder runs only where it is needed."""

import numpy as np
from PIL import Image

from core.imaging.preprocessing import Preprocessing
from core.imaging.radiograph import Radiograph
from core.imaging.region import Region
from core.models.lungs import sight_of


def square_of(
    preprocessing: Preprocessing, film: Radiograph, hide_lungs: bool = False
) -> tuple[Image.Image, Region]:
    return preprocessing.square(film, lambda: sight_of(film).lungs, hide_lungs)


def input_of(preprocessing: Preprocessing, film: Radiograph) -> tuple[np.ndarray, Region]:
    """The (3, size, size) input, and the region of the film that it covers."""
    square, region = square_of(preprocessing, film)
    return preprocessing.normalised(square), region
