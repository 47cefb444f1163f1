"""Whether a picture is a frontal film, as far as its tags, its table and its outline tell."""

from functools import cache
from pathlib import Path

import numpy as np
from PIL import Image

from core.imaging.dicom_tags import LATERAL_VIEWS, OTHER_MODALITIES, OTHER_PARTS
from core.imaging.radiograph import Radiograph

LATERAL_WEIGHTS = Path(__file__).with_name("lateral_weights.txt")
_SIDE = 32
_COSINES = np.cos(np.pi * np.outer(np.arange(8), np.arange(_SIDE) + 0.5) / _SIDE)
_COSINES /= np.linalg.norm(_COSINES, axis=1, keepdims=True)


def other_view(modality: str, view: str) -> str | None:
    """What a modality and a view position show the picture to be, if not a frontal film."""
    modality, view = modality.upper(), view.upper()
    if modality in OTHER_MODALITIES or modality in ("MRI", "ULTRASOUND"):
        return f"not a radiograph (modality {modality})"
    if view in LATERAL_VIEWS or view == "L" or "LATERAL" in view:
        return "a lateral view, not a frontal one"
    if view in ("AXIAL", "CORONAL", "SAGITTAL"):
        return f"a slice ({view.lower()}), not a radiograph"
    return None


def refusal(film: Radiograph) -> str | None:
    reason = other_view(film.tags.get("Modality", ""), film.tags.get("ViewPosition", ""))
    if (part := film.tags.get("BodyPartExamined")) in OTHER_PARTS:
        reason = reason or f"not a chest (body part {part})"
    return reason and f"The DICOM header says that this is {reason}."


def looks_lateral(film: Radiograph) -> bool:
    """A guess from the film's outline, good enough to raise a doubt and no more."""
    return bool(outline(film) @ _weights() > 0)


def outline(film: Radiograph) -> np.ndarray:
    """The film's coarsest frequencies, the same for its mirror image, after a constant 1."""
    small = np.asarray(film.picture.resize((_SIDE, _SIDE), Image.Resampling.BOX), np.float64)
    spectrum = _COSINES[:6] @ (small / max(small.std(), 1)) @ _COSINES.T
    spectrum[:, 1::2] = abs(spectrum[:, 1::2])
    spectrum[0, 0] = 1
    return np.ravel(spectrum)


@cache
def _weights() -> np.ndarray:
    return np.loadtxt(LATERAL_WEIGHTS)
