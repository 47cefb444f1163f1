"""DICOM: from stored values to shades. docs/films.md gives the rule."""

import re
import warnings
from io import BytesIO

import numpy as np
import pydicom
from pydicom import uid
from pydicom.multival import MultiValue
from pydicom.pixels import apply_color_lut, apply_modality_lut, apply_voi

from core.imaging.dicom_codecs import stored_values
from core.imaging.dicom_tags import patient_of, technical_tags
from core.imaging.limits import NotAPicture, UnreadableFilm, check_frames, check_size
from core.imaging.radiograph import Radiograph, fit_window, to_grey, to_levels

# pydicom's warnings quote tag values, which may name the patient.
warnings.filterwarnings("ignore", module=r"pydicom\.")
pydicom.config.logger.disabled = True


def is_dicom(data: bytes) -> bool:
    """Whether there is the file header or, without it, a first tag of group 2 or 8."""
    return data[128:132] == b"DICM" or bool(re.match(rb"[\x02\x08]\x00.\x00|\x00\x08\x00", data))


def decode_dicom(data: bytes) -> Radiograph:
    dataset = _parse(data)
    check_size(int(dataset.Columns), int(dataset.Rows))
    check_frames(int(dataset.get("NumberOfFrames") or 1))
    stored = stored_values(dataset)
    if dataset.get("PhotometricInterpretation") == "PALETTE COLOR":
        pixels, window = to_grey(apply_color_lut(stored, dataset)), None
    elif stored.ndim == 3:
        pixels, window = to_levels(to_grey(stored))[0], None
    elif stored.itemsize <= 2:  # Shade each possible value once, not each pixel.
        least = int(stored.min())
        table, window = _shade(np.arange(least, int(stored.max()) + 1), dataset)
        pixels = table[(stored - least).view(f"u{stored.itemsize}")]
    else:
        pixels, window = _shade(stored, dataset)
    return Radiograph(
        pixels, fit_window(pixels, window), technical_tags(dataset), patient_of(dataset)
    )


def _parse(data: bytes) -> pydicom.Dataset:
    if uid.DeflatedExplicitVRLittleEndian.encode() in data[:1024]:
        # pydicom would inflate it whole, before any limit could be checked.
        raise UnreadableFilm("Deflated DICOM is not supported. Export the film uncompressed.")
    dataset = pydicom.dcmread(BytesIO(data), force=True)
    if "TransferSyntaxUID" not in dataset.file_meta:
        implicit, little = dataset.original_encoding
        explicit = uid.ExplicitVRLittleEndian if little else uid.ExplicitVRBigEndian
        dataset.file_meta.TransferSyntaxUID = uid.ImplicitVRLittleEndian if implicit else explicit
    if "PixelData" in dataset or "FloatPixelData" in dataset:
        return dataset
    kind = uid.UID(
        dataset.get("SOPClassUID") or dataset.file_meta.get("MediaStorageSOPClassUID") or ""
    )
    if "Rows" in dataset or "Image Storage" in kind.name:
        raise UnreadableFilm("The DICOM file has no pixel data: it is cut short or damaged.")
    raise NotAPicture("The DICOM file has no pixel data: it is a report or an index, not a film.")


def _shade(
    stored: np.ndarray, dataset: pydicom.Dataset
) -> tuple[np.ndarray, tuple[float, float] | None]:
    """Apply the modality LUT, the VOI LUT or first window, and at most one inversion.

    A linear window is returned, not applied, so that the values outside it are kept.
    """
    for keyword in ("RescaleSlope", "RescaleIntercept"):
        if keyword in dataset and _first(dataset, keyword) is None:
            del dataset[keyword]
    values = apply_modality_lut(stored, dataset).astype(np.float64)
    centre, width = _first(dataset, "WindowCenter"), _first(dataset, "WindowWidth")
    function = dataset.get("VOILUTFunction") or "LINEAR"
    bounds = None
    if dataset.get("VOILUTSequence") and dataset.VOILUTSequence[0].get("LUTData"):
        values = apply_voi(np.rint(values).astype(np.int64), dataset).astype(np.float64)
    elif centre is not None and width is not None and width > 0:
        if function == "SIGMOID":
            values = np.tanh(2 * (values - centre) / width)
        else:  # PS3.3 C.11.2.1.2
            top = centre + width / 2 - (function != "LINEAR_EXACT")
            bounds = np.array([centre - width / 2, top])
    inverse = (
        dataset.get("PhotometricInterpretation") == "MONOCHROME1"
        or dataset.get("PresentationLUTShape") == "INVERSE"
    )
    sign = -1 if inverse else 1
    levels, offset, scale = to_levels(sign * values)
    if bounds is None:
        return levels, None
    low, high = sorted((sign * bounds - offset) * scale)
    return levels, (low, high)


def _first(dataset: pydicom.Dataset, keyword: str) -> float | None:
    """The first number in a tag, or None if it holds no usable number."""
    try:
        value = dataset.get(keyword)
        number = float(value[0] if isinstance(value, MultiValue) else value)
    except (TypeError, ValueError):
        return None
    return number if np.isfinite(number) else None
