"""A DICOM's stored pixel values, whatever its transfer syntax.

The JPEG family goes through imagecodecs: pydicom's GDCM plugin does not read 12-bit JPEG.
"""

from io import BytesIO
from typing import Any

import imagecodecs
import numpy as np
import pydicom
from PIL import Image
from pydicom import uid
from pydicom.encaps import generate_frames
from pydicom.pixels import convert_color_space, pixel_array

from core.imaging.limits import UnreadableFilm


def stored_values(dataset: pydicom.Dataset) -> np.ndarray:
    """One frame as (rows, columns), or as (rows, columns, 3) in RGB."""
    syntax = dataset.file_meta.TransferSyntaxUID
    if dataset.get("SamplesPerPixel") not in (1, 3) or dataset.BitsAllocated > 32:
        raise ValueError("Not the layout of a picture")
    if syntax in uid.UncompressedTransferSyntaxes or syntax == uid.RLELossless:
        return pixel_array(dataset, index=0)
    values = _decompress(next(generate_frames(dataset.PixelData, number_of_frames=1)), dataset)
    if values.shape[:2] != (dataset.Rows, dataset.Columns):
        raise ValueError("The stream's size is not the header's")
    spare = 8 * values.itemsize - dataset.BitsStored
    if dataset.get("PixelRepresentation") == 1 and spare >= 0:
        return (values << spare).view(f"i{values.itemsize}") >> spare  # Extend the sign.
    return values


def _decompress(frame: bytes, dataset: pydicom.Dataset) -> np.ndarray:
    syntax = dataset.file_meta.TransferSyntaxUID
    if syntax in uid.JPEG2000TransferSyntaxes:
        if Image.open(BytesIO(frame), formats=["JPEG2000"]).size != (dataset.Columns, dataset.Rows):
            raise ValueError("The stream's size is not the header's")
        return np.asarray(imagecodecs.jpeg2k_decode(frame))
    if syntax not in (*uid.JPEGTransferSyntaxes, *uid.JPEGLSTransferSyntaxes):
        name = syntax.name if syntax.is_transfer_syntax else "a private transfer syntax"
        raise UnreadableFilm(f"DICOM in {name} is not supported. Export the film uncompressed.")
    if b"\xff\xd9" not in frame[-16:]:
        raise ValueError("No end marker")  # libjpeg would fill the missing rows with grey.
    # A stream that claims more pixels than the header did cannot fit, and is never decoded.
    room: Any = bytearray(dataset.Rows * dataset.Columns * dataset.SamplesPerPixel * 2)
    if syntax in uid.JPEGLSTransferSyntaxes:
        values = imagecodecs.jpegls_decode(frame, out=room)
    elif dataset.SamplesPerPixel == 1:
        values = imagecodecs.jpeg8_decode(frame, out=room)
    else:  # Unless the stream has a JFIF or Adobe marker, only the header knows its colours.
        if b"JFIF" in frame[:32] or b"Adobe" in frame[:32]:
            return np.asarray(imagecodecs.jpeg8_decode(frame, out=room))
        values = imagecodecs.jpeg8_decode(frame, colorspace="RGB", outcolorspace="RGB", out=room)
    if values.ndim == 3 and dataset.PhotometricInterpretation.startswith("YBR"):
        return convert_color_space(values, "YBR_FULL", "RGB")
    return np.asarray(values)
