import numpy as np
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from core.imaging.decoder import decode
from core.imaging.fingerprint import FingerprintIndex, fingerprint, stack
from tests.films import chest, encoded


@given(st.integers(0, 39), st.integers(90, 500), st.integers(40, 95), st.floats(0.7, 1.4))
def test_a_resized_recompressed_copy_finds_its_film_and_no_other(seed, side, quality, gamma):
    copy = Image.fromarray((255 * (chest(seed) / 255) ** gamma).astype(np.uint8)).resize(
        (side, side)
    )
    wanted = fingerprint(decode(encoded(copy, "JPEG", quality=quality)))
    assert INDEX.copies_of(wanted).tolist() == [seed]


INDEX = FingerprintIndex()
for number in range(40):
    INDEX.extend(stack([fingerprint(decode(encoded(chest(number))))]))
