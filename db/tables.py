"""The schema. Every change here needs a migration, and a test holds the two together."""

from datetime import UTC, datetime
from typing import Any

from sqlalchemy import (
    JSON,
    Boolean,
    Column,
    DateTime,
    ForeignKey,
    Index,
    Integer,
    LargeBinary,
    MetaData,
    Row,
    String,
    Table,
    UniqueConstraint,
)

metadata = MetaData()

Record = Row[*tuple[Any, ...]]
"""What the queries return: a row whose columns are its attributes."""


def now() -> datetime:
    """All stored times are UTC."""
    return datetime.now(UTC).replace(tzinfo=None)


secrets = Table(
    "secrets",
    metadata,
    Column("name", String, primary_key=True),
    Column("value", LargeBinary, nullable=False),
)

datasets = Table(
    "datasets",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("name", String, nullable=False, unique=True),
    Column("classes", JSON, nullable=False),
    Column("created_at", DateTime, nullable=False, default=now),
)

groups = Table(
    "film_groups",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("split", String, nullable=False),
    sqlite_autoincrement=True,
)

films = Table(
    "films",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("digest", String, nullable=False, unique=True),
    Column("width", Integer, nullable=False),
    Column("height", Integer, nullable=False),
    Column("tags", JSON, nullable=False),
    Column("fingerprint", LargeBinary, nullable=False),
    Column("looks_lateral", Boolean, nullable=False),
    # Near copies share this number: the id of the first of them.
    Column("copy_set", Integer, nullable=False, index=True),
    Column("group_id", ForeignKey("film_groups.id"), nullable=False, index=True),
    Column("created_at", DateTime, nullable=False, default=now),
    sqlite_autoincrement=True,
)

# Files already decoded, so that a repeated import does not decode them again.
files = Table(
    "files",
    metadata,
    Column("sha256", String, primary_key=True),
    Column("film_id", ForeignKey("films.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("patient", String),
)

patients = Table(
    "patients",
    metadata,
    Column("key", String, primary_key=True),
    Column("group_id", ForeignKey("film_groups.id"), nullable=False, index=True),
)

# One for each place where an import found a film.
entries = Table(
    "entries",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("film_id", ForeignKey("films.id", ondelete="CASCADE"), nullable=False),
    Column("dataset_id", ForeignKey("datasets.id"), nullable=False),
    Column("origin", String, nullable=False),  # The name of the folder, zip or table.
    Column("path", String, nullable=False),
    Column("folder", String, nullable=False),
    Column("sha256", String, nullable=False),
    Column("source", String, nullable=False),
    Column("patient", String, index=True),
    UniqueConstraint("film_id", "dataset_id", "origin", "path"),
)

# Append-only. An event that `revokes` another takes it back, and both stay.
labels = Table(
    "labels",
    metadata,
    Column("id", Integer, primary_key=True),
    Column("film_id", ForeignKey("films.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("dataset_id", ForeignKey("datasets.id"), nullable=False),
    Column("kind", String, nullable=False),
    Column("value", String),
    Column("entry_id", ForeignKey("entries.id", ondelete="CASCADE"), index=True),
    Column("revokes", ForeignKey("labels.id", ondelete="CASCADE"), index=True),
    Column("created_at", DateTime, nullable=False, default=now),
    sqlite_autoincrement=True,
)

# A dataset's films, each with its current label. Derived from `labels`, in the same transaction.
members = Table(
    "members",
    metadata,
    Column("dataset_id", ForeignKey("datasets.id"), primary_key=True),
    Column("film_id", ForeignKey("films.id", ondelete="CASCADE"), primary_key=True),
    Column("entry_id", ForeignKey("entries.id", ondelete="CASCADE"), nullable=False, index=True),
    Column("state", String, nullable=False),
    Column("label", String),
    Index("ix_members_film_id", "film_id"),
)

served_models = Table(
    "served_models",
    metadata,
    Column("name", String, primary_key=True),
    Column("version", String, nullable=False),
    Column("shipped", Boolean, nullable=False),
)
