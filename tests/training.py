"""Training tiny models, and films from a hospital that they have never seen."""

import shutil

import numpy as np

from core.progress import silent
from core.training.bench import Monitor
from core.workflows.actors import OPERATOR
from core.workflows.comparing import compare, read_for_comparison
from core.workflows.orders import place_order
from tests.films import chest, save


def order(home, recipe="probe", dataset="t", name="m", members=(), **settings):
    if recipe != "adapt" and not members:
        settings.setdefault("backbones", "test_resnet")
    if recipe == "probe":  # Quicker, and levelling would blur the drawn classes.
        settings = {"fit": "stretch", "level": False} | settings
    return place_order(home, OPERATOR, recipe, [dataset], name, settings, members)


def train(home, *arguments, monitor=None, **settings):
    from core.workflows.training import carry_out  # Loads torch.

    return carry_out(home, order(home, *arguments, **settings), monitor or Monitor())


def compared(home, manifest):
    read_for_comparison(home, manifest.ref, silent)
    return compare(home, OPERATOR, manifest.ref)


def ship(trained, folder):
    """The models `a` and `b`, as a release would hold them."""
    for name in "ab":
        shutil.copytree(trained.folder / "models" / name / "1", folder / name)


def listed(folder, rows):
    """Rows of seed, what is drawn, label, split and patient."""
    for seed, drawn, *_ in rows:
        save(folder / f"{seed}.png", chest(seed, drawn))
    lines = [",".join([f"{seed}.png", *cells]) for seed, _, *cells in rows]
    return save(folder / "t.csv", "\n".join(["path,label,split,patient", *lines]))


def foreign_chest(seed):
    """A healthy chest, from a machine whose grid looks much like the drawn COVID-19."""
    pixels = chest(seed, "covid")
    y, x = np.indices(pixels.shape)
    return np.clip(pixels + 10 * np.sin((x + y) / 3), 0, 255).astype(np.uint8)


def foreign_films(folder, count, seed=30000):
    for number in range(seed, seed + count):
        save(folder / f"{number}.png", foreign_chest(number))
    return folder
