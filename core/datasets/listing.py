"""What a reader makes of a folder, a zip or a table, before any film is opened."""

from dataclasses import dataclass, field


@dataclass(frozen=True)
class Row:
    """One file that an import is asked to take."""

    place: str
    """Where the user can find it: a table's row, or nothing if the path says it all."""
    name: str
    """The file's name in its tree. Blank for an exported film whose file is gone."""
    path: str
    """The original path, relative to `folder` unless it was given whole."""
    folder: str
    labels: tuple[str, ...] = ()
    source: str = ""
    patient: str = ""
    split: str | None = None
    corrects: bool = False
    """Its table has a label column, so that a blank takes an earlier label back."""
    sha256: str = ""
    """In an export, the hash of the original file."""
    repacked: bool = False
    """In a zip export, where the file is the stored film and not the original."""


@dataclass(frozen=True)
class Remark:
    """A line of the import's report."""

    kind: str
    """`left out` (meant as a film), `skipped` (not so meant) or `flagged` (taken, with a doubt)."""
    place: str
    path: str
    reason: str


LEFT_OUT, SKIPPED, FLAGGED = "left out", "skipped", "flagged"


@dataclass
class Listing:
    rows: list[Row] = field(default_factory=list)
    remarks: list[Remark] = field(default_factory=list)
    notes: list[str] = field(default_factory=list)
    """How the input as a whole was understood."""
    tables: list[str] = field(default_factory=list)
    top: str = ""
    """The folder, in the tree, that holds the rest."""
