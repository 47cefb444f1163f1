"""Keeping the frozen lists that models train on, and telling what has changed since."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from typing import NamedTuple

from core.datasets.sheets import csv_text
from core.errors import LightboxError, NotFound
from core.models.manifest import Manifest
from core.training.snapshot import Item, Snapshot
from core.workflows.actors import Actor
from core.workflows.catalogue import versions
from core.workflows.home import Home
from core.workflows.labelled import dataset_names, film_ids, forget_deleted, holdings
from db import snapshots
from db.tables import Record


class News(NamedTuple):
    """A dataset's labels, against those of the last training that used it."""

    dataset: str
    labelled: int
    added: int
    changed: int
    since: Manifest | None


def store(home: Home, snapshot: Snapshot) -> None:
    ids = film_ids(home)
    with home.db.write() as connection:
        known = snapshots.by_hash(connection, snapshot.hash)
        count = len(snapshot.films)
        key = (
            known.id
            if known
            else snapshots.add(connection, snapshot.hash, snapshot.datasets, count)
        )
    fields = "label", "split", "group", "source"
    rows = [
        {"film_id": ids[film.digest]} | {name: getattr(film, name) for name in fields}
        for film in snapshot.films
        if film.digest in ids
    ]
    home.db.write_in_parts(
        rows, lambda connection, some: snapshots.add_films(connection, key, some)
    )


@contextmanager
def using(home: Home, digest: str, datasets: Sequence[str]) -> Iterator[Snapshot]:
    """Afterwards, no feature is left of any of its films that was deleted meanwhile."""
    found, rows = _find(home, digest)
    if len(rows) < found.films:
        raise LightboxError(
            f"{found.films - len(rows):,} of the snapshot's films have been deleted, so it cannot "
            "be trained on. Start a new training."
        )
    films = (Item(r.digest, r.label, r.split, r.group, r.source, r.fingerprint) for r in rows)
    try:
        yield Snapshot(tuple(datasets), tuple(films))
    finally:
        forget_deleted(home, (row.digest for row in rows))


def snapshot_csv(home: Home, actor: Actor, manifest: Manifest) -> str:
    actor.require_admin()
    if not manifest.training.snapshot:
        raise NotFound(f"The members of {manifest.ref} each have a snapshot of their own.")
    header = "path", "digest", "label", "split", "group", "source"
    rows = _find(home, manifest.training.snapshot)[1]
    return csv_text([header, *([getattr(row, name) for name in header] for row in rows)])


def tested_on(home: Home, manifests: Sequence[Manifest]) -> set[str]:
    """The digests of these models' test films, as far as they were trained in this home."""
    with home.db.read() as connection:
        found = (snapshots.by_hash(connection, h) for h in {m.training.snapshot for m in manifests})
        rows = [row for each in found if each for row in snapshots.contents(connection, each.id)]
    return {row.digest for row in rows if row.split == "test"}


def is_kept(home: Home, manifest: Manifest) -> bool:
    """Whether the model was trained in this home."""
    with home.db.read() as connection:
        return snapshots.by_hash(connection, manifest.training.snapshot) is not None


def news(home: Home, actor: Actor) -> list[News]:
    actor.require_admin()
    trained = []
    with home.db.read() as connection:
        for version in versions(home):
            manifest = None if version.shipped else version.manifest
            if manifest and (found := snapshots.by_hash(connection, manifest.training.snapshot)):
                trained.append((found.id, bool(manifest.members), manifest))
    listed = []
    for name in dataset_names(home):
        using_it = [each for each in trained if name in each[2].training.datasets]
        key, _, since = max(using_it, key=lambda each: each[:2], default=(0, False, None))
        with home.db.read() as connection:
            before = {row.digest: row.label for row in snapshots.contents(connection, key)}
        films = holdings(home, [name]).labelled
        added = sum(film.digest not in before for film in films)
        changed = sum(before.get(film.digest, film.label) != film.label for film in films)
        listed.append(News(name, len(films), added, changed, since))
    return listed


def _find(home: Home, digest: str) -> tuple[Record, Sequence[Record]]:
    with home.db.read() as connection:
        if found := snapshots.by_hash(connection, digest):
            return found, snapshots.contents(connection, found.id)
    raise NotFound("That model was trained elsewhere, so its list of films is not here.")
