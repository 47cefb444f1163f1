"""PNG, JPEG, TIFF, BMP, WebP and HEIC."""

import re
import warnings
from io import BytesIO

import imagecodecs
import numpy as np
import pi_heif
import tifffile
from PIL import ExifTags, Image, PngImagePlugin

from core.imaging.limits import check_frames, check_size
from core.imaging.radiograph import Radiograph, fit_window, to_grey, to_levels

pi_heif.register_heif_opener()
Image.MAX_IMAGE_PIXELS = None  # check_size is the limit, and comes before any decoding.
warnings.filterwarnings("ignore", module=r"PIL\.")  # Broken EXIF is passed over.

SIGNATURES = {
    "PNG": rb"\x89PNG",
    "JPEG": rb"\xff\xd8\xff",
    "TIFF": rb"II[*+]\x00|MM\x00[*+]",
    "BMP": rb"BM.{13}\x00{3}",
    "WebP": rb"RIFF....WEBP",
    "HEIF": rb"....ftyp(hei[cxms]|hev[cx]|m[is]f1)",
}
_TIFF_JPEG_2000 = (33003, 33005, 34712)  # Which Pillow does not read.
_WINDOW_KEY = "lightbox-window"


def raster_format(data: bytes) -> str | None:
    return next((name for name, sign in SIGNATURES.items() if re.match(sign, data, re.S)), None)


def decode_raster(data: bytes, format_name: str) -> Radiograph:
    deep = _deep_tiff(data) if format_name == "TIFF" else None
    pixels, orientation, window = deep or _through_pillow(data, format_name)
    if pixels.dtype not in (np.uint8, np.uint16):
        pixels = to_levels(pixels)[0]
    pixels = _upright(pixels, orientation)
    return Radiograph(pixels, fit_window(pixels, window))


def encode_png(film: Radiograph) -> bytes:
    """The film's pixels and window, and nothing else. Decoding it gives the same film."""
    text = PngImagePlugin.PngInfo()
    text.add_text(_WINDOW_KEY, "{} {}".format(*film.window))
    stream = BytesIO()
    Image.fromarray(film.pixels).save(stream, "PNG", pnginfo=text, compress_level=1)
    return stream.getvalue()


_Decoded = tuple[np.ndarray, object, tuple[float, float] | None]


def _through_pillow(data: bytes, format_name: str) -> _Decoded:
    with Image.open(BytesIO(data), formats=[format_name.upper()]) as image:
        check_size(*image.size)
        if format_name in ("PNG", "WebP"):  # A phone's JPEG or HEIC may carry side pictures.
            check_frames(getattr(image, "n_frames", 1))
        if format_name == "PNG" and image.mode in ("RGB", "RGBA") and data[24] == 16:
            pixels = to_grey(imagecodecs.png_decode(data))  # Pillow would keep 8 of the 16 bits.
        elif image.mode.startswith("I;16"):
            pixels = np.asarray(image).astype(np.uint16, copy=False)
        elif image.has_transparency_data:
            pixels = to_grey(np.asarray(image.convert("RGBA").convert("LA")))
        else:
            pixels = np.asarray(image.convert("L"))
        noted = re.fullmatch(r"(\d{1,5}) (\d{1,5})", str(image.info.get(_WINDOW_KEY)))
        return pixels, _orientation(image), (int(noted[1]), int(noted[2])) if noted else None


def _orientation(image: Image.Image) -> object:
    """The turn still to be made: loading a TIFF or HEIC makes it and clears the tag."""
    try:
        return image.getexif().get(ExifTags.Base.Orientation)
    except Exception:  # Pillow raises half a dozen kinds of error on broken EXIF.
        return None


def _deep_tiff(data: bytes) -> _Decoded | None:
    """Read a TIFF of more than 8 bits, which Pillow may cut to 8 or leave as a negative."""
    with tifffile.TiffFile(BytesIO(data)) as tiff:
        page = tiff.pages.first
        check_size(page.imagewidth, page.imagelength)
        check_frames(page.imagedepth * sum(other.shape == page.shape for other in tiff.pages))
        if page.samplesperpixel > 4 or page.tilewidth * page.tilelength > 2**26:
            raise ValueError("Not the layout of a picture")
        if np.max(page.bitspersample) <= 8 and page.compression not in _TIFF_JPEG_2000:
            return None
        samples = page.asarray()
        pixels = to_grey(np.moveaxis(samples, 0, -1) if page.axes[0] == "S" else samples)
        if page.photometric == tifffile.PHOTOMETRIC.MINISWHITE:
            pixels = pixels.max() - pixels
        return pixels, page.tags.valueof("Orientation"), None


def _upright(pixels: np.ndarray, orientation: object) -> np.ndarray:
    if orientation in (5, 6, 7, 8):
        pixels = pixels.T
    if orientation in (2, 3, 6, 7):
        pixels = pixels[:, ::-1]
    if orientation in (3, 4, 7, 8):
        pixels = pixels[::-1]
    return np.ascontiguousarray(pixels)
