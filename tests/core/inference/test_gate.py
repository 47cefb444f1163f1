from types import SimpleNamespace

import numpy as np
import pytest
from PIL import Image, ImageDraw, ImageOps
from pydicom import dcmread
from pydicom.data import get_testdata_file
from sklearn.datasets import load_sample_image

from core.errors import BrokenModel
from core.imaging.decoder import decode, read_film
from core.imaging.pose import Pose
from core.inference.gate import RETAKE, Gate
from core.training.bench import Monitor
from core.workflows.importing import import_films
from core.workflows.predicting import examine
from tests.films import encoded, real_chest, real_chest_path, save
from tests.gates import REAL
from tests.stored import exported

LOAD, GATED = Gate.load, SimpleNamespace(gate=REAL)


def pixels_of(name):
    """Without the header, which would give it away."""
    pixels = dcmread(get_testdata_file(name, download=False)).pixel_array.astype(float)
    return (255 * (pixels - pixels.min()) / np.ptp(pixels)).astype(np.uint8)


def letter():
    page = Image.new("L", (600, 800), 255)
    ImageDraw.Draw(page).text((40, 40), "The heart is of normal size.\n" * 20, font_size=30)
    return page


WRONG = {
    "photo": lambda: load_sample_image("china.jpg"),
    "flower": lambda: load_sample_image("flower.jpg"),
    "CT": lambda: pixels_of("693_UNCR.dcm"),
    "MRI": lambda: pixels_of("MR2_UNCR.dcm"),
    "ultrasound": lambda: pixels_of("US1_UNCR.dcm"),
    "leg": lambda: 255 - pixels_of("RG3_UNCR.dcm"),
    "noise": lambda: np.random.default_rng(0).integers(256, size=(300, 300), dtype=np.uint8),
    "letter": letter,
    "one lung": lambda: real_chest()[:, :220],
}


@pytest.mark.parametrize("kind", WRONG)
def test_row_10_a_wrong_picture_gets_a_reason_and_no_film(kind):
    film, findings = examine(GATED, encoded(WRONG[kind]()), "f")
    assert (film, findings.rejection[0]) == (None, "refused")
    assert "frontal" in findings.rejection[1]


def test_a_chest_film_passes_untouched():
    film = read_film(real_chest_path())
    assert REAL(film) == (film, Pose(), None, None)


@pytest.mark.parametrize("negative", [False, True])
@pytest.mark.parametrize("turns", range(4))
@pytest.mark.parametrize("depth", [np.uint8, np.uint16])
def test_a_turned_film_or_a_negative_is_read_as_the_upright_one(turns, negative, depth):
    upright = real_chest().astype(depth) * depth(1 if depth is np.uint8 else 16)
    sent = np.rot90(upright.max() - upright if negative else upright, turns)
    film, findings = examine(GATED, encoded(sent), "f")
    wanted = decode(encoded(upright)).picture
    assert abs(np.asarray(film.picture, int) - np.asarray(wanted)).max() <= 2
    assert (bool(findings.corrected), findings.doubt) == (negative or turns > 0, None)


@pytest.mark.parametrize("wall", [40, 120, 210])
def test_a_photograph_of_a_film_is_read_with_advice(wall):
    framed = ImageOps.expand(ImageOps.expand(Image.fromarray(real_chest()), 25, 235), 70, wall)
    slant = 1.05, 0.1, -35, -0.06, 1.1, 0, 0.0001, 0.00012
    photo = framed.transform(framed.size, Image.Transform.PERSPECTIVE, slant, fillcolor=wall)
    y, x = np.indices(photo.size[::-1])
    glare = 140 * np.exp(-((x - 400) ** 2 + (y - 250) ** 2) / 70**2)
    film, findings = examine(GATED, encoded((photo + glare).clip(0, 255).astype(np.uint8)), "f")
    assert (film is not None, findings.doubt) == (True, RETAKE)


def test_an_import_flags_and_keeps(home, tmp_path):
    home.gate = REAL
    films = {"chest": real_chest(), "turned": np.rot90(real_chest()), "photo": WRONG["photo"]()}
    for name, pixels in films.items():
        save(tmp_path / "in" / f"{name}.png", pixels)
    for _ in range(2):
        remarks = {each.path: each for each in import_films(home, tmp_path / "in").remarks}
        assert {path: each.kind for path, each in remarks.items()} == dict.fromkeys(
            ["turned.png", "photo.png"], "flagged"
        )
        assert "sideways" in remarks["turned.png"].reason
    digests = {name.name: read_film(name).digest for name in (tmp_path / "in").iterdir()}
    assert set(exported(home)) == set(digests)
    as_read = {path: home.bench(Monitor()).load(digest).digest for path, digest in digests.items()}
    assert as_read == digests | {"turned.png": digests["chest.png"]} != digests


@pytest.mark.parametrize("content", [None, b"junk"])
def test_a_missing_or_damaged_gate_is_an_error_and_no_open_door(tmp_path, content):
    if content:
        save(tmp_path / "gate.safetensors", content)
    with pytest.raises(BrokenModel, match="missing or damaged"):
        LOAD(tmp_path)
