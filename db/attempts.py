"""Recent attempts, for rate limits."""

from collections.abc import Collection, Mapping
from datetime import timedelta

from sqlalchemy import Connection, delete, func, insert, select

from db.tables import attempts, now


def admit(connection: Connection, limits: Mapping[str, int], window: timedelta) -> bool:
    """Count an attempt under every key, unless one of them has reached its limit."""
    connection.execute(delete(attempts).where(attempts.c.expires_at <= now()))
    for key, limit in limits.items():
        if (
            connection.execute(select(func.count()).where(attempts.c.key == key)).scalar_one()
            >= limit
        ):
            return False
    connection.execute(
        insert(attempts), [{"key": key, "expires_at": now() + window} for key in limits]
    )
    return True


def forgive(connection: Connection, keys: Collection[str]) -> None:
    """Take back the latest attempt under each key."""
    for key in keys:
        latest = (
            select(func.max(attempts.c.expires_at)).where(attempts.c.key == key).scalar_subquery()
        )
        connection.execute(
            delete(attempts).where(attempts.c.key == key, attempts.c.expires_at == latest)
        )
