import numpy as np
import pytest
from PIL import Image, ImageFilter, ImageOps

from core.imaging.decoder import decode
from core.imaging.lung_field import LungField
from core.imaging.preprocessing import Preprocessing
from core.imaging.region import Region
from core.models.inputs import square_of
from tests.films import encoded, real_chest

LUNGS = Preprocessing(size=160, mean=(0, 0, 0), std=(1, 1, 1), fit="lungs", level=True)


def read(picture, **options):
    square, region = square_of(LUNGS, decode(encoded(picture)), **options)
    return np.asarray(square, float), region


def test_the_region_follows_the_lungs_on_a_padded_film():
    film = Image.fromarray(real_chest())
    padded = ImageOps.expand(film, (250, 40, 30, 200))
    plain, moved = (np.array(read(each)[1]) * (each.size * 2) for each in (film, padded))
    assert 0.4 < read(film)[1].area < 0.95
    assert moved - (250, 40, 250, 40) == pytest.approx(plain, abs=0.06 * film.width)


@pytest.mark.parametrize("patch", [np.s_[:0], np.s_[3:6, 3:6], np.s_[5:60, 10:22]])
def test_without_a_pair_of_lungs_the_whole_film_is_read(patch):
    mask = np.zeros((64, 64), bool)
    mask[patch] = True
    assert LUNGS.square(decode(encoded(real_chest())), lambda: LungField.of(mask))[1] == Region()


def test_levelling_brings_two_machines_closer():
    film, lungs = Image.fromarray(real_chest()), lambda: LungField(np.ones((64, 64), bool))
    other = film.filter(ImageFilter.UnsharpMask(25, 90, 0)).point(lambda shade: 30 + shade * 0.7)

    def gap(preprocessing):
        a, b = (preprocessing.square(decode(encoded(each)), lungs)[0] for each in (film, other))
        return np.std(np.asarray(a, float) - b)

    assert gap(LUNGS) < 0.6 * gap(LUNGS.model_copy(update={"level": False}))


def test_hiding_the_lungs_leaves_the_rest():
    (whole, region), (hidden, same) = (read(real_chest(), hide_lungs=h) for h in (False, True))
    changed = whole != hidden
    assert (region, changed.mean() < 0.95) == (same, True)
    for lung in (np.s_[50:80, 35:50], np.s_[50:80, 115:130]):
        assert abs(np.diff(hidden[lung])).mean() < 2 < abs(np.diff(whole[lung])).mean()
