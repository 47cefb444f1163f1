"""Generated films, in every form that the tests need."""

from functools import cache
from io import BytesIO
from pathlib import Path

import imagecodecs
import numpy as np
import pydicom
from PIL import Image
from pydicom import uid
from pydicom.data import get_testdata_file
from pydicom.encaps import encapsulate

from core.imaging.decoder import read_film

CLASSES = ("covid", "pneumonia", "tuberculosis", "normal")


def chest(seed=0, label="normal", size=(176, 160)):
    """A drawn chest in 8 bits. Each seed is another film, and each class's lungs have a texture."""
    rng = np.random.default_rng(seed)
    height, width = size
    y, x = np.mgrid[0 : 1 : height * 1j, 0 : 1 : width * 1j]

    def blob(cx, cy, rx, ry):
        return np.exp(-((((x - cx) / rx) ** 2 + ((y - cy) / ry) ** 2) ** 2))

    lungs = blob(0.3, 0.42, 0.14, 0.28) + blob(0.7, 0.42, 0.14, 0.28)
    body = 150 * blob(0.5, 0.65, 0.55, 0.75) - 100 * lungs
    coarse = Image.fromarray(rng.normal(size=(20, 20)).astype(np.float32))
    field = np.asarray(coarse.resize((width, height), Image.Resampling.BICUBIC))
    texture = {
        "covid": np.sin(x * 170),
        "pneumonia": np.sin(y * 170),
        "tuberculosis": rng.normal(size=size),
        "normal": 0,
    }[label]
    return np.clip(40 + body + 12 * field + 35 * texture * (lungs > 0.5), 0, 255).astype(np.uint8)


def real_chest_path():
    """A real frontal film: MONOCHROME1, 15 bits, 1841 x 1955."""
    return Path(get_testdata_file("RG1_UNCR.dcm", download=False))


@cache
def real_chest(trim=0):
    """Each `trim` is another film."""
    return np.asarray(read_film(real_chest_path()).picture.reduce(4))[trim:, trim:]


def encoded(pixels, kind="PNG", **options):
    stream = BytesIO()
    image = pixels if isinstance(pixels, Image.Image) else Image.fromarray(pixels)
    image.save(stream, kind, **options)
    return stream.getvalue()


def save(path, data):
    path.parent.mkdir(parents=True, exist_ok=True)
    if isinstance(data, np.ndarray):
        data = encoded(data, "JPEG" if path.suffix in (".jpg", ".jpeg") else "PNG")
    path.write_bytes(data.encode() if isinstance(data, str) else data)
    return path


def class_folders(root, each=12, classes=CLASSES, seed=0):
    for at, label in enumerate(classes):
        for number in range(each):
            save(root / label / f"{number}.png", chest(seed + 1000 * at + number, label))
    return root


_CODECS = {
    uid.JPEGBaseline8Bit: lambda pixels, bits: imagecodecs.jpeg8_encode(pixels, level=97),
    uid.JPEGExtended12Bit: lambda pixels, bits: imagecodecs.jpeg8_encode(
        pixels, level=97, bitspersample=12
    ),
    uid.JPEGLosslessSV1: lambda pixels, bits: imagecodecs.jpeg8_encode(
        pixels, lossless=True, predictor=1, bitspersample=bits
    ),
    uid.JPEGLSLossless: lambda pixels, bits: imagecodecs.jpegls_encode(pixels),
    uid.JPEG2000Lossless: lambda pixels, bits: imagecodecs.jpeg2k_encode(
        pixels, codecformat="j2k", reversible=True
    ),
}


def dicom(pixels, syntax=uid.ExplicitVRLittleEndian, bits=None, header=True, **tags):
    bits = bits or 8 * pixels.itemsize
    dataset = pydicom.Dataset()
    dataset.SOPClassUID = uid.ComputedRadiographyImageStorage
    dataset.SOPInstanceUID = "1.2.3.4"
    dataset.Modality = "CR"
    dataset.set_pixel_data(
        pixels, "MONOCHROME2" if pixels.ndim == 2 else "RGB", bits, generate_instance_uid=False
    )
    if syntax == uid.RLELossless:
        dataset.compress(syntax, generate_instance_uid=False)
    elif syntax in _CODECS:
        dataset.PixelData = encapsulate([bytes(_CODECS[syntax](pixels, bits))])
        dataset["PixelData"].VR, dataset["PixelData"].is_undefined_length = "OB", True
    dataset.file_meta.TransferSyntaxUID = syntax
    dataset.update(tags)
    stream = BytesIO()
    if not header:
        del dataset.file_meta
    dataset.save_as(
        stream, enforce_file_format=header, implicit_vr=syntax.is_implicit_VR, little_endian=True
    )
    return stream.getvalue()


def dicom_report(**tags):
    dataset = pydicom.Dataset()
    dataset.SOPClassUID, dataset.SOPInstanceUID = uid.BasicTextSRStorage, "1.2.3.5"
    dataset.update(tags)
    stream = BytesIO()
    dataset.save_as(stream, enforce_file_format=True, implicit_vr=True, little_endian=True)
    return stream.getvalue()
