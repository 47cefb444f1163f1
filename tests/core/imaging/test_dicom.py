from pathlib import Path

import numpy as np
import pydicom
import pytest
from pydicom import uid
from pydicom.data import get_testdata_file

from core.imaging.decoder import decode, read_film
from core.imaging.limits import NotAPicture, UnreadableFilm
from core.imaging.view import refusal
from tests.films import chest, dicom, dicom_report, encoded, real_chest

FILM = chest().astype(np.uint16) * 16
LOSSLESS = [
    uid.ImplicitVRLittleEndian,
    uid.RLELossless,
    uid.JPEGLosslessSV1,
    uid.JPEGLSLossless,
    uid.JPEG2000Lossless,
]


def shown(data):
    return np.asarray(decode(data).picture, int)


def lut(values):
    item = pydicom.Dataset()
    item.add_new("LUTDescriptor", "US", [len(values), 0, 16])
    item.add_new("LUTData", "OW", values.astype("<u2").tobytes())
    return [item]


@pytest.mark.parametrize("windowed", [False, True])
@pytest.mark.parametrize(
    "tags",
    [
        {"PhotometricInterpretation": "MONOCHROME1"},
        {"PhotometricInterpretation": "MONOCHROME1", "PresentationLUTShape": "INVERSE"},
        {"PresentationLUTShape": "INVERSE"},
    ],
)
def test_row_2_a_negative_is_inverted_once(tags, windowed):
    def window(centre):
        return {"WindowCenter": centre, "WindowWidth": 1500} if windowed else {}

    twin = dicom(4095 - FILM, bits=12, **tags, **window(4096 - 1800))
    assert decode(twin).digest == decode(dicom(FILM, bits=12, **window(1800))).digest


def test_row_2_a_real_monochrome1_film_has_bright_bone():
    film = real_chest()
    height, width = film.shape
    row = film[height // 3]
    assert row[width // 2] > row[width // 4] + 50


@pytest.mark.parametrize("syntax", LOSSLESS, ids=lambda syntax: syntax.keyword)
@pytest.mark.parametrize(
    ("pixels", "bits"), [(chest(), 8), (FILM, 12), (FILM * 16, 16)], ids=["8", "12", "16"]
)
def test_row_3_every_lossless_syntax_gives_equal_pixels(syntax, pixels, bits):
    assert np.array_equal(decode(dicom(pixels, syntax, bits)).pixels, pixels - pixels.min())


@pytest.mark.parametrize(
    "names",
    [
        ("RG1_UNCR.dcm", "RG1_J2KR.dcm"),
        (
            "MR_small.dcm",
            "MR_small_RLE.dcm",
            "MR_small_jpeg_ls_lossless.dcm",
            "MR_small_bigendian.dcm",
        ),
        ("MR_small.dcm", "MR_small_jp2klossless.dcm", "MR_small_implicit.dcm"),
        ("SC_rgb_rle.dcm", "SC_rgb_jpeg_gdcm.dcm"),
    ],
)
def test_row_3_files_from_other_encoders_agree(names):
    paths = [Path(get_testdata_file(name, download=False)) for name in names]
    assert len({read_film(path).digest for path in paths}) == 1


@pytest.mark.parametrize(
    "data",
    [
        dicom(chest(), uid.JPEGBaseline8Bit),
        dicom(FILM, uid.JPEGExtended12Bit, 12),
        dicom(np.dstack([chest()] * 3), SOPClassUID=uid.SecondaryCaptureImageStorage),
        dicom(
            np.dstack([chest()] * 3), uid.JPEGBaseline8Bit, PhotometricInterpretation="YBR_FULL_422"
        ),
        dicom(FILM, header=False),
        dicom(FILM, uid.ImplicitVRLittleEndian, header=False),
        dicom(FILM.astype(np.int16) - 2000),
        dicom(4095 - FILM, RescaleSlope=-1, RescaleIntercept=10),
        dicom(FILM, RescaleSlope=None, RescaleIntercept=None),
        dicom(FILM, VOILUTSequence=[pydicom.Dataset()]),
        dicom(FILM, WindowCenter=0, WindowWidth=0),
        dicom(FILM, WindowCenter=50_000, WindowWidth=10),
    ],
    ids=len,
)
def test_other_encodings_give_the_same_picture(data):
    assert abs(shown(data) - shown(encoded(chest()))).mean() < 1.5


@pytest.mark.parametrize("syntax", LOSSLESS, ids=lambda syntax: syntax.keyword)
@pytest.mark.parametrize("share", [0.01, 0.5, 0.97])
def test_row_4_a_dicom_cut_short_is_refused(syntax, share):
    data = dicom(FILM, syntax, 12)
    with pytest.raises(UnreadableFilm, match="cut short"):
        decode(data[: max(300, int(len(data) * share))])


def test_row_5_the_first_window_is_taken_and_no_pixel_is_lost():
    several = dicom(FILM, WindowCenter=[2000, 500], WindowWidth=[1000, 300])
    expected = np.clip((FILM - 1999.5) / 999 + 0.5, 0, 1) * 255  # PS3.3 C.11.2.1.2
    assert abs(shown(several) - expected).max() <= 1
    assert np.array_equal(decode(several).pixels, decode(dicom(FILM)).pixels)


def test_row_5_a_voi_lut_comes_before_any_window():
    curve = np.sqrt(np.arange(4096) / 4095) * 65535
    both = dicom(FILM, VOILUTSequence=lut(curve), WindowCenter=500, WindowWidth=300)
    assert np.array_equal(shown(both), shown(encoded(curve.astype(np.uint16)[FILM])))


def test_row_5_the_window_applies_after_the_modality_lut():
    rescaled = dicom(
        FILM, RescaleSlope=2, RescaleIntercept=-1000, WindowCenter=3000, WindowWidth=2000
    )
    assert abs(shown(rescaled) - shown(dicom(FILM, WindowCenter=2000, WindowWidth=1000))).max() <= 1


def test_a_report_is_not_a_picture():
    with pytest.raises(NotAPicture, match="report"):
        decode(dicom_report())


@pytest.mark.parametrize(
    ("tags", "reason"),
    [
        ({"Modality": "CT"}, "modality CT"),
        ({"ViewPosition": "LL"}, "lateral"),
        ({"BodyPartExamined": "KNEE"}, "KNEE"),
    ],
)
def test_tags_can_refuse_a_picture(tags, reason):
    assert reason in refusal(decode(dicom(FILM, **tags)))
    assert refusal(decode(dicom(FILM, ViewPosition="PA"))) is None
