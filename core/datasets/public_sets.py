"""What the public collections say in their file names."""

import re
from typing import NamedTuple

_MASK = re.compile(r"(^|/)([a-z]{1,12}[ _-]?)?masks?/|[_-]mask\.\w+$", re.I)
_NLM = re.compile(r"(^|/)(CHN|MCU)CXR_\d{4}_([01])\.\w+$", re.I)
_NIH = re.compile(r"(^|/)(000\d{5})_\d{3}\.\w+$")
_KERMANY = re.compile(
    r"(^|/)(person\d+_(bacteria|virus))_[\d_]+\.jpe?g$"
    r"|(^|/)(?:NORMAL|PNEUMONIA)/((NORMAL2-)?IM-\d{4}|(NORMAL|BACTERIA|VIRUS)-\d+)-[\d-]+\.jpe?g$"
)


class Known(NamedTuple):
    source: str = ""
    patient: str = ""
    labels: tuple[str, ...] = ()


def is_mask(name: str) -> bool:
    return "mask" in name.lower() and bool(_MASK.search(name))


def known_from(name: str) -> Known:
    if match := _NLM.search(name):
        source = "shenzhen" if match[2].upper() == "CHN" else "montgomery"
        return Known(source, labels=("tuberculosis" if match[3] == "1" else "normal",))
    if match := _KERMANY.search(name):
        return Known("guangzhou", f"guangzhou-{match[2] or match[5]}")
    if match := _NIH.search(name):
        return Known("nih", f"nih-{match[2]}")
    return Known()


def is_cohen(header: list[str]) -> bool:
    """Whether a table, by its squeezed column names, is Cohen's `metadata.csv`."""
    return {"patientid", "offset", "finding", "view", "modality", "filename"} <= set(header)
