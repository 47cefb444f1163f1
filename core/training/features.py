"""Each film's pooled features, computed once for each backbone."""

from collections.abc import Callable, Sequence
from contextlib import closing
from pathlib import Path

import numpy as np

from core.imaging.preprocessing import Preprocessing
from core.imaging.radiograph import Radiograph
from core.models.backbone import Backbone
from core.parallel import map_ahead
from core.progress import Progress
from core.training.feature_cache import FeatureCache


def pooled_features(
    folder: Path,
    backbone: Backbone,
    preprocessing: Preprocessing,
    digests: Sequence[str],
    load: Callable[[str], Radiograph],
    progress: Progress,
) -> np.ndarray:
    """One row for each film. Each batch is saved as it is done, so an interrupted run resumes."""
    key = f"{backbone.ref.sha256} {preprocessing.model_dump_json()} unaugmented {backbone.runtime}"
    with closing(FeatureCache(folder, backbone.ref.name, key)) as cache:
        vectors = {digest: cache.get(digest) for digest in digests}
        missing = [digest for digest, found in vectors.items() if found is None]
        size = 4 if backbone.device.type == "cpu" else 64
        batches = [missing[start : start + size] for start in range(0, len(missing), size)]
        inputs = map_ahead(lambda films: [preprocessing(load(film))[0] for film in films], batches)
        done = 0
        for batch, tensors in zip(batches, inputs, strict=True):
            pooled = backbone(tensors).mean(dim=(2, 3)).numpy()
            rows = {digest: row.tobytes() for digest, row in zip(batch, pooled, strict=True)}
            cache.put(rows)
            vectors |= rows
            done += len(batch)
            progress(f"Features from {backbone.ref.name}", done, len(missing))
    return np.stack([np.frombuffer(vectors[digest] or b"", np.float32) for digest in digests])
