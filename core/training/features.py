"""What a backbone makes of each film, computed once."""

from collections.abc import Callable, Sequence
from contextlib import closing
from typing import TypeVar

import numpy as np
import torch

from core.imaging.preprocessing import Preprocessing
from core.models.backbone import Backbone
from core.models.classifier import Classifier
from core.models.devices import device, runtime
from core.models.head import Readout, probabilities, state_of
from core.models.inputs import input_of, square_of
from core.models.tensors import checksum
from core.parallel import map_ahead
from core.training.augmentation import fixed_copy
from core.training.bench import Bench
from core.training.feature_cache import FeatureCache
from core.training.outcome import Outcome
from core.training.snapshot import Item

Input = TypeVar("Input")


def fill(
    bench: Bench,
    cache: FeatureCache,
    stage: str,
    digests: Sequence[str],
    prepare: Callable[[str], Input],
    compute: Callable[[list[Input]], np.ndarray],
) -> None:
    """Each batch is saved as it is done, so an interrupted run resumes."""
    missing, size = cache.missing(digests), 4 if device().type == "cpu" else 64
    batches = [missing[start : start + size] for start in range(0, len(missing), size)]
    prepared = map_ahead(lambda batch: [prepare(digest) for digest in batch], batches)
    for number, (batch, inputs) in enumerate(zip(batches, prepared, strict=True)):
        cache.put(dict(zip(batch, compute(inputs), strict=True)))
        bench.monitor.progress(stage, number * size + len(batch), len(missing))


def cached_features(
    bench: Bench,
    backbone: Backbone,
    preprocessing: Preprocessing,
    digests: Sequence[str],
    pooled: bool = True,
    copy: int = 0,
    precision: torch.dtype = torch.float32,
) -> FeatureCache:
    """Filled and open. Whole maps are kept in 16 bits. `copy` is that of the fixed augmentation."""

    def prepare(digest: str) -> np.ndarray:
        square, _ = square_of(preprocessing, bench.load(digest))
        return preprocessing.normalised(fixed_copy(square, digest, copy))

    def compute(inputs: list[np.ndarray]) -> np.ndarray:
        maps = backbone(inputs, precision)
        return (maps.mean(dim=(2, 3)) if pooled else maps.clamp(-65000, 65000)).numpy()

    key = feature_key(backbone, preprocessing, f"copy {copy}" if copy else "unaugmented", precision)
    kind, dtype = ("", np.float32) if pooled else (" maps", np.float16)
    cache = FeatureCache(bench.features, backbone.ref.name, key + kind, dtype)
    stage = f"Features from {backbone.ref.name}" + (f", copy {copy}" if copy else "")
    fill(bench, cache, stage, digests, prepare, compute)
    return cache


def readouts(bench: Bench, model: Classifier, digests: Sequence[str]) -> Readout:
    """In full precision, as the model is served."""
    backbone, preprocessing, head = model.backbone, model.preprocessing, model.head
    if head.pools:
        with closing(cached_features(bench, backbone, preprocessing, digests)) as cache:
            pooled = np.stack([cache.get(digest) for digest in digests])
        return head.readout(torch.from_numpy(pooled)[..., None, None])
    key = feature_key(backbone, preprocessing, f"through {checksum(state_of(head))}", torch.float32)
    with closing(FeatureCache(bench.features, backbone.ref.name, key)) as cache:
        fill(
            bench,
            cache,
            f"Reading with {model.manifest.title}",
            digests,
            lambda digest: input_of(preprocessing, bench.load(digest))[0],
            lambda inputs: np.hstack(head.readout(backbone(inputs))),
        )
        both = np.stack([cache.get(digest) for digest in digests])
    return Readout(*np.hsplit(both, [-head.classes]))


def outcome_of(bench: Bench, model: Classifier, films: Sequence[Item]) -> Outcome:
    classes = model.manifest.classes
    if not films:
        return Outcome(classes, films, np.empty((0, len(classes))))
    readout = readouts(bench, model, [film.digest for film in films])
    return Outcome(classes, films, probabilities(readout, model.head.correction))


def feature_key(
    backbone: Backbone, preprocessing: Preprocessing, variant: str, precision: torch.dtype
) -> str:
    return f"{backbone.ref.sha256} {preprocessing.model_dump_json()} {variant} {runtime(precision)}"
