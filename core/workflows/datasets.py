"""Finding, making, listing and configuring datasets."""

import re
from collections.abc import Collection

from sqlalchemy import Connection

from core.annotation.consensus import State
from core.classes import STANDARD, class_list, in_order
from core.errors import LightboxError, NotFound
from core.workflows.actors import Actor
from core.workflows.current_labels import refresh
from core.workflows.home import Home
from core.workflows.jobs import score_soon
from db import datasets
from db.labels import values_given_in
from db.tables import Record

MAX_CLASSES = 100


def find_dataset(connection: Connection, name: str) -> Record:
    if dataset := datasets.named(connection, name.strip()):
        return dataset
    names = ", ".join(row.name for row in datasets.every(connection))
    advice = f"The datasets are: {names}." if names else "Add one with: lightbox import PATH"
    raise LightboxError(f"There is no dataset {name!r}. {advice}")


def dataset_by_id(connection: Connection, dataset_id: int) -> Record:
    if dataset := datasets.by_id(connection, dataset_id):
        return dataset
    raise NotFound("There is no such dataset.")


def find_member(connection: Connection, dataset_id: int, digest: str) -> Record:
    if member := datasets.member(connection, dataset_id, digest):
        return member
    raise NotFound("The dataset has no such film. It may have been deleted.")


def get_dataset(home: Home, dataset_id: int) -> Record:
    with home.db.read() as connection:
        return dataset_by_id(connection, dataset_id)


def list_datasets(home: Home, actor: Actor) -> list[tuple[Record, dict[str, int]]]:
    actor.require_admin()
    with home.db.read() as connection:
        return [(dataset, tally(connection, dataset.id)) for dataset in datasets.every(connection)]


def configure(
    home: Home, actor: Actor, dataset_id: int, classes: str, reads: int, reference: bool
) -> None:
    """`classes` are separated by commas or line breaks, in the order of their keys."""
    actor.require_admin()
    keys = class_list(re.split(r"[,;\n]", classes))
    if not 2 <= len(keys) <= MAX_CLASSES or reads not in (1, 2):
        raise LightboxError(f"A dataset has 2 to {MAX_CLASSES} classes, and one read or two.")
    with home.db.write() as connection:
        dataset = dataset_by_id(connection, dataset_id)
        used = {*tally(connection, dataset_id), *values_given_in(connection, dataset_id)}
        if in_use := used & set(dataset.classes) - set(keys):
            raise LightboxError(
                f"Films are labelled {', '.join(in_order(in_use))}, so keep that among the classes."
            )
        datasets.change(connection, dataset_id, classes=keys, reads=reads, reference=reference)
        refresh(connection, datasets.film_ids(connection, dataset_id))
        score_soon(connection, dataset.name)


def rescore(home: Home, actor: Actor, dataset_id: int) -> None:
    actor.require_admin()
    with home.db.write() as connection:
        score_soon(connection, dataset_by_id(connection, dataset_id).name)


def check_dataset(name: str, classes: Collection[str]) -> None:
    if not re.fullmatch(r"[^\x00-\x1f\ud800-\udfff]{1,100}", name):
        raise LightboxError(f"A dataset's name has 1 to 100 characters on one line, not {name!r}.")
    if len(classes) > MAX_CLASSES:
        raise LightboxError(
            f"The labels name {len(classes)} classes, above the limit of {MAX_CLASSES}. "
            "Is the label column the right one?"
        )


def open_dataset(connection: Connection, name: str, labels: Collection[str]) -> int:
    """The dataset's id, once it exists and has a class for each of these labels.

    A new dataset has the four standard classes, unless its labels bring others.
    """
    dataset = datasets.named(connection, name)
    if dataset is None:
        classes = STANDARD if set(labels) <= set(STANDARD) else in_order(labels)
        return datasets.add(connection, name, classes)
    if dataset.offers:
        raise LightboxError(f"{dataset.name} is for offers. Import into another dataset.")
    if new := in_order(set(labels) - set(dataset.classes)):
        datasets.change(connection, dataset.id, classes=[*dataset.classes, *new])
        refresh(connection, datasets.film_ids(connection, dataset.id))
    return int(dataset.id)


def tally(connection: Connection, dataset_id: int) -> dict[str, int]:
    """Films by current label; those without one, by the reason."""
    rows = datasets.counts(connection, dataset_id)
    labelled = {row.label: row.films for row in rows if row.state == State.LABELLED}
    others = {f"({row.state})": row.films for row in rows if row.state != State.LABELLED}
    return {key: labelled[key] for key in in_order(labelled)} | others
