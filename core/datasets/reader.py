"""Choosing the reader for what the user points at."""

import posixpath
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from core.datasets.folders import read_folders
from core.datasets.listing import LEFT_OUT, SKIPPED, Listing, Remark
from core.datasets.sheets import NoHeader
from core.datasets.splits import split_named
from core.datasets.tables import Table, read_tables
from core.datasets.trees import Folder, Tree, Zip, is_hidden, walk
from core.errors import LightboxError

SETTINGS, HISTORY = "lightbox-dataset.json", "lightbox-history.csv"
"""In a zip export, beside its table."""

TABLE_SUFFIXES = (".csv", ".tsv", ".xlsx")


def read_listing(
    path: Path, folders_are_classes: bool = False, confined: bool = False
) -> tuple[Tree, Listing]:
    """List a folder, a zip or a table. If `confined`, a table reaches nothing above itself."""
    suffix = path.suffix.lower()
    if path.is_dir() or (suffix == ".zip" and path.is_file()):
        tree: Tree = Folder(path, confined) if path.is_dir() else Zip(path)
        return tree, _read_tree(tree, folders_are_classes)
    if not path.is_file():
        raise LightboxError(f"{path} does not exist.")
    if suffix not in (*TABLE_SUFFIXES, ".txt"):
        raise LightboxError(f"{path.name} is not a folder, a zip, or a CSV or xlsx table.")
    tree = Folder(path.parent, confined)
    return tree, _read_tables(read_tables(tree, path.name))


def _read_tables(tables: list[Table]) -> Listing:
    """Where there are several, one called `train` or `test` gives its films that split."""
    listing = Listing(tables=[table.name for table in tables])
    for table in tables:
        part = table.read()
        split = split_named(table.title) if len(tables) > 1 else None
        listing.rows += [replace(row, split=row.split or split) for row in part.rows]
        listing.remarks += part.remarks
        listing.notes += part.notes
    return listing


def _read_tree(tree: Tree, folders_are_classes: bool) -> Listing:
    """Tables of labels at the top say what to take. Class folders speak for any other film."""
    top = _top(tree)
    names = list(walk(tree, top))
    tables = []
    for name in names:
        if (
            posixpath.dirname(name) == top
            and name.lower().endswith(TABLE_SUFFIXES)
            and not is_hidden(name)
            and not name.endswith(HISTORY)
        ):
            with suppress(NoHeader):
                tables += read_tables(tree, name)
    tables = [table for table in tables if table.has_labels]
    listing = replace(_read_tables(tables), top=top)
    spoken_for = {row.name for row in listing.rows} | {table.name for table in tables}
    spoken_for |= {posixpath.join(top, name) for name in (SETTINGS, HISTORY)}
    refused = {
        Path(remark.path.replace("\\", "/")).stem.casefold()
        for remark in listing.remarks
        if remark.kind == LEFT_OUT
    }
    rest = read_folders(tree, top, names, folders_are_classes)
    listing.remarks += rest.remarks
    for row in rest.rows:
        if row.name in spoken_for:
            continue
        if not tables or (row.labels and Path(row.name).stem.casefold() not in refused):
            listing.rows.append(row)
        else:
            listing.remarks.append(
                Remark(SKIPPED, "", row.path, "No usable row of the table names it.")
            )
    return listing


def _top(tree: Tree) -> str:
    """Zipping a folder wraps its contents in one more, whose name is not a label."""
    if not isinstance(tree, Zip):
        return ""
    folders, files = ([n for n in names if not is_hidden(n)] for names in tree.children(""))
    return folders[0] if len(folders) == 1 and not files else ""
