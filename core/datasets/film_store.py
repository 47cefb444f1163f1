"""Imported films, kept by hash as PNG files that hold pixels alone."""

from pathlib import Path

from core.errors import LightboxError
from core.files import write_whole
from core.imaging.radiograph import Radiograph
from core.imaging.raster import decode_raster, encode_png


class FilmStore:
    def __init__(self, folder: Path) -> None:
        self._folder = folder

    def path(self, digest: str) -> Path:
        return self._folder / digest[:2] / f"{digest}.png"

    def save(self, film: Radiograph) -> None:
        if not self.path(film.digest).exists():
            write_whole(self.path(film.digest), encode_png(film))

    def load(self, digest: str) -> Radiograph:
        try:
            return decode_raster(self.path(digest).read_bytes(), "PNG")
        except (OSError, SyntaxError) as error:
            raise LightboxError(
                f"The stored film {self.path(digest)} is missing or damaged. "
                "Delete it if it is there, then repeat its import."
            ) from error
