"""Pictures other than DICOM, and files that are no film."""

import struct
import zlib
from io import BytesIO

import imagecodecs
import numpy as np
import pillow_heif
import pytest
import tifffile
from hypothesis import given
from hypothesis import strategies as st
from PIL import Image

from core.imaging.decoder import decode, read_film
from core.imaging.limits import MAX_BYTES, NotAPicture, UnreadableFilm
from core.imaging.raster import encode_png
from tests.films import chest, dicom, encoded, save

FILM = chest()
DEEP = FILM.astype(np.uint16)


def difference(data, reference=FILM):
    got, wanted = (np.asarray(decode(file).picture, float) for file in (data, encoded(reference)))
    assert got.shape == wanted.shape
    return abs(got - wanted).mean()


def tiff(pixels, **options):
    stream = BytesIO()
    tifffile.imwrite(stream, pixels, **options)
    return stream.getvalue()


def heic(pixels, mode="L", **options):
    stream = BytesIO()
    pillow_heif.from_bytes(mode, pixels.shape[::-1], pixels.tobytes()).save(
        stream, quality=-1, **options
    )
    return stream.getvalue()


FORMATS = {
    "png": encoded(FILM),
    "jpeg": encoded(FILM, "JPEG", quality=97),
    "progressive jpeg": encoded(FILM, "JPEG", quality=97, progressive=True),
    "cmyk jpeg": encoded(Image.fromarray(FILM).convert("CMYK"), "JPEG", quality=97),
    "tiff": encoded(FILM, "TIFF"),
    "lzw tiff": encoded(FILM, "TIFF", compression="tiff_lzw"),
    "jpeg 2000 tiff": tiff(FILM, compression="jpeg2000", compressionargs={"reversible": True}),
    "bmp": encoded(FILM, "BMP"),
    "webp": encoded(FILM, "WEBP", lossless=True),
    "heic": heic(FILM),
    "dicom": dicom(FILM),
}
DEPTHS = {
    "16-bit png": encoded(DEEP * 257),
    "12 bits in a 16-bit png": encoded(DEEP * 16),
    "10 bits on a pedestal": encoded(DEEP * 4 + 30000),
    "12 bits in a 48-bit png": imagecodecs.png_encode(np.dstack([DEEP * 16] * 3)),
    "16-bit tiff": tiff(DEEP * 257),
    "big-endian tiff": tiff(DEEP * 16, byteorder=">"),
    "signed tiff": tiff(FILM.astype(np.int16) * 8 - 1024),
    "32-bit tiff": tiff(FILM.astype(np.uint32) * 100_000),
    "float tiff": tiff(FILM.astype(np.float32) / 255),
    "white-is-zero tiff": tiff(65535 - DEEP * 257, photometric="miniswhite"),
    "8-bit white-is-zero tiff": tiff(255 - FILM, photometric="miniswhite"),
    "10-bit heic": heic(DEEP * 257, "I;16"),
}


@pytest.mark.parametrize("kind", DEPTHS)
def test_row_1_every_bit_depth_gives_the_same_picture(kind):
    assert difference(DEPTHS[kind]) < 0.6


@pytest.mark.parametrize(("stray", "rows"), [(65535, 2), (65535, 60), (0, 60)])
def test_row_1_text_or_padding_far_from_the_anatomy_does_not_set_the_contrast(stray, rows):
    pixels = DEEP * 16 + 30000 * (stray == 0)
    padded = decode(encoded(np.pad(pixels, ((0, rows), (0, 0)), constant_values=stray)))
    assert padded.window == decode(encoded(pixels)).window


@pytest.mark.parametrize("kind", FORMATS)
@pytest.mark.parametrize("name", ["film.png", "film.jpg", "film", "film.txt"])
def test_row_8_the_format_goes_by_content(tmp_path, kind, name):
    path = save(tmp_path / name, FORMATS[kind])
    assert read_film(path).digest == decode(FORMATS[kind]).digest
    assert difference(FORMATS[kind]) < 2


@pytest.mark.parametrize("text", ["a note", "BMI,weight\n22,70\n" * 9, "<svg></svg>", "%PDF-1.7"])
def test_row_8_text_is_refused_whatever_its_name(tmp_path, text):
    with pytest.raises(NotAPicture, match="not a PNG, JPEG"):
        read_film(save(tmp_path / "film.jpg", text))


@pytest.mark.parametrize("kind", FORMATS | DEPTHS)
@pytest.mark.parametrize("share", [0.3, 0.6, 0.9])
def test_row_4_a_file_cut_short_is_refused(kind, share):
    data = (FORMATS | DEPTHS)[kind]
    with pytest.raises(UnreadableFilm, match="cut short"):
        decode(data[: int(len(data) * share)])


@pytest.mark.parametrize("level", [0, 128, 255])
@pytest.mark.parametrize("encode", [encoded, dicom, tiff])
def test_row_4_a_constant_picture_is_refused(level, encode):
    with pytest.raises(UnreadableFilm, match="blank"):
        decode(encode(np.full((64, 64), level, np.uint8)))


# What a camera stores, for each orientation, of a film that is upright.
STORED = {
    1: lambda a: a,
    2: np.fliplr,
    3: lambda a: np.rot90(a, 2),
    4: np.flipud,
    5: np.transpose,
    6: np.rot90,
    7: lambda a: np.rot90(a, 2).T,
    8: lambda a: np.rot90(a, -1),
}


@pytest.mark.parametrize("orientation", STORED)
@pytest.mark.parametrize("kind", ["JPEG", "PNG", "WEBP", "TIFF", "deep TIFF", "HEIC"])
def test_row_6_a_film_is_turned_upright_once(orientation, kind):
    pixels, exif = np.ascontiguousarray(STORED[orientation](FILM)), Image.Exif()
    exif[274] = orientation
    if kind == "deep TIFF":
        data = tiff(pixels.astype(np.uint16) * 257, extratags=[(274, "H", 1, orientation)])
    elif kind == "HEIC":
        data = heic(pixels, exif=exif.tobytes())
    else:
        data = encoded(pixels, kind, exif=exif, **({} if kind == "TIFF" else {"quality": 97}))
    assert difference(data) < 3


@given(st.sampled_from([b"", b"II*\0", b"MM\0*\0\0\0\x08"]), st.binary(max_size=60))
def test_row_6_broken_exif_is_passed_over(start, junk):
    assert difference(encoded(FILM, "JPEG", quality=97, exif=b"Exif\0\0" + start + junk)) < 2


@pytest.mark.parametrize("mode", ["L", "LA", "P", "RGB", "RGBA"])
def test_row_7_every_colour_mode_agrees(mode):
    image = Image.fromarray(FILM).convert(mode)
    if mode == "P":
        image = image.remap_palette(np.random.default_rng(0).permutation(256).tolist())
    assert decode(encoded(image)).digest == decode(encoded(FILM)).digest


@pytest.mark.parametrize("colours", [1, 3])
def test_row_7_noise_under_alpha_0_is_not_seen(colours):
    alpha = np.pad(np.full_like(FILM, 255), 9)
    noise = np.random.default_rng(0).integers(0, 256, alpha.shape, np.uint8)
    noisy = np.where(alpha, np.pad(FILM, 9), noise)
    assert difference(encoded(np.dstack([noisy] * colours + [alpha])), np.pad(FILM, 9)) == 0


def test_limits_are_checked_before_decoding(tmp_path):
    header = b"IHDR" + struct.pack(">II", 10_001, 10_000) + FORMATS["png"][24:29]
    bomb = (
        FORMATS["png"][:12] + header + struct.pack(">I", zlib.crc32(header)) + FORMATS["png"][33:]
    )
    for data in (bomb, dicom(FILM, Rows=10_001, Columns=10_000)):
        with pytest.raises(UnreadableFilm, match="100 megapixels"):
            decode(data)
    with (tmp_path / "large.png").open("wb") as stream:
        stream.truncate(MAX_BYTES + 1)
    with pytest.raises(UnreadableFilm, match="100 MB"):
        read_film(tmp_path / "large.png")


@pytest.mark.parametrize(
    ("data", "cause"),
    [(b"", "empty"), (encoded(FILM[:8]), "at least 32"), (tiff(np.stack([FILM] * 5)), "5 frames")],
    ids=["empty", "tiny", "stack"],
)
def test_other_faults_are_named(data, cause):
    with pytest.raises(UnreadableFilm, match=cause):
        decode(data)


@given(
    st.sampled_from(list(FORMATS)),
    st.dictionaries(st.integers(0, 700), st.integers(0, 255), max_size=6),
)
def test_a_damaged_file_gives_a_film_or_a_message(kind, damage):
    data = bytearray(FORMATS[kind])
    for position, value in damage.items():
        data[position] = value
    try:
        outcome = decode(bytes(data)).picture.mode
    except UnreadableFilm as error:
        outcome = str(error)
    assert outcome == "L" or outcome.endswith(".")


@pytest.mark.parametrize(
    "data", [*DEPTHS.values(), dicom(DEEP * 16, WindowCenter=2000, WindowWidth=900)], ids=len
)
def test_a_stored_film_decodes_to_itself(data):
    film = decode(data)
    assert decode(encode_png(film)).digest == film.digest
