"""Which model versions are served, and which were before."""

from collections.abc import Sequence

from sqlalchemy import Connection, insert, select, update

from db.tables import Record, servings


def standing(connection: Connection, limit: int | None = None) -> Sequence[Record]:
    """The present one first, then each that a rollback would return to."""
    statement = select(servings).where(servings.c.stands).order_by(servings.c.id.desc())
    return connection.execute(statement.limit(limit)).all()


def add(
    connection: Connection, lead: str | None, beside: Sequence[str], change: str, who: str
) -> None:
    connection.execute(insert(servings).values(lead=lead, beside=beside, change=change, who=who))


def change(connection: Connection, serving_id: int, **values: object) -> None:
    connection.execute(update(servings).where(servings.c.id == serving_id).values(**values))
