"""A table with one row for each film."""

import posixpath
import re

from core.classes import STANDARD, class_keys, squeeze
from core.datasets.finder import Finder
from core.datasets.listing import FLAGGED, LEFT_OUT, Listing, Remark, Row
from core.datasets.public_sets import is_cohen, known_from
from core.datasets.sheets import MAX_TABLE_BYTES, BadTable, Cells, read_sheet
from core.datasets.splits import split_named
from core.datasets.trees import Tree, opened
from core.imaging.limits import UnreadableFilm
from core.imaging.view import other_view

# Where a table has several of a column's spellings, the earliest here is taken.
_SPELLINGS = {
    "path": "path filepath imagepath imgpath relativepath filename imagefilename imagefile file "
    "imagename imgname xrayimagename imageindex image img film imageid filenames files images",
    "label": "label labels classname class finding findings findinglabels diagnosis category "
    "disease condition target groundtruth",
    "conflict": "conflictinglabels",
    "source": "source hospital site institution centre center origin datasource",
    "patient": "patient patientid patientno patientnumber subject subjectid mrn pid",
    "split": "split subset partition set datasettype",
    "view": "view viewposition projection",
    "modality": "modality",
    "folder": "folder directory dir",
}


class Table:
    def __init__(self, tree: Tree, name: str) -> None:
        self._tree, self.name = tree, name
        self._base = posixpath.dirname(name)
        self._finder = Finder(tree, self._base)
        try:
            with opened(tree, name) as (stream, length):
                if length > MAX_TABLE_BYTES:
                    raise BadTable(f"The table is larger than {MAX_TABLE_BYTES >> 20} MB.")
                data = stream.read(length)
            (_, self._titles), *self._rows = read_sheet(data, _header_score)
        except (BadTable, UnreadableFilm) as error:
            raise BadTable(f"{name}: {error}") from error
        self._header = [squeeze(title) for title in self._titles]
        self._columns = _columns(self._header)
        self._cohen = is_cohen(self._header)

    @property
    def has_labels(self) -> bool:
        """False for the output of `lightbox predict` too, which holds no person's labels."""
        return "label" in self._columns and not {"status", "reason"} <= set(self._header)

    def read(self) -> Listing:
        for position in self._columns.values():
            if self._header.count(self._header[position]) > 1:
                raise BadTable(f"{self.name} has two columns named {self._titles[position]!r}.")
        used = ", ".join(f"{role} from {self._titles[at]!r}" for role, at in self._columns.items())
        listing = Listing(notes=[f"{self.name}: {used}."])
        if "label" not in self._columns:
            listing.notes.append("No column is named label, class, finding or diagnosis.")
        for number, cells in self._rows:
            if [squeeze(cell) for cell in cells] == self._header:
                continue  # Tables joined end to end repeat their header.
            place = f"{posixpath.basename(self.name)} row {number}"
            cell = dict.fromkeys(_SPELLINGS, "")
            cell |= {role: cells[at] for role, at in self._columns.items() if at < len(cells)}
            try:
                if any(cells[len(self._header) :]):
                    raise UnreadableFilm("The row has more cells than the header.")
                listing.rows.append(self._row(place, cell, listing))
            except UnreadableFilm as error:
                listing.remarks.append(Remark(LEFT_OUT, place, cell["path"], str(error)))
        return listing

    def _row(self, place: str, cell: dict[str, str], listing: Listing) -> Row:
        if not cell["path"]:
            raise UnreadableFilm("The row names no file.")
        if reason := other_view(cell["modality"], cell["view"]):
            raise UnreadableFilm(f"The table says that this is {reason}.")
        split = split_named(cell["split"])
        if squeeze(cell["split"]) not in ("", "na", "nan", "none", "null") and not split:
            raise UnreadableFilm(f"The split {cell['split']!r} is not train, val or test.")
        folder, path = (re.sub(r"\\+", "/", cell[role]) for role in ("folder", "path"))
        name, folder, path = self._locate(folder, path)
        known = known_from(name)
        labels = class_keys(cell["label"]) or tuple(
            key for part in cell["conflict"].split("|") for key in class_keys(part)
        )
        source, patient = cell["source"], cell["patient"]
        if self._cohen:
            source, patient = "case-reports", patient and f"cohen-{patient}"
            if labels and labels[0] not in STANDARD:
                reason = f"Taken without a label: {cell['label']!r} is none of the four classes."
                listing.remarks.append(Remark(FLAGGED, place, path, reason))
                labels = ()
        if known.patient and source in ("", known.source) and not patient:
            patient = known.patient
        if not source and patient in ("", known.patient):
            source = known.source
        return Row(place, name, path, folder, labels, source, patient, split, listed=True)

    def _locate(self, folder: str, path: str) -> tuple[str, str, str]:
        """The file's name in the tree, and its original folder and path."""
        try:
            name = self._finder.find(posixpath.join(folder, path))
        except UnreadableFilm:
            if not folder or not path.startswith(f"{folder}/"):
                raise
            folder, name = "", self._finder.find(path)
        location = self._tree.location.as_posix()
        root = posixpath.normpath(posixpath.join(location, self._base, folder))
        whole = posixpath.normpath(posixpath.join(location, name))
        return (
            name,
            root,
            name if path.startswith("/") and name == path else posixpath.relpath(whole, root),
        )


def _columns(header: list[str]) -> dict[str, int]:
    found = {
        role: next((header.index(name) for name in names.split() if name in header), None)
        for role, names in _SPELLINGS.items()
    }
    return {role: position for role, position in found.items() if position is not None}


def _header_score(cells: Cells) -> int:
    columns = _columns([squeeze(cell) for cell in cells])
    return len(columns) if "path" in columns else 0
