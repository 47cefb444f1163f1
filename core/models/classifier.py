"""A model that is loaded and checked."""

from dataclasses import dataclass
from weakref import WeakValueDictionary

from core.errors import BrokenModel
from core.imaging.preprocessing import Preprocessing
from core.models.backbone import Backbone
from core.models.head import Head
from core.models.manifest import BACKBONE, CORRECTION, HEAD, Manifest
from core.models.public_weights import OnBytes
from core.models.tensors import Tensors, part


@dataclass(frozen=True)
class Classifier:
    manifest: Manifest
    preprocessing: Preprocessing
    backbone: Backbone
    head: Head


class Loader:
    """Models that it loads share their backbones, for as long as any of them is in use."""

    def __init__(self) -> None:
        self._backbones: WeakValueDictionary[object, Backbone] = WeakValueDictionary()

    def load(
        self, manifest: Manifest, weights: Tensors, on_bytes: OnBytes | None = None
    ) -> Classifier:
        """The backbone is fetched and checked when it is first called."""
        ref, preprocessing = manifest.backbone, manifest.preprocessing
        if not (ref and preprocessing and manifest.layers):
            raise BrokenModel(f"{manifest.name} is an ensemble, and cannot be a member of one.")
        try:
            head = Head.from_weights(
                manifest.layers, part(HEAD, weights), part(CORRECTION, weights)
            )
        except (KeyError, RuntimeError, TypeError) as error:
            raise BrokenModel(f"The weights of {manifest.name} do not fit its head.") from error
        if head.classes != len(manifest.classes):
            raise BrokenModel(f"The weights of {manifest.name} do not fit its classes.")
        new = Backbone(ref, preprocessing.size, part(BACKBONE, weights), on_bytes)
        backbone = self._backbones.setdefault((ref, preprocessing.size), new)
        return Classifier(manifest, preprocessing, backbone, head)
