"""The cells of a CSV or xlsx file, from its header down; and CSV that cannot run as formulas."""

import csv
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator, Sequence
from io import BytesIO, StringIO
from itertools import islice
from typing import IO

from charset_normalizer import from_bytes

from core.errors import LightboxError

MAX_TABLE_BYTES = 200 * 1024 * 1024
MAX_ROWS = 1_000_000
_HEADER_WITHIN = 50
_FORMULA = re.compile(r"'*[=+\-@\t\r]")

Cells = list[str]
HeaderScore = Callable[[Cells], int]
"""How much a row looks like the header; 0 if not at all."""


class BadTable(LightboxError):
    """The file gives no usable table."""


def read_sheet(data: bytes, score: HeaderScore) -> list[tuple[int, Cells]]:
    """The header and the rows under it that are not empty, each with its number."""
    readings = _xlsx(data) if data.startswith(b"PK") else _csv(data)
    best, most, rest = [], 0, iter(list[Cells]())
    for rows in readings:
        top: list[Cells] = []
        try:
            top.extend(islice(rows, _HEADER_WITHIN))
        except csv.Error as error:  # Perhaps only the wrong separator.
            rows = _failing(error)
        for position, cells in enumerate(top):
            if score(cells) > most:
                best, most, rest, first = top[position:], score(cells), rows, position + 1
    if not best:
        raise BadTable(
            f"None of the first {_HEADER_WITHIN} rows is a header with a column for the films' "
            "files, such as path, filename or image."
        )
    try:
        best.extend(islice(rest, MAX_ROWS + 2 - len(best)))
    except csv.Error as error:
        raise BadTable(
            f"Row {first + len(best)} cannot be read ({error}). Check its quotation marks."
        ) from error
    if len(best) > MAX_ROWS + 1:
        raise BadTable(f"The table has more than {MAX_ROWS:,} rows.")
    numbered = (
        (number, [_plain(cell) for cell in cells]) for number, cells in enumerate(best, first)
    )
    return [(number, cells) for number, cells in numbered if any(cells)]


def _failing(error: Exception) -> Iterator[Cells]:
    yield from ()
    raise error


def _csv(data: bytes) -> list[Iterator[Cells]]:
    text = str(from_bytes(data).best() or "")
    return [
        csv.reader(StringIO(text, newline=""), delimiter=mark, skipinitialspace=True, strict=True)
        for mark in ",;\t|"
    ]


def _xlsx(data: bytes) -> list[Iterator[Cells]]:
    import openpyxl  # Slow to load, and most tables are CSV.

    try:
        unpacked = sum(part.file_size for part in zipfile.ZipFile(BytesIO(data)).infolist())
        if unpacked > 2 * MAX_TABLE_BYTES:
            raise BadTable(f"The workbook unpacks to more than {MAX_TABLE_BYTES >> 19} MB.")
        book = openpyxl.load_workbook(BytesIO(data), read_only=True, data_only=True)
    except BadTable:
        raise
    except Exception as error:
        raise BadTable("The file is not an xlsx workbook, or is damaged.") from error

    def cells(rows: Iterable[Sequence[object]]) -> Iterator[Cells]:
        try:
            yield from (["" if value is None else str(value) for value in row] for row in rows)
        except Exception as error:
            raise BadTable("The workbook is damaged.") from error

    for sheet in book.worksheets:
        sheet.reset_dimensions()  # Some programs write a wrong size, which would cut rows off.
    return [cells(sheet.iter_rows(values_only=True)) for sheet in book.worksheets]


def _plain(cell: str) -> str:
    return (cell[1:] if cell.startswith("'") and _FORMULA.match(cell) else cell).strip()


class SafeWriter:
    """Puts an apostrophe before text that a spreadsheet would run. Reading takes it off again."""

    def __init__(self, stream: IO[str]) -> None:
        self._writer = csv.writer(stream)

    def row(self, cells: Iterable[object]) -> None:
        self._writer.writerow(
            f"'{cell}" if isinstance(cell, str) and _FORMULA.match(cell) else cell for cell in cells
        )


def csv_text(rows: Iterable[Iterable[object]]) -> str:
    stream = StringIO()
    writer = SafeWriter(stream)
    for cells in rows:
        writer.row(cells)
    return stream.getvalue()
