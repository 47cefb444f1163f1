"""Snapshots, promotions, and what a training job reports."""

import sqlalchemy as sa
from alembic import op

revision = "0002"
down_revision = "0001"


def upgrade() -> None:
    op.add_column(
        "film_groups", sa.Column("reserved", sa.Boolean, nullable=False, server_default="0")
    )
    op.execute("UPDATE film_groups SET reserved = 1 WHERE split = 'test'")
    op.alter_column("jobs", "dataset", new_column_name="subject")
    op.add_column("jobs", sa.Column("seconds_left", sa.Float))
    op.add_column("jobs", sa.Column("log", sa.String, nullable=False, server_default=""))
    op.add_column("jobs", sa.Column("curves", sa.JSON, nullable=False, server_default="{}"))
    op.add_column("jobs", sa.Column("model", sa.String))
    op.drop_table("served_models")
    op.create_table(
        "servings",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("lead", sa.String),
        sa.Column("beside", sa.JSON, nullable=False),
        sa.Column("change", sa.String, nullable=False),
        sa.Column("who", sa.String, nullable=False),
        sa.Column("stands", sa.Boolean, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "out_of_fold",
        _key("film_id", "films.id"),
        sa.Column("model", sa.String, primary_key=True),
        sa.Column("runtime", sa.String, nullable=False),
        sa.Column("probabilities", sa.JSON, nullable=False),
    )
    op.create_table(
        "snapshots",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("hash", sa.String, nullable=False, unique=True),
        sa.Column("datasets", sa.JSON, nullable=False),
        sa.Column("films", sa.Integer, nullable=False),
        sa.Column("created_at", sa.DateTime, nullable=False),
    )
    op.create_table(
        "snapshot_films",
        _key("snapshot_id", "snapshots.id"),
        _key("film_id", "films.id"),
        sa.Column("label", sa.String, nullable=False),
        sa.Column("split", sa.String, nullable=False),
        sa.Column("group", sa.Integer, nullable=False),
        sa.Column("source", sa.String, nullable=False),
    )
    op.create_index("ix_snapshot_films_film_id", "snapshot_films", ["film_id"])


def _key(name: str, target: str) -> sa.Column[int]:
    return sa.Column(name, sa.Integer, sa.ForeignKey(target, ondelete="CASCADE"), primary_key=True)
