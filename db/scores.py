"""What scoring jobs store: predictions, and the numbers that order the queues."""

from collections.abc import Collection, Mapping, Sequence

from sqlalchemy import Connection, bindparam, select, update
from sqlalchemy.dialects.sqlite import insert

from db.tables import Record, films, members, predictions

_ONE = (members.c.dataset_id == bindparam("dataset")) & (members.c.film_id == bindparam("film"))


def predicted(connection: Connection, dataset_id: int, models: Collection[str]) -> Sequence[Record]:
    return connection.execute(
        select(predictions)
        .join(members, members.c.film_id == predictions.c.film_id)
        .where(members.c.dataset_id == dataset_id, predictions.c.model.in_(models))
    ).all()


def add_predictions(
    connection: Connection, model: str, runtime: str, by_film: Mapping[int, Mapping[str, float]]
) -> set[int]:
    """Returns the films that have been deleted meanwhile."""
    present = set(connection.scalars(select(films.c.id).where(films.c.id.in_(by_film))))
    rows = [
        {"film_id": film, "model": model, "runtime": runtime, "probabilities": by_film[film]}
        for film in present
    ]
    if rows:
        connection.execute(insert(predictions).on_conflict_do_nothing(), rows)
    return set(by_film) - present


def set_disagreement(
    connection: Connection, dataset_id: int, values: Sequence[tuple[int, float | None]]
) -> None:
    rows = [{"dataset": dataset_id, "film": film, "disagreement": value} for film, value in values]
    connection.execute(update(members).where(_ONE), rows)


def set_doubt(
    connection: Connection, dataset_id: int, values: Sequence[tuple[int, str | None, float]]
) -> None:
    """Only where the label is still the one that was judged, and review would spoil no read."""
    open_to_review = ~members.c.reviewed & members.c.needs.is_distinct_from("second")
    same = (
        (members.c.state == "labelled") | (members.c.state == "conflict")
    ) & members.c.label.is_not_distinct_from(bindparam("judged"))
    rows = [
        {"dataset": dataset_id, "film": film, "judged": label, "doubt": value}
        for film, label, value in values
    ]
    connection.execute(update(members).where(_ONE, same, open_to_review), rows)
