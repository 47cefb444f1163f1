"""Which model versions are served."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, delete, select
from sqlalchemy.dialects.sqlite import insert

from db.tables import Record, served_models


def served(connection: Connection) -> Sequence[Record]:
    return connection.execute(select(served_models)).all()


def follow_release(connection: Connection, shipped: Mapping[str, str]) -> None:
    """Serve the shipped versions, except under names for which a trained version is served."""
    connection.execute(delete(served_models).where(served_models.c.shipped))
    for name, version in shipped.items():
        row = insert(served_models).values(name=name, version=version, shipped=True)
        connection.execute(row.on_conflict_do_nothing())
