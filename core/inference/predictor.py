"""Loading a line-up's models, and running films through them."""

import logging
import threading
import time
from collections.abc import Iterator, Sequence
from functools import partial
from typing import TYPE_CHECKING, Any

import numpy as np

from core.errors import LightboxError
from core.imaging.radiograph import Radiograph
from core.inference.lineup import Lineup, Slot
from core.inference.reading import Findings, Prediction
from core.models.store import ModelStore
from core.progress import Progress, silent

if TYPE_CHECKING:
    from core.models.classifier import Classifier, Loader

PATIENCE = 20.0
"""Seconds that a reading on a page waits for models that are still loading."""

log = logging.getLogger(__name__)


class Predictor:
    """Safe to share between threads, and usable while another thread runs `load`."""

    def __init__(self, store: ModelStore, lineup: Lineup, after: "Predictor | None" = None) -> None:
        """It takes over the backbones that it has in common with `after`."""
        self.lineup = lineup
        self._store, self._after = store, after
        self._models: dict[str, Classifier] = {}
        self._loader: Loader | None = None
        # One forward pass already uses every core.
        self._running: threading.Lock = after._running if after else threading.Lock()
        self._loading: threading.Lock = after._loading if after else threading.Lock()

    def load(self, progress: Progress = silent, heatmaps: bool = False) -> None:
        """A model that fails is marked unavailable, and the others carry on."""
        from core.models.classifier import Loader  # Loads torch.

        def on_bytes(slot: Slot, done: int, total: int) -> None:
            slot.download = done, total
            progress(f"Downloading {slot.title}", done, total)

        slots = self.lineup.smallest_first
        with self._loading:
            self._loader = (self._after and self._after._loader) or Loader()
            for position, slot in enumerate(slots):
                progress("Loading models", position, len(slots))
                if slot.settled.is_set() or slot.manifest is None:
                    continue
                try:
                    weights = self._store.weights(slot.manifest)
                    model = self._loader.load(slot.manifest, weights, partial(on_bytes, slot))
                    model.backbone.prepare()
                    self._models[slot.key] = model
                    self._predict(slot, _TEST_CARD, {}, heatmaps)  # Pays for first-use set-up.
                    slot.settled.set()
                except Exception as error:
                    slot.fail(_cause(slot, error))
                slot.download = None
            self._after = None
        progress("Loading models", len(slots), len(slots))

    def run(
        self,
        film: Radiograph,
        findings: Findings,
        slots: Sequence[Slot] | None = None,
        heatmaps: bool = False,
        patience: float | None = None,
    ) -> Iterator[Slot]:
        """Add to `findings`, model by model. Waits `patience` seconds in all for those loading."""
        deadline = None if patience is None else time.monotonic() + patience
        shared: dict[object, Any] = {}
        for slot in self.lineup.slots if slots is None else slots:
            slot.settled.wait(None if deadline is None else max(0, deadline - time.monotonic()))
            if not slot.ready:
                findings.absent[slot.key] = slot.problem or f"{slot.title} was still loading."
            else:
                try:
                    findings.predictions[slot.key] = self._predict(slot, film, shared, heatmaps)
                except Exception as error:
                    findings.absent[slot.key] = _cause(slot, error)
            yield slot

    def _predict(
        self, slot: Slot, film: Radiograph, shared: dict[object, Any], heatmaps: bool
    ) -> Prediction:
        from core.models.devices import runtime  # Both load torch.
        from core.models.inputs import input_of

        model = self._models[slot.key]
        classes, prepare = model.manifest.classes, model.preprocessing
        if prepare not in shared:
            shared[prepare] = input_of(prepare, film)
        tensor, region = shared[prepare]
        maps = {}
        with self._running:
            if (model.backbone, prepare) not in shared:
                shared[model.backbone, prepare] = model.backbone([tensor])
            feature_map = shared[model.backbone, prepare]
            values = model.head.probabilities(feature_map)[0]
            if heatmaps:
                from core.models.gradcam import grad_cam  # Slow to load, and not always needed.

                each = grad_cam(model.head, feature_map, range(len(classes)))
                maps = dict(zip(classes, each, strict=True))
        if not np.isfinite(values).all():
            raise LightboxError(f"{slot.title} gave probabilities that are not numbers.")
        probabilities = dict(zip(classes, values.tolist(), strict=True))
        return Prediction(slot.ref.version, runtime(), probabilities, region, maps)


def _cause(slot: Slot, error: Exception) -> str:
    if isinstance(error, LightboxError):
        return str(error)
    log.error("%s failed", slot.ref, exc_info=error)
    return f"{slot.title} failed ({type(error).__name__}). The server's log has the details."


_TEST_CARD = Radiograph(np.tile(np.arange(256, dtype=np.uint8), (256, 1)), (0, 255))
