import errno
import sqlite3

import psutil
import pytest
import torch

from core.jobs import worker
from core.workflows import jobs
from core.workflows.actors import OPERATOR
from core.workflows.catalogue import served
from core.workflows.retraining import queue_training
from tests.running import wait_for, working
from tests.stored import sql
from tests.training import order


def queued(released, **settings):
    return queue_training(released, OPERATOR, order(released, dataset="drawn", **settings))


def job(released, number):
    return jobs.job_report(released, OPERATOR, number, 0)[0]


def training_process(process):
    (child,) = (
        c for c in psutil.Process(process.pid).children() if "spawn_main" in str(c.cmdline())
    )
    return child


def test_row_27_one_job_with_a_true_state_whatever_is_clicked_or_killed(released, tiny):
    before, long = served(released), {"epochs": 300, "batch_size": 8}
    first = queued(released, **long)
    assert queued(released, **long) == first
    with working(released, tiny) as process:
        wait_for(lambda: "epoch 2:" in job(released, first).log, 120)
        child = training_process(process)
        assert child.nice() > psutil.Process().nice() or child.nice() == 19
        jobs.cancel(released, OPERATOR, first)
        child.wait(30)
        second = queued(released, **long)
        wait_for(lambda: job(released, second).seconds_left, 120)
        training_process(process).kill()
        wait_for(lambda: job(released, second).state == "failed")
        third = queued(released, **long)
        wait_for(lambda: ", epoch" in job(released, third).log, 120)
        child = training_process(process)
    child.wait(30)
    assert (job(released, first).state, "memory" in job(released, second).message) == (
        "cancelled",
        True,
    )
    assert released.models.every() == before
    sql(released, "UPDATE jobs SET heartbeat = '2000-01-01'")
    assert jobs.is_silent(job(released, third))
    with working(released, tiny):
        wait_for(lambda: job(released, third).state == "done", 180)
    ended = job(released, third)
    assert (ended.model, len(ended.curves["m"]), ended.log.count("resuming")) == ("m@1", 300, 2)
    assert "Balanced accuracy" in ended.message
    assert (served(released), len(released.models.every())) == (before, 3)


def disk_is_full(*_):
    raise OSError(errno.ENOSPC, "No space left on device")


def cache_is_full(*_):
    database = sqlite3.connect(":memory:")
    database.executescript("PRAGMA max_page_count = 1; CREATE TABLE t (c)")


@pytest.mark.parametrize(
    ("place", "fault", "message"),
    [
        ("core.training.checkpoint.write_whole", disk_is_full, "The disk is full"),
        ("core.models.store.write_whole", disk_is_full, "The disk is full"),
        ("core.training.feature_cache._open", cache_is_full, "The disk is full"),
        ("core.training.learner.Learner.forward", lambda *_: torch.empty(2**56), "Memory ran out"),
    ],
)
def test_a_shortage_gets_a_plain_message(released, monkeypatch, place, fault, message):
    number = queued(released)
    monkeypatch.setattr(place, fault)
    worker.run(released, jobs.claim(released))
    assert (job(released, number).state, job(released, number).message[: len(message)]) == (
        "failed",
        message,
    )
    assert len(released.models.every()) == 2
