"""Finding, making and listing datasets."""

import re
from collections.abc import Collection

from sqlalchemy import Connection

from core.annotation.consensus import State
from core.classes import STANDARD, in_order
from core.errors import LightboxError
from core.workflows.current_labels import refresh
from db import datasets
from db.tables import Record

MAX_CLASSES = 100


def find_dataset(connection: Connection, name: str) -> Record:
    if dataset := datasets.named(connection, name.strip()):
        return dataset
    names = ", ".join(row.name for row in datasets.every(connection))
    advice = f"The datasets are: {names}." if names else "Add one with: lightbox import PATH"
    raise LightboxError(f"There is no dataset {name!r}. {advice}")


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
    if new := in_order(set(labels) - set(dataset.classes)):
        datasets.set_classes(connection, dataset.id, [*dataset.classes, *new])
        refresh(connection, datasets.film_ids(connection, dataset.id))
    return int(dataset.id)


def tally(connection: Connection, dataset_id: int) -> dict[str, int]:
    """Films by current label; those without one, by the reason."""
    rows = datasets.counts(connection, dataset_id)
    labelled = {row.label: row.films for row in rows if row.state == State.LABELLED}
    others = {f"({row.state})": row.films for row in rows if row.state != State.LABELLED}
    return {key: labelled[key] for key in in_order(labelled)} | others
