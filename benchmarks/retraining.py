"""Time retraining after 100 corrections, beside 20 epochs through the frozen backbones.

    python -m benchmarks.retraining FILMS.csv [BASELINE_FILMS]

Features are cached in LIGHTBOX_HOME, and nothing else is kept. The baseline's epoch is timed whole
or, to save half an hour, on so many films and scaled up. The corrections are simulated.
"""

import os
import sys
import tempfile
import time
from pathlib import Path

import timm
import torch
from PIL import Image

from core.models.networks import full_name
from core.workflows.home import Home
from core.workflows.importing import import_films
from core.workflows.labelled import holdings
from tests.running import PROBES, lightbox
from tests.stored import Staffed

TRAIN = ["train", "probe", "--dataset", "films", *(f"--backbone={name}" for name in PROBES)]


def timed(home, *arguments):
    started = time.perf_counter()
    lightbox(home.folder, *arguments)
    return time.perf_counter() - started


def plain_epoch(name, paths):
    """The usual way: a frozen timm network with a new last layer, fed from files."""
    network = timm.create_model(full_name(name), pretrained=True, num_classes=4).eval()
    network.requires_grad_(False).get_classifier().requires_grad_(True)
    transform = timm.data.create_transform(**timm.data.resolve_model_data_config(network))
    optimiser, started = (
        torch.optim.AdamW(network.get_classifier().parameters()),
        time.perf_counter(),
    )
    for start in range(0, len(paths), 32):
        batch = torch.stack(
            [transform(Image.open(p).convert("RGB")) for p in paths[start : start + 32]]
        )
        optimiser.zero_grad()
        torch.nn.functional.cross_entropy(network(batch), torch.arange(len(batch)) % 4).backward()
        optimiser.step()
    return time.perf_counter() - started


def main(table, sample, folder):
    home = Home(folder / "home")
    started = time.perf_counter()
    import_films(home, table, "films")
    print(f"The import: {time.perf_counter() - started:.0f} s")
    home.features.parent.mkdir(exist_ok=True)
    Home().features.mkdir(parents=True, exist_ok=True)
    home.features.symlink_to(Home().features)
    if not any(home.features.iterdir()):
        timed(home, *TRAIN)
    staffed = Staffed(home, folder)
    films = [film for film in holdings(home, ["films"]).labelled if film.split == "train"]
    for film in films[:100]:
        other = "pneumonia" if film.label == "normal" else "normal"
        staffed.label(staffed.admin, film.digest, other, adjudicating=True)
    probes = timed(home, *TRAIN)
    rows = [f"{Path(film.folder, film.path)},{film.label}" for film in films[100:150]]
    (folder / "few.csv").write_text("\n".join(["path,label", *rows]))
    import_films(home, folder / "few.csv")
    few = timed(home, "train", "adapt", "--dataset", "few")
    paths = [Path(film.folder, film.path) for film in films[:sample]]
    epoch = sum(plain_epoch(name, paths) for name in PROBES) * len(films) / len(paths)
    print(f"On {os.cpu_count()} cores, each command from a cold start:")
    print(f"Five probes and their ensemble, on {len(films):,} training films: {probes:.1f} s")
    print(f"adapt, with 50 labels: {few:.1f} s")
    print(f"One plain epoch, timed on {len(paths):,} films: {epoch:,.0f} s")
    print(f"20 such epochs take {20 * epoch / probes:,.0f} times as long as the probes.")


if __name__ == "__main__":
    with tempfile.TemporaryDirectory() as scratch:
        main(Path(sys.argv[1]).resolve(), int(sys.argv[2]) if sys.argv[2:] else None, Path(scratch))
