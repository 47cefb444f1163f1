"""The life of a background job: queued, claimed, kept alive, and ended one way or another."""

import time
from collections.abc import Sequence
from datetime import timedelta
from typing import Any, NamedTuple

from sqlalchemy import Connection

from core.errors import NotFound
from core.evaluation.scores import Epoch
from core.progress import Progress
from core.training.bench import Monitor
from core.workflows.actors import Actor
from core.workflows.home import Home
from db import jobs
from db.tables import Record, now

IMPORT, SCORE, TRAIN, COMPARE, EVALUATE = "import", "score", "train", "compare", "evaluate"


class Job(NamedTuple):
    """One attempt at a job, as a worker holds it."""

    id: int
    kind: str
    subject: str
    arguments: dict[str, Any]
    state: str
    attempt: int


SILENCE = timedelta(seconds=20)
"""A running job whose worker has been silent for this long is queued again."""
_ATTEMPTS = 5


def score_soon(connection: Connection, dataset: str, delay: timedelta = timedelta()) -> None:
    jobs.ensure(connection, SCORE, dataset, now() + delay)


def list_jobs(home: Home, actor: Actor, *kinds: str) -> list[Record]:
    """Those under way, oldest first, and then the last that ended."""
    actor.require_admin()
    with home.db.read() as connection:
        active = [job for job in jobs.active(connection) if job.kind in kinds]
        return [*active, *jobs.ended(connection, kinds, 10)]


def is_silent(job: Record) -> bool:
    """Whether it is marked as running, though its worker has gone."""
    return bool(job.state == jobs.RUNNING and now() - job.heartbeat >= SILENCE)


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
            message = "The same training would resume from its last epoch."
            message = message if job.kind == TRAIN else "What was done so far is kept."
            jobs.change(connection, job, state=jobs.CANCELLED, message=message)


def claim(home: Home) -> Job | None:
    """The oldest due job of a kind that is not running, so that no import waits for a scoring."""
    with home.db.read() as connection:
        if not _claimable(connection):
            return None
    with home.db.write() as connection:
        for job in _claimable(connection):
            if job.state == jobs.RUNNING and job.attempt >= _ATTEMPTS and job.kind != SCORE:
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
                    job.id, job.kind, job.subject, job.arguments, jobs.RUNNING, job.attempt + 1
                )
    return None


def _claimable(connection: Connection) -> list[Record]:
    active = jobs.active(connection)
    alive = {job.kind for job in active if job.state == jobs.RUNNING and not is_silent(job)}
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
    """Time left is that of the stage, at its pace so far."""
    written, began = 0.0, ("", 0.0, 0)

    def report(stage: str, done: int, total: int) -> None:
        nonlocal written, began
        moment = time.monotonic()
        if stage != began[0]:
            began = stage, moment, done
        if moment - written > 0.5 or not total:
            steps = done - began[2]
            left = (moment - began[1]) / steps * (total - done) if steps > 0 else None
            with home.db.write() as connection:
                jobs.change(connection, job, stage=stage, done=done, total=total, seconds_left=left)
            written = time.monotonic()

    return report


def monitor_of(home: Home, job: Job) -> Monitor:
    drawn: dict[str, object] = {}

    def log(line: str) -> None:
        with home.db.write() as connection:
            jobs.add_to_log(connection, job, line)

    def curves(model: str, epochs: Sequence[Epoch]) -> None:
        drawn[model] = [epoch.model_dump() for epoch in epochs]
        with home.db.write() as connection:
            jobs.change(connection, job, curves=drawn)

    return Monitor(reporter(home, job), log, curves)


def _find(connection: Connection, job_id: int) -> Record:
    if job := jobs.by_id(connection, job_id):
        return job
    raise NotFound("There is no such job.")
