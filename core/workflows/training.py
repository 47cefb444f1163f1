"""Training a model, and saving it as a candidate."""

import hashlib
import re
from collections import Counter
from collections.abc import Sequence
from datetime import date
from functools import partial

import numpy as np

from core.annotation.consensus import State
from core.classes import in_order
from core.errors import LightboxError
from core.imaging.fingerprint import stack
from core.models.backbone import timm_name
from core.models.classifier import Classifier, Loader
from core.models.manifest import NAME_PATTERN, TRAINED_ON, Manifest, TrainingData
from core.models.names import model_title
from core.progress import Progress, silent
from core.training.features import pooled_features
from core.training.loop import Examples, fit_head
from core.training.recipes import Probe
from core.workflows.catalogue import ENSEMBLE, resolve, served
from core.workflows.evaluating import Films, dataset_films, load_models, scorable, score_films
from core.workflows.home import Home


def train_probe(
    home: Home,
    dataset: str,
    backbone: str,
    name: str | None,
    recipe: Probe,
    progress: Progress = silent,
) -> Manifest:
    dataset, films = dataset_films(home, dataset)
    timm_name(backbone)
    name = _model_name(name, f"{backbone}-{dataset}")
    labelled = [film for film in films if film.state == State.LABELLED]
    classes = in_order(film.label for film in labelled if film.split == "train")
    if len(classes) < 2:
        raise LightboxError(
            f"Training needs labelled films of two classes or more in the train split. Of "
            f"{dataset}'s {len(films)} films, {len(labelled)} are labelled, and the train split "
            f"has: {', '.join(classes) or 'none'}."
        )
    # In an order that the import's own has no say in.
    used = sorted(
        (f for f in labelled if f.split != "test" and f.label in classes), key=lambda f: f.digest
    )
    network = Loader(home.models).backbone(backbone, partial(progress, f"Downloading {backbone}"))
    digests = [film.digest for film in used]
    features = pooled_features(
        home.features, network, network.preprocessing, digests, home.films.load, progress
    )
    targets = np.array([classes.index(film.label) for film in used])
    in_train = np.array([film.split == "train" for film in used])
    train, val = (Examples(features[side], targets[side]) for side in (in_train, ~in_train))
    head = fit_head(train, val, len(classes), recipe, progress)
    manifest = Manifest(
        name=name,
        version="0",
        title=model_title(name),
        created=date.today(),
        classes=classes,
        recipe="probe",
        settings=recipe.model_dump(),
        backbone=network.ref,
        preprocessing=network.preprocessing,
        head="pooled",
        training=_training_data(dataset, used),
    )
    weights = head.weights() | {TRAINED_ON: _as_a_set(stack([film.fingerprint for film in used]))}
    model = Classifier(manifest, network.preprocessing, network, head)
    return _test_and_save(home, manifest, weights, [model], films, progress)


def train_ensemble(
    home: Home, dataset: str, members: Sequence[str], name: str | None, progress: Progress = silent
) -> Manifest:
    """The mean of the named models or, with no names, of the served ones. `dataset` tests it."""
    dataset, films = dataset_films(home, dataset)
    name = _model_name(name, f"{ENSEMBLE}-{dataset}")
    named = [
        home.models.manifest(ref) for ref in [resolve(home, m) for m in members] or served(home)
    ]
    refs = tuple(dict.fromkeys(ref for model in named for ref in model.members or [model.ref]))
    parts = [home.models.manifest(ref) for ref in refs]
    if len(parts) < 2:
        raise LightboxError("An ensemble needs two models or more. Name each with --member.")
    if len({frozenset(part.classes) for part in parts}) > 1:
        lists = "; ".join(f"{part.name} has {', '.join(part.classes)}" for part in parts)
        raise LightboxError(f"An ensemble's members need the same classes, but {lists}.")
    manifest = Manifest(
        name=name,
        version="0",
        title=name.capitalize() if name == ENSEMBLE else name,
        created=date.today(),
        classes=parts[0].classes,
        recipe="ensemble",
        settings={"vote": "mean", "tested_on": dataset},
        members=refs,
        training=_joint_data([part.training for part in parts]),
    )
    seen = np.concatenate([home.models.weights(part)[TRAINED_ON] for part in parts])
    loaded = load_models(home, parts, progress)
    return _test_and_save(home, manifest, {TRAINED_ON: _as_a_set(seen)}, loaded, films, progress)


def _test_and_save(
    home: Home,
    manifest: Manifest,
    weights: dict[str, np.ndarray],
    members: Sequence[Classifier],
    films: Films,
    progress: Progress,
) -> Manifest:
    if chosen := scorable(home, films, manifest.classes, weights[TRAINED_ON])[0]:
        scores = score_films(home, members, manifest.classes, chosen, progress)
        manifest = manifest.model_copy(update={"test": scores})
    return home.models.save(manifest, weights)


def _as_a_set(fingerprints: np.ndarray) -> np.ndarray:
    return np.unique(fingerprints, axis=0)


def _model_name(given: str | None, default: str) -> str:
    if given is None:
        return re.sub(r"[^a-z0-9._]+", "-", default.lower())[:80].strip("._-")
    if not re.fullmatch(NAME_PATTERN, given.lower()):
        raise LightboxError(
            "A model's name has up to 80 letters and digits, with . _ or - between them, "
            f"not {given!r}."
        )
    return given.lower()


def _training_data(dataset: str, films: Films) -> TrainingData:
    lines = "\n".join(f"{film.digest} {film.label} {film.split}" for film in films)
    sides = Counter(film.split for film in films)
    by_source: dict[str, dict[str, int]] = {}
    for (source, label), count in sorted(Counter((f.source, f.label) for f in films).items()):
        by_source.setdefault(source, {})[label] = count
    return TrainingData(
        dataset=dataset,
        snapshot=hashlib.sha256(lines.encode()).hexdigest(),
        train=sides["train"],
        validation=sides["val"],
        by_source=by_source,
    )


def _joint_data(parts: Sequence[TrainingData]) -> TrainingData:
    """Summed over the members' distinct snapshots."""
    first, *others = distinct = list({part.snapshot: part for part in parts}.values())
    if not others:
        return first
    by_source: dict[str, Counter[str]] = {}
    for part in distinct:
        for source, counts in part.by_source.items():
            by_source.setdefault(source, Counter()).update(counts)
    return TrainingData(
        dataset=", ".join(dict.fromkeys(part.dataset for part in distinct)),
        snapshot=hashlib.sha256(" ".join(part.snapshot for part in distinct).encode()).hexdigest(),
        train=sum(part.train for part in distinct),
        validation=sum(part.validation for part in distinct),
        by_source={source: dict(counts) for source, counts in by_source.items()},
    )
