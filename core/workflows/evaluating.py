"""Scoring a model on a dataset's test split."""

from collections.abc import Sequence
from functools import partial

import numpy as np

from core.annotation.consensus import State
from core.errors import LightboxError
from core.evaluation.metrics import score
from core.evaluation.scores import Scores
from core.imaging.fingerprint import FingerprintIndex
from core.models.classifier import Classifier, Loader
from core.models.manifest import TRAINED_ON, Manifest
from core.progress import Progress, silent
from core.training.features import pooled_features
from core.workflows.catalogue import resolve
from core.workflows.datasets import find_dataset
from core.workflows.home import Home
from db import datasets
from db.films import on_test_side
from db.tables import Record

Films = Sequence[Record]


class Evaluation(Scores):
    model: str
    version: str
    dataset: str
    left_out: dict[str, int]
    """Test films that were not scored: `trained_on`, `other_class` and `no_label`."""


def evaluate(home: Home, model: str, dataset: str, progress: Progress = silent) -> Evaluation:
    manifest = home.models.manifest(resolve(home, model))
    dataset, films = dataset_films(home, dataset)
    trained_on = home.models.weights(manifest)[TRAINED_ON]
    chosen, left_out = scorable(home, films, manifest.classes, trained_on)
    if not chosen:
        raise LightboxError(
            f"{dataset} has no test film that {manifest.name} can be scored on. Left out: "
            + describe_left_out(left_out)
        )
    members = [home.models.manifest(ref) for ref in manifest.members] or [manifest]
    loaded = load_models(home, members, progress)
    scores = score_films(home, loaded, manifest.classes, chosen, progress)
    return Evaluation(
        **dict(scores),
        model=manifest.name,
        version=manifest.version,
        dataset=dataset,
        left_out=left_out,
    )


def load_models(home: Home, manifests: Sequence[Manifest], progress: Progress) -> list[Classifier]:
    loader = Loader(home.models)
    return [loader.load(m, partial(progress, f"Downloading {m.title}")) for m in manifests]


def dataset_films(home: Home, name: str) -> tuple[str, Films]:
    with home.db.read() as connection:
        dataset = find_dataset(connection, name)
        return dataset.name, datasets.contents(connection, dataset.id)


def scorable(
    home: Home, films: Films, classes: Sequence[str], trained_on: np.ndarray
) -> tuple[Films, dict[str, int]]:
    """The test films to score, and counts of the others.

    A film counts as trained on if the model saw it, a copy, or another film of its group.
    """
    index = FingerprintIndex(trained_on)
    test = [film for film in films if film.split == "test"]
    groups = {film.group_id for film in test}
    with home.db.read() as connection:
        relatives = [film for film in on_test_side(connection) if film.group_id in groups]
    seen = {film.group_id for film in relatives if film.fingerprint in index}
    labelled = [film for film in test if film.state == State.LABELLED]
    known = [film for film in labelled if film.label in classes]
    chosen = [film for film in known if film.group_id not in seen]
    return chosen, {
        "trained_on": len(known) - len(chosen),
        "other_class": len(labelled) - len(known),
        "no_label": len(test) - len(labelled),
    }


def describe_left_out(counts: dict[str, int]) -> str:
    return (
        "{trained_on} that the model trained on, {other_class} of a class that it lacks, "
        "{no_label} with no label or a conflict."
    ).format(**counts)


def score_films(
    home: Home,
    members: Sequence[Classifier],
    classes: Sequence[str],
    films: Films,
    progress: Progress,
) -> Scores:
    """Score the mean of the members' probabilities."""
    digests, total = [film.digest for film in films], np.zeros((len(films), len(classes)))
    for member in members:
        features = pooled_features(
            home.features, member.backbone, member.preprocessing, digests, home.films.load, progress
        )
        columns = [member.manifest.classes.index(key) for key in classes]
        total += member.head.probabilities(features)[:, columns]
    labels, sources = [film.label for film in films], [film.source for film in films]
    return score(classes, labels, total / len(members), sources)
