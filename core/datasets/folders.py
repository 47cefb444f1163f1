"""Labels and splits from the folders that films lie in."""

import posixpath
import re
from collections import Counter, defaultdict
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
_PICTURE = re.compile(r"\.(png|jpe?g|bmp|gif|ico|tiff?|webp)$", re.I)


def read_folders(tree: Tree, top: str, names: Sequence[str], all_are_classes: bool) -> Listing:
    """List the files under `top`."""
    listing, films = Listing(), []
    inner = {name: name[len(top) :].lstrip("/") for name in names}
    indexes = (path for path in inner.values() if posixpath.basename(path).upper() == "DICOMDIR")
    exports = tuple(path[: -len("DICOMDIR")] for path in indexes)
    for name, path in inner.items():
        if reason := _skip_reason(path, exports):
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


def _skip_reason(path: str, exports: tuple[str, ...]) -> str | None:
    if is_hidden(path):
        return "A hidden or system file."
    if is_mask(path):
        return "A mask."
    if _PICTURE.search(path) and path.startswith(exports):
        return "A picture in a PACS export that is no DICOM: a preview, or part of its viewer."
    return None


def _class_folders(folders: set[str], all_are_classes: bool) -> set[str]:
    """A standard class's folder, the folders beside one, and those that recur under the splits.

    Others are more often named for a patient, a hospital or a machine than for a class.
    """
    children = defaultdict(set)
    for folder in folders:
        while folder:
            folder, name = posixpath.split(folder)
            children[folder].add(name)
    splits = {parent for parent in children if split_named(posixpath.basename(parent))}
    recurring = Counter(squeeze(name) for parent in splits for name in children[parent])
    classes = set()
    for parent, names in children.items():
        standard = {name for name in names if standard_class(name)}
        others = {name for name in names - standard if not split_named(name)}
        in_a_class = any(map(standard_class, parent.split("/")))
        free_split = parent in splits and not in_a_class
        if not (all_are_classes and (free_split or not parent)):
            others = {
                name
                for name in others
                if not _NO_CLASS.fullmatch(squeeze(name))
                and (standard or (free_split and recurring[squeeze(name)] > 1))
            }
            if len(others) > _MAX_CLASSES:
                others = set()
        classes |= {posixpath.join(parent, name) for name in standard | others}
    return classes
