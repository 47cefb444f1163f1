"""Finding films, and removing them."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass

from sqlalchemy import Connection, delete, exists, func, select, union

from db.labels import STANDS
from db.tables import (
    Record,
    datasets,
    entries,
    files,
    films,
    groups,
    labels,
    members,
    patients,
    remarks,
)


@dataclass(frozen=True)
class Filters:
    """A blank does not filter. `label` may also be a mark, or a state in brackets."""

    dataset: int = 0
    label: str = ""
    source: str = ""
    annotator: int = 0
    disagree: bool = False


def page(
    connection: Connection, filters: Filters, offset: int, limit: int
) -> tuple[Sequence[Record], int]:
    """Some of the films that pass, and how many pass in all."""
    of_film = members.c.film_id
    tests = {
        "dataset": members.c.dataset_id == filters.dataset,
        "label": (members.c.label == filters.label)
        | (members.c.mark == filters.label)
        | ("(" + members.c.state + ")" == filters.label),
        "source": of_film.in_(select(entries.c.film_id).where(entries.c.source == filters.source)),
        "annotator": of_film.in_(
            select(labels.c.film_id).where(labels.c.user_id == filters.annotator, STANDS)
        ),
        "disagree": members.c.disagreement.is_not(None),
    }
    passing = [test for name, test in tests.items() if getattr(filters, name)]
    rows = (
        select(members, films.c.digest, entries.c.source, datasets.c.name.label("dataset"))
        .join_from(members, films)
        .join(entries, entries.c.id == members.c.entry_id)
        .join(datasets, datasets.c.id == members.c.dataset_id)
        .where(*passing)
        .order_by(members.c.dataset_id, of_film)
    )
    total = connection.execute(
        select(func.count()).select_from(members).where(*passing)
    ).scalar_one()
    return connection.execute(rows.offset(offset).limit(limit)).all(), total


def sources(connection: Connection) -> Sequence[str]:
    return connection.scalars(select(entries.c.source).distinct().order_by(entries.c.source)).all()


def film(connection: Connection, digest: str) -> Record | None:
    return connection.execute(
        select(films, groups.c.split).join(groups).where(films.c.digest == digest)
    ).first()


def entries_of(connection: Connection, film_id: int) -> Sequence[Record]:
    statement = select(entries, datasets.c.name.label("dataset")).join(datasets)
    return connection.execute(
        statement.where(entries.c.film_id == film_id).order_by(entries.c.id)
    ).all()


def patients_films(connection: Connection, film_id: int) -> Sequence[int]:
    """The films of any patient that a table or a DICOM named for this film."""
    both = entries, files
    keys = union(*(select(t.c.patient).where(t.c.film_id == film_id) for t in both))
    named = [key for key in connection.scalars(keys) if key]
    return connection.scalars(
        union(*(select(t.c.film_id).where(t.c.patient.in_(named)) for t in both))
    ).all()


def with_copies(connection: Connection, film_ids: Collection[int]) -> Sequence[Record]:
    sets = connection.scalars(select(films.c.copy_set).where(films.c.id.in_(film_ids))).all()
    return connection.execute(
        select(films).where(films.c.copy_set.in_(sets)).order_by(films.c.id)
    ).all()


def remove(connection: Connection, film_ids: Collection[int]) -> None:
    """The films, every row that hangs on them, and their paths in import reports."""
    paths = select(entries.c.path).where(entries.c.film_id.in_(film_ids))
    connection.execute(delete(remarks).where(remarks.c.path.in_(paths)))
    left = connection.scalars(
        delete(films).where(films.c.id.in_(film_ids)).returning(films.c.group_id)
    ).all()
    unnamed = (~exists().where(table.c.patient == patients.c.key) for table in (entries, files))
    connection.execute(delete(patients).where(patients.c.group_id.in_(left), *unnamed))
    empty = (~exists().where(table.c.group_id == groups.c.id) for table in (films, patients))
    connection.execute(delete(groups).where(groups.c.id.in_(left), *empty))
