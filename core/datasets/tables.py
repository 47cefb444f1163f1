"""A table with one row for each film."""

import posixpath
import re
from dataclasses import replace

from core.annotation.marks import MARKS
from core.classes import STANDARD, class_keys, squeeze
from core.datasets.finder import Finder
from core.datasets.listing import FLAGGED, LEFT_OUT, Listing, Remark, Row
from core.datasets.public_sets import is_cohen, known_from
from core.datasets.sheets import BadTable, Cells, NoHeader, Sheet, read_sheets, table_bytes
from core.datasets.splits import split_named
from core.datasets.trees import Tree
from core.imaging.limits import UnreadableFilm
from core.imaging.view import other_view

# Where a table has several of a column's spellings, the earliest here is taken.
_SPELLINGS = {
    "path": "path filepath imagepath imgpath relativepath filename imagefilename imagefile file "
    "imagename imgname xrayimagename imageindex image img film imageid filenames files images",
    "label": "label labels classname class finding findings findinglabels diagnosis category "
    "disease condition target groundtruth",
    "source": "source hospital site institution centre center origin datasource",
    "patient": "patient patientid patientno patientnumber subject subjectid mrn pid",
    "split": "split subset partition set datasettype",
    "view": "view viewposition projection",
    "modality": "modality",
    "folder": "folder directory dir",
}


# Understood in Lightbox's own exports only.
_EXPORTED = ("sha256", "mark", "conflictinglabels", "copies", "originalpath", "originalfolder")
COPIES_MARK = " | "


def read_tables(tree: Tree, name: str) -> list["Table"]:
    """A CSV's one table, or one for each of a workbook's sheets that lists films."""
    try:
        sheets = read_sheets(table_bytes(tree, name), _header_score)
    except (BadTable, UnreadableFilm) as error:
        kind = NoHeader if isinstance(error, NoHeader) else BadTable
        raise kind(f"{name}: {error}") from error
    return [
        Table(tree, name, title if len(sheets) > 1 else "", rows) for title, rows in sheets.items()
    ]


class Table:
    def __init__(self, tree: Tree, name: str, sheet: str, rows: Sheet) -> None:
        self._tree, self.name = tree, name
        self.title = sheet or posixpath.splitext(posixpath.basename(name))[0]
        self._place = f"{posixpath.basename(name)} {sheet}".strip()
        self._base = posixpath.dirname(name)
        self._finder = Finder(tree, self._base)
        (_, self._titles), *self._rows = rows
        self._header = [squeeze(title) for title in self._titles]
        self._columns = _columns(self._header)
        self._cohen = is_cohen(self._header)
        self._is_export = {"sha256", "conflictinglabels"} <= set(self._header)

    @property
    def has_labels(self) -> bool:
        """False for the output of `lightbox predict` too, which holds no person's labels."""
        return "label" in self._columns and not {"status", "reason"} <= set(self._header)

    def read(self) -> Listing:
        for position in self._columns.values():
            if self._header.count(self._header[position]) > 1:
                raise BadTable(f"{self.name} has two columns named {self._titles[position]!r}.")
        used = ", ".join(f"{role} from {self._titles[at]!r}" for role, at in self._columns.items())
        listing = Listing(notes=[f"{self._place}: {used}."])
        if "label" not in self._columns:
            listing.notes.append("No column is named label, class, finding or diagnosis.")
        for number, cells in self._rows:
            if [squeeze(cell) for cell in cells] == self._header:
                continue  # Tables joined end to end repeat their header.
            place = f"{self._place} row {number}"
            cell = dict.fromkeys(_SPELLINGS, "")
            cell |= {role: cells[at] for role, at in self._columns.items() if at < len(cells)}
            try:
                if any(cells[len(self._header) :]):
                    raise UnreadableFilm("The row has more cells than the header.")
                if self._is_export:
                    named = dict.fromkeys(_EXPORTED, "") | dict(
                        zip(self._header, cells, strict=False)
                    )
                    listing.rows += self._exported_rows(
                        place, cell | {key: named[key] for key in _EXPORTED}
                    )
                else:
                    listing.rows.append(self._row(place, cell, listing))
            except UnreadableFilm as error:
                listing.remarks.append(Remark(LEFT_OUT, place, cell["path"], str(error)))
        return listing

    def _row(self, place: str, cell: dict[str, str], listing: Listing) -> Row:
        if not cell["path"]:
            raise UnreadableFilm("The row names no file.")
        if reason := other_view(cell["modality"], cell["view"]):
            raise UnreadableFilm(f"The table says that this is {reason}.")
        split = _split(cell["split"])
        folder, path = (re.sub(r"\\+", "/", cell[role]) for role in ("folder", "path"))
        name, folder, path = self._locate(folder, path)
        known = known_from(name)
        labels = class_keys(cell["label"])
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
        corrects = "label" in self._columns
        return Row(place, name, path, folder, labels, source, patient, split, corrects)

    def _exported_rows(self, place: str, cell: dict[str, str]) -> list[Row]:
        """A film whose file is gone may still be in the store, under its hash."""
        try:
            name, folder, path = self._locate(cell["folder"], cell["path"])
        except UnreadableFilm:
            name, folder, path = "", cell["folder"], cell["path"]
        if cell["originalpath"]:
            folder, path = cell["originalfolder"], cell["originalpath"]
        answers = [cell["label"], cell["mark"], *cell["conflictinglabels"].split("|")]
        labels = tuple(
            key for text in answers for key in ([text] if text in MARKS else class_keys(text))
        )
        row = Row(
            place,
            name,
            path,
            folder,
            labels,
            cell["source"],
            cell["patient"],
            _split(cell["split"]),
            corrects=True,
            sha256=cell["sha256"],
            repacked=bool(cell["originalpath"]),
        )
        others = filter(None, cell["copies"].split(COPIES_MARK))
        return [row, *(replace(row, path=other, folder="", labels=()) for other in others)]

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


def _split(text: str) -> str | None:
    if squeeze(text) not in ("", "na", "nan", "none", "null") and not split_named(text):
        raise UnreadableFilm(f"The split {text!r} is not train, val or test.")
    return split_named(text)


def _columns(header: list[str]) -> dict[str, int]:
    found = {
        role: next((header.index(name) for name in names.split() if name in header), None)
        for role, names in _SPELLINGS.items()
    }
    return {role: position for role, position in found.items() if position is not None}


def _header_score(cells: Cells) -> int:
    columns = _columns([squeeze(cell) for cell in cells])
    return len(columns) if "path" in columns else 0
