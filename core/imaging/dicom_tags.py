"""The little that is taken from a DICOM's header."""

import pydicom

FILM_MODALITIES = frozenset({"CR", "DX", "DR", "RG", "OT", "SC"})
OTHER_MODALITIES = frozenset(
    {"CT", "MR", "US", "MG", "NM", "PT", "XA", "IO", "PX", "ES", "XC", "DOC"}
)
FRONTAL_VIEWS = frozenset({"AP", "PA"})
LATERAL_VIEWS = frozenset({"LL", "RL", "LAT", "LATERAL", "LEFT LATERAL", "RIGHT LATERAL"})
# Not the abdomen or the spine, under which chest films are often filed.
OTHER_PARTS = frozenset(
    """ANKLE ARM BREAST ELBOW EXTREMITY FEMUR FINGER FOOT FOREARM HAND HEAD HIP HUMERUS JAW KNEE LEG
    PELVIS SKULL THIGH THUMB TOE WRIST""".split()  # noqa: SIM905
)

# Any tag can be made to hold a name, so only known terms are kept.
_KEPT = {
    "Modality": FILM_MODALITIES | OTHER_MODALITIES,
    "ViewPosition": FRONTAL_VIEWS | LATERAL_VIEWS,
    "BodyPartExamined": OTHER_PARTS | {"CHEST"},
    "PhotometricInterpretation": {"MONOCHROME1", "MONOCHROME2", "RGB", "PALETTE COLOR"},
    "BitsStored": {str(bits) for bits in range(1, 33)},
}


def technical_tags(dataset: pydicom.Dataset) -> dict[str, str]:
    values = {keyword: str(dataset.get(keyword, "")).strip().upper() for keyword in _KEPT}
    return {keyword: value for keyword, value in values.items() if value in _KEPT[keyword]}


def patient_of(dataset: pydicom.Dataset) -> tuple[str, str]:
    """Issuer and id, as written; either may be blank."""
    issuer, identifier = (
        str(dataset.get(keyword) or "").strip() for keyword in ("IssuerOfPatientID", "PatientID")
    )
    return issuer, identifier
