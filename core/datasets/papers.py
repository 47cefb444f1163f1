"""Each paper's film list, drawn from the public sets as they are downloaded."""

import hashlib
import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from core.datasets.listing import Row
from core.datasets.public_sets import is_mask, known_from
from core.datasets.reader import read_listing
from core.datasets.trees import Folder, is_hidden, walk
from core.errors import LightboxError


class Pool(NamedTuple):
    """The films of one class in one download."""

    download: str
    label: str
    source: str
    pattern: str
    """For the end of a file's path, without its suffix."""


class Listed(NamedTuple):
    path: Path
    label: str
    source: str
    patient: str


_RADIOGRAPHY = (
    "the COVID-19 Radiography Database (Kaggle: tawsifurrahman/covid19-radiography-database)"
)
_KERMANY = "Kermany's chest X-rays (Kaggle: paultimothymooney/chest-xray-pneumonia)"
_OZTURK = "Ozturk's X-Ray Image DataSet (GitHub: muhammedtalo/COVID-19)"
_COHEN = "Cohen's COVID-19 Image Data Collection (GitHub: ieee8023/covid-chestxray-dataset)"

COVID = Pool(_RADIOGRAPHY, "covid", "covid-mixed", r"COVID/(images/)?COVID-\d+")
OPACITY = Pool(_RADIOGRAPHY, "pneumonia", "rsna", r"Lung_Opacity-\d+")
ADULT_NORMAL = Pool(_RADIOGRAPHY, "normal", "rsna", r"Normal/(images/)?Normal-\d+")
CHILD_NORMAL = Pool(_KERMANY, "normal", "guangzhou", r"NORMAL/(NORMAL2-IM|IM|NORMAL)-[\d-]+")
VIRAL = Pool(_KERMANY, "pneumonia", "guangzhou", r"person\d+_virus_[\d_]+|VIRUS-[\d-]+")
CHILD_PNEUMONIA = VIRAL._replace(
    pattern=r"person\d+_(virus|bacteria)_[\d_]+|(VIRUS|BACTERIA)-[\d-]+"
)
SHENZHEN = Pool("the NLM's Shenzhen set", "tuberculosis", "shenzhen", r"CHNCXR_\d{4}_1")
TBX11K = Pool("TBX11K (Liu et al. 2020)", "tuberculosis", "tbx11k", r"tb/tb\d{4}")
CASE_REPORTS = Pool(_COHEN, "covid", "case-reports", "")
OZTURK_COVID = Pool(_OZTURK, "covid", "case-reports", r"Covid-19/[^/]+")
OZTURK_PNEUMONIA = Pool(_OZTURK, "pneumonia", "nih", r"Pneumonia/\d{8}_\d{3}")
OZTURK_NORMAL = Pool(_OZTURK, "normal", "nih", r"No_findings/\d{8}_\d{3}")


def film_list(downloads: Path, wanted: Sequence[tuple[Pool, int]]) -> list[Listed]:
    """From each pool, up to so many films: the first by the SHA-256 of their names."""
    if not downloads.is_dir():
        raise LightboxError(f"{downloads} is not a folder.")
    names = [name for name in walk(Folder(downloads)) if not (is_hidden(name) or is_mask(name))]
    cohen, listed, missing = _cohen(downloads, names), [], []
    for pool, count in wanted:
        if pool is CASE_REPORTS:
            found = {stem: path for stem, (path, row) in cohen.items() if row.labels == ("covid",)}
        else:
            pattern = re.compile(rf"(^|/)({pool.pattern})\.(png|jpe?g|PNG|JPE?G)$")
            found = {Path(name).stem: downloads / name for name in names if pattern.search(name)}
        if not found:
            missing.append(pool.download)
        for stem in sorted(found, key=lambda stem: hashlib.sha256(ascii(stem).encode()).digest())[
            :count
        ]:
            patient = (
                cohen[stem][1].patient
                if stem in cohen
                else known_from(found[stem].as_posix()).patient
            )
            listed.append(Listed(found[stem], pool.label, pool.source, patient))
    if missing:
        raise LightboxError(
            f"A download is missing. Unpack under {downloads}: {'; '.join(dict.fromkeys(missing))}."
        )
    return listed


def _cohen(downloads: Path, names: Sequence[str]) -> dict[str, tuple[Path, Row]]:
    """The frontal films in Cohen's table, by name. They tell the patients of Ozturk's copies."""
    for table in (downloads / name for name in names if Path(name).name == "metadata.csv"):
        with table.open("rb") as stream:
            if stream.read(20).startswith(b"patientid"):
                rows = read_listing(table)[1].rows
                return {Path(row.name).stem: (table.parent / row.name, row) for row in rows}
    return {}
