"""Model versions on disk: the shipped ones, and those trained in this home."""

import hashlib
import json
import re
import secrets
import shutil
from collections.abc import Mapping
from pathlib import Path

import numpy as np
import safetensors.numpy
from pydantic import ValidationError

from core.errors import LightboxError
from core.files import write_whole
from core.models.card import model_card
from core.models.manifest import NAME_PATTERN, VERSION_PATTERN, Manifest, ModelRef

_MANIFEST, _WEIGHTS = "manifest.json", "weights.safetensors"


class BrokenModel(LightboxError):
    """A model's files are missing or damaged."""


class ModelStore:
    """Shipped models lie in `<name>/`, trained ones in `<name>/<version>/`."""

    def __init__(self, shipped: Path, trained: Path) -> None:
        self._shipped, self._trained = shipped, trained

    def shipped(self) -> list[ModelRef]:
        """One whose manifest cannot be read has version 0, and fails when it is opened."""
        refs = []
        for folder in _folders(self._shipped, NAME_PATTERN):
            try:
                version = json.loads((folder / _MANIFEST).read_bytes())["version"]
                refs.append(ModelRef(name=folder.name, version=version))
            except (OSError, ValueError, KeyError, TypeError):
                refs.append(ModelRef(name=folder.name, version="0"))
        return refs

    def every(self) -> list[ModelRef]:
        """By name, oldest version first."""
        trained = {
            ModelRef(name=folder.name, version=version.name)
            for folder in _folders(self._trained, NAME_PATTERN)
            for version in _folders(folder, VERSION_PATTERN)
        }
        return sorted(trained | set(self.shipped()), key=lambda ref: (ref.name, ref.numbers))

    def manifest(self, ref: ModelRef) -> Manifest:
        try:
            manifest = Manifest.model_validate_json(self._read(ref, _MANIFEST))
        except ValidationError as error:
            raise BrokenModel(
                f"The manifest of {ref.name} is damaged, or of a newer format."
            ) from error
        if manifest.ref != ref:
            raise BrokenModel(f"{ref} is missing.")
        return manifest

    def weights(self, manifest: Manifest) -> dict[str, np.ndarray]:
        data = self._read(manifest.ref, _WEIGHTS)
        if hashlib.sha256(data).hexdigest() != manifest.sha256:
            raise BrokenModel(
                f"The weights of {manifest.name} are damaged: their checksum is wrong."
            )
        return safetensors.numpy.load(data)

    def save(self, manifest: Manifest, weights: Mapping[str, np.ndarray]) -> Manifest:
        """Save as the name's next version, whatever version the manifest gives."""
        for member in manifest.members:
            self._keep(member)
        while True:
            numbered = manifest.model_copy(update={"version": self._next_version(manifest.name)})
            if saved := self._place(numbered, weights):
                return saved

    def _next_version(self, name: str) -> str:
        """Whole numbers under a shipped name belong to releases, so ours are 1.1, 1.2 and so on."""
        taken = [ref.numbers for ref in self.every() if ref.name == name]
        major, minor = max(taken, default=(0, 0))
        return f"{major}.{minor + 1}" if (self._shipped / name).is_dir() else str(major + 1)

    def _keep(self, ref: ModelRef) -> None:
        """Copy a shipped member into the home, where the next release cannot replace it."""
        if not self._own_folder(ref).exists():
            manifest = self.manifest(ref)
            self._place(manifest, self.weights(manifest))

    def _place(self, manifest: Manifest, weights: Mapping[str, np.ndarray]) -> Manifest | None:
        """Whole or not at all. None if another process has just taken the version."""
        folder = self._own_folder(manifest.ref)
        partial = folder.with_name(f".{secrets.token_hex(8)}.partial")
        try:
            manifest = write_model(partial, manifest, weights)
            partial.rename(folder)
        except OSError:
            if folder.is_dir():
                return None
            raise
        finally:
            shutil.rmtree(partial, ignore_errors=True)
        return manifest

    def _own_folder(self, ref: ModelRef) -> Path:
        return self._trained / ref.name / ref.version

    def _read(self, ref: ModelRef, name: str) -> bytes:
        own = self._own_folder(ref)
        try:
            return ((own if own.is_dir() else self._shipped / ref.name) / name).read_bytes()
        except OSError as error:
            raise BrokenModel(f"The file {name} of {ref.name} is missing or unreadable.") from error


def write_model(folder: Path, manifest: Manifest, weights: Mapping[str, np.ndarray]) -> Manifest:
    data = safetensors.numpy.save(dict(weights))
    manifest = manifest.model_copy(update={"sha256": hashlib.sha256(data).hexdigest()})
    write_whole(folder / _WEIGHTS, data)
    write_whole(folder / _MANIFEST, manifest.model_dump_json(indent=2).encode() + b"\n")
    write_whole(folder / "README.md", model_card(manifest).encode())
    return manifest


def _folders(parent: Path, pattern: str) -> list[Path]:
    found = sorted(parent.glob("*"))
    return [path for path in found if path.is_dir() and re.fullmatch(pattern, path.name)]
