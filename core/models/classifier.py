"""A model that is loaded and checked."""

from dataclasses import dataclass

from core.imaging.preprocessing import Preprocessing
from core.models.backbone import Backbone
from core.models.head import PooledHead
from core.models.hub import OnBytes
from core.models.manifest import Manifest
from core.models.store import BrokenModel, ModelStore


@dataclass(frozen=True)
class Classifier:
    manifest: Manifest
    preprocessing: Preprocessing
    backbone: Backbone
    head: PooledHead


class Loader:
    """Models that it loads share their backbones."""

    def __init__(self, store: ModelStore) -> None:
        self._store = store
        self._backbones: dict[str, Backbone] = {}

    def backbone(self, name: str, on_bytes: OnBytes | None = None) -> Backbone:
        if name not in self._backbones:
            self._backbones[name] = Backbone(name, on_bytes)
        return self._backbones[name]

    def load(self, manifest: Manifest, on_bytes: OnBytes | None = None) -> Classifier:
        if not (manifest.backbone and manifest.preprocessing):
            raise BrokenModel(f"{manifest.name} is an ensemble, and cannot be a member of one.")
        weights = self._store.weights(manifest)
        try:
            head = PooledHead.from_weights(weights)
        except (KeyError, RuntimeError) as error:
            raise BrokenModel(f"The weights of {manifest.name} do not fit its head.") from error
        if head.output.out_features != len(manifest.classes):
            raise BrokenModel(f"The weights of {manifest.name} do not fit its classes.")
        backbone = self.backbone(manifest.backbone.name, on_bytes)
        if backbone.ref.sha256 != manifest.backbone.sha256:
            raise BrokenModel(
                f"The weights of {backbone.ref.name} in the Hugging Face cache are not those "
                f"that {manifest.name} was trained on."
            )
        return Classifier(manifest, manifest.preprocessing, backbone, head)
