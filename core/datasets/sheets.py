"""The cells of a CSV or xlsx file, from its header down; and CSV that cannot run as formulas."""

import csv
import re
import zipfile
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from functools import partial
from io import BytesIO, StringIO
from itertools import islice
from typing import IO, Any

from charset_normalizer import from_bytes

from core.datasets.trees import Tree, opened
from core.errors import LightboxError

MAX_TABLE_BYTES = 200 * 1024 * 1024
MAX_ROWS = 1_000_000
_HEADER_WITHIN = 50
_FORMULA = re.compile(r"'*[=+\-@\t\r]")

Cells = list[str]
HeaderScore = Callable[[Cells], int]
"""How much a row looks like the header; 0 if not at all."""
_Reading = Callable[[int], Iterator[Cells]]
"""One way to read a sheet, as by one separator. Told how many rows may be free text."""


class BadTable(LightboxError):
    """The file gives no usable table."""


class NoHeader(BadTable):
    """The file is a table, but not one of films."""


Sheet = list[tuple[int, Cells]]
"""The header and the rows under it that are not empty, each with its number."""


def read_sheets(data: bytes, score: HeaderScore) -> dict[str, Sheet]:
    """Each sheet that has a header, by title. A CSV is one sheet with no title."""
    sheets = {}
    for title, readings in (_xlsx(data) if data.startswith(b"PK") else {"": _csv(data)}).items():
        most, best = 0, None
        for reading in readings:
            with suppress(csv.Error):  # Perhaps only the wrong separator.
                for position, cells in enumerate(islice(reading(_HEADER_WITHIN), _HEADER_WITHIN)):
                    if score(cells) > most:
                        most, best = score(cells), (reading, position)
        if best:
            sheets[title] = _rows(*best)
    if not sheets:
        raise NoHeader(
            f"None of the first {_HEADER_WITHIN} rows is a header with a column for the films' "
            "files, such as path, filename or image."
        )
    return sheets


def table_bytes(tree: Tree, name: str) -> bytes:
    with opened(tree, name) as (stream, length):
        if length > MAX_TABLE_BYTES:
            raise BadTable(f"The table is larger than {MAX_TABLE_BYTES >> 20} MB.")
        return stream.read(length)


def _rows(reading: _Reading, number: int) -> Sheet:
    rows = []
    try:
        for cells in islice(reading(number), number, None):
            number += 1
            if any(plain := [_plain(cell) for cell in cells]):
                rows.append((number, plain))
            if len(rows) > MAX_ROWS + 1 or number > 2 * MAX_ROWS:
                raise BadTable(f"The table has more than {MAX_ROWS:,} rows.")
    except csv.Error as error:
        raise BadTable(
            f"Row {number + 1} cannot be read ({error}). Check its quotation marks."
        ) from error
    return rows


def _csv(data: bytes) -> list[_Reading]:
    text = str(
        from_bytes(data, cp_isolation=["utf_8", "utf_16", "cp1252"], threshold=10).best() or ""
    )

    def rows(mark: str, titles: int) -> Iterator[Cells]:
        reader = partial(
            csv.reader, StringIO(text, newline=""), delimiter=mark, skipinitialspace=True
        )
        yield from islice(reader(), titles)
        yield from reader(strict=True)  # Else a stray quotation mark would swallow later rows.

    return [partial(rows, mark) for mark in ",;\t|"]


def _xlsx(data: bytes) -> dict[str, list[_Reading]]:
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

    def rows(sheet: Any, titles: int) -> Iterator[Cells]:
        sheet.reset_dimensions()  # Some programs write a wrong size, which would cut rows off.
        try:
            for row in sheet.iter_rows(values_only=True):
                yield ["" if value is None else str(value) for value in row]
        except Exception as error:
            raise BadTable("The workbook is damaged.") from error

    return {sheet.title: [partial(rows, sheet)] for sheet in book.worksheets}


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
