"""The one folder that holds all state."""

from functools import cached_property
from pathlib import Path

from sqlalchemy.exc import DatabaseError

from core.datasets.film_store import FilmStore
from core.errors import LightboxError
from core.inference.gate import Gate
from core.models.store import ModelStore
from core.settings import Settings
from core.training.bench import Bench, Monitor
from db.database import Database, NewerDatabase

SHIPPED = Path(__file__).parents[2] / "checkpoints"


class Home:
    def __init__(self, folder: Path | None = None, shipped: Path | None = None) -> None:
        self.folder = folder or Settings.load().home
        self.shipped = shipped or SHIPPED
        self.films = FilmStore(self.folder / "films", self.folder / "cache" / "thumbnails")
        self.models = ModelStore(self.shipped, self.folder / "models")
        self.features = self.folder / "cache" / "features"
        self.checkpoints = self.folder / "cache" / "training"
        self.examples = self.folder / "cache" / "examples"
        self.uploads = self.folder / "uploads"
        self.incoming = self.folder / "incoming"

    def bench(self, monitor: Monitor) -> Bench:
        return Bench(
            lambda digest: self.gate.upright(self.films.load(digest)),
            self.features,
            self.checkpoints,
            monitor,
        )

    @cached_property
    def gate(self) -> Gate:
        return Gate.load(self.shipped)

    @cached_property
    def db(self) -> Database:
        path = self.folder / "lightbox.db"
        try:
            self.folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            return Database(path)
        except NewerDatabase as error:
            raise LightboxError(
                f"{path} was written by a newer Lightbox (format {error}). Upgrade to open it."
            ) from error
        except (OSError, DatabaseError) as error:
            cause = error.strerror if isinstance(error, OSError) else error.orig
            raise LightboxError(f"Cannot open {path}: {cause}. Check LIGHTBOX_HOME.") from error
