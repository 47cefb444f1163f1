"""Training, comparing and evaluating as jobs, for the admin's pages."""

import time
from collections.abc import Sequence
from contextlib import suppress
from datetime import timedelta
from typing import Any

from core.errors import LightboxError
from core.evaluation.scores import figure
from core.models.manifest import ModelRef
from core.training.bench import Monitor
from core.workflows.actors import OPERATOR, Actor
from core.workflows.catalogue import resolve
from core.workflows.comparing import compare, read_for_comparison
from core.workflows.evaluating import evaluate
from core.workflows.home import Home
from core.workflows.jobs import COMPARE, EVALUATE, TRAIN, Job, finish, monitor_of, reporter
from core.workflows.orders import Order
from db import jobs
from db.tables import now

MOST_WAITING = 50
CHECKPOINTS_KEPT = timedelta(days=7)


def queue_training(home: Home, actor: Actor, order: Order) -> int:
    return _queue(home, actor, TRAIN, order.name, order.model_dump(mode="json"))


def queue_evaluation(
    home: Home, actor: Actor, models: Sequence[str], dataset: str, whole: bool
) -> int:
    refs = [str(resolve(home, model)) for model in models]
    return _queue(home, actor, EVALUATE, dataset, {"models": refs, "whole": whole})


def queue_comparison(home: Home, actor: Actor, ref: ModelRef) -> None:
    actor.require_admin()
    with home.db.write() as connection:
        jobs.ensure(connection, COMPARE, str(ref), now())


def run_training(home: Home, job: Job) -> None:
    """The candidate is compared before the job ends, so that it can be promoted at once."""
    monitor = monitor_of(home, job)
    with home.db.read() as connection:
        made = (found := jobs.by_id(connection, job.id)) and found.model
    if not made:  # By an earlier attempt, which was cut off while it compared.
        monitor.progress("Starting", 0, 0)
        from core.workflows.training import carry_out  # Loads torch.

        manifest = carry_out(home, Order.model_validate(job.arguments), monitor)
        made = manifest and str(manifest.ref)
        monitor.log(f"Saved the candidate {made}.")
        with home.db.write() as connection:
            jobs.change(connection, job, model=made)
    try:
        verdict = _compared(home, ModelRef.parse(str(made)), monitor)
    except LightboxError as error:
        verdict = f"It could not be compared with what is served. {error}"
    finish(home, job, verdict)


def run_comparison(home: Home, job: Job) -> None:
    finish(home, job, _compared(home, ModelRef.parse(job.subject), monitor_of(home, job)))


def run_evaluation(home: Home, job: Job) -> None:
    """This fills the feature cache, from which a report is then quick to make."""
    results = evaluate(home, dataset=job.subject, progress=reporter(home, job), **job.arguments)
    lines = (f"{each.title} {figure(each, 'balanced_accuracy')}" for each, _ in results)
    films = results[0].evaluation.films
    finish(home, job, f"Balanced accuracy on {films:,} films: {'; '.join(lines)}.")


def sweep(home: Home) -> None:
    """Delete the checkpoints of trainings that no one has come back to."""
    for path in home.checkpoints.glob("*.*"):
        with suppress(OSError):
            if time.time() - path.stat().st_mtime > CHECKPOINTS_KEPT.total_seconds():
                path.unlink()


def _queue(home: Home, actor: Actor, kind: str, subject: str, arguments: dict[str, Any]) -> int:
    """The job's id. One that is queued or running already is not queued again."""
    actor.require_admin()
    with home.db.write() as connection:
        waiting = [job for job in jobs.active(connection) if job.kind == kind]
        for job in waiting:
            if (job.subject, job.arguments) == (subject, arguments):
                return int(job.id)
        if len(waiting) >= MOST_WAITING:
            raise LightboxError(
                f"{MOST_WAITING} such jobs are waiting already, which is the limit."
            )
        return jobs.add(connection, kind, subject, arguments)


def _compared(home: Home, ref: ModelRef, monitor: Monitor) -> str:
    read_for_comparison(home, ref, monitor.progress)
    return compare(home, OPERATOR, ref).summary
