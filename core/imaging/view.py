"""Whether a picture is a frontal film, as far as its tags and its table tell."""

from core.imaging.dicom_tags import LATERAL_VIEWS, OTHER_MODALITIES, OTHER_PARTS
from core.imaging.radiograph import Radiograph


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
