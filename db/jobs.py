"""Background jobs."""

from collections.abc import Collection, Mapping, Sequence
from datetime import datetime
from typing import Any

from sqlalchemy import Connection, delete, insert, select, update

from db.tables import Record, jobs, now, remarks

QUEUED, RUNNING, DONE, FAILED, CANCELLED = "queued", "running", "done", "failed", "cancelled"
ACTIVE = QUEUED, RUNNING
_REMARK = "kind", "place", "path", "reason"


def add(
    connection: Connection,
    kind: str,
    subject: str,
    arguments: Mapping[str, object],
    **values: object,
) -> int:
    statement = insert(jobs).values(
        kind=kind, subject=subject, arguments=arguments, state=QUEUED, **values
    )
    return int(connection.execute(statement.returning(jobs.c.id)).scalar_one())


def ensure(connection: Connection, kind: str, subject: str, not_before: datetime) -> None:
    """Queue the job unless it is queued already; then only bring it forward."""
    same = (jobs.c.kind == kind) & (jobs.c.subject == subject)
    queued = connection.execute(select(jobs).where(same, jobs.c.state == QUEUED)).first()
    if queued is None:
        connection.execute(delete(jobs).where(same, jobs.c.state.not_in(ACTIVE)))
        add(connection, kind, subject, {}, not_before=not_before)
    elif not_before < queued.not_before:
        change(connection, queued, not_before=not_before)


def by_id(connection: Connection, job_id: int) -> Record | None:
    return connection.execute(select(jobs).where(jobs.c.id == job_id)).first()


def active(connection: Connection) -> Sequence[Record]:
    """Those running or due, oldest first."""
    due = jobs.c.state.in_(ACTIVE) & (jobs.c.not_before <= now())
    return connection.execute(select(jobs).where(due).order_by(jobs.c.id)).all()


def ended(connection: Connection, kinds: Collection[str], limit: int) -> Sequence[Record]:
    statement = select(jobs).where(jobs.c.state.not_in(ACTIVE), jobs.c.kind.in_(kinds))
    return connection.execute(statement.order_by(jobs.c.id.desc()).limit(limit)).all()


def change(connection: Connection, job: Any, **values: object) -> Record | None:
    """None, and no change, if the job has moved to another state or attempt since it was read."""
    statement = update(jobs).filter_by(id=job.id, state=job.state, attempt=job.attempt)
    return connection.execute(statement.values(**values).returning(jobs)).first()


def add_to_log(connection: Connection, job: Any, line: str) -> None:
    change(connection, job, log=jobs.c.log + f"{line}\n")


def add_remarks(connection: Connection, job_id: int, rows: Sequence[Sequence[str]]) -> None:
    if rows:
        named = [dict(zip(_REMARK, row, strict=True)) for row in rows]
        connection.execute(insert(remarks).values(job_id=job_id), named)


def remarks_of(connection: Connection, job_id: int, limit: int | None) -> Sequence[Record]:
    statement = select(*remarks.c[_REMARK]).where(remarks.c.job_id == job_id)
    return connection.execute(statement.order_by(remarks.c.id).limit(limit)).all()
