"""What scoring jobs store: predictions, and the numbers that order the queues."""

from collections.abc import Mapping, Sequence

from sqlalchemy import Connection, bindparam, delete, func, select, update
from sqlalchemy.dialects.sqlite import insert

from db.tables import films, members, out_of_fold, predictions

_ONE = (members.c.dataset_id == bindparam("dataset")) & (members.c.film_id == bindparam("film"))

Probabilities = Mapping[str, float]


def predicted(connection: Connection, model: str, folded: bool = False) -> dict[int, Probabilities]:
    """By film."""
    table = out_of_fold if folded else predictions
    rows = connection.execute(select(*table.c["film_id", "probabilities"]).filter_by(model=model))
    return {row.film_id: row.probabilities for row in rows}


def forget_model(connection: Connection, model: str) -> None:
    for table in (predictions, out_of_fold):
        connection.execute(delete(table).filter_by(model=model))


def add_predictions(
    connection: Connection,
    model: str,
    runtime: str,
    by_film: Mapping[int, Probabilities],
    folded: bool = False,
) -> set[int]:
    """Returns the films that have been deleted meanwhile."""
    present = set(connection.scalars(select(films.c.id).where(films.c.id.in_(by_film))))
    rows = [
        {"film_id": film, "model": model, "runtime": runtime, "probabilities": by_film[film]}
        for film in present
    ]
    if rows:
        connection.execute(
            insert(out_of_fold if folded else predictions).on_conflict_do_nothing(), rows
        )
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


def put_first(connection: Connection, dataset_id: int, film_ids: Sequence[int]) -> None:
    """In this order. Those that were first before go back among the rest."""
    ahead = (members.c.dataset_id == dataset_id) & (members.c.position < 0)
    connection.execute(
        update(members).where(ahead).values(position=func.abs(func.random() % 2**48))
    )
    rows = [
        {"dataset": dataset_id, "film": film, "position": place - len(film_ids)}
        for place, film in enumerate(film_ids)
    ]
    if rows:
        connection.execute(update(members).where(_ONE), rows)
