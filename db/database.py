"""Opening the SQLite file, and its transactions."""

import sqlite3
import threading
from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import TypeVar

from sqlalchemy import URL, Connection, create_engine, event, inspect

MIGRATIONS = Path(__file__).with_name("migrations")
_ROWS_AT_ONCE = 2000

Item = TypeVar("Item")
Result = TypeVar("Result")


class NewerDatabase(Exception):
    """The file was written by a later release."""


class Database:
    """Made, or brought up to date, on opening. Safe to share between threads and processes."""

    def __init__(self, path: Path) -> None:
        self._engine = create_engine(
            URL.create("sqlite", database=str(path)),
            connect_args={"timeout": 60, "isolation_level": None},
            max_overflow=-1,
            hide_parameters=True,
        )
        event.listen(self._engine, "connect", _configure)
        self._writer = threading.Lock()  # Hands over at once, where SQLite's own lock is polled.
        self._upgrade()

    @contextmanager
    def read(self) -> Iterator[Connection]:
        """One consistent view, which blocks no writer."""
        with self._engine.begin() as connection:
            connection.exec_driver_sql("BEGIN")
            yield connection

    @contextmanager
    def write(self) -> Iterator[Connection]:
        """Takes the write lock first, so that what is read stays true until the commit."""
        with self._writer, self._engine.begin() as connection:
            connection.exec_driver_sql("BEGIN IMMEDIATE")
            yield connection

    def write_in_parts(
        self, rows: Sequence[Item], store: Callable[[Connection, Sequence[Item]], Result]
    ) -> list[Result]:
        """Each part in a transaction of its own, so that no label waits long to be saved."""
        results = []
        for start in range(0, len(rows), _ROWS_AT_ONCE):
            with self.write() as connection:
                results.append(store(connection, rows[start : start + _ROWS_AT_ONCE]))
        return results

    def scrub(self) -> None:
        """Empty the write-ahead log, which still holds rows that were just deleted."""
        with self._writer, self._engine.connect() as connection:
            connection.exec_driver_sql("PRAGMA wal_checkpoint(TRUNCATE)")

    def _upgrade(self) -> None:
        revisions = sorted(path.name[:4] for path in MIGRATIONS.glob("versions/[0-9]*.py"))
        with self.read() as connection:
            current = None
            if inspect(connection).has_table("alembic_version"):
                current = connection.exec_driver_sql("SELECT * FROM alembic_version").scalar()
        if current == revisions[-1]:
            return
        if current is not None and current not in revisions:
            raise NewerDatabase(current)
        from alembic import command, config  # Slow to load, and seldom needed.

        with self.write() as connection:
            settings = config.Config(attributes={"connection": connection})
            settings.set_main_option("script_location", str(MIGRATIONS).replace("%", "%%"))
            command.upgrade(settings, "head")


def _configure(connection: sqlite3.Connection, _: object) -> None:
    for pragma in (
        "journal_mode = WAL",
        "synchronous = FULL",
        "foreign_keys = ON",
        "secure_delete = ON",
    ):
        connection.execute(f"PRAGMA {pragma}")
