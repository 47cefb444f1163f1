"""Agreement between a dataset's annotators."""

import statistics
from collections import Counter, defaultdict
from dataclasses import dataclass

from core.annotation.agreement import Confusion, cohen_kappa, confusions, fleiss_kappa
from core.annotation.marks import MARKS
from core.workflows.actors import Actor
from core.workflows.datasets import dataset_by_id
from core.workflows.home import Home
from db import labels


@dataclass(frozen=True)
class Annotator:
    name: str
    answers: Counter[str]
    blind: int
    median_seconds: float | None


@dataclass(frozen=True)
class Agreement:
    answers: list[str]
    annotators: list[Annotator]
    shared_films: int
    fleiss: float | None
    pairs: dict[tuple[str, str], tuple[float | None, Confusion]]


def agreement(home: Home, actor: Actor, dataset_id: int) -> Agreement:
    """Counts are of each person's latest read of a film; kappa, of the latest blind one."""
    actor.require_admin()
    with home.db.read() as connection:
        known = [*dataset_by_id(connection, dataset_id).classes, *MARKS]
        reads = [read for read in labels.reads_in(connection, dataset_id) if read.value in known]
    blind: dict[int, dict[str, str]] = defaultdict(dict)
    latest: dict[str, dict[int, tuple[str, bool, float | None]]] = defaultdict(dict)
    for film, value, was_blind, seconds, who in reads:
        latest[who][film] = value, was_blind, seconds
        if was_blind:
            blind[film][who] = value
    annotators = []
    for name, films in sorted(latest.items()):
        values, flags, times = zip(*films.values(), strict=True)
        timed = [seconds for seconds in times if seconds is not None]
        median = statistics.median(timed) if timed else None
        annotators.append(Annotator(name, Counter(values), sum(map(bool, flags)), median))
    given = {read.value for read in reads}
    return Agreement(
        answers=[value for value in known if value in given],
        annotators=annotators,
        shared_films=sum(len(answers) > 1 for answers in blind.values()),
        fleiss=fleiss_kappa(answers.values() for answers in blind.values()),
        pairs={
            pair: (cohen_kappa(table), table) for pair, table in confusions(blind.values()).items()
        },
    )
