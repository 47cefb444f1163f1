"""Running the served models over a dataset, to fill the queues that need them."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from functools import partial

import numpy as np

from core.annotation.consensus import State
from core.annotation.ranking import MIN_GROUPS, disagreement, support
from core.errors import LightboxError
from core.models.classifier import Classifier, Loader
from core.progress import Progress, silent
from core.training.feature_cache import forget_features
from core.training.features import pooled_features
from core.workflows.catalogue import lineup
from core.workflows.datasets import find_dataset
from core.workflows.home import Home
from db import datasets, scores
from db.tables import Record

_CHUNK = 64
_ROWS_AT_ONCE = 2000


def score_dataset(home: Home, name: str, progress: Progress = silent) -> str:
    """Model by model, quickest first. The queues fill early, and sharpen with each."""
    with home.db.read() as connection:
        dataset = find_dataset(connection, name)
        films = datasets.contents(connection, dataset.id)
    loader, done, problems = Loader(home.models), [], []
    supports: dict[tuple[int, str], list[float]] = defaultdict(list)
    # Where imported labels conflict, one is wrong for certain, and a read can settle it.
    clashes = [f for f in films if f.state == State.CONFLICT and f.basis == "imported"]
    _write(home, scores.set_doubt, dataset.id, [(film.film_id, None, 1.0) for film in clashes])
    slots = lineup(home).slots
    for slot in slots:
        try:
            if slot.manifest is None:
                raise LightboxError(slot.problem)
            model = loader.load(slot.manifest, partial(progress, f"Downloading {slot.title}"))
        except LightboxError as error:
            problems.append(str(error))
            continue
        features = _predict(
            home, dataset.id, model, films, partial(progress, f"Reading with {slot.title}")
        )
        done.append(str(slot.ref))
        _rank_disagreement(home, dataset.id, [str(each.ref) for each in slots])
        labelled = [
            film for film in films if film.state == State.LABELLED and film.film_id in features
        ]
        groups, labels = [film.group_id for film in labelled], [film.label for film in labelled]
        if len(set(groups)) >= MIN_GROUPS and len(set(labels)) > 1:
            progress(f"Checking labels with {slot.title}", 0, 0)
            matrix = np.stack([features[film.film_id] for film in labelled])
            for film, value in zip(labelled, support(matrix, labels, groups), strict=True):
                supports[film.film_id, film.label].append(value)
            doubts = [(*key, 1 - float(np.mean(values))) for key, values in supports.items()]
            _write(home, scores.set_doubt, dataset.id, doubts)
    if not done:
        raise LightboxError(" ".join(["No model is available.", *problems]))
    return " ".join([f"{len(films):,} films read by {len(done)} models.", *problems])


def _predict(
    home: Home,
    dataset_id: int,
    model: Classifier,
    films: Sequence[Record],
    progress: Callable[[int, int], None],
) -> dict[int, np.ndarray]:
    """Store the predictions that are missing, and return each film's features."""
    name = str(model.manifest.ref)
    features: dict[int, np.ndarray] = {}
    with home.db.read() as connection:
        known = {row.film_id for row in scores.predicted(connection, dataset_id, [name])}
    for start in range(0, len(films), _CHUNK):
        progress(start, len(films))
        chunk = films[start : start + _CHUNK]
        found = _features(home, model, chunk)
        features |= found
        if new := [film for film in found if film not in known]:
            rows = (
                model.head.probabilities(np.stack([found[film] for film in new])).round(5).tolist()
            )
            by_film = {
                film: dict(zip(model.manifest.classes, row, strict=True))
                for film, row in zip(new, rows, strict=True)
            }
            with home.db.write() as connection:
                gone = scores.add_predictions(connection, name, model.backbone.runtime, by_film)
            forget_features(home.features, [film.digest for film in chunk if film.film_id in gone])
    return features


def _features(home: Home, model: Classifier, films: Sequence[Record]) -> dict[int, np.ndarray]:
    """Without any film that was deleted while the job ran."""
    digests = [film.digest for film in films]
    try:
        rows = pooled_features(
            home.features, model.backbone, model.preprocessing, digests, home.films.load, silent
        )
    except LightboxError:
        singly = [_features(home, model, [film]) for film in films] if len(films) > 1 else []
        return {film: row for found in singly for film, row in found.items()}
    return {film.film_id: row for film, row in zip(films, rows, strict=True)}


def _rank_disagreement(home: Home, dataset_id: int, models: Sequence[str]) -> None:
    by_film = defaultdict(list)
    with home.db.read() as connection:
        for row in scores.predicted(connection, dataset_id, models):
            by_film[row.film_id].append(row.probabilities)
    values = [(film, disagreement(each)) for film, each in by_film.items()]
    _write(home, scores.set_disagreement, dataset_id, values)


def _write(
    home: Home, store: Callable[..., None], dataset_id: int, values: Sequence[object]
) -> None:
    """In parts, so that no label waits long to be saved."""
    for start in range(0, len(values), _ROWS_AT_ONCE):
        with home.db.write() as connection:
            store(connection, dataset_id, values[start : start + _ROWS_AT_ONCE])
