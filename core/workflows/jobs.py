"""The life of a background job: queued, claimed, kept alive, and ended one way or another."""

import time
from collections.abc import Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection

from core.errors import NotFound
from core.progress import Progress
from core.workflows.actors import Actor
from core.workflows.home import Home
from db import jobs
from db.tables import Record, now

IMPORT, SCORE = "import", "score"


class Job(NamedTuple):
    """One attempt at a job, as a worker holds it."""

    id: int
    kind: str
    dataset: str
    arguments: dict[str, Any]
    state: str
    attempt: int


SILENCE = timedelta(seconds=20)
"""A running job whose worker has been silent for this long is queued again."""
_ATTEMPTS = 5


def score_soon(connection: Connection, dataset: str, delay: timedelta = timedelta()) -> None:
    jobs.ensure(connection, SCORE, dataset, now() + delay)


def list_jobs(home: Home, actor: Actor) -> list[Record]:
    actor.require_admin()
    with home.db.read() as connection:
        return [*jobs.active(connection), *jobs.ended(connection, 10)]


def job_report(
    home: Home, actor: Actor, job_id: int, limit: int | None
) -> tuple[Record, Sequence[Record]]:
    actor.require_admin()
    with home.db.read() as connection:
        return _find(connection, job_id), jobs.remarks_of(connection, job_id, limit)


def cancel(home: Home, actor: Actor, job_id: int) -> None:
    actor.require_admin()
    with home.db.write() as connection:
        job = _find(connection, job_id)
        if job.state in jobs.ACTIVE:
            jobs.change(
                connection, job, state=jobs.CANCELLED, message="What was done so far is kept."
            )


def claim(home: Home) -> Job | None:
    """The oldest due job of a kind that is not running, so that no import waits for a scoring."""
    with home.db.read() as connection:
        if not _claimable(connection):
            return None
    with home.db.write() as connection:
        for job in _claimable(connection):
            if job.state == jobs.RUNNING and job.attempt >= _ATTEMPTS and job.kind == IMPORT:
                jobs.change(
                    connection,
                    job,
                    state=jobs.FAILED,
                    message="Its worker was stopped again and again.",
                )
            else:
                jobs.change(
                    connection, job, state=jobs.RUNNING, attempt=job.attempt + 1, heartbeat=now()
                )
                return Job(
                    job.id, job.kind, job.dataset, job.arguments, jobs.RUNNING, job.attempt + 1
                )
    return None


def _claimable(connection: Connection) -> list[Record]:
    active = jobs.active(connection)
    alive = {
        job.kind for job in active if job.state == jobs.RUNNING and now() - job.heartbeat < SILENCE
    }
    return [job for job in active if job.kind not in alive]


def keep_alive(home: Home, job: Job) -> bool:
    """False once the job has ended, been cancelled, or passed to another worker."""
    with home.db.write() as connection:
        return jobs.change(connection, job, heartbeat=now()) is not None


def finish(home: Home, job: Job, message: str) -> None:
    with home.db.write() as connection:
        jobs.change(connection, job, state=jobs.DONE, message=message)


def fail(home: Home, job: Job, cause: str) -> None:
    """Does nothing to a job that has ended already."""
    with home.db.write() as connection:
        jobs.change(connection, job, state=jobs.FAILED, message=cause)


def reporter(home: Home, job: Job) -> Progress:
    written = 0.0

    def report(stage: str, done: int, total: int) -> None:
        nonlocal written
        if time.monotonic() - written > 0.5:
            with home.db.write() as connection:
                jobs.change(connection, job, stage=stage, done=done, total=total)
            written = time.monotonic()

    return report


def _find(connection: Connection, job_id: int) -> Record:
    if job := jobs.by_id(connection, job_id):
        return job
    raise NotFound("There is no such job.")
