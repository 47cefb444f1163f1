"""Films' pooled features on disk: one SQLite file for each way of computing them."""

import hashlib
import sqlite3
from collections.abc import Collection, Mapping
from contextlib import closing
from pathlib import Path


class FeatureCache:
    def __init__(self, folder: Path, name: str, key: str) -> None:
        """`key` must cover all that the features depend on, apart from the film."""
        folder.mkdir(parents=True, exist_ok=True)
        self._db = _open(folder / f"{name}-{hashlib.sha256(key.encode()).hexdigest()[:16]}.sqlite")

    def get(self, digest: str) -> bytes | None:
        row = self._db.execute("SELECT vector FROM features WHERE film = ?", [digest]).fetchone()
        return row[0] if row else None

    def put(self, vectors: Mapping[str, bytes]) -> None:
        with self._db:
            self._db.executemany("INSERT OR REPLACE INTO features VALUES (?, ?)", vectors.items())

    def close(self) -> None:
        self._db.close()


def forget_features(folder: Path, digests: Collection[str]) -> None:
    for path in folder.glob("*.sqlite") if digests else ():
        with closing(_open(path)) as db:
            with db:
                db.executemany("DELETE FROM features WHERE film = ?", [[each] for each in digests])
            db.execute("PRAGMA wal_checkpoint(TRUNCATE)")


def _open(path: Path) -> sqlite3.Connection:
    db = sqlite3.connect(path, timeout=60)
    db.executescript(
        "PRAGMA journal_mode = WAL; PRAGMA synchronous = NORMAL; PRAGMA secure_delete = ON;"
        "CREATE TABLE IF NOT EXISTS features (film TEXT PRIMARY KEY, vector BLOB NOT NULL)"
    )
    return db
