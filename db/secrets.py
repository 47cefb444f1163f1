"""Random keys that belong to one home folder."""

import os

from sqlalchemy import Connection, select
from sqlalchemy.dialects.sqlite import insert

from db.tables import secrets


def secret(connection: Connection, name: str) -> bytes:
    """Made on first use."""
    new = insert(secrets).values(name=name, value=os.urandom(32))
    connection.execute(new.on_conflict_do_nothing())
    return bytes(connection.scalars(select(secrets.c.value).where(secrets.c.name == name)).one())
