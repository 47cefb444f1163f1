"""Labels and splits from the folders that films lie in."""

import posixpath
import re
from collections import defaultdict
from collections.abc import Sequence

from core.classes import class_keys, squeeze, standard_class
from core.datasets.listing import SKIPPED, Listing, Remark, Row
from core.datasets.public_sets import is_mask, known_from
from core.datasets.splits import split_named
from core.datasets.trees import Tree, is_hidden

_MAX_CLASSES = 20
_NO_CLASS = re.compile(
    r"(images?|imgs?|films?|files|scans|xrays?|cxr|data(set)?|dicom|dcm|png|jpe?g)+\d*"
    r"|(patient|pat|study|series|case).*|.*\d{3}.*"
)
# A PACS export's viewer program brings icons and splash screens, which would decode.
_PROGRAM = re.compile(r"\.(exe|dll|jar|app|inf|bat|html?)$", re.I)
_VIEWER = re.compile(r"(^|/)([^/]*(viewer|weasis|radiant|osirix)[^/]*|ihe_pdi|[^/]+\.app)/", re.I)


def read_folders(tree: Tree, top: str, names: Sequence[str], all_are_classes: bool) -> Listing:
    """List the files under `top`."""
    listing, films = Listing(), []
    inner = {name: name[len(top) :].lstrip("/") for name in names}
    programs = _program_folders(list(inner.values()))
    for name, path in inner.items():
        if reason := _skip_reason(path, programs):
            listing.remarks.append(Remark(SKIPPED, "", name, reason))
        else:
            films.append(name)
    classes = _class_folders({posixpath.dirname(inner[name]) for name in films}, all_are_classes)
    for name in films:
        parts = inner[name].split("/")[:-1]
        above = ("/".join(parts[:depth]) for depth in range(len(parts), 0, -1))
        folder = next((folder for folder in above if folder in classes), "")
        known = known_from(name)
        listing.rows.append(
            Row(
                place="",
                name=name,
                path=name,
                folder=str(tree.location),
                labels=class_keys(posixpath.basename(folder)) or known.labels,
                source=known.source,
                patient=known.patient,
                split=next(filter(None, map(split_named, reversed(parts))), None),
            )
        )
    return listing


def _skip_reason(path: str, programs: set[str] | None) -> str | None:
    if is_hidden(path):
        return "A hidden or system file."
    if is_mask(path):
        return "A mask."
    if programs is not None:
        top_picture = (
            "/" not in path and "" in programs and re.search(r"\.(png|jpe?g|bmp)$", path, re.I)
        )
        if top_picture or _VIEWER.search(path) or path.split("/")[0] in programs:
            return "Part of the export's viewer program."
    return None


def _program_folders(paths: Sequence[str]) -> set[str] | None:
    """In a PACS export, the top folders that hold a program; "" stands for the top itself."""
    indexes = [path for path in paths if posixpath.basename(path).upper() == "DICOMDIR"]
    if not indexes:
        return None
    tops = {
        path.partition("/")[0] if "/" in path else "" for path in paths if _PROGRAM.search(path)
    }
    # A DICOM file's name has no extension, or .dcm. A folder with one may hold films.
    dicom = re.compile(r"/([A-Z0-9_]+|[\d.]+|[^/]+\.(?i:dcm))$")
    return tops - {path.partition("/")[0] for path in paths if dicom.search(path)}


def _class_folders(folders: set[str], all_are_classes: bool) -> set[str]:
    """A standard class's folder, the folders beside one, and those in `train`, `val` or `test`.

    Others are more often named for a patient or a hospital than for a class.
    """
    children = defaultdict(set)
    for folder in folders:
        while folder:
            folder, name = posixpath.split(folder)
            children[folder].add(name)
    classes = set()
    for parent, names in children.items():
        under_split = split_named(posixpath.basename(parent))
        standard = {name for name in names if standard_class(name)}
        others = {name for name in names - standard if not split_named(name)}
        if not (all_are_classes and (under_split or not parent)):
            others = {name for name in others if not _NO_CLASS.fullmatch(squeeze(name))}
            if not (standard or under_split) or len(others) > _MAX_CLASSES:
                others = set()
        classes |= {posixpath.join(parent, name) for name in standard | others}
    return classes
