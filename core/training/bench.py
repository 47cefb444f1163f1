"""What a training works with: where films and caches are, and whom it tells how it goes."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass
from pathlib import Path

from core.evaluation.scores import Epoch
from core.imaging.radiograph import Radiograph
from core.progress import Progress, silent


@dataclass(frozen=True)
class Monitor:
    progress: Progress = silent
    log: Callable[[str], None] = lambda line: None
    curves: Callable[[str, Sequence[Epoch]], None] = lambda model, epochs: None


@dataclass(frozen=True)
class Bench:
    load: Callable[[str], Radiograph]
    features: Path
    checkpoints: Path
    monitor: Monitor
